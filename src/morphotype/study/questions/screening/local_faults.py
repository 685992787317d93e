"""Faults in one place of a scan: fit a screen to each kind of evidence, and put what it finds into words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from morphotype.analyses.local import ExcessScreen, ResidualScreen
from morphotype.analyses.screening import FEWEST_SUBJECTS
from morphotype.geometry.evidence import name_cell
from morphotype.study.cohort import Cohort
from morphotype.study.correspondence import commonest_mesh, shared_meshes
from morphotype.study.per_scan.descriptors import Evidence, Record, Vertices

# Each map's floor and fence for `ExcessScreen`, and its words. Where several are exceeded, the first explains the rest.
_MAPS = {
    "thin limb": (3.0, 5.6, "the {} is missing or collapsed"),
    "hole": (10.0, 4.5, "there is a hole at the {}"),
    "posture": (10.0, 4.5, "the body leans or stoops"),
    "roughness": (0.3, 7.0, "there are spikes, noise or a seam at the {}"),
    "dent": (1.0, 8.0, "there is a dent at the {}"),
    "bump": (1.0, 8.0, "there is a bump at the {}"),
}
_BENDING_WORDS = "there is a dent, bump or crease at the {} that no other scan has"
_SIDE_EFFECT = 5  # a sign this many times weaker than the strongest does not name the fault
_BENDING_PRECISION = 5e-4


@dataclass(frozen=True)
class Finding:
    """The worst sign in a scan. Above a `score` of 1 it has a `reason`, a `place`, and its `position` in the frame."""

    score: float
    reason: str = ""
    place: str = ""
    position: np.ndarray | None = None


def fit_screens(cohort: Cohort, ids: list[str]) -> tuple[dict[str, Any], dict[str, Finding]]:
    """The fitted `screens` by kind of evidence and the `mesh` that they share, and each subject's finding."""
    state: dict[str, Any] = {"mesh": commonest_mesh(cohort, ids)[0], "screens": {}}
    records, outcomes = _evidence(cohort, ids, state["mesh"]), {}
    for name in [*_MAPS, "bending"]:
        members = [subject for subject in ids if name in records[subject]]
        if len(members) >= FEWEST_SUBJECTS:
            screen = ResidualScreen(_BENDING_PRECISION) if name == "bending" else ExcessScreen(*_MAPS[name][:2])
            state["screens"][name] = screen.fit(np.array([records[subject][name] for subject in members]))
            outcomes[name] = dict(zip(members, zip(screen.scores_, screen.places_, strict=True), strict=True))
    return state, _findings(cohort, records, outcomes)


def apply_screens(cohort: Cohort, ids: list[str], state: dict[str, Any]) -> dict[str, Finding]:
    records, outcomes = _evidence(cohort, ids, state["mesh"]), {}
    for name, screen in state["screens"].items():
        if members := [subject for subject in ids if name in records[subject]]:
            scored = screen.score_samples(np.array([records[subject][name] for subject in members]))
            outcomes[name] = dict(zip(members, zip(*scored, strict=True), strict=True))
    return _findings(cohort, records, outcomes)


def _evidence(cohort: Cohort, ids: list[str], mesh: str) -> dict[str, Record]:
    """`bending` can be compared only on the shared mesh."""
    meshes = shared_meshes(cohort, ids)
    return {
        subject: {name: values for name, values in record.items() if name != "bending" or meshes[subject] == mesh}
        for subject, record in zip(ids, cohort.stage.records(ids, Evidence(), "Looking for faults"), strict=True)
    }


def _findings(
    cohort: Cohort, records: dict[str, Record], outcomes: dict[str, dict[str, tuple[float, int]]]
) -> dict[str, Finding]:
    findings = {}
    for subject, record in records.items():
        own = {name: outcome[subject] for name, outcome in outcomes.items() if subject in outcome}
        score = max((float(value) for value, _ in own.values()), default=0.0)
        strongest = max((value for name, (value, _) in own.items() if name in _MAPS), default=0.0)
        exceeded = (name for name, (value, _) in own.items() if value > max(1, strongest / _SIDE_EFFECT))
        name = next(exceeded, None)
        if name is None:
            findings[subject] = Finding(score)
            continue
        centres, index = record["centres"].reshape(-1, 3), own[name][1]
        if name == "bending":
            position = cohort.stage.records([subject], Vertices())[0]["vertices"][index]
            index = int(np.nanargmin(np.linalg.norm(centres - position, axis=1)))
        else:
            position = centres[index]
        place = name_cell(
            tuple(map(int, np.unravel_index(index, record["centres"].shape[:3]))), cohort.stage.framing.part
        )
        words = _BENDING_WORDS if name == "bending" else _MAPS[name][2]
        findings[subject] = Finding(
            score, words.format(place), place, position if np.isfinite(position).all() else None
        )
    return findings
