"""The two size systems of the currents paper: height bands split in two by shape, and free clusters over everyone."""

import numpy as np
import pandas as pd

from morphotype.analyses.standards import CHILD_EDGE_MM
from morphotype.analyses.types import SUBJECTS_PER_TYPE, Morphotypes
from morphotype.errors import InputError
from morphotype.study.cohort import Cohort, in_group, labelled
from morphotype.study.questions.clusters import Clusters, find_clusters
from morphotype.study.questions.describe import build, size_column, size_rows
from morphotype.study.results import Fit, Result
from morphotype.study.samples import blanks_in, left_out_note
from morphotype.study.spaces.base import Space
from morphotype.study.spaces.choice import choose_space

_FEWEST_TO_SPLIT = 6
_FOOT_BAND_MM = 10.0


def new_space(cohort: Cohort) -> Space:
    return choose_space(cohort, cohort.settings.sizes, cohort.settings.sizes.method, "currents", with_size=True)


def fit_group(cohort: Cohort, group: str, members: list[str], result: Result) -> None:
    measurements = cohort.measurements(members)
    key = size_column(measurements)
    if key is None:
        raise InputError("they need a stature or a foot length, and only bodies and feet are measured")
    result.notes += left_out_note(f"No size{in_group(group)} for", blanks_in(measurements[[key]]))

    count = cohort.settings.sizes.count
    free = _cluster(cohort, group, measurements[key].dropna(), count, count + 1 if count else 2 * SUBJECTS_PER_TYPE)
    result.notes += free.sampling_notes("size clusters") + left_out_note(f"No size{in_group(group)} for", free.left_out)
    measurements = measurements.loc[free.labels.index]
    names = [labelled(group, f"C{j + 1}") for j in range(free.fit.model.n_types_)]
    free.fit.details = {"system": "clusters", "names": names}
    result.fits.append(free.fit)
    result.columns = pd.DataFrame({"size_label": "", "size_cluster": free.labels.map(dict(enumerate(names)))})

    is_default = "band_step" not in cohort.settings.sizes.model_fields_set
    step = _FOOT_BAND_MM if key == "foot_length_mm" and is_default else cohort.settings.sizes.band_step
    charts = []
    for low, band in measurements.groupby(CHILD_EDGE_MM + (measurements[key] - CHILD_EDGE_MM) // step * step):
        label, girth = labelled(group, f"{(low + step / 2) / (10 if key == 'stature_mm' else 1):g}"), build(band)
        try:
            halves = _cluster(cohort, group, band[key] if girth is None else girth, 2, _FEWEST_TO_SPLIT)
            names = [f"{label} slim", f"{label} full"]
            result.notes += halves.sampling_notes(f"sizes {label}")
        except InputError:
            halves, names = (
                Clusters(Fit(group, list(band.index), None, None), pd.Series(0, band.index), {}),
                [f"{label} all"],
            )
        halves.fit.details = {"system": "bands", "names": names, "key": key, "range": (low, low + step)}
        result.fits.append(halves.fit)
        result.columns.loc[halves.labels.index, "size_label"] = np.array(names)[halves.labels]
        charts.append(_chart(cohort, halves, measurements, {f"{key}_min": low, f"{key}_max": low + step}))
    result.tables = {
        "size_chart": pd.concat(charts, ignore_index=True),
        "size_clusters": _chart(cohort, free, measurements, {}),
    }


def _cluster(cohort: Cohort, group: str, order_by: pd.Series, count: int | None, fewest: int) -> Clusters:
    """k-means of the ids of `order_by`, in a space of their own, so that each band has its own λ."""
    space = new_space(cohort)
    method = "kmeans" if space.metric == "euclidean" else "pam"
    model = Morphotypes(count, method, space.metric, 2 if count == 2 else 10, ("silhouette",), cohort.settings.seed)
    return find_clusters(cohort, group, list(order_by.index), space, model, fewest, lambda ids: order_by[ids])


def _chart(cohort: Cohort, sizes: Clusters, everyone: pd.DataFrame, edges: dict[str, float]) -> pd.DataFrame:
    """Shares are of `everyone`, whose measurements are given. The fit model of a size is its medoid."""
    ids, names = sizes.labels.index, sizes.fit.details["names"]
    weights = cohort.weights[ids].to_numpy()
    rows = size_rows(everyone.loc[ids], sizes.labels.to_numpy(), len(names), weights, pd.Series(0.0, ids))
    rows["share"] *= weights.sum() / cohort.weights[everyone.index].sum()
    if sizes.fit.model:
        rows["fit_model"] = sizes.medoids
    rows.insert(3, "bandwidth_mm", getattr(sizes.fit.space, "bandwidth", np.nan))
    return pd.DataFrame({"size_label": names} | edges).join(rows)
