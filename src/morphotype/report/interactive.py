"""The data behind the 3D viewer and the map of the population."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from morphotype.geometry.relief import Smoother
from morphotype.geometry.sampling import merged_into_cells
from morphotype.report.figures import heading, main_measurements
from morphotype.report.portraits import drawn_tapes
from morphotype.study.pseudonyms import is_identifying
from morphotype.study.results import Study

MOST_MESHES, MOST_ROWS = 48, 30_000
_CELLS = 60
_MOST_CELLS = 450_000


def _packed(array: np.ndarray, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).tobytes()).decode()


def _points(points: np.ndarray, unit: float) -> str:
    """As 16-bit multiples of `unit`, in 3D."""
    return _packed(np.rint(np.pad(points, ((0, 0), (0, 3 - points.shape[1]))) / unit).clip(-32767, 32767), "<i2")


def titles_of(study: Study) -> dict[tuple[str, str], str]:
    """By question and id, what each portrait is."""
    tables = study.tables
    titles: dict[tuple[str, str], str] = {}
    for question, stem, who, label in (
        ("archetypes", "archetypes", "id", "archetype"),
        ("types", "morphotypes", "medoid", "morphotype"),
        ("sizes", "size_chart", "fit_model", "size_label"),
    ):
        if stem in tables:
            noun = {"archetypes": "Archetypoid", "types": "Type", "sizes": "Size"}[question]
            titles |= {
                (question, subject): f"{noun} {name}"
                for subject, name in zip(tables[stem][who], tables[stem][label], strict=True)
            }
    flags = study.results["screen"].columns.set_index("id")
    for subject in study.results["screen"].portraits:
        titles["screen", subject] = (
            "Faulty" if flags["status"][subject] == "faulty" else "Unusual" if flags["unusual"][subject] else "Scan"
        )
    titles |= {("measure", subject): "Most typical" for subject in study.results["measure"].portraits}
    shown = {key: title for key, title in titles.items() if key[1] in study.results[key[0]].portraits}
    return dict(sorted(shown.items(), key=lambda item: item[0][0] == "sizes"))


def viewer_data(study: Study) -> dict[str, Any] | None:
    """Light, headless meshes with what can be drawn on them; and shapes on one mesh, to slide between."""
    fits = study.results["archetypes"].fits if "archetypes" in study.results else []
    morphs = {fit.group: fit for fit in fits if fit.details["morphs"]}
    groups = study.subjects.set_index("id").get("group")
    typical = next(iter(study.results["measure"].portraits.values()), None)
    meshes: list[dict[str, Any]] = []
    for (question, subject), title in titles_of(study).items():
        portrait = study.results[question].portraits[subject]
        if "faces" in portrait and portrait["vertices"].shape[1] == 3 and len(meshes) < MOST_MESHES:
            own = morphs.get("" if groups is None else groups[subject])
            mean = (
                {"vertices": own.details["morphs"]["mean"], "faces": own.details["morphs"]["faces"]}
                if own and study.settings["part"] == "body"
                else typical
            )
            meshes.append({"title": f"{title}: {subject}", "id": subject} | _mesh(portrait, mean))
    sliders = [_morph(fit) for fit in morphs.values()]
    return {"meshes": meshes, "morphs": sliders} if meshes or sliders else None


def _mesh(portrait: dict[str, Any], mean: dict[str, Any] | None) -> dict[str, Any]:
    whole = portrait["vertices"].astype(float)
    shapes, faces = merged_into_cells(whole[None], portrait["faces"], np.ptp(whole, axis=0).max() / _CELLS)
    unit = abs(whole).max() / 16000

    def lines(paths: list[tuple[str, np.ndarray]]) -> list[dict[str, str]]:
        return [{"name": name, "points": _points(path, unit)} for name, path in paths if len(path)]

    classes = [
        (f"H{found['degree']} {found['place']}", found[which][order])
        for found in portrait["classes"]
        for which in ("at_birth", "at_death")
        if len(
            order := [0, 1, 2, 0, 3, 1, 3, 2]
            if (n := len(found[which])) == 4 and which == "at_death"
            else [*range(n), 0][: 2 * n]
        )
    ]
    fault = portrait.get("fault")
    return {
        "unit": unit,
        "size": portrait["size"],
        "vertices": _points(shapes[0], unit),
        "faces": _packed(faces, "<u2"),
        "distances": _distances(shapes[0], whole, mean),
        "tapes": lines([(heading(name), path) for name, path in drawn_tapes(portrait).items()]),
        "classes": lines(classes),
        "fault": None if fault is None else np.asarray(fault, float).round(1).tolist(),
    }


def _distances(points: np.ndarray, whole: np.ndarray, mean: dict[str, Any] | None) -> str | None:
    """Signed mm from the mean's surface, which is brought to the same height and middle."""
    if mean is None or not len(mean["faces"]):
        return None
    surface = mean["vertices"].astype(float)
    surface = surface * np.ptp(whole[:, 2]) / np.ptp(surface[:, 2])
    surface += np.quantile(whole, [0.05, 0.95], axis=0).mean(axis=0) * [1, 1, 0] - np.quantile(
        surface, [0.05, 0.95], axis=0
    ).mean(axis=0) * [1, 1, 0]
    normals = Smoother(mean["faces"].astype(np.int64), len(surface)).normals(surface, 1)
    normals *= np.sign(np.vdot(normals, surface - surface.mean(axis=0)))
    nearest = KDTree(surface).query(points)[1]
    return _packed(np.einsum("ij,ij->i", points - surface[nearest], normals[nearest]).round().clip(-127, 127), "i1")


