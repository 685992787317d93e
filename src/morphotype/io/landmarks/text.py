"""TPS, NTS, Morphologika and 3D Slicer files. Each parser returns the file's specimens, with NaN where a value is missing."""

import csv
import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from morphotype.errors import InputError

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
_MISSING_WORDS = {"na", "nan", "?", ".", ""}
_MISSING_CODES = (-999, 9999, -9999)


@dataclass
class Specimen:
    """`id` is "" where the file gives none. `scale` is yet to be applied: 0 if absent, None if the format has none."""

    id: str
    coordinates: np.ndarray
    columns: dict[str, Any] = field(default_factory=dict)
    scale: float | None = None


def _numbers(words: list[str]) -> np.ndarray:
    return np.array([np.nan if word.casefold() in _MISSING_WORDS else float(word.replace(",", ".")) for word in words])


def _with_codes_missing(points: np.ndarray) -> np.ndarray:
    """Digitisers write a landmark that was skipped as -1 -1, or as 9999. Among other negative values, -1 -1 is real."""
    minus_ones = (points == -1).all(axis=1)
    others = points[~minus_ones]
    is_real = len(others) > 0 and bool((np.fmin.reduce(others) <= -1).all())
    missing = (minus_ones & (not is_real)) | np.isin(points, _MISSING_CODES).all(axis=1)
    return np.where(missing[:, None], np.nan, points)


def parse_tps(text: str) -> list[Specimen]:
    """Curves and outlines are left out, as geomorph does by default."""
    specimens = []
    for block in re.split(r"(?im)^[ \t]*LM3?[ \t]*=[ \t]*", text)[1:]:
        first, *lines = (line.strip() for line in block.splitlines() if line.strip())
        count, *name = first.split(None, 1)
        rows = [line.split() for line in lines[: next((i for i, line in enumerate(lines) if "=" in line), None)]]
        keys = {key.strip().upper(): value.strip() for key, _, value in (line.partition("=") for line in lines)}
        subject = keys.get("ID") or "".join(name) or re.sub(r".*[\\/]|\.\w+$", "", keys.get("IMAGE", ""))
        width = max(map(len, rows), default=2)
        points = np.full((max(len(rows), min(int(count), len(rows) + 1)), width), np.nan)  # a short list has a gap
        for point, row in zip(points, rows, strict=False):
            point[: len(row)] = _numbers(row)
        scale = float(keys["SCALE"].replace(",", ".")) if keys.get("SCALE") else 0.0
        specimens.append(Specimen(subject, _with_codes_missing(points), scale=scale))
    return specimens


def parse_nts(text: str) -> list[Specimen]:
    """A row per specimen, with `dim=` in the header; or one specimen with a row per landmark."""
    header, *lines = (line for line in text.splitlines() if line.strip() and line.lstrip()[0] not in "\"'")
    _, rows, columns, has_missing, *rest = re.sub(r"(?i)dim\s*=\s*\d", "", header).split()
    n_rows, n_columns = (int(size.upper().rstrip("LBE")) for size in (rows, columns))
    row_labels, words = rows[-1].upper(), " ".join(lines).split()
    names = [words.pop(0) for _ in range(min(n_rows, len(words)))] if row_labels == "L" else []
    words = words[n_columns:] if columns[-1] in "Ll" else words
    cells = np.array(words, object).reshape(n_rows, n_columns + (row_labels in "BE"))
    if row_labels in "BE":
        at = 0 if row_labels == "B" else -1
        names, cells = list(cells[:, at]), np.delete(cells, at, axis=1)
    values = _numbers(list(cells.ravel())).reshape(cells.shape)
    if has_missing != "0":
        values[values == float(rest[0] if rest else has_missing)] = np.nan
    dimensions = re.search(r"(?i)dim\s*=\s*([23])", header)
    if n_columns <= 3:
        return [Specimen("", values)]
    if dimensions is None:
        raise InputError("the header does not say whether the landmarks are 2D or 3D; add dim=2 or dim=3 to it")
    points = values.reshape(n_rows, -1, int(dimensions[1]))
    return [
        Specimen(name, _with_codes_missing(each)) for name, each in zip(names or [""] * n_rows, points, strict=True)
    ]


def parse_morphologika(text: str) -> list[Specimen]:
    _, *parts = re.split(r"(?m)^\s*\[(\w+)\]", text)
    sections = {
        name.casefold(): [
            line.strip() for line in body.splitlines() if line.strip() and not line.lstrip().startswith("'")
        ]
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }
    shape = [int(sections[name][0]) for name in ("individuals", "landmarks", "dimensions")]
    points = _numbers(" ".join(sections["rawpoints"]).split()).reshape(shape)
    specimens = [
        Specimen(name, _with_codes_missing(each))
        for name, each in zip(sections.get("names") or [""] * shape[0], points, strict=True)
    ]
    labels, values = " ".join(sections.get("labels", [])).split(), sections.get("labelvalues", [])
    for specimen, line in zip(specimens, values, strict=False):
        specimen.columns = dict(zip(labels, line.split(None, len(labels) - 1), strict=False))
    return specimens


def parse_fcsv(text: str) -> list[Specimen]:
    rows = list(csv.reader(line for line in text.splitlines() if line.strip() and not line.startswith("#")))
    points = _numbers([cell for row in rows for cell in row[1:4]]).reshape(len(rows), 3)
    return [Specimen("", points * LPS_TO_RAS if re.search(r"(?i)CoordinateSystem\s*=\s*(LPS|1)", text) else points)]


def parse_markups(text: str) -> list[Specimen]:
    markup = json.loads(text)["markups"][0]
    points = np.array(
        [
            point["position"] if point.get("positionStatus", "defined") == "defined" else [np.nan] * 3
            for point in markup["controlPoints"]
        ],
        dtype=float,
    )
    return [Specimen("", points if markup.get("coordinateSystem") == "RAS" else points * LPS_TO_RAS)]
