"""Subjects that stay alone until late in the tree of their group."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphotype.analyses.screening import FEWEST_SUBJECTS, LateSingletons, best_cuts
from morphotype.cohort.cohort import Cohort
from morphotype.cohort.samples import in_blocks
from morphotype.elements import element, register
from morphotype.features.projection import Projection
from morphotype.reasons import percent

_BLOCK = 1000
_LARGE_QUANTILE = 0.95
_SOUND_BIRTH = 0.15  # of its death: an intact trunk's cavity closes long before it fills

register("linkage tree", LateSingletons, ["metric"], ["linkage", "heights", "cut", "features"])


@element("screening tree")
@dataclass(frozen=True)
class ScreeningTree:
    """The leaves' `ids` and, where known faults placed the cut, the `criterion` by number of clusters."""

    ids: list[str]
    criterion: pd.DataFrame | None

    @property
    def verdict(self) -> str:
        """On the known faults, if there are any."""
        if self.criterion is None:
            return ""
        fewest, most = best_cuts(self.criterion)
        row = self.criterion.set_index("clusters").loc[fewest]
        return (
            f"The best cuts give {fewest} to {most} clusters: {percent(row['precision'])} of the isolated are known faults, "
            f"and {percent(row['recall'])} of those are isolated."
        )


@element("singleton rule")
@dataclass(frozen=True)
class SingletonRule:
    """A score is the model's over `leniency`; without one, the tree judges nobody.

    A trunk whose cavity dies after `large_cavity` is among the largest.
    """

    projection: Projection
    model: LateSingletons
    leniency: float | None
    large_cavity: float

    @classmethod
    def fit(
        cls, projection: Projection, data: Cohort, ids: list[str], known: pd.Series, leniency: float | None
    ) -> tuple["SingletonRule", ScreeningTree, pd.Series]:
        """With the tree, and the scores of its leaves."""
        projection, embedding = projection.fit(data, ids, FEWEST_SUBJECTS)
        model = LateSingletons(projection.space.metric).fit(embedding.matrix, known[embedding.ids])
        large = _principal_cavities(projection, data, embedding.ids)["death"].quantile(_LARGE_QUANTILE)
        rule = cls(projection, model, leniency if model.criterion_ is None else 1.0, float(large))
        return (
            rule,
            ScreeningTree(embedding.ids, model.criterion_),
            pd.Series(model.scores_ / (rule.leniency or 1), embedding.ids),
        )

    def scores(self, data: Cohort, ids: list[str]) -> dict[str, float]:
        scores: dict[str, float] = {}
        for block in in_blocks(ids, _BLOCK):
            if (embedding := self.projection.embed(data, block)).ids:
                scores |= zip(
                    embedding.ids, self.model.score_samples(embedding.matrix) / (self.leniency or 1), strict=True
                )
        return scores

    def explained_by_build(self, data: Cohort, ids: list[str], unusual: set[str]) -> set[str]:
        """Standing apart is no fault in someone whose size or build accounts for it."""
        if self.projection.space.diagrams is None:
            return unusual.intersection(ids)
        cavities = _principal_cavities(self.projection, data, ids)
        is_intact = cavities["birth"] < _SOUND_BIRTH * cavities["death"]
        return set(cavities.index[is_intact & (cavities["death"] > self.large_cavity)])


def _principal_cavities(projection: Projection, data: Cohort, ids: list[str]) -> pd.DataFrame:
    """The longest-lived cavity. Its death is the squared radius of the largest ball in the trunk."""
    diagrams = projection.space.gather(data, ids)[0] if projection.space.diagrams else {}
    pairs = [
        diagrams[subject][2][0] if subject in diagrams and len(diagrams[subject][2]) else (0.0, 0.0) for subject in ids
    ]
    return pd.DataFrame(np.reshape(pairs, (-1, 2)), ids, ["birth", "death"])
