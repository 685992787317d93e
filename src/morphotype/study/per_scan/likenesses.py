"""The descriptors whose meshes leave the study, and so must show no face."""

from dataclasses import dataclass

import numpy as np

from morphotype.geometry.head import shoulder_height, without_head
from morphotype.geometry.regions import name_place
from morphotype.geometry.sampling import simplified
from morphotype.study.per_scan.descriptors import PAPER_SIZE_CM, Record, Topology
from morphotype.study.per_scan.prepared import Prepared

_PORTRAIT_VERTICES, _PORTRAIT_CELLS = 20_000, 200
_MOST_CLASSES_DRAWN = 40


@dataclass(frozen=True)
class Exported:
    """The mesh as it may leave the study, if it may."""

    keep_faces: bool

    def __call__(self, prepared: Prepared) -> Record:
        scan = prepared.for_export(self.keep_faces)
        return (
            {}
            if scan is None
            else {"vertices": scan.vertices.astype(np.float32), "faces": scan.triangles.astype(np.int32)}
        )


@dataclass(frozen=True)
class Portrait:
    """What the report may draw: a light, headless mesh, its tape paths and, with `topology`, its named classes."""

    topology: Topology | None
    keep_faces: bool

    def __call__(self, prepared: Prepared) -> Record:
        scan, cut = prepared.scan.keeping(prepared.scan.is_used), np.inf
        if prepared.is_standing_body:
            scan, cut = without_head(scan, prepared.profile), shoulder_height(prepared.profile)
        elif not (self.keep_faces or prepared.has_no_face):
            return {}
        if len(scan.vertices) > _PORTRAIT_VERTICES:
            scan = simplified(scan, prepared.scan.extent.max() / _PORTRAIT_CELLS)
        return {
            "vertices": scan.vertices.astype(np.float32),
            "faces": scan.triangles.astype(np.int32),
            "size": prepared.size,
            "tapes": {name: path.astype(np.float32) for name, path in prepared.measurements.paths.items() if len(path)},
            "classes": _named_classes(prepared, self.topology, cut) if self.topology else [],
        }


def _named_classes(prepared: Prepared, topology: Topology, cut: float) -> list[Record]:
    from morphotype.spaces.topology.representatives import homology_classes

    points = topology.points(prepared)
    classes = homology_classes(points * (PAPER_SIZE_CM / prepared.size), topology.min_persistence, _MOST_CLASSES_DRAWN)
    principal = max((found for found in classes if found.degree == 2), key=lambda c: c.death - c.birth, default=None)
    records = []
    for found in classes:
        at_birth, at_death = points[found.at_birth], points[found.at_death]
        place = (
            name_place(at_death if found.degree == 2 else at_birth, prepared.profile)
            if prepared.is_standing_body
            else ""
        )
        if found is principal and place.startswith(("chest", "abdomen", "hips")):
            place = "trunk (principal cavity)"
        records.append(
            {"degree": found.degree, "birth": found.birth, "death": found.death, "place": place}
            | {"at_birth": at_birth[at_birth[:, 2] <= cut], "at_death": at_death[at_death[:, 2] <= cut]}
        )
    return records
