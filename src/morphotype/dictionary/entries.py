"""The measurements in `data/measurements.csv`, and the names that they go by."""

import csv
import re
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import numpy as np

from morphotype.dictionary.units import KILOGRAMS, LENGTHS, split_unit

STATURES_MM = (450, 750, 1100, 1450, 1700, 2400)
"""From a newborn to the tallest."""

# By kind: the share of the adult value at each of those statures, and the power of the waist that it follows at one stature.
_KINDS = {
    "length": ((0.265, 0.441, 0.647, 0.853, 1, 1.41), 0.0),
    "leg": ((0.19, 0.35, 0.59, 0.85, 1, 1.44), 0.0),
    "trunk": ((0.34, 0.53, 0.69, 0.85, 1, 1.38), 0.15),
    "breadth": ((0.3, 0.48, 0.62, 0.82, 1, 1.3), 0.25),
    "foot": ((0.32, 0.52, 0.68, 0.87, 1, 1.35), 0.12),
    "chest": ((0.33, 0.48, 0.58, 0.77, 1, 1.3), 0.7),
    "waist": ((0.35, 0.52, 0.6, 0.77, 1, 1.25), 1.0),
    "hip": ((0.29, 0.45, 0.57, 0.79, 1, 1.25), 0.65),
    "limb": ((0.28, 0.47, 0.57, 0.77, 1, 1.25), 0.7),
    "joint": ((0.48, 0.62, 0.7, 0.85, 1, 1.25), 0.35),
    "head": ((0.57, 0.82, 0.9, 0.95, 1, 1.1), 0.05),
    "face": ((0.45, 0.65, 0.78, 0.9, 1, 1.2), 0.1),
    "mass": ((0.035, 0.133, 0.26, 0.53, 1, 2.1), 1.35),
    "index": ((0.5, 0.68, 0.63, 0.73, 1, 1.05), 1.35),
}
_OLDEST = 122.0  # years; nobody is known to have lived longer
_WIDEST = 3.0  # the largest waists, over a usual one
_FILLERS = {"size", "measure", "measurement", "measurements", "body", "of"}
_ABBREVIATIONS = {"circ": "girth", "ht": "height", "lnth": "length", "brth": "breadth", "wt": "weight"}
_SIDE = re.compile(r"(?i)(?<![a-z])(left|right|l|r)(?![a-z])")
_OF_A_FOOT = re.compile("foot_|ball_|instep_|heel_|toe_|arch_")
_LENGTH_WORDS = re.compile(r"length|height|girth|breadth|width|depth|reach|diameter")


@dataclass(frozen=True)
class Measurement:
    """`name` is our column, and ends in its unit.

    Attributes
    ----------
    kind : says how it grows.
    adult : its usual value at a stature of 1,700 mm.
    spread : the standard deviation of its log, among people of one stature and build.
    aliases : other names, as `bare_name` leaves them; or after `=`, one survey's exact header. Earlier ones win.
    stands_in_for : a measurement of another definition, whose place it takes where a table lacks that.
    """

    name: str
    kind: str
    adult: float
    spread: float
    aliases: tuple[str, ...]
    stands_in_for: str
    definition: str

    @property
    def units(self) -> tuple[str, ...]:
        """Those that it may be written in. Only stature is ever given in feet."""
        if self.is_length:
            return tuple(unit for unit in LENGTHS if unit != "ft" or self.name == "stature_mm")
        return {"mass": tuple(KILOGRAMS), "age": ("years",)}.get(self.kind, ("",))

    @property
    def is_length(self) -> bool:
        return self.name.endswith("_mm")

    @property
    def is_of_the_body(self) -> bool:
        return self.kind in _KINDS

    @property
    def build_power(self) -> float:
        return _KINDS[self.kind][1]

    def usual_log(self, statures: np.ndarray) -> np.ndarray:
        """For people of the usual build, at statures in mm."""
        return np.interp(np.log(statures), np.log(STATURES_MM), np.log(self.adult * np.array(_KINDS[self.kind][0])))

    @property
    def possible(self) -> tuple[float, float]:
        """The least and the greatest value, from the newborn to the very large."""
        if not self.is_of_the_body:
            return 0.0, _OLDEST
        shares, margin = _KINDS[self.kind][0], np.exp(4 * self.spread)
        return self.adult * shares[0] / margin, self.adult * max(shares[-1], _WIDEST**self.build_power) * margin

    @property
    def words(self) -> str:
        return split_unit(self.name)[0].replace("_", " ")

    @property
    def spellings(self) -> tuple[str, ...]:
        own = bare_name(self.name)
        names = (own, own.removesuffix("girth"))
        return (self.name, *(name for name in names if name not in self.aliases), *self.aliases)


def bare_name(header: str) -> str:
    """A header without its unit, letter case, punctuation, abbreviations and words that say nothing."""
    words = re.findall(r"[^\W_]+", split_unit(header)[0].lower())
    return "".join(_ABBREVIATIONS.get(word, word) for word in words if word not in _FILLERS).replace(
        "circumference", "girth"
    )


def _read() -> dict[str, Measurement]:
    rows = csv.reader(files("morphotype").joinpath("data/measurements.csv").read_text("utf-8").splitlines()[1:])
    return {
        name: Measurement(name, kind, float(adult), float(spread), tuple(aliases.split()), *words)
        for name, kind, adult, spread, aliases, *words in rows
    }


MEASUREMENTS = _read()
_BY_SPELLING = {each: (entry, rank) for entry in MEASUREMENTS.values() for rank, each in enumerate(entry.spellings)}


@lru_cache(maxsize=4096)
def look_up(header: str) -> tuple[Measurement, int] | None:
    """The measurement that a header names, and the rank of that name among its others."""
    found = _BY_SPELLING.get(header if header in MEASUREMENTS else f"={header}") or _BY_SPELLING.get(bare_name(header))
    if not found and side_of(header) and (whole := look_up(_SIDE.sub(" ", header))) and _OF_A_FOOT.match(whole[0].name):
        return whole[0], len(whole[0].spellings)
    return found


def side_of(header: str) -> str:
    """`l` or `r` for a column of one foot, or ""."""
    return word[0][0].lower() if (word := _SIDE.search(header)) else ""


def our_name(header: str) -> str | None:
    """Our column for a measurement, from any name that it goes by."""
    return found[0].name if (found := look_up(header)) else None


def names_a_length(header: str) -> bool:
    """Even one that the dictionary does not hold."""
    found = look_up(header)
    return (
        found[0].is_length
        if found
        else split_unit(header)[1] in LENGTHS or bool(_LENGTH_WORDS.search(bare_name(header)))
    )
