"""The data behind the 3D viewer and the map of the population."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from morphotype.geometry.relief import Smoother
from morphotype.geometry.sampling import merged_into_cells
from morphotype.io.tables.names import find_column
from morphotype.questions.archetypes import ArchetypesAnswer
from morphotype.questions.base import Answer
from morphotype.questions.draw import DrawingsAnswer
from morphotype.questions.morphs import Morphs
from morphotype.questions.sizing.by_shape import ShapeSizesAnswer
from morphotype.questions.sizing.graded import ChartAnswer
from morphotype.questions.types import TypesAnswer
from morphotype.records.likenesses import Mesh, Portrait
from morphotype.report.figures import heading, main_measurements
from morphotype.report.portraits import drawn_tapes
from morphotype.study.study import Study

MOST_MESHES, MOST_ROWS = 48, 30_000
_CELLS = 60
_MOST_CELLS = 450_000


def _packed(array: np.ndarray, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()


def _points(points: np.ndarray, unit: float) -> str:
    """As 16-bit multiples of `unit`, in 3D."""
    return _packed(np.rint(np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) / unit).clip(-32767, 32767), "<i2")


@dataclass(frozen=True)
class Shown:
    """A portrait, the section of the report that it belongs to, and what it is there."""

    section: str
    title: str
    id: str
    portrait: Portrait


def shown_portraits(study: Study) -> list[Shown]:
    archetypes, types = study.answer(ArchetypesAnswer), study.answer(TypesAnswer)
    drawings = study.answer(DrawingsAnswer)
    flags = study.screening.columns.loc[list(study.screening.portraits)]
    flag_words = np.where(flags["status"] == "faulty", "Faulty", np.where(flags["unusual"], "Unusual", "Scan"))

    def titled(noun: str, tables: list[pd.DataFrame], who: str, label: str) -> dict[str, str]:
        return {
            subject: f"{noun} {name}" for each in tables for subject, name in zip(each[who], each[label], strict=True)
        }

    sections: list[tuple[str, Answer, dict[str, str]]] = [
        (
            "archetypes",
            archetypes,
            titled("Archetypoid", [each.table for each in archetypes.groups.values()], "id", "archetype"),
        ),
        ("types", types, titled("Type", [each.table for each in types.groups.values()], "medoid", "morphotype")),
        ("draw", drawings, dict.fromkeys(drawings.portraits, "Subject")),
        ("screen", study.screening, dict(zip(flags.index, flag_words.tolist(), strict=True))),
        ("measure", study.measurements, dict.fromkeys(study.measurements.portraits, "Most typical")),
    ]
    for sizes in (study.answer(ChartAnswer), study.answer(ShapeSizesAnswer)):
        sections.append(
            ("sizes", sizes, titled("Size", [each.chart for each in sizes.groups.values()], "fit_model", "size_label"))
        )
    by_shape = study.answer(ShapeSizesAnswer)
    members = {
        subject: label for each in by_shape.groups.values() for label, own in each.members.items() for subject in own
    }
    sections.append(("members", by_shape, {subject: f"Of size {label}" for subject, label in members.items()}))
    return [
        Shown(section, title, subject, answer.portraits[subject])
        for section, answer, titles in sections
        for subject, title in titles.items()
        if subject in answer.portraits
    ] + [Shown("trunks", "Trunk", subject, each) for subject, each in drawings.trunks.items()]


def viewer_data(study: Study, shown: list[Shown]) -> dict[str, Any] | None:
    """Light, headless meshes with what can be drawn on them; and shapes on one mesh, to slide between."""
    archetypes = study.answer(ArchetypesAnswer)
    morphs = {group: each.morphs for group, each in archetypes.groups.items() if each.morphs}
    groups = study.subjects.set_index("id")["group"] if study.groups else None
    typical = next((Mesh(each.vertices, each.faces) for each in study.measurements.portraits.values()), None)
    meshes = []
    solid = [each for each in shown if each.portrait.faces is not None and each.portrait.vertices.shape[1] == 3]
    for each in solid[:MOST_MESHES]:
        own = morphs.get("" if groups is None else groups[each.id])
        mean = Mesh(own.mean, own.faces) if own and study.part == "body" else typical
        meshes.append({"title": f"{each.title}: {each.id}", "id": each.id} | _mesh(each.portrait, mean))
    sliders = [
        _morph(group, each, archetypes.rules[group].names, archetypes.groups[group].mode_shares)
        for group, each in morphs.items()
    ]
    return {"meshes": meshes, "morphs": sliders} if meshes or sliders else None


def _mesh(portrait: Portrait, mean: Mesh | None) -> dict[str, Any]:
    whole = portrait.vertices.astype(float)
    shapes, faces = merged_into_cells(whole[None], np.asarray(portrait.faces), np.ptp(whole, axis=0).max() / _CELLS)
    unit = abs(whole).max() / 16000

    def lines(paths: list[tuple[str, np.ndarray]]) -> list[dict[str, str]]:
        return [{"name": name, "points": _points(path, unit)} for name, path in paths if len(path)]

    def closed(corners: np.ndarray, is_solid: bool) -> np.ndarray:
        """A line along all the edges of a tetrahedron, or around a loop."""
        count = len(corners)
        return corners[[0, 1, 2, 0, 3, 1, 3, 2] if is_solid and count == 4 else [*range(count), 0][: 2 * count]]

    classes = [
        (f"H{found.degree} {found.place}", path)
        for found in portrait.classes
        for path in (closed(found.at_birth, False), closed(found.at_death, True))
    ]
    fault = portrait.fault
    return {
        "unit": unit,
        "size": portrait.size,
        "vertices": _points(shapes[0], unit),
        "faces": _packed(faces, "<u2"),
        "distances": _distances(shapes[0], whole, mean),
        "tapes": lines([(heading(name), path) for name, path in drawn_tapes(portrait).items()]),
        "classes": lines(classes),
        "fault": None if fault is None else np.asarray(fault, float).round(1).tolist(),
    }


def _distances(points: np.ndarray, whole: np.ndarray, mean: Mesh | None) -> str | None:
    """Signed mm from the mean's surface, which is brought to the same height and middle."""
    if mean is None or mean.faces is None or not len(mean.faces):
        return None
    surface = mean.vertices.astype(float)
    surface = surface * np.ptp(whole[:, 2]) / np.ptp(surface[:, 2])
    surface += np.quantile(whole, [0.05, 0.95], axis=0).mean(axis=0) * [1, 1, 0] - np.quantile(
        surface, [0.05, 0.95], axis=0
    ).mean(axis=0) * [1, 1, 0]
    normals = Smoother(mean.faces.astype(np.int64), len(surface)).normals(surface, 1)
    normals *= np.sign(np.vdot(normals, surface - surface.mean(axis=0)))
    nearest = KDTree(surface).query(points)[1]
    return _packed(np.einsum("ij,ij->i", points - surface[nearest], normals[nearest]).round().clip(-127, 127), "i1")


