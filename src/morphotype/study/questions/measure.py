"""Tape measurements, and how they compare with the user's own tape values."""

import numpy as np
import pandas as pd

from morphotype.errors import SettingsError
from morphotype.study.cohort import Cohort
from morphotype.study.per_scan.descriptors import Descriptor, Tapes
from morphotype.study.per_scan.prepared import MEASUREMENTS
from morphotype.study.results import Result

_FEWEST_PAIRS = 5
_NO_UNIT = "the unit is unknown"


def descriptors(cohort: Cohort) -> list[Descriptor]:
    return [Tapes()]


def user_columns(cohort: Cohort) -> pd.DataFrame:
    return cohort.recognised[0]


def is_instructed(cohort: Cohort) -> bool:
    return cohort.settings.measure.calibrate


def fit(cohort: Cohort, ids: list[str]) -> Result:
    table = cohort.measurements(ids)
    result = Result(table)
    if not cohort.scans:
        result.details["origins"] = cohort.recognised[1]
    elif cohort.scans.framing.part in MEASUREMENTS:
        comparison = _against_tape(table.loc[cohort.sound], cohort.recognised[0].loc[cohort.sound])
        if len(comparison):
            result.tables["tape_comparison"] = comparison
        if cohort.settings.measure.calibrate:
            if not len(comparison):
                raise SettingsError(
                    f"--calibrate needs tape values for {_FEWEST_PAIRS} or more sound scans in the subjects table"
                )
            cohort.corrections = {row.measurement: (row.slope, row.intercept) for row in comparison.itertuples()}
            result.details["corrections"], table = dict(cohort.corrections), cohort.measurements(ids)
        typical = table.loc[cohort.sound].dropna(axis=1, how="all").dropna()
        if len(typical):
            result.portraits = cohort.portraits([(typical / typical.median() - 1).abs().sum(axis=1).idxmin()])
        table = table.assign(measurement_notes=measurement_notes(cohort, ids))
    result.columns = (table.round(2) if cohort.scans else table).rename_axis("id").reset_index()
    return result


def measurement_notes(cohort: Cohort, ids: list[str]) -> list[str]:
    """For each scan, which measurements are blank and why."""
    notes = []
    for record, overview in zip(cohort.stage.records(ids, Tapes()), cohort.overviews(ids).values(), strict=True):
        names_by_reason: dict[str, list[str]] = {}
        for name in record["values"]:
            if reason := record["reasons"].get(name) or (overview["unit"] is None and _NO_UNIT):
                names_by_reason.setdefault(reason, []).append(name)
        notes.append(
            "; ".join(
                f"{'all' if len(names) == len(record['values']) else ', '.join(names)}: {reason}"
                for reason, names in names_by_reason.items()
            )
        )
    return notes


def _iso_limit(name: str, mean: float) -> float:
    """ISO 20685's greatest allowed mean difference in mm, as secondary sources give it."""
    if name in MEASUREMENTS["foot"]:
        return 4.0 if "girth" in name else 2.0
    return 9.0 if "girth" in name and mean > 450 else 5.0 if "length" in name else 4.0


def _against_tape(scanned: pd.DataFrame, taped: pd.DataFrame) -> pd.DataFrame:
    """The bias, scan minus tape, with its 95% interval; and the line that takes scan values to tape values."""
    rows = []
    for name in scanned.columns.intersection(taped.columns):
        scan, tape = pd.concat([scanned[name], taped[name]], axis=1).dropna().to_numpy().T
        if len(scan) < _FEWEST_PAIRS or not np.ptp(scan):
            continue
        bias, margin = (scan - tape).mean(), 1.96 * (scan - tape).std(ddof=1) / np.sqrt(len(scan))
        slope, intercept = np.polyfit(scan, tape, 1)
        limit = _iso_limit(name, tape.mean())
        rows.append(
            {
                "measurement": name,
                "subjects": len(scan),
                "bias": bias,
                "bias_low": bias - margin,
                "bias_high": bias + margin,
            }
            | {"limit": limit, "within_limit": abs(bias) + margin <= limit, "slope": slope, "intercept": intercept}
            | {"error_before": abs(scan - tape).mean(), "error_after": abs(slope * scan + intercept - tape).mean()}
        )
    return pd.DataFrame(rows)
