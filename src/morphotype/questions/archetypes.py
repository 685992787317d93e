"""Which real people are the boundary cases, and what mixture everyone else is."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from morphotype.analyses.archetypal.estimators import Archetypoids, mixtures_of
from morphotype.analyses.indices import elbow
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import left_out_notes
from morphotype.cohort.selection import Needs, Selection
from morphotype.elements import element
from morphotype.errors import SettingsError
from morphotype.features.choice import choose_projection
from morphotype.features.correspondence import ENOUGH_SHARING, can_register, commonest_mesh
from morphotype.features.options import SpaceChoice
from morphotype.features.projection import Embedding, Projection
from morphotype.questions.avatars import avatars_of_rows, row_needs
from morphotype.questions.base import Placed, Question, no_columns
from morphotype.questions.describe import percentiles, relative, size_column
from morphotype.questions.groups import GroupedAnswer, GroupFit, labelled, placed
from morphotype.questions.morphs import Morphs, make_morphs
from morphotype.questions.portraits import portraits_of
from morphotype.reasons import Reason, because
from morphotype.records.descriptors import Descriptors
from morphotype.spaces.modes import PrincipalModes
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.threads import in_threads

MOST_FITTED = 2500
_SCREE_COUNTS, _SCREE_STARTS, _SCREE_ROWS = 7, 3, 600
_FEWEST = 6
_FEWEST_SUGGESTED = 3  # two are only the ends of one line, and enclose nobody
_SCORES_KEPT = 10


@element("mixture rule")
@dataclass(frozen=True)
class MixtureRule:
    """`archetypes` [k, p] are in the projection's features."""

    names: list[str]
    projection: Projection
    archetypes: np.ndarray

    @property
    def records(self) -> Descriptors:
        return self.projection.space.records

    def place(self, data: Cohort, ids: list[str]) -> Placed:
        embedding = self.projection.embed(data, ids)
        return placed(
            self.mixtures(embedding) if embedding.ids else no_columns(), ArchetypesAnswer.given, embedding.left_out
        )

    def mixtures(self, embedding: Embedding) -> pd.DataFrame:
        weights = mixtures_of(embedding.matrix.astype(np.float64), self.archetypes)
        table = pd.DataFrame(weights.round(6), embedding.ids, [f"archetype_{j + 1}" for j in range(len(self.names))])
        table.insert(0, "archetype", np.array(self.names)[weights.argmax(axis=1)])
        return table


