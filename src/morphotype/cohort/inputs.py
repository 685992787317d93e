"""Tell what kind of input the user named, and list its subjects."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from morphotype.cohort.cohort import MOST_LANDMARKS
from morphotype.cohort.settings import CohortSettings
from morphotype.cohort.subjects import open_table
from morphotype.errors import NothingUsableError, SettingsError
from morphotype.geometry.scan import Scan
from morphotype.io.landmarks.arrays import names_coordinates
from morphotype.io.landmarks.files import holds_landmarks, landmark_files, read_landmarks
from morphotype.io.outlines import IMAGE_SUFFIXES, OUTLINE_SUFFIXES
from morphotype.io.sources import SCAN_SUFFIXES, Source, files_under, find_sources
from morphotype.io.tables.names import find_id_column
from morphotype.io.tables.reading import TABLE_SUFFIXES
from morphotype.io.tables.stacking import stacked
from morphotype.reasons import Listed, Reason, because, unreadable

PathLike = str | os.PathLike[str]
Inputs: TypeAlias = PathLike | Iterable[PathLike] | Mapping[str, Scan] | pd.DataFrame

MOST_SCANS = 200_000


@dataclass(frozen=True)
class Listing:
    """What the input itself holds. `columns` is indexed by every id, in the input's order."""

    kind: str
    columns: pd.DataFrame
    sources: list[Source] = field(default_factory=list)
    coordinates: dict[str, np.ndarray] = field(default_factory=dict)
    problems: dict[str, Reason] = field(default_factory=dict)
    notes: list[Reason] = field(default_factory=list)


def input_paths(inputs: Inputs) -> list[Path]:
    if isinstance(inputs, Mapping | pd.DataFrame):
        return []
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    if missing := [path for path in paths if not path.exists()]:
        raise SettingsError(f"{missing[0]}: there is no such file or folder; check the path")
    return paths


def list_input(inputs: Inputs, settings: CohortSettings) -> Listing:
    if isinstance(inputs, pd.DataFrame):
        return _list_rows([open_table(inputs)], settings.units)
    if isinstance(inputs, Mapping):
        sources = [Source(str(name), str(name), arrays=(scan.vertices, scan.faces)) for name, scan in inputs.items()]
        return _list_scans(sources, settings.kind or "scans", [])
    paths, kind = input_paths(inputs), settings.kind
    if paths and all(path.suffix.lower() in TABLE_SUFFIXES for path in paths) and kind in (None, "measurements"):
        tables = [open_table(path) for path in paths]
        if kind or not names_coordinates(tables[0].columns):
            return _list_rows(tables, settings.units)
        kind = "landmarks"
    if kind == "measurements":
        raise SettingsError(f"measurements are read from tables ({', '.join(TABLE_SUFFIXES)}); name the files")
    found = kind or _kind_of(paths)
    if found == "landmarks":
        landmarks = read_landmarks(paths, settings.ignore_scale)
        problems = {subject: unreadable(error, error.source) for subject, error in landmarks.errors.items()}
        return Listing(
            found, landmarks.columns, [], dict(zip(landmarks.ids, landmarks.coordinates, strict=True)), problems
        )
    outline_suffixes = OUTLINE_SUFFIXES if kind else (*IMAGE_SUFFIXES, ".xy")
    return _list_scans(
        find_sources(paths, SCAN_SUFFIXES if found == "scans" else (*outline_suffixes, ".npz")), found, paths
    )


def _list_scans(sources: list[Source], kind: str, paths: list[Path]) -> Listing:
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
    return Listing(kind, columns, sources)


def _list_rows(tables: list[pd.DataFrame], units: str | None) -> Listing:
    rows = stacked(tables, units)
    id_column = find_id_column(rows.columns)
    numbered = "row" + pd.Series(np.arange(1, len(rows) + 1)).astype(str).str.zfill(len(str(len(rows))))
    ids = rows.pop(id_column).astype(object).map(str, na_action="ignore").fillna(numbered) if id_column else numbered
    notes = []
    if (repeated := ids.duplicated()).any():
        notes.append(because("numbered_ids", who=Listed.of(list(ids[repeated].unique()))))
        ids = ids.where(~repeated, ids + "#" + (ids.groupby(ids).cumcount() + 1).astype(str))
    return Listing("measurements", rows.set_axis(pd.Index(ids.to_numpy(), dtype=object)), notes=notes)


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
