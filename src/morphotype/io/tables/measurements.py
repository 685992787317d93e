"""Recognise measurements among a table's columns, whatever the survey calls them and whatever their unit."""

import re
from dataclasses import dataclass

import pandas as pd

from morphotype.io.tables.names import name_key, row_labels
from morphotype.io.tables.numbers import as_numbers

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}

# Our column: a value in mm that is usual for people from three years up, then other names for it.
_KNOWN: dict[str, tuple[float, str]] = {
    "stature_mm": (1400, "height bodyheight"),
    "neck_girth_mm": (330, "neck"),
    "chest_girth_mm": (820, "bust bustgirth chest"),
    "underbust_girth_mm": (720, "underbust"),
    "waist_girth_mm": (740, "waist"),
    "high_hip_girth_mm": (800, "highhip"),
    "hip_girth_mm": (840, "hip hips buttockgirth seat seatgirth"),
    "thigh_girth_mm": (490, "thigh"),
    "knee_girth_mm": (330, "knee"),
    "calf_girth_mm": (320, "calf"),
    "ankle_girth_mm": (200, "ankle"),
    "upper_arm_girth_mm": (260, "upperarm"),
    "wrist_girth_mm": (145, "wrist"),
    "crotch_height_mm": (640, "inseam insideleg"),
    "waist_height_mm": (870, "waistheightomphalion"),
    "hip_height_mm": (720, "buttockheight"),
    "shoulder_width_mm": (330, "biacromialbreadth"),
    "arm_length_mm": (480, "sleeveoutseam"),
    "back_length_mm": (370, "waistbacklength"),
    "head_girth_mm": (540, "head"),
    "neck_base_girth_mm": (370, "neckbase neckgirthbase"),
    "narrowest_waist_girth_mm": (700, "narrowestwaist"),
    "belly_girth_mm": (780, "belly"),
    "back_shoulder_width_mm": (370, ""),
    "across_back_mm": (330, ""),
    "bust_height_mm": (1010, ""),
    "bust_span_mm": (160, ""),
    "front_length_mm": (300, ""),
    "crotch_length_mm": (620, ""),
    "front_rise_mm": (300, ""),
    "back_rise_mm": (320, ""),
    "sleeve_length_mm": (660, ""),
    "outside_leg_mm": (880, "outseam"),
    "foot_length_mm": (215, ""),
    "ball_girth_mm": (205, "balloffootgirth"),
    "ball_width_mm": (83, "footbreadth footwidth footbreadthhorizontal"),
    "ball_position_mm": (155, "balloffootlength"),
    "toe_height_mm": (21, ""),
    "instep_height_mm": (58, ""),
    "instep_girth_mm": (205, ""),
    "instep_to_heel_girth_mm": (300, ""),
    "heel_width_mm": (58, ""),
    "arch_height_mm": (14, ""),
}
_PLAUSIBLE = 1.59  # just under the root of 2.54, so that no median suits both centimetres and inches
_UNIT_ENDING = re.compile(r"[\s_(\[]+(mm|cm|m|in)(?:ch|ches)?[)\]]?$", re.IGNORECASE)
KNOWN_MEASUREMENTS = tuple(_KNOWN)


@dataclass(frozen=True)
class Origin:
    """The column that a measurement was read from, and its unit."""

    column: str
    unit: str
    is_guessed: bool


def our_name(column: str) -> str | None:
    """Our column for a measurement, from any name that it goes by."""
    return next((name for name in _KNOWN if _bare(column) in _spellings(name)), None)


def with_numeric_measurements(table: pd.DataFrame) -> pd.DataFrame:
    """One stray word keeps a column text. If that column is a measurement, say so rather than do without it."""
    numeric = {our_name(name) for name in table.select_dtypes("number").columns}
    texts = [name for name in table.columns if our_name(name) not in {None, *numeric}]
    return table.assign(
        **{
            name: as_numbers(table[name], row_labels(table))
            for name in texts
            if table[name].astype(str).str.contains(r"\d").any()
        }
    )


def recognise_measurements(table: pd.DataFrame, units: str | None) -> tuple[pd.DataFrame, dict[str, Origin]]:
    """The recognised columns in mm under our names, and where each came from.

    A unit comes from the column's name, a row of units, `units`, or else the one unit that gives a human size.
    """
    numeric = {_bare(column): column for column in reversed(table.select_dtypes("number").columns)}
    measurements, origins = {}, {}
    for name, (usual, _) in _KNOWN.items():
        column = next((numeric[spelling] for spelling in _spellings(name) if spelling in numeric), None)
        if column is None:
            continue
        ending = _UNIT_ENDING.search(column) or _UNIT_ENDING.search(" " + table.attrs.get("units", {}).get(column, ""))
        given = ending[1].lower() if ending else units
        median = table[column].median()
        fitting = (unit for unit, mm in MILLIMETRES.items() if 1 / _PLAUSIBLE < median * mm / usual < _PLAUSIBLE)
        if unit := given or next(fitting, None):
            measurements[name] = (table[column] * MILLIMETRES[unit]).round(6)
            origins[name] = Origin(column, unit, not given)
    return pd.DataFrame(measurements, index=table.index), origins


def _bare(column: str) -> str:
    return re.sub(r"circumference$|circ$", "girth", name_key(_UNIT_ENDING.sub("", column)))


def _spellings(name: str) -> list[str]:
    return [_bare(name), *_KNOWN[name][1].split()]
