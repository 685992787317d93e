"""What the flaws of a body's scan cost. One in the trunk or the legs makes it faulty; any other costs what it touches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from morphotype.geometry.body.flaws import CORE, signs_by_zone, zones
from morphotype.geometry.body.framing import FoundBody
from morphotype.geometry.faults.signs import Sign, likeliest_fault

_WIDE_HOLE = 4.0  # the score of a hole about 10 cm across. The fit bridges a smaller one, so the scan stays sound
_AROUND_A_FLAW = 70.0  # mm at the usual stature, within which a tape is not trusted
_OF_A_WHOLE_LIMB = ("missing", "crushed", "step", "surplus")


class Defect(NamedTuple):
    """A flaw of some `kind` at a `place`, which leaves the scan usable. It `spoils` [v] the skin around it."""

    kind: str
    place: str
    position: np.ndarray
    spoils: np.ndarray


@dataclass(frozen=True)
class Verdict:
    """`signs` are by kind, in the trunk and the legs. One with a score above 1 makes the scan faulty."""

    signs: dict[str, Sign]
    defects: list[Defect]

    @classmethod
    def of(cls, found: FoundBody) -> "Verdict":
        by_zone = signs_by_zone(found)
        core, hole = by_zone[CORE], by_zone[CORE]["hole"]
        by_zone[CORE] = {"hole": hole} if hole.score <= _WIDE_HOLE else {}
        defects = []
        for zone, signs in by_zone.items():
            if kind := likeliest_fault({kind: sign.score for kind, sign in signs.items()}):
                sign = signs[kind]
                defects.append(Defect(kind, sign.place, sign.position, _spoiled(found, zone, kind, sign)))
        return cls(core | {"hole": Sign(hole.score / _WIDE_HOLE, hole.position, hole.place)}, defects)


def _spoiled(found: FoundBody, zone: str, kind: str, sign: Sign) -> np.ndarray:
    """A hole spoils nothing by itself: each tape is judged by how much of it crosses a gap."""
    if kind in _OF_A_WHOLE_LIMB:
        return zones()[zone]
    distances = np.linalg.norm(found.fit.vertices - sign.position, axis=1)
    return zones()[zone] & (distances < _AROUND_A_FLAW * found.fit.posture.scale) & (kind != "hole")
