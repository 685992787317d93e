"""The measurements among the user's columns, and what is to be said of them."""

import pandas as pd

from morphotype.cohort.settings import CohortSettings
from morphotype.dictionary.entries import MEASUREMENTS, names_a_length
from morphotype.io.tables.measurements import (
    Recognised,
    doubt_error,
    impossible_cells,
    recognise_measurements,
    stand_ins,
)
from morphotype.io.tables.names import find_column
from morphotype.reasons import Listed, Reason, because


def recognised(given: pd.DataFrame, settings: CohortSettings, kind: str, usual_stature: float | None) -> Recognised:
    """A length whose unit is in doubt is refused where the table is all there is. Beside scans, `--units` is theirs."""
    if kind in ("landmarks", "outlines") or (kind == "scans" and settings.part == "other"):
        return Recognised()  # they are not of people
    weights = [find_column(given.columns, settings.weights)] if settings.weights else []
    found = recognise_measurements(
        given, settings.units if kind == "measurements" else None, usual_stature, list(filter(None, weights))
    )
    if kind == "measurements" and (
        doubts := {name: units for name, units in found.doubts.items() if names_a_length(name)}
    ):
        raise doubt_error(doubts)
    return found


def tape_notes(given: pd.DataFrame, found: Recognised, is_beside_scans: bool) -> list[Reason]:
    notes = [because("unit_in_doubt", column=name, units=" or ".join(units)) for name, units in found.doubts.items()]
    for name, values in impossible_cells(given, found.origins).items():
        notes.append(because("impossible_cells", column=name, who=Listed.of(list(values.index))))
    if others := stand_ins(found.origins):
        pairs = (
            f"{each.column!r} ({MEASUREMENTS[each.measurement].words}) for {name}" for name, each in others.items()
        )
        notes.append(because("not_compared" if is_beside_scans else "stands_in", pairs="; ".join(pairs)))
    return [*found.notes, *notes]
