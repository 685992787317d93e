"""Size systems as the trade cuts them. Lengths are mm; the standards' values come from secondary sources."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from morphotype.questions.sizing.names import INCH, dress_size, in_centimetres, in_inches, letter_code, shoe_size


@dataclass(frozen=True)
class Key:
    """A key dimension: its column, and the rest as in `analyses.grids.Axis`."""

    name: str
    step: float
    anchor: float = np.nan
    grain: float = np.nan
    follows: bool | None = False


@dataclass(frozen=True)
class Cut:
    """The first of `keys` is the run. `named` takes a size's centre, and how many sizes it is above the anchor.

    `wider` is how far above the anchor the run may take a wider step, and that step.
    """

    keys: tuple[Key, ...]
    named: Callable[[float, int], str] = in_centimetres
    wider: tuple[float, float] | None = None

    @property
    def is_in_inches(self) -> bool:
        return self.named is in_inches


_STATURE = Key("stature_mm", 100, 1700, 20)
_FITS = {
    "tops": Key("waist_girth_mm", 100, 800, 10, True),
    "dresses": Key("hip_girth_mm", 80, 960, 10, True),
    "shirts": Key("chest_girth_mm", 100, 1000, 10, True),
    "trousers": Key("hip_girth_mm", 80, 1000, 10, True),
}


def most_sizes(preset: str, with_fits: bool) -> int:
    return (30 if preset == "tops" else 45) * (3 if with_fits else 1)


def cuts(preset: str, is_women: bool, inches: bool, with_fits: bool, measured: Collection[str]) -> list[Cut]:
    """The finest first. A later one serves people who vary too much for it. Keys that were not `measured` are left out."""
    fit = (_FITS[preset],) if with_fits and preset in _FITS else ()
    usable = []
    for cut in _cuts(preset, is_women, inches):
        run, *later = cut.keys
        lengths = [
            key if key.name in measured or "girth" in key.name or preset == "footwear" else _STATURE for key in later
        ]
        usable.append(replace(cut, keys=(run, *(key for key in lengths if key.name in measured), *fit)))
    return usable


def _cuts(preset: str, is_women: bool, inches: bool) -> list[Cut]:
    # EN 13402-3's letter codes: M, and steps of 12 cm from XL on.
    letters = Cut((Key("chest_girth_mm", 80, 940 if is_women else 980), _STATURE), letter_code, (120, 120))
    jackets = Cut((Key("chest_girth_mm", 2 * INCH, 40 * INCH), _STATURE), in_inches, (0, 3 * INCH))
    collars = Cut((Key("neck_girth_mm", 10, 400), Key("sleeve_length_mm", 50, 850, 10)))
    half_inches = Cut((Key("neck_girth_mm", INCH / 2, 16 * INCH), Key("sleeve_length_mm", 50, 850, 10)), in_inches)
    trousers = Cut((Key("waist_girth_mm", 50, 850), Key("crotch_height_mm", 60, 780, 10)))
    if inches:
        trousers = Cut(
            (Key("waist_girth_mm", 2 * INCH, 32 * INCH), Key("crotch_height_mm", 2 * INCH, 32 * INCH)), in_inches
        )
        half_inches = replace(
            half_inches, keys=(half_inches.keys[0], Key("sleeve_length_mm", 2 * INCH, 34 * INCH, INCH))
        )
    heights = Key("stature_mm", 60, 1220)
    return {
        "tops": [jackets, letters] if inches else [letters],
        "dresses": [Cut((Key("chest_girth_mm", 40, 880), _STATURE), dress_size, (180, 60)), letters],
        "shirts": [half_inches] if inches else [collars, half_inches],
        "trousers": [trousers, replace(trousers, wider=(0, 3 * INCH if inches else 70))],
        "children": [Cut((heights, Key("waist_girth_mm", 80, 560, 10, True))), Cut((heights,))],
        "footwear": [Cut((Key("foot_length_mm", 5, 250), Key("ball_width_mm", 10, 95, 1, True)), shoe_size)],
    }[preset]
