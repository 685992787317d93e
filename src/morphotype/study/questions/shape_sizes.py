"""The two size systems of the currents paper: height bands split in two by shape, and free clusters over everyone."""

import numpy as np
import pandas as pd

from morphotype.analyses.standards import CHILD_EDGE_MM
from morphotype.analyses.types import SUBJECTS_PER_TYPE, Morphotypes
from morphotype.errors import InputError
from morphotype.study.cohort import Cohort, in_group, labelled
from morphotype.study.questions.describe import build, size_column, size_rows
from morphotype.study.results import Fit, Result
from morphotype.study.spaces import Embedding, Space, blanks_in, choose_space, left_out_note

_FEWEST_TO_SPLIT = 6
_FOOT_BAND_MM = 10.0


def new_space(cohort: Cohort) -> Space:
    return choose_space(cohort, cohort.settings.sizes, cohort.settings.sizes.method, "currents", with_size=True)


def fit_group(
    cohort: Cohort, group: str, members: list[str], result: Result
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    measurements = cohort.measurements(members)
    key = size_column(measurements)
    if key is None:
        raise InputError("they need a stature or a foot length, and only bodies and feet are measured")
    result.notes += left_out_note(f"No size{in_group(group)} for", blanks_in(measurements[[key]]))
    measurements = measurements.dropna(subset=key)

    count = cohort.settings.sizes.count
    fit, embedding = _cluster(
        cohort, group, list(measurements.index), count, measurements[key], count + 1 if count else 2 * SUBJECTS_PER_TYPE
    )
    result.notes += left_out_note(f"No size{in_group(group)} for", embedding.left_out)
    measurements = measurements.loc[embedding.ids]
    fit.details |= {"system": "clusters", "names": [labelled(group, f"C{j + 1}") for j in range(fit.model.n_types_)]}
    clusters = _chart(cohort, fit, embedding, measurements, total=cohort.weights[embedding.ids].sum())
    columns = pd.DataFrame(
        {"size_label": "", "size_cluster": np.array(fit.details["names"])[fit.model.labels_]}, embedding.ids
    )
    result.fits.append(fit)

    is_default = "band_step" not in cohort.settings.sizes.model_fields_set
    step = _FOOT_BAND_MM if key == "foot_length_mm" and is_default else cohort.settings.sizes.band_step
    charts = []
    for low, band in measurements.groupby(CHILD_EDGE_MM + (measurements[key] - CHILD_EDGE_MM) // step * step):
        label, ids = labelled(group, f"{(low + step / 2) / (10 if key == 'stature_mm' else 1):g}"), list(band.index)
        try:
            girth = build(band)
            fit, embedding = _cluster(cohort, group, ids, 2, band[key] if girth is None else girth, _FEWEST_TO_SPLIT)
            fit.details["names"], sizes = [f"{label} slim", f"{label} full"], fit.model.labels_
        except InputError:
            fit, sizes = Fit(group, ids, None, None, {"names": [f"{label} all"]}), np.zeros(len(ids), int)
            embedding = Embedding(ids, band[[key]].to_numpy(), {})
        fit.details |= {"system": "bands", "key": key, "range": (low, low + step)}
        result.fits.append(fit)
        columns.loc[ids, "size_label"] = np.array(fit.details["names"])[sizes]
        chart = _chart(cohort, fit, embedding, band, total=cohort.weights[measurements.index].sum())
        charts.append(
            pd.concat(
                [chart[["size_label"]].assign(**{f"{key}_min": low, f"{key}_max": low + step}), chart.iloc[:, 1:]],
                axis=1,
            )
        )
    return columns, {"size_chart": pd.concat(charts, ignore_index=True), "size_clusters": clusters}


def _cluster(
    cohort: Cohort, group: str, ids: list[str], count: int | None, order_by: pd.Series, fewest: int
) -> tuple[Fit, Embedding]:
    """k-means in a space of its own, so that each band has its own λ."""
    space = new_space(cohort)
    embedding = space.embed(cohort, ids, fit=True, fewest=fewest)
    method = "kmeans" if space.metric == "euclidean" else "pam"
    model = Morphotypes(count, method, space.metric, 2 if count == 2 else 10, ("silhouette",), cohort.settings.seed)
    return Fit(group, embedding.ids, space, model.fit(embedding.matrix, order_by=order_by[embedding.ids])), embedding


def _chart(cohort: Cohort, fit: Fit, embedding: Embedding, measurements: pd.DataFrame, total: float) -> pd.DataFrame:
    """The fit model of a size is its medoid."""
    names, weights = fit.details["names"], cohort.weights[embedding.ids].to_numpy()
    sizes = fit.model.labels_ if fit.model else np.zeros(len(weights), int)
    rows = size_rows(measurements, sizes, len(names), weights, pd.Series(0.0, embedding.ids))
    rows["share"] *= weights.sum() / total
    if fit.model:
        rows["fit_model"] = [embedding.ids[row] for row in fit.model.medoids_]
    rows.insert(3, "bandwidth_mm", getattr(fit.space, "bandwidth", np.nan))
    return pd.concat([pd.Series(names, name="size_label"), rows], axis=1)
