"""Tell what kind of input the user named, and open it as a cohort."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from morphotype.errors import NothingUsableError, SettingsError, as_wrong_call
from morphotype.geometry.scan import Scan
from morphotype.io.landmarks.arrays import names_coordinates
from morphotype.io.landmarks.files import holds_landmarks, landmark_files, read_landmarks
from morphotype.io.outlines import IMAGE_SUFFIXES, OUTLINE_SUFFIXES
from morphotype.io.sources import SCAN_SUFFIXES, Source, files_under, find_sources
from morphotype.io.tables.names import find_id_column
from morphotype.io.tables.reading import TABLE_SUFFIXES
from morphotype.io.tables.stacking import stacked
from morphotype.study.cohort import MOST_LANDMARKS, Cohort
from morphotype.study.per_scan.descriptors import Overview
from morphotype.study.per_scan.prepared import Framing
from morphotype.study.per_scan.stage import Progress, ScanStage, silent
from morphotype.study.per_scan.workers import Workers
from morphotype.study.settings import Settings
from morphotype.study.subjects import given_columns, listed, match_ids, open_table

PathLike = str | os.PathLike[str]
Inputs: TypeAlias = PathLike | Iterable[PathLike] | Mapping[str, Scan] | pd.DataFrame

MOST_SCANS = 200_000
_PROBED = 7


def input_paths(inputs: Inputs) -> list[Path]:
    if isinstance(inputs, Mapping | pd.DataFrame):
        return []
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    if missing := [path for path in paths if not path.exists()]:
        raise SettingsError(f"{missing[0]}: there is no such file or folder; check the path")
    return paths


def open_cohort(inputs: Inputs, settings: Settings, cache: Path, progress: Progress) -> Cohort:
    paths, tables = input_paths(inputs), [open_table(inputs)] if isinstance(inputs, pd.DataFrame) else []
    if (
        paths
        and all(path.suffix.lower() in TABLE_SUFFIXES for path in paths)
        and settings.kind in (None, "measurements")
    ):
        tables = [open_table(path) for path in paths]
        if not settings.kind and names_coordinates(tables[0].columns):
            tables, settings = [], settings.model_copy(update={"kind": "landmarks"})
    if tables:
        return _table_cohort(tables, settings, progress)
    if settings.kind == "measurements":
        raise SettingsError(f"measurements are read from tables ({', '.join(TABLE_SUFFIXES)}); name the files")
    kind = settings.kind or _kind_of(paths)
    if kind == "landmarks":
        landmarks = read_landmarks(paths, settings.ignore_scale)
        given, notes = given_columns(landmarks.columns, settings.subjects)
        coordinates = dict(zip(landmarks.ids, landmarks.coordinates, strict=True))
        return Cohort(_with(settings, kind, "other"), given, progress, landmarks.left_out, notes, None, coordinates)

    if isinstance(inputs, Mapping):
        sources = [Source(str(name), str(name), arrays=(scan.vertices, scan.faces)) for name, scan in inputs.items()]
    else:
        outline_suffixes = OUTLINE_SUFFIXES if settings.kind else (*IMAGE_SUFFIXES, ".xy")
        sources = find_sources(paths, SCAN_SUFFIXES if kind == "scans" else (*outline_suffixes, ".npz"))
    if not sources:
        raise NothingUsableError(
            f"no scans were found in {', '.join(map(str, paths)) or 'the input'}; scans are files that end in "
            f"{', '.join(SCAN_SUFFIXES)}. Name tables one by one, or give --kind"
        )
    if len(sources) > MOST_SCANS:
        raise SettingsError(
            f"{len(sources):,} scans are more than the limit of {MOST_SCANS:,} for one study; split them"
        )
    if all(source.arrays is not None and np.shape(source.arrays[0])[1:] == (2,) for source in sources):
        kind = "outlines"
    columns = pd.DataFrame([source.columns for source in sources], index=[source.id for source in sources])
    given, notes = given_columns(columns, settings.subjects)
    workers = Workers(settings.jobs, settings.timeout, settings.scheduler)
    part = "outline" if kind == "outlines" else settings.part or _commonest_part(sources, settings, cache, workers)
    placed = _placed_landmarks(settings.registration.landmarks, list(given.index), notes)
    sources = [replace(source, landmarks=placed.get(source.id)) for source in sources]
    stage = ScanStage(
        sources, Framing(part, settings.units, settings.up, placed.get("template")), cache, workers, progress
    )
    return Cohort(
        _with(settings, kind, "other" if part == "outline" else part), given, progress, stage.problems, notes, stage
    )


def _placed_landmarks(path: Path | None, ids: list[str], notes: list[str]) -> dict[str, np.ndarray]:
    """By the id of a scan, or `template`."""
    if path is None:
        return {}
    with as_wrong_call():
        landmarks = read_landmarks(path)
    rows = (
        {ids[0]: 0} if len(ids) == len(landmarks.ids) == 1 else match_ids([*ids, "template"], pd.Series(landmarks.ids))
    )
    if not rows or landmarks.coordinates.shape[2] != 3:
        raise SettingsError(f"{path}: needs 3D landmarks under the ids of the scans, such as {ids[0]!r}")
    if lacking := [subject for subject in ids if subject not in rows]:
        notes.append(
            f"Scans fitted without landmarks, since {path.name} has no whole set for them ({len(lacking)}): {listed(lacking)}."
        )
    return {subject: landmarks.coordinates[row] for subject, row in rows.items()}


def _with(settings: Settings, kind: str, part: str) -> Settings:
    return settings.model_copy(update={"kind": kind, "part": part})


def _kind_of(paths: list[Path]) -> str:
    """Scans win, since textures, notes and landmark files often lie beside them."""

    def any_with(suffixes: tuple[str, ...]) -> list[Path]:
        files = (file for path in paths for file in (files_under(path, suffixes) if path.is_dir() else [path]))
        return [file for file in files if file.name.lower().endswith(suffixes)]

    if scans := any_with(SCAN_SUFFIXES):
        return "landmarks" if all(map(_is_landmark_archive, scans)) else "scans"
    if any(
        landmark_files(path) if path.is_dir() else holds_landmarks(path) or path.suffix == ".json" for path in paths
    ):
        return "landmarks"
    return "outlines" if any_with((*IMAGE_SUFFIXES, ".xy")) else "scans"


def _is_landmark_archive(path: Path) -> bool:
    try:
        with np.load(path) as archive:
            if "faces" in archive or "vertices" not in archive:
                return "faces" not in archive
            return archive["vertices"].shape[-1] == 3 and archive["vertices"].shape[-2] < MOST_LANDMARKS
    except Exception:  # no archive, or a damaged one: it gets its row among the scans
        return False


def _commonest_part(sources: list[Source], settings: Settings, cache: Path, workers: Workers) -> str:
    """Among a few scans from all over the cohort. If none is recognised they are bodies, so that each says what is amiss."""
    ordered = sorted(sources, key=lambda source: source.id)
    sample = [ordered[i] for i in np.unique(np.linspace(0, len(ordered) - 1, _PROBED).astype(int))]
    stage = ScanStage(sample, Framing("auto", settings.units, settings.up), cache, workers, silent)
    stage.describe(list(stage.sources), [Overview()], "")
    overviews = stage.records(sorted(set(stage.sources) - set(stage.problems)), Overview())
    counts = Counter(overview["part"] for overview in overviews if not overview["doubt"])
    return "foot" if counts["foot"] > counts["body"] else "body"


def _table_cohort(tables: list[pd.DataFrame], settings: Settings, progress: Progress) -> Cohort:
    rows = stacked(tables, settings.units)
    id_column = find_id_column(rows.columns)
    numbered = "row" + pd.Series(np.arange(1, len(rows) + 1)).astype(str).str.zfill(len(str(len(rows))))
    ids = rows.pop(id_column).astype(object).map(str, na_action="ignore").fillna(numbered) if id_column else numbered
    notes = []
    if (repeated := ids.duplicated()).any():
        notes.append(
            f"Ids with more than one row were numbered ({repeated.sum()}): {listed(list(ids[repeated].unique()))}."
        )
        ids = ids.where(~repeated, ids + "#" + (ids.groupby(ids).cumcount() + 1).astype(str))
    given, joining_notes = given_columns(rows.set_axis(pd.Index(ids.to_numpy(), dtype=object)), settings.subjects)
    cohort = Cohort(settings, given, progress, notes=notes + joining_notes)
    known = set(cohort.recognised[0].columns)
    part = (
        "body"
        if known & {"stature_mm", "chest_girth_mm", "waist_girth_mm"}
        else "foot"
        if "foot_length_mm" in known
        else "other"
    )
    cohort.settings = _with(settings, "measurements", settings.part or part)
    return cohort