def _morph(fit: Any) -> dict[str, Any]:
    morphs = fit.details["morphs"]
    unit = float(abs(morphs["mean"]).max()) / 12000
    shares = fit.details["mode_shares"]
    return {
        "title": f"Mean shape{f' of {fit.group}' if fit.group else ''}",
        "unit": unit,
        "vertices": _points(morphs["mean"], unit),
        "faces": _packed(morphs["faces"], "<u2"),
        "modes": [
            {"name": f"Mode {j + 1} ({shares[j]:.0%})", "vertices": _points(shape, unit)}
            for j, shape in enumerate(morphs["modes"])
        ],
        "archetypoids": [
            {"name": name, "vertices": _points(shape, unit)}
            for name, shape in zip(fit.details["names"], morphs["archetypoids"], strict=True)
        ],
    }


def population_data(study: Study) -> dict[str, Any]:
    """Columns of the subjects, most telling first. The user's text is left out where it could name people."""
    subjects = study.subjects
    if len(subjects) > MOST_ROWS:
        is_flagged = (subjects["status"] != "ok").to_numpy()
        subjects = subjects.iloc[
            np.sort(np.argsort(np.random.default_rng(0).random(len(subjects)) - is_flagged)[:MOST_ROWS])
        ]
    flag = subjects["status"].astype(object).where(~subjects["unusual"], "unusual")
    table = subjects.drop(columns=["status", "unusual"]).assign(flag=flag)
    if "scores" in study.tables:
        scores = study.tables["scores"].set_index("id").filter(regex="^PC[1-3]$")
        table = table.join(scores.drop(columns=table.columns, errors="ignore"), on="id")
    ours = [
        "id",
        "flag",
        "group",
        "morphotype",
        "size_label",
        "archetype",
        *main_measurements(study),
        "PC1",
        "PC2",
        "fault_score",
        "unit",
        "unit_source",
        "up_axis",
        "side",
    ]
    hidden = {"reason", "fault_place", "measurement_notes", "file", "front", "removed"}
    others = [name for name in table if name not in {*ours, *hidden} and not is_identifying(table[name])]
    names = [name for name in (*ours, *others) if name in table and table[name].notna().any()]
    columns = [_column(name, table[name]) for name in names[: max(12, _MOST_CELLS // max(len(table), 1))]]
    numeric = [column["name"] for column in columns if "labels" not in column]
    pairs = (("waist_girth_mm", "stature_mm"), ("foot_length_mm", "ball_width_mm"), ("PC1", "PC2"), tuple(numeric[:2]))
    axes = next((pair for pair in pairs if len(pair) == 2 and set(pair) <= set(numeric)), None)
    return {"columns": columns, "axes": axes, "shown": sum(name in names for name in ours[:10])}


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