@element("archetypoids of a group")
@dataclass(frozen=True)
class GroupArchetypoids:
    """`table` has a row per archetypoid, `scores` one per subject, and `scree` one per number of archetypoids.

    They were sought among `accommodated` subjects. `mode_shares` are the leading modes' shares of the variance.
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    scree: pd.DataFrame
    suggested: int
    accommodated: int
    mode_shares: np.ndarray
    morphs: Morphs | None

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"archetypes": self.table, "scores": self.scores}


@element("archetypes answer")
@dataclass(frozen=True, kw_only=True)
class ArchetypesAnswer(GroupedAnswer[MixtureRule, GroupArchetypoids]):
    """The boundary cases of each group."""

    sought, given, step = "Archetypoids", "archetype mixture", "Finding archetypoids"


class BoundaryCases(SpaceChoice, Question):
    count: int | None = Field(default=None, ge=1, le=30)
    method: Literal["archetypoids"] | None = None
    accommodate: float = Field(default=100.0, ge=50, le=100)

    def needs(self, cohort: Cohort) -> Needs:
        if self.summary == "wasserstein":
            raise SettingsError(
                "archetypoids are mixed from features, and Wasserstein distances have none; use silhouettes"
            )
        return self._projection(cohort, []).needs(cohort) | row_needs(cohort)

    def fit(self, data: Selection) -> ArchetypesAnswer:
        return ArchetypesAnswer.of_groups(data, self._fit_group)

    def _projection(self, cohort: Cohort, ids: list[str]) -> Projection:
        if cohort.kind == "measurements":  # its boundary cases are wanted for accommodation, in which size counts
            return choose_projection(cohort, self.model_copy(update={"method": None}), "measurements", with_size=True)
        if not cohort.scans or can_register(cohort) or len(commonest_mesh(cohort, ids)[1]) >= ENOUGH_SHARING * len(ids):
            return choose_projection(cohort, self, "procrustes")
        has_currents = cohort.kind == "outlines" or all(facts.triangles for facts in cohort.overviews(ids).values())
        return choose_projection(cohort, self, "currents" if has_currents else "topology")

    def _fit_group(self, data: Cohort, group: str, members: list[str], notes: list[Reason]) -> GroupFit:
        projection, embedding = self._projection(data, members).fit(
            data, members, self.count + 1 if self.count else _FEWEST
        )
        notes += projection.sampling_notes("archetypoids", group)
        notes += left_out_notes(ArchetypesAnswer.given, group, embedding.left_out)
        X, weights, seed = embedding.matrix, data.weights[embedding.ids].to_numpy(), data.settings.seed

        modes = PrincipalModes().fit(X)
        scores = modes.transform(X)
        # Measurements are far by their Mahalanobis distance, and shapes by their plain distance, from the mean.
        variances = np.maximum(modes.variances_, 1e-300) if projection.space.is_standardised else 1
        distances = (scores**2 / variances).sum(axis=1)
        order = np.argsort(distances, kind="stable")
        inner = order[
            : np.searchsorted(np.cumsum(weights[order]), weights.sum() * (self.accommodate / 100 - 1e-12)) + 1
        ]
        if len(inner) > MOST_FITTED:
            notes.append(because("archetypoid_sample", group=group, count=MOST_FITTED // 2))

        def fitted(k: int, most: int, **options: Any) -> tuple[Archetypoids, np.ndarray]:
            rows, row_weights = _outer_and_sample(inner, weights, most, seed)
            return Archetypoids(k, random_state=seed, **options).fit(X[rows], sample_weight=row_weights), rows

        counts = range(1, min(max(_SCREE_COUNTS, (self.count or 0) + 1), len(np.unique(distances[inner]))) + 1)
        rough = in_threads(lambda k: fitted(k, _SCREE_ROWS, n_init=_SCREE_STARTS)[0], counts, data.settings.jobs)
        scree = pd.DataFrame(
            {"archetypoids": each.n_archetypes, "rss": each.rss_, "explained": _explained(each)} for each in rough
        )
        suggested = min(max(elbow(counts, scree["rss"]), _FEWEST_SUGGESTED), len(counts))
        model, rows = fitted(self.count or suggested, MOST_FITTED)

        names = [labelled(group, f"A{number}") for number in range(1, model.n_archetypes + 1)]
        chosen = [embedding.ids[row] for row in rows[model.indices_]]
        rule = MixtureRule(names, projection, model.archetypes_)
        columns, score_table = rule.mixtures(embedding), _score_table(data, embedding.ids, scores[:, :_SCORES_KEPT])
        leading = {
            "archetype": names,
            "id": chosen,
            "share": pd.Series(weights / weights.sum())
            .groupby(columns["archetype"].to_numpy())
            .sum()
            .reindex(names, fill_value=0)
            .to_numpy(),
            "rss": model.rss_,
            "explained": _explained(model),
            "proven": model.proven_ and len(inner) <= MOST_FITTED,
        }
        profile = (
            percentiles(_profiled(data, projection, score_table), data.weights[embedding.ids]).loc[chosen].round(1)
        )
        spreads = modes.modes_ * np.sqrt(modes.variances_)[:, None]
        findings = GroupArchetypoids(
            pd.DataFrame(leading).join(profile.add_suffix("_percentile").reset_index(drop=True)),
            score_table.rename_axis("id").reset_index(),
            scree,
            suggested,
            len(inner),
            (modes.variances_ / (projection.modes or modes).total_variance_)[:_SCORES_KEPT],
            make_morphs(data, projection, chosen[0], modes.mean_, spreads, model.archetypes_),
        )
        stems = (f"archetype-{name}" for name in names)
        avatars = avatars_of_rows(data, dict(zip(names, chosen, strict=True)), notes)
        return GroupFit(
            rule, findings, columns, dict(zip(stems, chosen, strict=True)), portraits_of(data, chosen), avatars
        )


def _score_table(data: Cohort, ids: list[str], scores: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(scores, ids).rename(columns=lambda j: f"PC{j + 1}")
    if data.coordinates:
        table["centroid_size"] = [float(centroid_size(data.coordinates[subject])) for subject in ids]
    return table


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


def _profiled(data: Cohort, projection: Projection, scores: pd.DataFrame) -> pd.DataFrame:
    """What a profile shows. Where size was removed, so it is from the measurements, as in the paper's table 1."""
    ids, space = list(scores.index), projection.space
    table = data.measurements(ids, as_shape=not space.with_size)
    if space.columns and not space.is_ratios:
        table = data.numbers(ids, space.columns, "")
    elif (size := size_column(table)) and not space.with_size:
        table = relative(table).rename(
            columns=lambda name: f"{name.removesuffix('_mm')}_over_{size.removesuffix('_mm')}"
        )
    if projection.joined:
        table = table.combine_first(data.numbers(ids, projection.joined_columns, ""))
    table = table.dropna(axis=1, how="all")
    return table if len(table.columns) else scores.filter(regex="^(PC[1-5]|centroid_size)$")
