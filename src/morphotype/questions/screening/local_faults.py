"""Faults in one place of a scan: a screen for each kind of evidence."""

from dataclasses import dataclass

import numpy as np

from morphotype.analyses.local import ExcessScreen, ResidualScreen
from morphotype.analyses.screening import FEWEST_SUBJECTS
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import in_blocks
from morphotype.elements import element, register
from morphotype.features.correspondence import commonest_mesh, shared_meshes
from morphotype.geometry.evidence import name_cell
from morphotype.questions.screening.verdicts import Finding
from morphotype.reasons import because
from morphotype.records.descriptors import Evidence, Vertices

# Each map's floor and fence for `ExcessScreen`. Where several are exceeded, the first explains the rest.
_MAPS = {
    "thin limb": (3.0, 5.6),
    "hole": (10.0, 4.5),
    "posture": (10.0, 4.5),
    "roughness": (0.3, 7.0),
    "dent": (1.0, 8.0),
    "bump": (1.0, 8.0),
}
_SIDE_EFFECT = 5  # a sign this many times weaker than the strongest does not name the fault
_BENDING_PRECISION = 5e-4
_BLOCK = 1000

register("excess screen", ExcessScreen, ["floor"], ["usual", "fence"])
register(
    "residual screen",
    ResidualScreen,
    ["precision"],
    ["counted", "references", "mean", "scale", "level", "inverse", "usual", "floor", "fence"],
)


@element("local rule")
@dataclass(frozen=True)
class LocalRule:
    """`screens` are by kind of evidence. Bending can be compared only on the shared `mesh`."""

    mesh: str
    screens: dict[str, ExcessScreen | ResidualScreen]

    @classmethod
    def fit(cls, data: Cohort, ids: list[str]) -> "LocalRule":
        mesh, screens = commonest_mesh(data, ids)[0], {}
        records = _evidence(data, ids, mesh)
        for name in [*_MAPS, "bending"]:
            if len(maps := [record[name] for record in records.values() if name in record]) >= FEWEST_SUBJECTS:
                screen = ResidualScreen(_BENDING_PRECISION) if name == "bending" else ExcessScreen(*_MAPS[name])
                screens[name] = screen.fit(np.array(maps))
        return cls(mesh, screens)

    def findings(self, data: Cohort, ids: list[str]) -> dict[str, Finding]:
        found: dict[str, Finding] = {}
        for block in in_blocks(ids, _BLOCK):
            records = _evidence(data, block, self.mesh)
            signs: dict[str, dict[str, tuple[float, int]]] = {subject: {} for subject in block}
            for name, screen in self.screens.items():
                if members := [subject for subject in block if name in records[subject]]:
                    scored = screen.score_samples(np.array([records[subject][name] for subject in members]))
                    for subject, score, index in zip(members, *scored, strict=True):
                        signs[subject][name] = float(score), index
            found |= {
                subject: _finding(data, subject, records[subject]["centres"], signs[subject]) for subject in block
            }
        return found


def _evidence(data: Cohort, ids: list[str], mesh: str) -> dict[str, dict[str, np.ndarray]]:
    meshes = shared_meshes(data, ids)
    return {
        subject: {name: values for name, values in record.items() if name != "bending" or meshes[subject] == mesh}
        for subject, record in data.records(ids, Evidence()).items()
    }


def _finding(data: Cohort, subject: str, cells: np.ndarray, signs: dict[str, tuple[float, int]]) -> Finding:
    score = max((value for value, _ in signs.values()), default=0.0)
    strongest = max((value for name, (value, _) in signs.items() if name in _MAPS), default=0.0)
    name = next((name for name, (value, _) in signs.items() if value > max(1, strongest / _SIDE_EFFECT)), None)
    if name is None:
        return Finding(score)
    centres, index = cells.reshape(-1, 3), signs[name][1]
    if name == "bending":
        position = data.records([subject], Vertices())[subject][index]
        index = int(np.nanargmin(np.linalg.norm(centres - position, axis=1)))
    else:
        position = centres[index]
    place = name_cell(tuple(map(int, np.unravel_index(index, cells.shape[:3]))), data.part.name)
    return Finding(score, because(name, place=place), place, position if np.isfinite(position).all() else None)
