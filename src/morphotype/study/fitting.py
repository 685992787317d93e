"""Answer each question in turn, or keep the answer whose basis is unchanged."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from morphotype.cohort.cohort import Cohort
from morphotype.cohort.selection import Selection, shared_columns
from morphotype.io.sources import Source
from morphotype.questions.base import Answer, Basis, Question
from morphotype.questions.settings import Settings, is_bundled
from morphotype.reasons import Listed, Reason, because
from morphotype.records.cache import fingerprint
from morphotype.records.descriptors import Overview
from morphotype.store.exports import prepare_exports
from morphotype.study.study import Study
from morphotype.study.table import subjects_table

_PACKAGES = ("morphotype", "numpy", "scipy", "scikit-learn", "numba", "pandas", "trimesh")


def fit_study(cohort: Cohort, settings: Settings, asked: Collection[str], earlier: Mapping[str, Answer]) -> Study:
    """The study with the questions that are `asked` and those that always are. `earlier` answers are by question."""
    questions = {name: each for name, each in settings.questions.items() if name in asked or each.is_always_asked}
    shown = [cohort.column(name, "--show") for name in settings.show] + list(shared_columns(cohort))
    _ = cohort.weights  # like a wrong column in `needs`, a wrong weight is refused before the long part
    records = tuple(record for question in questions.values() for record in question.needs(cohort).records)

    def answer_all(cohort: Cohort) -> dict[str, Answer]:
        cohort.prepare(cohort.readable, (Overview(), *records), "Reading scans")
        answers = {}
        for name, question in questions.items():
            answers[name] = answer = _answer(question, cohort, earlier.get(name))
            cohort = answer.revised(cohort, answer.columns)
        prepare_exports(answers.values(), cohort)
        return answers

    cohort, answers = cohort.surviving(answer_all)
    shown += [name for answer in answers.values() for name in answer.basis.columns]
    subjects, reportable = subjects_table(cohort, [answer.columns for answer in answers.values()], shown)
    frames = {subject: facts.frame for subject, facts in cohort.overviews(cohort.readable).items()}
    return Study(
        answers=answers,
        options=_without_paths(settings),
        kind=cohort.kind,
        part=cohort.part.name,
        groups=sorted(cohort.groups.unique()) if settings.by else [],
        subjects=subjects[reportable] if settings.pseudonyms else subjects,
        reportable=reportable,
        frames={"ids": list(frames)}
        | {
            name: np.array([getattr(each, name) for each in frames.values()])
            for name in ("rotation", "origin", "scale")
        },
        input_notes=[*cohort.notes, *_scan_notes(cohort)],
        versions={package: version(package) for package in _PACKAGES},
    )


def _answer(question: Question, cohort: Cohort, earlier: Answer | None) -> Answer:
    needs = question.needs(cohort)
    data = Selection.of(cohort, needs)
    own = {
        name: Source("", "", value).digest() if isinstance(value, Path) and not is_bundled(value) else value
        for name, value in question
    }
    digest = fingerprint(data.digest, own, version("morphotype"))
    if earlier and earlier.basis.digest == fingerprint(digest, earlier.version):
        return earlier
    answer = question.fit(data)
    return replace(answer, basis=Basis(fingerprint(digest, answer.version), list(dict.fromkeys(needs.columns))))


def _without_paths(settings: Settings) -> Settings:
    """No path of this machine goes into a study's results, and under pseudonyms no file's name."""
    names = {name: given.name if isinstance(given, Path) else "a table" for name, given in settings.files.items()}
    return settings.with_files(
        {name: Path("withheld" if settings.pseudonyms else each) for name, each in names.items()}
    )


def _scan_notes(cohort: Cohort) -> list[Reason]:
    notes = [because("faces_hidden")] if cohort.could_show_faces else []
    frames = {subject: facts.frame for subject, facts in cohort.overviews(cohort.readable).items()}
    unknown = Listed.of([subject for subject, frame in frames.items() if not frame.unit and not frame.doubt])
    if unknown.count and cohort.part.reference:
        unit = cohort.settings.units
        notes.insert(0, because("unit_wrong", unit=unit, who=unknown) if unit else because("unit_unknown", who=unknown))
    return notes
