"""The descriptor that fits a template to a scan."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from morphotype.errors import InputError, SettingsError
from morphotype.geometry.registration.fitting import register
from morphotype.geometry.registration.template import Template, bundled_template
from morphotype.geometry.scan import Scan
from morphotype.geometry.surface import outward_surface
from morphotype.io.sources import Source, digest_arrays
from morphotype.study.per_scan.descriptors import Record
from morphotype.study.per_scan.prepared import Framing, Prepared


@dataclass(frozen=True)
class Registered:
    """A template fitted to the scan: a bundled one by `name`, or the user's, whose name is then its content's hash."""

    name: str
    vertices: np.ndarray | None = field(default=None, repr=False, compare=False)
    faces: np.ndarray | None = field(default=None, repr=False, compare=False)
    landmarks: np.ndarray | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_file(cls, path: Path, framing: Framing) -> "Registered":
        try:
            prepared = Prepared(
                Source("", "", path), Framing(framing.part, None, None) if framing.part != "other" else framing
            )
            if prepared.scan.faces is None or prepared.frame.doubt:
                raise InputError(prepared.frame.doubt or "a template needs triangles")
        except InputError as error:
            raise SettingsError(f"{path}: cannot serve as the template: {error}") from error
        # Only the winding may change: users rely on their template's vertex numbers.
        vertices, faces = prepared.scan.vertices, outward_surface(prepared.scan, welding=False).scan.triangles
        placed = framing.template_landmarks
        landmarks = None if placed is None else KDTree(prepared.original.vertices).query(placed)[1]
        return cls(digest_arrays(vertices, faces, landmarks), vertices, faces, landmarks)

    def __call__(self, prepared: Prepared) -> Record:
        if prepared.frame.doubt:
            return {}
        template = template_of(self, prepared.part)
        if prepared.landmarks is not None and len(prepared.landmarks) != len(template.landmarks):
            raise SettingsError(
                f"the scans have {len(prepared.landmarks)} landmarks, and the template has {len(template.landmarks)}; "
                "the bundled foot has five, and your own template takes those listed under the id `template`"
            )
        fitted = register(prepared.scan, template, prepared.landmarks)
        return vars(fitted) | {"vertices": fitted.vertices.astype(np.float32)}


@lru_cache(maxsize=3)
def template_of(descriptor: Registered, part: str) -> Template:
    if descriptor.vertices is None:
        return bundled_template(descriptor.name)
    return Template(
        Scan(descriptor.vertices, descriptor.faces),
        part,
        np.empty(0, int) if descriptor.landmarks is None else descriptor.landmarks,
    )
