"""What the per-scan stage can say about one scan. A descriptor's `repr` is part of its cache key."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from morphotype.geometry.body import USUAL_STATURE_MM
from morphotype.geometry.evidence import surface_evidence
from morphotype.geometry.foot import USUAL_FOOT_LENGTH_MM
from morphotype.geometry.relief import bending
from morphotype.geometry.sampling import even_points
from morphotype.geometry.surface import outward_surface
from morphotype.io.sources import digest_arrays
from morphotype.spaces.currents.exact import Current
from morphotype.spaces.currents.lattice import lattice_for
from morphotype.spaces.topology.persistence import persistence_diagram
from morphotype.study.per_scan.prepared import Prepared

Record = dict[str, Any]

USUAL_SIZE = {"body": USUAL_STATURE_MM, "foot": USUAL_FOOT_LENGTH_MM, "other": 200.0, "outline": 200.0}

PAPER_SIZE_CM = 170.0
_PAPER_DENSITY = range(10_000, 16_001)  # scans with this many vertices can be used as they are
_EVEN_CELL_CM = {"body": 1.5, "foot": 2.0, "other": 3.0}  # about 10,000 points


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
            "part": prepared.part,
            "removed": prepared.removed,
            "size": prepared.size,
            "may_correspond": prepared.may_correspond and len(prepared.scan.vertices) == len(scan.vertices),
            "mesh": digest_arrays(np.sort(scan.triangles, axis=1), np.array(len(scan.vertices)))
            if len(scan.triangles) and prepared.may_correspond
            else "",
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
        settled = replace(self, sampling=self._sampling(prepared))
        if settled not in prepared.diagrams:
            points = self.points(prepared) * (PAPER_SIZE_CM / prepared.size)
            prepared.diagrams[settled] = persistence_diagram(points, self.min_persistence)
        return {"diagram": prepared.diagrams[settled], "sampling": settled.sampling}

    def points(self, prepared: Prepared) -> np.ndarray:
        """In framed coordinates."""
        points = prepared.shape.points
        if self._sampling(prepared) == "even":
            cell = _EVEN_CELL_CM[prepared.part] / PAPER_SIZE_CM * max(prepared.size, prepared.scan.extent.max() / 2)
            points = even_points(prepared.shape, cell)
        return points[prepared.profile.is_trunk(points)] if self.region == "trunk" else points

    def _sampling(self, prepared: Prepared) -> str:
        if self.sampling != "auto":
            return self.sampling
        return "vertices" if len(prepared.scan.points) in _PAPER_DENSITY and prepared.part != "foot" else "even"


@dataclass(frozen=True)
class Tapes:
    """Measurements and the reasons for blanks. Without a unit they are those of a scan of the usual size."""

    def __call__(self, prepared: Prepared) -> Record:
        return {"values": prepared.measurements.values, "reasons": prepared.measurements.reasons}


@dataclass(frozen=True)
class Evidence:
    """Signs of faults: maps on the part's chart and, for a mesh that could be shared, each vertex's `bending`."""

    def __call__(self, prepared: Prepared) -> Record:
        if prepared.frame.doubt:
            return {}
        scan, profile = prepared.scan, prepared.profile if prepared.is_standing_body else None
        surface = (
            outward_surface(prepared.shape) if prepared.part == "foot" and scan.faces is not None else prepared.surface
        )
        maps = surface_evidence(prepared.shape, surface, prepared.part, prepared.size, profile)
        if prepared.may_correspond and scan.faces is not None:
            is_unwelded = prepared.surface is not None and prepared.surface.scan.vertices is scan.vertices
            wound = prepared.surface if prepared.surface and is_unwelded else outward_surface(scan, welding=False)
            maps["bending"] = bending(scan.vertices, wound.scan.triangles)
            maps["bending"][scan.vertices[:, 2] > prepared.shape.bounds[1, 2]] = np.nan  # cropped
        return {name: values.astype(np.float32 if name == "centres" else np.float16) for name, values in maps.items()}


@dataclass(frozen=True)
class Spread:
    """What λ is chosen by: the variance of the triangles' centres, by count as in the paper and by area."""

    def __call__(self, prepared: Prepared) -> Record:
        if not prepared.has_current:
            return {}
        centres, areas = prepared.current.centres, np.linalg.norm(prepared.current.vectors, axis=1)
        by_area = np.trace(np.cov(centres.T, aweights=areas, ddof=0)) / centres.shape[1]
        return {"count": len(centres), "by_count": centres.var(axis=0).mean(), "by_area": by_area}


@dataclass(frozen=True)
class CurrentField:
    """The centred current on a lattice. Unless `with_size`, the scan is first brought to the part's usual size."""

    bandwidth: float
    with_size: bool

    def __call__(self, prepared: Prepared) -> Record:
        if not prepared.has_current:
            return {}
        current, scale = prepared.current, 1.0 if self.with_size else USUAL_SIZE[prepared.part] / prepared.size
        middle = np.average(current.centres, axis=0, weights=np.linalg.norm(current.vectors, axis=1))
        scaled = Current((current.centres - middle) * scale, current.vectors * scale ** (len(middle) - 1))
        blurred = lattice_for(self.bandwidth).field(scaled)
        return vars(blurred) | {"values": blurred.values.astype(np.float32)}


@dataclass(frozen=True)
class Vertices:
    """All vertices, framed, for scans that correspond."""

    def __call__(self, prepared: Prepared) -> Record:
        return {"vertices": prepared.scan.vertices.astype(np.float32)} if prepared.may_correspond else {}


@dataclass(frozen=True)
class Faces:
    def __call__(self, prepared: Prepared) -> Record:
        return {"faces": None if prepared.scan.faces is None else prepared.scan.faces.astype(np.int32)}
