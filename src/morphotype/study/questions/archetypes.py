"""Which real people are the boundary cases, and what mixture everyone else is."""

from typing import Any

import numpy as np
import pandas as pd

from morphotype.analyses.archetypal.estimators import Archetypoids
from morphotype.analyses.indices import elbow
from morphotype.spaces.modes import PrincipalModes
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.study.cohort import Cohort, in_group, labelled
from morphotype.study.correspondence import can_register, commonest_mesh
from morphotype.study.per_scan.descriptors import Descriptor
from morphotype.study.questions.describe import percentiles, relative, size_column
from morphotype.study.questions.groups import fit_groups
from morphotype.study.questions.morphs import make_morphs
from morphotype.study.results import Fit, Result
from morphotype.study.samples import left_out_note
from morphotype.study.spaces.base import Embedding, Space
from morphotype.study.spaces.choice import choose_space
from morphotype.study.spaces.kinds import MeasurementSpace
from morphotype.threads import in_threads

MOST_FITTED = 2500
_SCREE_COUNTS, _SCREE_STARTS, _SCREE_ROWS = 7, 3, 600
_FEWEST = 6
_FEWEST_SUGGESTED = 3  # two are only the ends of one line, and enclose nobody
_SCORES_KEPT = 10


def _space(cohort: Cohort, ids: list[str]) -> Space:
    wanted, is_table = cohort.settings.archetypes, cohort.settings.kind == "measurements"
    if is_table:
        default = "measurements"
    elif (
        wanted.method
        or not cohort.scans
        or can_register(cohort)
        or len(commonest_mesh(cohort, ids)[1]) >= 0.9 * len(ids)
    ):
        default = "procrustes"
    else:
        is_meshes = all(
            overview["triangles"] or overview["part"] == "outline" for overview in cohort.overviews(ids).values()
        )
        default = "currents" if is_meshes else "topology"
    # Boundary cases for a table are wanted for accommodation, in which size counts.
    return choose_space(cohort, wanted, wanted.method, default, with_size=is_table)


def descriptors(cohort: Cohort) -> list[Descriptor]:
    return _space(cohort, []).descriptors(cohort)


def user_columns(cohort: Cohort) -> pd.DataFrame:
    return _space(cohort, []).user_columns(cohort)


def fit(cohort: Cohort, ids: list[str]) -> Result:
    return fit_groups(cohort, ids, _fit_group, "Archetypoids", "Finding archetypoids")


def mixture_columns(fit: Fit, embedding: Embedding) -> pd.DataFrame:
    weights = fit.model.transform(embedding.matrix)
    table = pd.DataFrame(weights.round(6), embedding.ids, [f"archetype_{j + 1}" for j in range(weights.shape[1])])
    table.insert(0, "archetype", np.array(fit.details["names"])[weights.argmax(axis=1)])
    return table


def _fit_group(cohort: Cohort, group: str, members: list[str], result: Result) -> None:
    wanted, seed, space = cohort.settings.archetypes, cohort.settings.seed, _space(cohort, members)
    embedding = space.embed(cohort, members, fit=True, fewest=wanted.count + 1 if wanted.count else _FEWEST)
    result.notes += space.sampling_notes(f"the archetypoids{in_group(group)}")
    result.notes += left_out_note(f"No archetype mixture{in_group(group)} for", embedding.left_out)
    X, weights = embedding.matrix, cohort.weights[embedding.ids]

    modes = PrincipalModes().fit(X)
    scores = modes.transform(X)
    # Measurements are far by their Mahalanobis distance, and shapes by their plain distance, from the mean.
    distances = (scores**2 / (np.maximum(modes.variances_, 1e-300) if space.name == "measurements" else 1)).sum(axis=1)
    order = np.argsort(distances, kind="stable")
    enough = weights.sum() * (wanted.accommodate / 100 - 1e-12)
    inner = order[: np.searchsorted(np.cumsum(weights.to_numpy()[order]), enough) + 1]
    if len(inner) > MOST_FITTED:
        result.notes.append(
            f"Archetypoids{in_group(group)} were fitted on the outermost {MOST_FITTED // 2:,} subjects "
            "and a weighted sample of the rest."
        )

    def fitted(k: int, most: int, **options: Any) -> tuple[Archetypoids, np.ndarray]:
        rows, row_weights = _outer_and_sample(inner, weights.to_numpy(), most, seed)
        return Archetypoids(k, random_state=seed, **options).fit(X[rows], sample_weight=row_weights), rows

    counts = range(1, min(max(_SCREE_COUNTS, (wanted.count or 0) + 1), len(np.unique(distances[inner]))) + 1)
    rough = in_threads(lambda k: fitted(k, _SCREE_ROWS, n_init=_SCREE_STARTS)[0], counts, cohort.settings.jobs)
    scree = pd.DataFrame(
        {"archetypoids": each.n_archetypes, "rss": each.rss_, "explained": _explained(each)} for each in rough
    )
    suggested = min(max(elbow(counts, scree["rss"]), _FEWEST_SUGGESTED), len(counts))
    model, rows = fitted(wanted.count or suggested, MOST_FITTED)

    names = [labelled(group, f"A{number}") for number in range(1, model.n_archetypes + 1)]
    chosen = [embedding.ids[row] for row in rows[model.indices_]]
    spreads = modes.modes_ * np.sqrt(modes.variances_)[:, None]
    details = {
        "names": names,
        "archetypoids": chosen,
        "scree": scree,
        "suggested": suggested,
        "accommodated": len(inner),
        "mode_shares": (modes.variances_ / (space.modes or modes).total_variance_)[:_SCORES_KEPT],
        "morphs": make_morphs(cohort, space, chosen[0], modes.mean_, spreads, model.archetypes_),
    }
    fit = Fit(group, [embedding.ids[row] for row in rows], space, model, details)
    result.fits, result.columns = [fit], mixture_columns(fit, embedding)
    result.models = {f"archetype-{name}": subject for name, subject in zip(names, chosen, strict=True)}
    result.portraits = cohort.portraits(chosen)
    result.tables = _tables(cohort, fit, result.columns["archetype"], scores[:, :_SCORES_KEPT])


