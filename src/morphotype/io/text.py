"""Text files, in the encodings that people save them in."""

import gzip
import re
from pathlib import Path

import chardet
import numpy as np

from morphotype.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1250")
_ODDS = {"cp1250": 1 / 1.9}  # a few Western names can score nearly twice as well as Central European ones
_MOST_UNPACKED_BYTES = 2_000_000_000
_WITH_DECIMAL_COMMAS = re.compile(r"([+-]?\d+(,\d+)?([eE][+-]?\d+)?([\s;]+|$)){2,}")


def read_text(path: Path) -> str:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        data = file.read(_MOST_UNPACKED_BYTES + 1)
    if len(data) > _MOST_UNPACKED_BYTES:
        raise InputError(f"holds more than the limit of {_MOST_UNPACKED_BYTES / 1e9:.0f} GB of text; split it")
    guesses = chardet.detect_all(data, True, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(guess["encoding"] or "", 1))
    return data.decode(best["encoding"] or "utf-8", "replace")


def read_number_rows(path: Path) -> np.ndarray:
    """[n, k] from lines of numbers parted by spaces, commas or semicolons, after an optional count or header."""
    lines = read_text(path).strip().splitlines()
    starts = (i for i, line in enumerate(lines) if re.match(r"\s*(nan|[+-.]*\d)", line) and not line.strip().isdigit())
    lines = lines[next(starts, len(lines)) :]
    if not lines:
        raise InputError("the file holds no rows of numbers; export it again")
    # A comma is a decimal one only inside a number that something else parts from the next.
    separators = str.maketrans(",;", ". " if _WITH_DECIMAL_COMMAS.fullmatch(lines[0].strip()) else "  ")
    try:
        return np.loadtxt([line.translate(separators) for line in lines], ndmin=2)
    except ValueError as error:
        is_cut = len(lines[-1].translate(separators).split()) < len(lines[0].translate(separators).split())
        problem = "the file is cut off" if is_cut else "a row has a word, or another number of values than the first"
        raise InputError(f"{problem}; export it again", error) from error
