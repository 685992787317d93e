"""Meshes and landmarks that leave the study, with faces blanked."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from morphotype.geometry.head import with_neutral_head
from morphotype.geometry.scan import Scan
from morphotype.geometry.trunk import body_profile
from morphotype.io.landmarks.files import write_landmarks
from morphotype.io.meshes.files import write_ply
from morphotype.io.sources import Source
from morphotype.spaces.procrustes.tangent import TangentCoordinates
from morphotype.study.cohort import MOST_LANDMARKS, Cohort
from morphotype.study.per_scan.likenesses import Exported
from morphotype.study.per_scan.prepared import Framing, Prepared
from morphotype.study.per_scan.registered import template_of
from morphotype.study.results import Result, Study

HIDDEN_NOTE = "No scan is drawn or exported, because a face could be anywhere on it. To allow that, give --keep-faces."


def could_show_faces(cohort: Cohort) -> bool:
    """Scans of unknown objects, and landmarks so dense that they are a scan, have no place where a face is known to be."""
    is_dense = any(len(points) > MOST_LANDMARKS for points in cohort.coordinates.values())
    is_unknown = cohort.settings.kind == "scans" and cohort.settings.part == "other"
    return (is_dense or is_unknown) and not cohort.settings.keep_faces


def write_models(study: Study, cohort: Cohort, folder: Path) -> None:
    """Into `folder/models`; and for landmarks, everyone's aligned coordinates beside it."""
    if could_show_faces(cohort):
        return
    models = {stem: model for result in study.results.values() for stem, model in result.models.items()}
    exported, ids = Exported(cohort.settings.keep_faces), [model for model in models.values() if isinstance(model, str)]
    if cohort.scans:
        cohort.scans.describe(ids, [exported], "Exporting meshes")
    for stem, model in zip(file_stems(models), models.values(), strict=True):
        path = folder / "models" / stem
        if cohort.scans:
            mesh = (
                cohort.scans.records([model], exported)[0]
                if isinstance(model, str)
                else exported(_prepared_mean(cohort, model))
            )
            if mesh and mesh["vertices"].shape[1] == 2:
                np.savetxt(f"{path}.csv", mesh["vertices"], "%.6g", ",", header="x,y", comments="")
            elif mesh:
                write_ply(Path(f"{path}.ply"), mesh["vertices"], mesh["faces"] if len(mesh["faces"]) else None)
        elif cohort.coordinates:
            points = cohort.coordinates[model] if isinstance(model, str) else model["vertices"]
            write_landmarks(f"{path}.mrk.json", points[None], [stem])
    if "register" in study.results:
        _write_registered(study.results["register"], cohort, folder / "registered")
    if cohort.coordinates and cohort.sound:
        space = TangentCoordinates()
        aligned = space.inverse_transform(
            space.fit_transform([cohort.coordinates[subject] for subject in cohort.sound])
        )
        for name in ("aligned.csv", "aligned.tps", "aligned.mrk.json"):
            write_landmarks(folder / name, aligned, cohort.sound)
        write_landmarks(
            folder / "models" / "mean.mrk.json", space.mean_shape_[None] * space.centroid_sizes_.mean(), ["mean"]
        )


def _write_registered(result: Result, cohort: Cohort, folder: Path) -> None:
    ids, descriptor = list(result.columns["id"]), result.details["registered"]
    faces = template_of(descriptor, cohort.stage.framing.part).scan.faces
    for stem, subject in zip(file_stems(ids), ids, strict=True):
        scan = Scan(cohort.stage.records([subject], descriptor)[0]["vertices"], faces)
        if cohort.settings.part == "body" and not cohort.settings.keep_faces:
            scan = with_neutral_head(scan, body_profile(scan))
        write_ply(folder / f"{stem}.ply", scan.vertices, scan.faces)


def _prepared_mean(cohort: Cohort, model: dict) -> Prepared:
    source = Source("mean", "mean", arrays=(model["vertices"], model["faces"]))
    return Prepared(source, Framing(cohort.stage.framing.part, "mm", "+z"))


def file_stems(names: Iterable[str]) -> list[str]:
    """Names that are safe and distinct on every file system, whatever text the user's ids and groups hold."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[^\w.-]+|^\.+|\.+$", "_", name)
        stem = stem if len(stem) <= 60 else f"{stem[:45]}_{stem[-14:]}"
        while stem.casefold() in stems or (
            re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", stem) and "_" not in stem
        ):
            stem = f"_{stem}"
        stems[stem.casefold()] = stem
    return list(stems.values())
