"""Where corresponding points come from: landmarks, a mesh that the scans share, or a template fitted to each."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from morphotype.study.cohort import Cohort
from morphotype.study.per_scan.descriptors import Vertices
from morphotype.study.per_scan.registered import Registered, template_of

CHILD_STATURE_MM = 1450  # a group whose median is under this is one of children
_ENOUGH_SHARING = 0.9


@dataclass(frozen=True)
class Correspondence:
    """`mesh` names what the subjects share, unless they are fitted with `registered`."""

    mesh: str
    registered: Registered | None = None

    @classmethod
    def among(cls, cohort: Cohort, ids: list[str], may_register: bool) -> "Correspondence":
        mesh, members = commonest_mesh(cohort, ids)
        is_shared = len(members) >= _ENOUGH_SHARING * len(ids) and len(members) > 1
        if is_shared or not (may_register and can_register(cohort)):
            return cls(mesh)
        return cls("", registration(cohort))

    def points(self, cohort: Cohort, ids: list[str]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        """By id, the points [v, d] of those that have them, and the reason for the others."""
        if self.registered:
            fits = dict(zip(ids, cohort.stage.records(ids, self.registered, "Fitting the template"), strict=True))
            poor = {
                subject: "the template fits it poorly" for subject, fit in fits.items() if not fit or fit["is_poor"]
            }
            return {subject: fit["vertices"] for subject, fit in fits.items() if subject not in poor}, poor
        members = [subject for subject, mesh in shared_meshes(cohort, ids).items() if mesh and mesh == self.mesh]
        if cohort.scans:
            records = cohort.scans.records(members, Vertices(), "Collecting vertices")
            data = {subject: record["vertices"] for subject, record in zip(members, records, strict=True)}
        else:
            data = {subject: cohort.coordinates[subject] for subject in members}
        return data, {subject: "its points do not correspond to the others'" for subject in ids if subject not in data}

    def faces(self, cohort: Cohort, member: str) -> np.ndarray | None:
        if self.registered:
            return template_of(self.registered, cohort.stage.framing.part).scan.triangles.astype(np.int32)
        return cohort.scans.faces_of(member) if cohort.scans else None


def can_register(cohort: Cohort) -> bool:
    return cohort.settings.kind == "scans" and (
        cohort.settings.part != "other" or bool(cohort.settings.registration.template)
    )


def registration(cohort: Cohort) -> Registered:
    """With one template for the whole cohort: the user's, or the bundled one that suits it."""
    if path := cohort.settings.registration.template:
        return Registered.from_file(path, cohort.stage.framing)
    if cohort.settings.part == "foot":
        return Registered("foot")
    statures = [
        each["size"] for each in cohort.overviews(cohort.readable).values() if each["unit"] and not each["doubt"]
    ]
    return Registered("child" if statures and np.median(statures) < CHILD_STATURE_MM else "body")


def shared_meshes(cohort: Cohort, ids: list[str]) -> dict[str, str]:
    """Subjects correspond if this is equal and not empty: their faces as read, their archive, or their landmarks' shape."""
    if not cohort.scans:
        return {subject: str(cohort.coordinates[subject].shape) if cohort.coordinates else "" for subject in ids}
    return {
        subject: (each["mesh"] or cohort.scans.sources[subject].archive) if each["may_correspond"] else ""
        for subject, each in cohort.overviews(ids).items()
    }


def commonest_mesh(cohort: Cohort, ids: list[str]) -> tuple[str, list[str]]:
    meshes = shared_meshes(cohort, ids)
    mesh = next((name for name, _ in Counter(filter(None, meshes.values())).most_common(1)), "")
    return mesh, [subject for subject in ids if mesh and meshes[subject] == mesh]
