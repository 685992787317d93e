"""Recognise measurements among a table's columns, whatever they are called and whatever their units."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from morphotype.dictionary.entries import MEASUREMENTS, look_up, names_a_length, our_name, side_of
from morphotype.dictionary.proportions import Column, likely_units
from morphotype.dictionary.units import FACTORS, LENGTHS, split_unit
from morphotype.errors import InputError
from morphotype.io.tables.names import row_labels
from morphotype.io.tables.numbers import as_numbers, is_number
from morphotype.reasons import Reason, because

_CODES = (999, 9999, 99999, 999.9)  # often typed for "not measured", so they say nothing of the unit
_FEWEST_FOR_DECIMAL_FEET = 60  # among so many, someone would be 5.11 if that meant 5 ft 11 in


@dataclass(frozen=True)
class Origin:
    """One of the user's columns and its unit. `measurement` is "" for a length that the dictionary does not hold."""

    column: str
    unit: str
    is_guessed: bool
    measurement: str

    def read(self, table: pd.DataFrame) -> pd.Series:
        """In our unit. What is impossible is blank."""
        values = (table[self.column].to_numpy(float, na_value=np.nan) * FACTORS[self.unit]).round(6)
        if self.measurement:
            least, most = MEASUREMENTS[self.measurement].possible
            values[(values < least) | (values > most)] = np.nan
        return pd.Series(values, table.index, name=self.column)


@dataclass(frozen=True)
class Recognised:
    """Of two `origins` of one measurement, the second fills the first's blanks. `doubts` are the columns left unread
    because they suit more than one unit, with those units."""

    origins: list[Origin] = field(default_factory=list)
    doubts: dict[str, list[str]] = field(default_factory=dict)
    notes: list[Reason] = field(default_factory=list)


def with_numeric_measurements(table: pd.DataFrame) -> pd.DataFrame:
    """One stray word keeps a column text. If that column is a length, say so rather than do without it."""
    texts = {
        name: table[name].dropna().astype(str)
        for name in table.select_dtypes(exclude="number").columns
        if our_name(name) and names_a_length(name)
    }
    wrong = [name for name, cells in texts.items() if 2 * cells[:1000].map(is_number).sum() >= len(cells[:1000]) > 0]
    return table.assign(**{name: as_numbers(table[name], row_labels(table)) for name in wrong})


def recognise_measurements(
    table: pd.DataFrame, units: str | None, usual_stature: float | None = None, others: Collection[str] = ()
) -> Recognised:
    """A unit comes from the column's name or cells, then from `units`, and else from what makes the rows possible people.

    `usual_stature` is that of the people whom these are to join. `others` are columns that serve another purpose.
    """
    numeric = [name for name in table.select_dtypes("number").columns if name not in others and table[name].count()]
    stated = {name: table.attrs.get("units", {}).get(name) or split_unit(name)[1] for name in numeric}
    stated = {name: unit or (units if names_a_length(name) else "") or "" for name, unit in stated.items()}
    known = sorted(((name, *match) for name in numeric if (match := look_up(name))), key=lambda each: each[2])
    columns = {name: _column(table[name], entry.name, stated[name]) for name, entry, _ in known}
    informative = {
        name: each
        for name, each in columns.items()
        if each.median > 0 and MEASUREMENTS[each.measurement].is_of_the_body
    }
    likely = likely_units(informative, len(table), usual_stature) if informative else {}
    lengths = Counter(each[0] for each in likely.values() if each[0] in LENGTHS)
    commonest = max(lengths, key=lambda unit: (lengths[unit], unit != "m"), default="")

    found = Recognised()
    for name, column in columns.items():
        entry = MEASUREMENTS[column.measurement]
        choices = likely.get(name) or [stated[name] or (commonest if entry.is_length else "") or entry.units[0]]
        unit = choices[0] if choices[0] in entry.units else "?"
        if unit == "ft" and _may_be_feet_and_inches(table[name], bool(stated[name])):
            found.doubts[name] = ["feet", "feet and inches"]
        elif unit == "?":
            found.notes.append(because("not_a_measurement", column=name, what=entry.words))
        elif len(choices := [each for each in choices if each != "?"]) > 1:
            found.doubts[name] = choices
        else:
            found.origins.append(Origin(name, unit, unit != stated[name], entry.name))
            if stated[name] not in ("", unit):
                found.notes.append(
                    because("other_unit", column=name, stated=stated[name], unit=unit.replace("hg", "tenths of a kg"))
                )
    for name in numeric:
        unit = stated[name] or (commonest if len(lengths) == 1 and names_a_length(name) else "")
        if name not in columns and unit in LENGTHS:
            found.origins.append(Origin(name, unit, not stated[name], ""))
    texts = table.select_dtypes(exclude="number")
    for name in (name for name in texts.columns if our_name(name) not in (None, "age_years") and name not in others):
        if texts[name].astype(str).str.contains(r"\d").any():
            found.notes.append(because("not_numbers", column=name))
    return found


