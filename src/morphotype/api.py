"""One call from inputs to a saved study with its report."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from morphotype.errors import NothingUsableError, SettingsError, as_wrong_call
from morphotype.io.tables.writing import write_csv
from morphotype.report.page import render_report
from morphotype.study.inputs import Inputs, PathLike, input_paths, open_cohort
from morphotype.study.per_scan.stage import Progress, silent
from morphotype.study.pipeline import QUESTIONS, applicable_questions, make_study
from morphotype.study.pseudonyms import use_pseudonyms
from morphotype.study.results import Study
from morphotype.study.settings import make_settings
from morphotype.study.store.archive import replacing
from morphotype.study.store.exports import HIDDEN_NOTE, could_show_faces
from morphotype.study.store.folder import claimed, load, save
from morphotype.threads import own_threads


def run(
    inputs: Inputs,
    out: PathLike,
    *,
    questions: Collection[str] | None = None,
    config: PathLike | None = None,
    progress: Progress = silent,
    note: str = "",
    **settings: Any,
) -> Study:
    """Analyse scans, and write the study and its report into `out`.

    Parameters
    ----------
    inputs : folders, scans, `.npz` archives, landmark files, outline images or tables; scans by id; or a DataFrame.
    out : the study's folder. If it holds a study, its cache is used and the results that still hold are kept.
    questions : some of `screen`, `measure`, `types`, `sizes` and `archetypes`; all by default. The first two
        always run. `register` also writes the fitted templates.
    config : a TOML file of settings, which `settings` override.
    progress : called with each long step's iterable, name and length; returns the iterable.
    note : a sentence for the top of the report.
    **settings : such as `by="sex"`, `subjects="people.csv"`, `types=6` or `types={"count": 6, "method": "pam"}`.

    Raises
    ------
    SettingsError : the call is wrong.
    NothingUsableError : no scan is sound. `subjects.csv` gives each one's reason, unless `out` held a study before:
        that is then left as it was.
    """
    checked = make_settings(settings, None if config is None else Path(config))
    if unknown := sorted(set(questions or ()) - set(QUESTIONS)):
        raise SettingsError(f"there is no question {unknown[0]!r}; choose from {', '.join(QUESTIONS)}")
    folder, paths = Path(out), input_paths(inputs)
    with claimed(folder, [*paths, *input_paths(checked.files)]) as earlier, own_threads():
        cohort = open_cohort(paths or inputs, checked, folder / "cache", progress)
        if checked.pseudonyms:
            cohort.pseudonyms = use_pseudonyms(cohort)
        study = make_study(cohort, applicable_questions(cohort) if questions is None else questions, earlier)
        if could_show_faces(cohort):
            study.input_notes.append(HIDDEN_NOTE)
        is_usable = study.counts["ok"] > 0
        if is_usable or earlier is None or not earlier.counts["ok"]:
            save(study, cohort, render_report(study, note, checked.jobs), folder)
    if not is_usable:
        first, counts = study.subjects.iloc[0], study.counts
        raise NothingUsableError(
            f"no scan is usable ({counts['faulty']} faulty, {counts['unreadable']} unreadable). "
            f"The first, {first['id']}: {first['reason']}"
        )
    return study


def assign_to_file(study: PathLike, inputs: Inputs, out: PathLike, **options: Any) -> pd.DataFrame:
    """`Study.assign`, from a study's folder to a CSV file. Only a table that this wrote before is replaced."""
    path = Path(out)
    if path.exists() and (path.is_dir() or b"assignment_notes" not in path.read_bytes().partition(b"\n")[0]):
        raise SettingsError(f"{path}: exists, and is no table of assigned subjects; choose another --out")
    with as_wrong_call():
        saved = load(study)
    table = saved.assign(inputs, **options)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        write_csv(table, temporary)
    if (table["status"] == "unreadable").all():
        raise NothingUsableError(f"no input can be read. The first, {table['id'].iloc[0]}: {table['reason'].iloc[0]}")
    return table
