"""Fit the template to every scan, and say how well it fits."""

import numpy as np
import pandas as pd

from morphotype.errors import SettingsError
from morphotype.study.cohort import Cohort
from morphotype.study.correspondence import can_register, registration
from morphotype.study.per_scan.descriptors import Descriptor
from morphotype.study.results import Result
from morphotype.study.subjects import listed


def descriptors(cohort: Cohort) -> list[Descriptor]:
    return []


def user_columns(cohort: Cohort) -> pd.DataFrame:
    if not can_register(cohort):
        raise SettingsError("templates are bundled for scans of bodies and feet; for other scans give --template MESH")
    return pd.DataFrame(index=cohort.given.index)


def fit(cohort: Cohort, ids: list[str]) -> Result:
    """Faulty scans are fitted too, since a template fills holes. What cannot be framed is not."""
    descriptor, overviews = registration(cohort), cohort.overviews(ids)
    framed = [subject for subject in ids if not overviews[subject]["doubt"]]
    cohort.stage.describe(framed, [descriptor], "Fitting the template")
    records = [cohort.stage.records([subject], descriptor)[0] | {"vertices": None} for subject in framed]
    table = pd.DataFrame(records, framed, ["mean", "rms", "largest", "is_poor"])
    table.columns = ["residual_mean_mm", "residual_rms_mm", "residual_max_mm", "poor_fit"]
    table.loc[[overviews[subject]["unit"] is None for subject in framed], table.columns[:3]] = np.nan
    result = Result(table.round(3).rename_axis("id").reset_index(), details={"registered": descriptor})
    if poor := [subject for subject in framed if table["poor_fit"][subject]]:
        result.notes.append(f"The template fits these scans poorly ({len(poor)}): {listed(poor)}.")
    return result