def _tables(cohort: Cohort, fit: Fit, nearest: pd.Series, scores: np.ndarray) -> dict[str, pd.DataFrame]:
    """`nearest` names each subject's weightiest archetypoid, by id, and `scores` has a row for each."""
    ids, names, chosen = list(nearest.index), fit.details["names"], fit.details["archetypoids"]
    score_table = pd.DataFrame(scores, nearest.index).rename(columns=lambda j: f"PC{j + 1}")
    if cohort.coordinates:
        score_table["centroid_size"] = [float(centroid_size(cohort.coordinates[subject])) for subject in ids]
    weights = cohort.weights[ids]
    leading = {
        "archetype": names,
        "id": chosen,
        "share": (weights.groupby(nearest).sum() / weights.sum()).reindex(names, fill_value=0).to_numpy(),
        "rss": fit.model.rss_,
        "explained": _explained(fit.model),
        "proven": fit.model.proven_ and fit.details["accommodated"] <= MOST_FITTED,
    }
    profile = percentiles(_profiled(cohort, fit.space, ids, score_table), weights).loc[chosen].round(1)
    return {
        "archetypes": pd.DataFrame(leading).join(profile.add_suffix("_percentile").reset_index(drop=True)),
        "scores": score_table.rename_axis("id").reset_index(),
    }


def _explained(model: Archetypoids) -> float:
    return 1 - model.rss_ / model.total_squares_ if model.total_squares_ else 1.0


def _outer_and_sample(rows: np.ndarray, weights: np.ndarray, most: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` of `rows`, which run outwards. Boundary cases are among the outermost, so those are all kept."""
    if len(rows) <= most:
        return rows, weights[rows]
    inner, outer = rows[: -most // 2], rows[-most // 2 :]
    sample = np.random.default_rng(seed).choice(inner, most - len(outer), replace=False)
    return np.concatenate([sample, outer]), np.concatenate(
        [weights[sample] * weights[inner].sum() / weights[sample].sum(), weights[outer]]
    )


def _profiled(cohort: Cohort, space: Space, ids: list[str], scores: pd.DataFrame) -> pd.DataFrame:
    """What a profile shows. Where size was removed, so it is from the measurements, as in the paper's table 1."""
    table = cohort.measurements(ids, as_shape=not space.with_size)
    if (size := size_column(table)) and not space.with_size:
        table = relative(table).rename(
            columns=lambda name: f"{name.removesuffix('_mm')}_over_{size.removesuffix('_mm')}"
        )
    if isinstance(space, MeasurementSpace) and all(isinstance(term, str) for term in space.estimator.terms):
        table = cohort.numbers(ids, space.estimator.columns, "")
    if space.joined:
        table = table.combine_first(cohort.numbers(ids, space.joined.columns, ""))
    table = table.dropna(axis=1, how="all")
    return table if len(table.columns) else scores.filter(regex="^(PC[1-5]|centroid_size)$")
