"""Groups side by side."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from morphotype import Scan, SettingsError, plot, run
from morphotype.analyses.comparison import shape_tests


def test_goodalls_f_for_the_gorillas(shared, tmp_path):
    files = [shared(f"data/shapes/{name}.dat.rda") for name in ("gorf", "gorm")]
    study = run(files, tmp_path, questions=["compare", "archetypes"], compare={"between": "file"})
    tests = study.tables["shape_tests"].set_index("term")
    assert list(tests.index) == ["file", "size", "file after size"]
    assert tests.loc["file", ["F", "r_squared", "p"]].tolist() == pytest.approx([22.24, 0.281, 0.001], rel=2e-3)
    assert tests.loc["file after size", "r_squared"] < 0.1  # males are larger, and that is most of it
    assert study.tables["shared_scores"]["group"].value_counts().tolist() == [30, 29]
    assert len(plot(study, "comparison")) == 2 and len(plot(study, "deformations")) == 3


def test_the_tests_hold_their_level_on_shuffled_labels():
    random = np.random.default_rng(0)
    sizes = random.normal(size=24)
    scores = random.standard_t(4, (24, 5)) * [3, 2, 1, 1, 1] + np.outer(sizes, [4, 0, 2, 0, 0])
    labels = np.repeat(["a", "b", "c"], [5, 7, 12])
    p = np.array(
        [
            shape_tests(scores, np.ones(5), random.permutation(labels), sizes, np.ones(24), seed)["p"]
            for seed in range(200)
        ]
    )
    assert (abs((p[:, [0, 2]] <= 0.05).mean(axis=0) - 0.05) < 0.035).all() and (p[:, 1] < 0.05).all()
    assert stats.kstest(p[:, 0], "uniform").pvalue > 0.01


def test_differences_have_welchs_intervals_and_small_groups_are_refused(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"stature_mm": random.normal(1700, 60, 50), "waist_girth_mm": random.normal(850, 70, 50)})
    table["site"] = ["north"] * 20 + ["south"] * 28 + ["west"] * 2
    with pytest.raises(SettingsError, match=r"a group needs 3 sound subjects.*west"):
        run(table, tmp_path / "small", questions=["compare"], compare={"between": "site"})
    study = run(table, tmp_path / "two", questions=["compare"], compare={"between": "site"}, only=["site!=west"])
    row = study.tables["differences"].set_index("measurement").loc["stature_mm"]
    peer = stats.ttest_ind(table["stature_mm"][20:48], table["stature_mm"][:20], equal_var=False).confidence_interval()
    assert [row["low"], row["high"]] == pytest.approx(list(peer), abs=1e-3)


@pytest.mark.parametrize("space", ["procrustes", "currents", "measurements"])
def test_wider_feet_are_told_apart_in_any_space(feet, space, tmp_path):
    foot, ids = feet["foot00"], [f"foot{number}" for number in range(12)]
    stretches = np.random.default_rng(0).normal(1, 0.015, (12, 3)) * np.repeat([[1, 1, 1], [1.1, 1, 1]], 6, axis=0)
    scans = {name: Scan(foot.vertices * own, foot.faces) for name, own in zip(ids, stretches, strict=True)}
    subjects = pd.DataFrame({"id": ids, "last": ["usual"] * 6 + ["wide"] * 6})
    study = run(scans, tmp_path, questions=["compare"], subjects=subjects, compare={"between": "last", "space": space})
    assert study.tables["shape_tests"]["p"][0] < 0.01
    assert (study.answers["compare"].means is not None) == (space == "procrustes")
    assert "Groups compared" in (tmp_path / "report.html").read_text(encoding="utf-8")