def _morph(group: str, morphs: Morphs, names: list[str], shares: np.ndarray) -> dict[str, Any]:
    unit = float(abs(morphs.mean).max()) / 12000
    return {
        "title": f"Mean shape{f' of {group}' if group else ''}",
        "unit": unit,
        "vertices": _points(morphs.mean, unit),
        "faces": _packed(morphs.faces, "<u2"),
        "modes": [
            {"name": f"Mode {j + 1} ({shares[j]:.0%})", "vertices": _points(shape, unit)}
            for j, shape in enumerate(morphs.modes)
        ],
        "archetypoids": [
            {"name": name, "vertices": _points(shape, unit)}
            for name, shape in zip(names, morphs.archetypoids, strict=True)
        ],
    }


def population_data(study: Study) -> dict[str, Any]:
    """The columns of the subjects that a report may hold, most telling first."""
    subjects = study.subjects[study.reportable]
    if len(subjects) > MOST_ROWS:
        is_flagged = (subjects["status"] != "ok").to_numpy()
        subjects = subjects.iloc[
            np.sort(np.argsort(np.random.default_rng(0).random(len(subjects)) - is_flagged)[:MOST_ROWS])
        ]
    flag = subjects["status"].astype(object).where(~subjects["unusual"], "unusual")
    table = subjects.drop(columns=["status", "unusual"]).assign(flag=flag)
    if own := [each.scores for each in study.answer(ArchetypesAnswer).groups.values()]:
        scores = pd.concat(own).set_index("id").filter(regex="^PC[1-3]$")
        table = table.join(scores.drop(columns=table.columns, errors="ignore"), on="id")
    asked_for = [study.column(find_column(map(_as_given, table.columns), name) or name) for name in study.options.show]
    listed = [
        "id",
        "flag",
        "group",
        "morphotype",
        "size_name" if "size_name" in table else "size_label",
        "archetype",
        *main_measurements(study),
        *asked_for,
    ]
    leading = [*listed, "PC1", "PC2", "fault_score", "unit", "unit_source", "up_axis", "side"]
    wordy = {"reason", "fault_place", "measurement_notes", "file", "front", "removed"}
    names = [
        name
        for name in dict.fromkeys([*leading, *table])
        if name in table and name not in wordy and table[name].notna().any()
    ]
    columns = [_column(name, table[name]) for name in names[: max(len(listed) + 2, _MOST_CELLS // max(len(table), 1))]]
    numeric = [column["name"] for column in columns if "labels" not in column]
    pairs = (("waist_girth_mm", "stature_mm"), ("foot_length_mm", "ball_width_mm"), ("PC1", "PC2"), tuple(numeric[:2]))
    axes = next((pair for pair in pairs if len(pair) == 2 and set(pair) <= set(numeric)), None)
    return {"columns": columns, "axes": axes, "shown": len(set(listed) & set(names))}


def _as_given(name: str) -> str:
    return name.removeprefix("given_")


def _column(name: str, values: pd.Series) -> dict[str, Any]:
    title = heading(name) if name.endswith(("_mm", "_l")) or "_" in name else name[0].upper() + name[1:]
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        digits = int(np.clip(2 - np.floor(np.log10(values.std() if values.std() > 0 else 1)), 0, 9)) - name.endswith(
            "_mm"
        )
        rounded = values.astype(float).round(max(digits, 0)).tolist()
        return {
            "name": name,
            "title": title,
            "values": [None if not np.isfinite(v) else int(v) if v.is_integer() else v for v in rounded],
        }
    codes, labels = pd.factorize(values.astype(object).map(str, na_action="ignore"), sort=True)
    return {"name": name, "title": title, "labels": list(labels), "values": codes.tolist()}
