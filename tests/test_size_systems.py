"""Presets, grading, the user's own chart, orders and pairs of feet."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from morphotype import GradedChart, SettingsError, read_table, run
from morphotype.reasons import percent
from tests.test_sizes import PEOPLE
from tests.test_study import command

STEPS = {
    "tops": {"chest_girth_mm": 80, "stature_mm": 100},
    "dresses": {"chest_girth_mm": 80, "stature_mm": 100},
    "trousers": {"waist_girth_mm": 50, "crotch_height_mm": 60},
    "shirts": {"neck_girth_mm": 13, "sleeve_length_mm": 50},
    "footwear": {"foot_length_mm": 5, "ball_width_mm": 10},
}


@pytest.fixture(scope="module")
def women(shared):
    names = "SubjectId Gender stature chestcircumference waistcircumference buttockcircumference thighcircumference"
    names += " crotchheight neckcircumference sleevelengthspinewrist footlength footbreadthhorizontal balloffootcircumference"
    return read_table(shared("data/ansur2/ANSUR II FEMALE Public.csv"))[names.split()]


def sized(table, out, by=None, **sizes):
    return run(table, out, questions=["sizes"], sizes=sizes, by=by, fresh=True)


def centres(chart, key):
    return (chart[f"{key}_min"] + chart[f"{key}_max"]) / 2


@pytest.mark.parametrize("preset", STEPS)
def test_a_preset_fits_new_people_in_few_round_sizes_without_gaps_and_is_graded_one_way(women, tmp_path, preset):
    study = sized(women[::2], tmp_path, preset=preset)
    chart, grades, (run_key, length) = study.tables["size_chart"], study.tables["grade_table"], STEPS[preset]
    assert len(chart) <= (30 if preset == "tops" else 45)
    assert chart["subjects"].min() > 0
    assert chart["size_name"].is_unique
    assert (study.assign(women[1::2])["size_label"] != "no size fits").mean() >= 0.95
    for key, step in STEPS[preset].items():
        widths = chart[f"{key}_max"] - chart[f"{key}_min"]
        assert widths.median() <= step
        assert widths.max() <= 1.5 * step
    assert set(chart[f"{run_key}_min"][1:]) - {chart[f"{run_key}_min"].min()} <= set(chart[f"{run_key}_max"])
    assert not (centres(chart, run_key) % (5 if preset == "footwear" else 10)).any()
    assert grades[run_key].equals(centres(chart, run_key))
    assert grades["is_base"].sum() == 1
    for _, line in grades.groupby(grades["size_name"].str.replace(r"^\S+| \(.*", "", regex=True)):
        steps = line.select_dtypes("number").diff().dropna()
        assert ((steps >= 0).all() | (steps <= 0).all()).all()
        assert (steps.filter(like="girth") >= 0).all().all()
        assert (steps[length] > 0).all() if preset == "footwear" else (steps[length] == 0).all()


def test_sizes_have_the_trades_names(women, tmp_path):
    def row_of(name, **sizes):
        return sized(women, tmp_path, **sizes).tables["size_chart"].set_index("size_name").loc[name]

    assert row_of("M long", preset="tops")[["chest_girth_mm_min", "chest_girth_mm_max"]].tolist() == [900, 980]
    assert row_of("XL regular", preset="tops")[["chest_girth_mm_min", "chest_girth_mm_max"]].tolist() == [1060, 1180]
    assert row_of("32 regular", preset="trousers", inches=True)["size_label"].startswith("W32 I")
    assert row_of("245 regular (EU 39, UK 6)", preset="footwear")["foot_length_mm_min"] == 242.5
    assert row_of("84 regular", preset="trousers", base=["waist=84cm"])["waist_girth_mm_min"] == 815
    assert row_of("85 full", preset="trousers", fits=True)["hip_girth_mm_min"] > 1000


def test_children_go_by_the_standards_heights(shared, tmp_path):
    children = read_table(shared("data/surveys/snyder_1977_children.csv")).query("3 <= age_years <= 12")
    study = sized(children[["STATURE", "WAIST CIRCUMFERENCE"]], tmp_path)
    assert {"122 regular", "128 regular"} <= set(study.tables["size_chart"]["size_name"])
    assert study.tables["size_scores"]["coverage"][0] >= 0.95


def test_later_keys_follow_the_run_where_that_fits_more():
    first = np.random.default_rng(0).normal(1000, 60, 4000)
    values = np.column_stack([first, 0.5 * first + np.random.default_rng(1).normal(0, 4, 4000)])
    following, fixed = (GradedChart([20, 20], 6, follow=[None, each]).fit(values) for each in (None, False))
    assert set(np.diff(following.boxes_.lows[:, 1])) == {20}
    assert (following.predict(values) >= 0).mean() > (fixed.predict(values) >= 0).mean() + 0.05


def test_a_coverage_in_per_cent_is_no_share():
    with pytest.raises(SettingsError, match="from 0 to 1"):
        GradedChart([40], coverage=90).fit(PEOPLE[["chest_girth_mm"]])


@pytest.fixture(scope="module")
def contract(women, tmp_path_factory):
    return sized(
        women.assign(unit=np.resize(["a", "b", "b"], len(women))),
        tmp_path_factory.mktemp("contract"),
        "unit",
        preset="trousers",
        order=1001,
    )


def test_an_order_adds_up_and_counts_misfits_in_their_nearest_size(contract):
    chart = contract.tables["size_chart"].set_index("size_label")
    assert chart["order"].sum() == 1001
    assert (abs(chart["order"] - 1001 * contract.subjects["nearest_size"].value_counts(normalize=True)) < 1).all()
    assert ((chart["order_low"] <= chart["order"]) & (chart["order"] < chart["order_high"])).all()
    assert any("nearest size" in note for note in contract.notes)
    assert set(contract.tables["size_scores"]["keys"]) == {"waist_girth_mm, crotch_height_mm"}


def test_who_is_left_out_is_a_count_of_the_subjects(contract):
    people = contract.subjects[contract.subjects["group"] == "b"]
    for each in contract.answers["sizes"].groups["b"].left_out[:-1]:
        values, edge = people[each.cause.arguments["key"]], each.cause.arguments["edge"]
        assert each.share == pytest.approx(
            (values < edge if each.cause.code == "under_chart" else values >= edge).mean()
        )
    assert [percent(0.996), percent(0.99999), percent(1), percent(0.0001)] == ["99.6%", "99.9%", "100%", "0.1%"]


def test_the_grade_table_prints_on_one_sheet(contract):
    sheet = openpyxl.load_workbook(contract.folder / "tables.xlsx")["grading"]
    rows = list(sheet.values)
    assert sheet.sheet_properties.pageSetUpPr.fitToPage
    assert "base size is" in rows[0][0]
    assert (rows[2][0], rows[2][rows[1].index("each size")]) == ("waist_girth_mm", 50)


def test_assign_names_the_nearest_size_and_the_miss(contract, tmp_path):
    (tmp_path / "new.csv").write_text("id,waist (cm),inseam (cm)\nusual,85,78\nlarge,130,78\n")
    done = command("assign", contract.folder, tmp_path / "new.csv", "--group", "b", "--out", tmp_path / "placed.csv")
    usual, large = read_table(tmp_path / "placed.csv").to_dict("records")
    nearest = contract.tables["size_chart"].set_index("size_label").loc[large["nearest_size"]]
    assert (usual["size_name"][:3], usual["nearest_size"]) == ("85 ", usual["size_label"])
    assert (large["size_label"], large["miss_measurement"]) == ("no size fits", "waist_girth_mm")
    assert large["miss_by"] == 1300 - nearest["waist_girth_mm_max"]
    assert "1 have one; no size fits 1" in done.stdout


def test_our_chart_edited_reads_back_and_can_be_adopted(contract, women, tmp_path):
    edited = read_table(contract.folder / "size_chart.csv").drop(index=5)
    edited.to_csv(tmp_path / "edited.csv", index=False)
    study = sized(
        women.assign(unit=np.resize(["a", "b", "b"], len(women))),
        tmp_path / "out",
        "unit",
        chart=tmp_path / "edited.csv",
        adopt=True,
    )
    expected = contract.subjects["size_label"].where(
        contract.subjects["size_label"].isin(edited["size_label"]), "no size fits"
    )
    assert study.subjects["size_label"].tolist() == expected.tolist()
    assert study.tables["size_chart"]["size_name"].tolist() == edited["size_name"].tolist()
    assert study.assign(women[:1], group="a")["size_label"][0] == expected[0]
    assert study.tables["grade_table"]["hip_girth_mm"].notna().all()


def test_the_chart_in_use_gets_all_that_ours_gets(tmp_path):
    (tmp_path / "chart.csv").write_text("size,waist (cm),hip (cm)\nS,72-80,90-98\nM,80-88,98-106\nL,88-100,102-114\n")
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    done = command("sizes", tmp_path / "people.csv", "--chart", tmp_path / "chart.csv", "--out", tmp_path / "out")
    theirs, scores = (read_table(tmp_path / "out" / name) for name in ("chart_in_use.csv", "size_scores.csv"))
    is_small = PEOPLE["waist_girth_mm"].between(720, 800, "left") & PEOPLE["hip_girth_mm"].between(900, 980, "left")
    assert theirs.loc[0, ["share", "chest_girth_mm_median"]].tolist() == pytest.approx(
        [is_small.mean(), PEOPLE["chest_girth_mm"][is_small].median()]
    )
    assert set(scores["keys"]) == {"waist_girth_mm, hip_girth_mm"}
    assert f"chart in use has 3 sizes for {theirs['share'].sum():.1%}" in done.stdout


@pytest.mark.parametrize("form", ["ids", "person", "side", "columns"])
def test_two_feet_are_one_person_sized_by_the_longer(women, tmp_path, form):
    longer = women[["footlength", "footbreadthhorizontal"]][:200].set_axis(["foot length", "foot width"], axis=1)
    people, is_left = [f"p{i:03}" for i in range(200)], np.resize([True, False], (200, 1))
    feet = {"left": longer - 6 * is_left, "right": longer - 6 * ~is_left}
    tables = {
        "ids": pd.concat(
            foot.assign(id=[f"{each}_{side[0].upper()}" for each in people]) for side, foot in feet.items()
        ),
        "person": pd.concat(foot.assign(person=people) for foot in feet.values()),
        "side": pd.concat(foot.assign(id=people, side=side) for side, foot in feet.items()),
        "columns": pd.concat([foot.add_prefix(f"{side} ") for side, foot in feet.items()], axis=1),
    }
    alone, both = sized(longer, tmp_path), sized(tables[form], tmp_path)
    assert both.tables["size_chart"][["size_label", "subjects"]].equals(
        alone.tables["size_chart"][["size_label", "subjects"]]
    )
    assert both.subjects["size_label"].tolist() == alone.subjects["size_label"].tolist() * (
        1 if form == "columns" else 2
    )


def test_too_few_people_get_a_sentence(tmp_path):
    assert (
        "Sizes were skipped: a chart needs at least 10 sound people with every key, and there are 6."
        in sized(PEOPLE[:6], tmp_path).notes
    )
