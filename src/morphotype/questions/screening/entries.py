"""Faults of rows in a table, and of digitised specimens."""

import numpy as np

from morphotype.analyses.digitising import UsualShape
from morphotype.cohort.cohort import Cohort
from morphotype.dictionary.entries import MEASUREMENTS
from morphotype.dictionary.proportions import least_likely, nearest_people
from morphotype.elements import register
from morphotype.io.tables.measurements import in_our_units
from morphotype.questions.screening.verdicts import Finding
from morphotype.reasons import because

register("usual shape", UsualShape)


def impossible_rows(data: Cohort) -> dict[str, Finding]:
    """The rows whose measurements are each possible, but not in one person."""
    origins = [each for each in data.origins if each.measurement and MEASUREMENTS[each.measurement].is_of_the_body]
    if data.kind != "measurements" or len(origins) < 2:
        return {}
    values = data.of_those(data.readable, in_our_units(data.given, origins))
    distances = nearest_people(values)["distance"]
    wrong = values[distances > 1]
    findings = {}
    for subject, name in least_likely(wrong).items() if len(wrong) else ():
        others = wrong.loc[subject].dropna()
        stated = [f"{MEASUREMENTS[each].words} {others[each]:,.4g}" for each in [name, *others.index.drop(name)[:3]]]
        reason = because("impossible_row", value=stated[0], others=", ".join(stated[1:]))
        findings[subject] = Finding(distances[subject], reason, MEASUREMENTS[name].words)
    return findings


def misdigitised(data: Cohort, usual: UsualShape | None) -> dict[str, Finding]:
    if not usual:
        return {}
    ids = [subject for subject in data.readable if np.shape(data.coordinates.get(subject, ())) == usual.middle.shape]
    if not ids:
        return {}
    findings = {}
    for subject, slip in zip(ids, usual.slips(np.array([data.coordinates[subject] for subject in ids])), strict=True):
        if slip.kind:
            numbers = " and ".join(map(str, slip.landmarks))
            findings[subject] = Finding(
                slip.score, because(slip.kind, landmarks=numbers), f"landmark {numbers}" if numbers else ""
            )
    return findings
