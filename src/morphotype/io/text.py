"""Text files, in the encodings that people save them in."""

from pathlib import Path

import chardet
import numpy as np

from morphotype.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def read_text(path: Path) -> str:
    data = path.read_bytes()
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    return data.decode(encoding or "utf-8", "replace")


def read_number_rows(path: Path) -> np.ndarray:
    """[n, k] from lines of numbers parted by spaces, commas or semicolons, after an optional count or header."""
    lines = read_text(path).strip().splitlines()
    while lines and (lines[0].lstrip()[:1] not in set("0123456789+-.") or lines[0].strip().isdigit()):
        del lines[0]
    has_decimal_commas = bool(lines) and (";" in lines[0] or len(lines[0].replace(", ", ",").split()) > 1)
    separators = str.maketrans(",;", ". " if has_decimal_commas else "  ")
    try:
        return np.loadtxt([line.translate(separators) for line in lines or ["nothing"]], ndmin=2)
    except ValueError as error:
        raise InputError("the file is cut off, or is not rows of numbers; export it again", error) from error
