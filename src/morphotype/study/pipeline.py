"""From a cohort to a `Study`: describe the scans, then answer each question or keep the answer that still holds."""

from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np

from morphotype.io.sources import Source, digest_arrays
from morphotype.study.cohort import Cohort, hashed
from morphotype.study.per_scan.descriptors import Descriptor, Overview, Vertices
from morphotype.study.per_scan.stage import ScanFailedError
from morphotype.study.questions import archetypes, measure, register, screen, sizes, types
from morphotype.study.results import Result, Study
from morphotype.study.settings import FILE_SETTINGS
from morphotype.study.subjects import listed
from morphotype.study.table import subjects_table

# Each question is a module with `descriptors`, `user_columns` and `fit`. Every study is screened and measured. Those two
# take all readable subjects, and the others only the sound ones.
QUESTIONS: dict[str, ModuleType] = {
    "screen": screen,
    "measure": measure,
    "register": register,
    "types": types,
    "sizes": sizes,
    "archetypes": archetypes,
}
ALWAYS = ("screen", "measure")

_PACKAGES = ("morphotype", "numpy", "scipy", "scikit-learn", "numba", "pandas", "trimesh")


def applicable_questions(cohort: Cohort) -> list[str]:
    """No sizes for what has no measurements. Scans are registered where a question needs it, but written only if asked."""
    has_keys = cohort.settings.part != "other" or cohort.settings.sizes.keys
    return [name for name in QUESTIONS if name != "register" and (name != "sizes" or has_keys)]


def make_study(cohort: Cohort, asked: Collection[str], earlier: Study | None) -> Study:
    questions = [QUESTIONS[name] for name in QUESTIONS if name in {*ALWAYS, *asked}]
    cohort.may_register = bool({"register", "archetypes"} & set(asked))
    cohort.key([])  # a wrong column is refused before the long part
    for question in questions:
        question.user_columns(cohort)
    if cohort.scans:
        wanted: list[Descriptor] = [
            Overview(),
            Vertices(),
            *(descriptor for question in questions for descriptor in question.descriptors(cohort)),
        ]
        cohort.scans.describe(list(cohort.scans.sources), list(dict.fromkeys(wanted)), "Reading scans")
    while True:
        try:
            results, dropped = _answer(cohort, asked, earlier.results if earlier else {})
            break
        except ScanFailedError:  # those scans are now among the problems, so the next round goes without them
            continue

    overviews = cohort.overviews(cohort.readable)
    frames = {"ids": list(overviews), "geometry": [each["geometry"] for each in overviews.values()]} | {
        key: np.array([each[key] for each in overviews.values()]) for key in ("rotation", "origin", "scale")
    }
    notes = [*cohort.notes, *_unit_notes(cohort), *dropped]
    versions = {package: version(package) for package in _PACKAGES}
    return Study(subjects_table(cohort, results), results, frames, _dump(cohort), versions, notes)


def _dump(cohort: Cohort, *names: str) -> dict:
    dumped = cohort.settings.model_dump(mode="json", include=set(names) or None)
    for section, name in FILE_SETTINGS:  # no path of this machine goes into a study
        if dumped.get(section, {}).get(name):
            dumped[section][name] = Path(dumped[section][name]).name
    return dumped


def _answer(cohort: Cohort, asked: Collection[str], earlier: dict[str, Result]) -> tuple[dict[str, Result], list[str]]:
    """The results, and notes on the earlier ones that no longer hold."""
    results, notes = {}, []
    cohort.sound, cohort.corrections = cohort.readable, {}
    for name, question in QUESTIONS.items():
        ids = cohort.readable if name in (*ALWAYS, "register") else cohort.sound
        key, kept = cohort.key(cohort.sound), earlier.get(name)
        if ids is not cohort.sound:
            key += cohort.key(ids)
        if kept and kept.inputs_key != key:
            kept = None
        # What is always answered follows its own settings, unless it was neither asked for nor given any.
        if name in asked or (name in ALWAYS and (not kept or question.is_instructed(cohort))):
            own = _dump(cohort, name, "topology", "currents", "registration", "seed")
            own["registers"] = cohort.may_register and name == "types"
            own["columns"] = digest_arrays(hashed(question.user_columns(cohort).loc[ids]))
            if template := cohort.settings.registration.template:
                own["template"] = Source("", "", template).digest()
            if not kept or kept.settings != own:
                kept = question.fit(cohort, ids)
                kept.inputs_key, kept.settings = key, own
        elif name in earlier and not kept:
            notes.append(
                f"The earlier results of `{name}` no longer hold and were dropped; run `morphotype {name}` again."
            )
        if kept:
            results[name] = kept
            cohort.corrections |= kept.details.get("corrections", {})
        if name == "screen":
            cohort.sound = results[name].columns.query("status == 'ok'")["id"].tolist()
    return results, notes


def _unit_notes(cohort: Cohort) -> list[str]:
    unknown = [
        subject for subject, each in cohort.overviews(cohort.readable).items() if not each["unit"] and not each["doubt"]
    ]
    if not unknown or cohort.settings.part == "other":
        return []
    cause = f"The unit {cohort.settings.units} does not give" if cohort.settings.units else "No unit gives"
    return [f"{cause} these scans a human size, so only their shape is used ({len(unknown)}): {listed(unknown)}."]