def doubt_error(doubts: dict[str, list[str]]) -> InputError:
    column, units = next(iter(doubts.items()))
    if "feet" in units:
        return InputError(f"column {column!r} may be in {' or in '.join(units)}; write it as 5'6\", or in inches or cm")
    choices = " or ".join("inches" if unit == "in" else unit for unit in units)
    remedy = f"give --units, or write the unit in each header, as in '{column} ({units[0]})'"
    return InputError(f"{', '.join(map(repr, doubts))} may be in {choices}; {remedy}")


def _column(values: pd.Series, measurement: str, stated: str) -> Column:
    numbers = values.to_numpy(float, na_value=np.nan)
    numbers = numbers[(numbers > 0) & ~np.isin(numbers, _CODES)]
    entry, median = MEASUREMENTS[measurement], float(np.median(numbers)) if len(numbers) else np.nan
    possible = [unit for unit in entry.units if entry.possible[0] <= median * FACTORS[unit] <= entry.possible[1]]
    return Column(measurement, median, (stated,) if stated in possible else (*possible, "?"))


def _may_be_feet_and_inches(values: pd.Series, is_stated: bool) -> bool:
    """5.6 is typed both for 5.6 ft and for 5 ft 6 in."""
    hundredths = (values.dropna() % 1 * 100).round()
    is_like_inches = ((hundredths % 10 == 0) | (hundredths == 11)).all() and hundredths.any()
    return bool(
        is_like_inches and ((hundredths == 11).any() or (not is_stated and len(hundredths) < _FEWEST_FOR_DECIMAL_FEET))
    )


def stand_ins(origins: Sequence[Origin]) -> dict[str, Origin]:
    """By a measurement that the table lacks, the one of another definition that takes its place."""
    own = {origin.measurement: origin for origin in reversed(origins)}
    return {
        entry.stands_in_for: own[name]
        for name, entry in MEASUREMENTS.items()  # a later one is the nearer
        if name in own and entry.stands_in_for and entry.stands_in_for not in own
    }


def in_our_units(table: pd.DataFrame, origins: Sequence[Origin]) -> pd.DataFrame:
    """The measurements under our names, without stand-ins. Of two feet in one row, the longer counts."""
    lengths = {
        side_of(each.column): each.read(table).fillna(0) for each in origins if each.measurement == "foot_length_mm"
    }
    shorter = (
        np.where(lengths["l"] < lengths["r"], "l", "r")
        if {"l", "r"} <= set(lengths)
        else np.full(len(table), "neither")
    )
    sided = Counter(each.measurement for each in origins if side_of(each.column))
    values: dict[str, pd.Series] = {}
    for origin in (origin for origin in origins if origin.measurement):
        own = origin.read(table)
        own = own.mask(shorter == side_of(origin.column)) if sided[origin.measurement] == 2 else own
        values[origin.measurement] = values[origin.measurement].fillna(own) if origin.measurement in values else own
    return pd.DataFrame({name: values[name] for name in MEASUREMENTS if name in values}, table.index)


def impossible_cells(table: pd.DataFrame, origins: Sequence[Origin]) -> dict[str, pd.Series]:
    """By the user's column, the values that left a measurement blank."""
    ours = in_our_units(table, origins)
    cells = {
        each.column: table[each.column][ours[each.measurement].isna() & each.read(table).isna()].dropna()
        for each in origins
        if each.measurement
    }
    return {name: values for name, values in cells.items() if len(values)}


def with_bmi(values: pd.DataFrame) -> pd.DataFrame:
    if not {"mass_kg", "stature_mm"} <= set(values.columns):
        return values
    return values.assign(
        bmi=(values["mass_kg"] / (values["stature_mm"] / 1000) ** 2).round(2).fillna(values.get("bmi", np.nan))
    )
