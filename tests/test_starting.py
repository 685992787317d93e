"""A command loads and compiles only what it uses."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from morphotype import load, read_table, run
from morphotype.analyses.archetypal.simplex import project_onto_hull
from morphotype.compiled import interpreted
from morphotype.demo import survey
from morphotype.rehearsal import rehearse

_WATCHED = """
import atexit, gc, json, sys
from morphotype.cli import app

def report():
    gc.unfreeze()
    used = {each.__module__ for each in gc.get_objects() if type(each).__name__ == "_Kernel" and each._compiled}
    print(json.dumps([sorted({"numba", "scipy", "sklearn", "trimesh"} & set(sys.modules)), sorted(used)]))

try:
    app()
finally:
    report()
"""


def loaded_by(*arguments):
    """The heavy libraries, and the modules whose kernels ran."""
    done = subprocess.run([sys.executable, "-c", _WATCHED, *arguments], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def test_a_table_needs_no_kernel_of_scans_and_a_new_row_no_heavy_library(tmp_path):
    survey("male", 60).to_csv(tmp_path / "men.csv", index=False)
    survey("male", 1, seed=1).to_csv(tmp_path / "new.csv", index=False)
    libraries, kernels = loaded_by("run", tmp_path / "men.csv", "--no-avatars", "--out", tmp_path / "study")
    assert libraries == ["numba", "scipy"]
    assert {name.split(".")[1] for name in kernels} == {"analyses"}
    assert loaded_by("assign", tmp_path / "study", tmp_path / "new.csv", "--out", tmp_path / "placed.csv") == [[], []]
    assert "archetype_1" in (tmp_path / "placed.csv").read_text()


def test_a_kernel_gives_the_same_in_plain_python():
    corners, targets = np.random.default_rng(0).normal(size=(2, 6, 4))
    weights = np.zeros((2, 6, 6))
    for project, own in zip((project_onto_hull, interpreted(project_onto_hull)), weights, strict=True):
        project(corners @ corners.T, targets @ corners.T, own)
    np.testing.assert_allclose(weights.sum(axis=2), 1)
    np.testing.assert_allclose(*weights, atol=1e-14)


@pytest.mark.parametrize("questions", [["measure"], ["types"]])
def test_a_rehearsal_runs_through_and_leaves_the_random_state_alone(questions):
    """A study ignores its errors, so only this would show one."""
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    rehearse(questions)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_the_order_of_many_rows_changes_nothing(tmp_path):
    """So many that they are looked up, coded and written in blocks."""
    people = survey("female", 12_000)[["id", "stature_mm", "chest_girth_mm", "waist_girth_mm"]]
    first = run(people, tmp_path, questions=["types"], types=3)
    shuffled = run(people.sample(frac=1, random_state=0), questions=["types"], types=3)
    assert shuffled.subjects.set_index("id").loc[people["id"]].equals(first.subjects.set_index("id"))
    assert load(tmp_path).subjects.astype(object).equals(first.subjects.astype(object))
    assert list(read_table(tmp_path / "subjects.csv")["morphotype"]) == list(first.subjects["morphotype"])


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), (["run", "nowhere", "--out", "out"], 2)])
def test_the_quick_exit_keeps_the_status_and_the_output(tmp_path, arguments, status):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    done = subprocess.run(
        [sys.executable, "-m", "morphotype", *arguments], capture_output=True, text=True, cwd=tmp_path, env=buffered
    )
    assert done.returncode == status
    assert "nowhere" in done.stderr if status else "archetypes" in done.stdout
