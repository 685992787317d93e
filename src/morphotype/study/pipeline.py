"""From inputs to a `Study`: describe the scans, then answer each question or keep the answer that still holds."""

import re
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from morphotype.geometry.scan import Scan
from morphotype.io.sources import Source
from morphotype.study import screen, types
from morphotype.study.cohort import Cohort
from morphotype.study.descriptors import Framing, Overview
from morphotype.study.results import Result, Study
from morphotype.study.settings import Settings
from morphotype.study.stage import Progress, ScanFailedError, ScanStage, fingerprint
from morphotype.study.subjects import NO_VALUE, given_columns, labels_of, listed

# Each question is a module with `descriptors`, `user_columns` and `fit`. Screening comes first: the rest take only
# the scans that it leaves.
QUESTIONS: dict[str, ModuleType] = {"screen": screen, "types": types}

_PACKAGES = ("morphotype", "numpy", "scipy", "scikit-learn", "numba", "pandas", "trimesh")
_OUR_COLUMNS = re.compile(
    r"id|status|reason|fault_score|unusual|group|morphotype|size_label|archetype(_\d+)?"
    r"|file|unit|unit_source|up_axis|front|points|triangles",
    re.IGNORECASE,
)


def make_study(
    sources: Sequence[Source],
    settings: Settings,
    asked: Collection[str],
    earlier: Study | None,
    cache: Path,
    progress: Progress,
) -> tuple[Study, dict[str, Scan]]:
    """The study, and its meshes for export by file stem."""
    given, notes = given_columns(sources, settings.subjects)
    groups = labels_of(given, settings.by, "--by").fillna(NO_VALUE) if settings.by else pd.Series("", given.index)
    for name in asked:  # a wrong column is refused before the long part
        QUESTIONS[name].user_columns(settings, given)

    stage = ScanStage(sources, Framing(settings.part, settings.units, settings.up), cache, settings.jobs, progress)
    wanted = [
        descriptor
        for name in QUESTIONS
        if name in {"screen", *asked}
        for descriptor in QUESTIONS[name].descriptors(settings)
    ]
    stage.describe(list(stage.sources), list(dict.fromkeys([Overview(), *wanted])), "Reading scans")
    while True:
        readable = sorted(set(stage.sources) - set(stage.problems))
        cohort = Cohort(
            settings, stage, given, groups, dict(zip(readable, stage.records(readable, Overview()), strict=True))
        )
        try:
            results, dropped = _answer(cohort, readable, asked, earlier.results if earlier else {})
            break
        except ScanFailedError:  # those scans are now among the problems, so the next round goes without them
            continue

    models, export_notes = _models(cohort, results)
    overviews = cohort.overviews.values()
    frames = {"ids": readable} | {
        key: np.array([each[key] for each in overviews]) for key in ("rotation", "origin", "scale")
    }
    notes += _unit_notes(cohort) + dropped + export_notes
    versions = {package: version(package) for package in _PACKAGES}
    return Study(_subjects_table(cohort, results), results, frames, settings.model_dump(), versions, notes), models


def _answer(
    cohort: Cohort, ids: list[str], asked: Collection[str], earlier: dict[str, Result]
) -> tuple[dict[str, Result], list[str]]:
    """The results, and notes on the earlier ones that no longer hold."""
    settings, results, notes = cohort.settings, {}, []
    for name, question in QUESTIONS.items():
        key = fingerprint(
            ids, [cohort.stage.keys[subject] for subject in ids], list(cohort.groups[ids]), settings.keep_faces
        )
        own = settings.model_dump(include={name, "topology", "seed"})
        kept = earlier.get(name)
        if kept and kept.inputs_key != key:
            kept = None
        if name in asked or (name == "screen" and not kept):
            own["columns"] = fingerprint(question.user_columns(settings, cohort.given).loc[ids].to_numpy().tolist())
            if not kept or kept.settings != own:
                kept = question.fit(cohort, ids)
                kept.inputs_key, kept.settings = key, own
        elif name in earlier and not kept:
            notes.append(
                f"The earlier results of `{name}` no longer hold and were dropped; run `morphotype {name}` again."
            )
        if kept:
            results[name] = kept
        if name == "screen":
            ids = list(results[name].columns.query("status == 'ok'")["id"])
    return results, notes


def _models(cohort: Cohort, results: dict[str, Result]) -> tuple[dict[str, Scan], list[str]]:
    wanted = {stem: subject for result in results.values() for stem, subject in result.models.items()}
    scans = {
        stem: cohort.stage.prepare(subject).for_export(cohort.settings.keep_faces) for stem, subject in wanted.items()
    }
    models = {stem: scan for stem, scan in scans.items() if scan is not None}
    if len(models) == len(wanted):
        return models, []
    return models, [
        "No scan is drawn or exported, because a face could be anywhere on it. To allow that, give --keep-faces."
    ]


def _unit_notes(cohort: Cohort) -> list[str]:
    unknown = [subject for subject, each in cohort.overviews.items() if not each["unit"] and not each["doubt"]]
    if not unknown or cohort.settings.part == "other":
        return []
    cause = f"The unit {cohort.settings.units} does not give" if cohort.settings.units else "No unit gives"
    return [f"{cause} these scans a human size, so only their shape is used ({len(unknown)}): {listed(unknown)}."]


def _subjects_table(cohort: Cohort, results: dict[str, Result]) -> pd.DataFrame:
    """A row per input, in the order of the input."""
    ids, problems = list(cohort.stage.sources), cohort.stage.problems
    screening, *others = (result.columns.set_index("id").reindex(ids) for result in results.values())
    screening["status"] = screening["status"].fillna("unreadable")
    screening["reason"] = [problems.get(subject, reason) for subject, reason in screening["reason"].items()]
    screening["unusual"] = screening["unusual"].eq(True)
    if cohort.settings.by:
        screening["group"] = cohort.groups

    given = cohort.given.copy()
    for name in filter(_OUR_COLUMNS.fullmatch, cohort.given.columns):
        free = f"given_{name}"
        while free in given.columns:
            free = f"given_{free}"
        given = given.rename(columns={name: free})

    framing = pd.DataFrame(
        [
            (
                each["unit"],
                each["unit_source"],
                each["up"][::-1].upper(),
                _direction(each["front"]),
                each["points"],
                each["triangles"],
            )
            for each in cohort.overviews.values()
        ],
        index=list(cohort.overviews),
        columns=["unit", "unit_source", "up_axis", "front", "points", "triangles"],
    ).reindex(ids)
    framing.insert(0, "file", [source.name for source in cohort.stage.sources.values()])
    return pd.concat([screening, given, *others, framing], axis=1).rename_axis("id").reset_index()


def _direction(vector: np.ndarray) -> str:
    return "({:.2f} {:.2f} {:.2f})".format(*(vector.round(2) + 0.0))
