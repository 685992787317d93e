"""What a program that imports the package relies on."""

import doctest
import inspect
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import morphotype as mt
from morphotype.demo import survey
from morphotype.report import figures


@parametrize_with_checks([mt.Morphotypes(), mt.PrincipalModes(), mt.LateSingletons()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_columns_in_another_order_and_percents_for_shares_are_refused():
    table = survey("male", 60).select_dtypes("number")
    with pytest.raises(ValueError, match="same order"):
        mt.Morphotypes(3).fit(table).predict(table[table.columns[::-1]])
    with pytest.raises(ValueError, match="coverage"):
        mt.GradedChart([40], coverage=90).fit(table.iloc[:, :1])


@pytest.mark.parametrize("name", mt.__all__)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(mt, name)
    text = inspect.getdoc(public)
    assert "\nReturns\n" in text or inspect.isclass(public) or inspect.signature(public).return_annotation is None
    example = doctest.DocTestParser().get_doctest(text, {"mt": mt, "np": np}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert outcome.attempted and not outcome.failed


def test_a_study_in_memory_is_the_saved_one_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    people = survey("female", 80)
    held = mt.run(people, config=mt.Settings(types={"count": 3}, sizes={"count": 5}))
    assert held.folder is None and not list(tmp_path.iterdir())
    pd.testing.assert_frame_equal(held.subjects, mt.run(people, "study", types=3, sizes=5).subjects)


def test_plot_lets_real_errors_through(monkeypatch):
    study = mt.run(survey("female", 40), questions=["archetypes"])
    with pytest.raises(mt.SettingsError, match="was not run"):
        mt.plot(study, "dendrogram")
    monkeypatch.setattr(figures, "scree", lambda *_: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        mt.plot(study, "scree")


@pytest.mark.parametrize(
    ("module", "name", "read", "extra"),
    [("rdata", "a.rda", mt.read_landmarks, "r"), ("skimage.measure", "a.png", mt.read_scan, "images")],
)
def test_a_missing_extra_is_named(module, name, read, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).write_bytes(b"content")
    with pytest.raises(mt.InputError, match=rf"morphotype\[{extra}\]"):
        read(tmp_path / name)
