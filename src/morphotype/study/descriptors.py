"""What the per-scan stage can say about one scan. A descriptor's `repr` is part of its cache key."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from morphotype.geometry.body import frame_body
from morphotype.geometry.framing import frame_other
from morphotype.geometry.head import shoulder_height, with_blank_face, without_head
from morphotype.geometry.regions import name_place
from morphotype.geometry.sampling import even_points, simplified
from morphotype.geometry.scan import Scan
from morphotype.geometry.trunk import Profile, body_profile
from morphotype.io.sources import Source, digest_arrays
from morphotype.spaces.topology.persistence import persistence_diagram

Record = dict[str, Any]

_PAPER_SIZE_CM = 170.0
_PAPER_DENSITY = range(10_000, 16_001)  # scans with this many vertices can be used as they are
_EVEN_CELL_CM = {"body": 1.5, "other": 3.0}  # about 10,000 points
_PORTRAIT_VERTICES, _PORTRAIT_CELLS = 20_000, 200
_MOST_CLASSES_DRAWN = 40


@dataclass(frozen=True)
class Framing:
    part: str
    units: str | None
    up: str | None


class Prepared:
    """A scan, read and framed, with what several descriptors share."""

    def __init__(self, source: Source, framing: Framing) -> None:
        self.part = framing.part
        self.original = Scan(*source.read())
        self.frame = (frame_body if self.part == "body" else frame_other)(self.original, framing.units, framing.up)
        self.scan = self.frame.apply(self.original)

    @cached_property
    def profile(self) -> Profile:
        return body_profile(self.scan)

    @property
    def size(self) -> float:
        """What the scan is divided by to leave its shape: a body's stature, or else the longest extent."""
        return float(self.scan.extent[2] if self.part == "body" else self.scan.extent.max())

    @property
    def face_is_located(self) -> bool:
        """Unless it is, nothing of the scan may be shown: an unknown object or a crouching body has its face anywhere."""
        return self.part == "body" and not self.frame.doubt

    def for_export(self, keep_faces: bool) -> Scan | None:
        if keep_faces:
            return self.scan
        return with_blank_face(self.scan, self.profile) if self.face_is_located else None


class Descriptor(Protocol):
    def __call__(self, prepared: Prepared) -> Record: ...


@dataclass(frozen=True)
class Overview:
    """What the scan is, and what was done to frame it."""

    def __call__(self, prepared: Prepared) -> Record:
        frame, scan = prepared.frame, prepared.original
        return vars(frame) | {
            "front": frame.front,
            "points": len(scan.points),
            "triangles": len(scan.triangles),
            "geometry": digest_arrays(scan.vertices.astype(np.float32), scan.faces),
        }


@dataclass(frozen=True)
class Topology:
    """The persistence diagram in cm², at a stature of 170 cm.

    `sampling` is `vertices`, `even`, or `auto` for the vertices only where they are about as dense as the paper's.
    """

    region: str
    sampling: str
    min_persistence: float

    def __call__(self, prepared: Prepared) -> Record:
        diagram = persistence_diagram(self.points(prepared) * (_PAPER_SIZE_CM / prepared.size), self.min_persistence)
        return {"diagram": diagram, "sampling": self._sampling(prepared)}

    def points(self, prepared: Prepared) -> np.ndarray:
        """In framed coordinates."""
        points = prepared.scan.points
        if self._sampling(prepared) == "even":
            cell = _EVEN_CELL_CM[prepared.part] / _PAPER_SIZE_CM * max(prepared.size, prepared.scan.extent.max() / 2)
            points = even_points(prepared.scan, cell)
        return points[prepared.profile.is_trunk(points)] if self.region == "trunk" else points

    def _sampling(self, prepared: Prepared) -> str:
        if self.sampling != "auto":
            return self.sampling
        return "vertices" if len(prepared.scan.points) in _PAPER_DENSITY else "even"


@dataclass(frozen=True)
class Portrait:
    """What the report may draw: a light mesh without the head and, with `topology`, its named homology classes."""

    topology: Topology | None
    keep_faces: bool

    def __call__(self, prepared: Prepared) -> Record:
        scan, cut = prepared.scan.keeping(prepared.scan.is_used), np.inf
        if prepared.face_is_located:
            scan, cut = without_head(scan, prepared.profile), shoulder_height(prepared.profile)
        elif not self.keep_faces:
            return {}
        if len(scan.vertices) > _PORTRAIT_VERTICES:
            scan = simplified(scan, prepared.scan.extent.max() / _PORTRAIT_CELLS)
        return {
            "vertices": scan.vertices.astype(np.float32),
            "faces": scan.triangles.astype(np.int32),
            "classes": _named_classes(prepared, self.topology, cut) if self.topology else [],
        }


def _named_classes(prepared: Prepared, topology: Topology, cut: float) -> list[Record]:
    from morphotype.spaces.topology.representatives import homology_classes

    points = topology.points(prepared)
    classes = homology_classes(points * (_PAPER_SIZE_CM / prepared.size), topology.min_persistence, _MOST_CLASSES_DRAWN)
    principal = max((found for found in classes if found.degree == 2), key=lambda c: c.death - c.birth, default=None)
    records = []
    for found in classes:
        at_birth, at_death = points[found.at_birth], points[found.at_death]
        place = (
            name_place(at_death if found.degree == 2 else at_birth, prepared.profile)
            if prepared.face_is_located
            else ""
        )
        if found is principal and place.startswith(("chest", "abdomen", "hips")):
            place = "trunk (principal cavity)"
        records.append(
            {"degree": found.degree, "birth": found.birth, "death": found.death, "place": place}
            | {"at_birth": at_birth[at_birth[:, 2] <= cut], "at_death": at_death[at_death[:, 2] <= cut]}
        )
    return records
