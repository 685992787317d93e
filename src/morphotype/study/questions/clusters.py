"""Clusters of a group of any size: fitted on a sample where all pairs would be too many, with the rest placed in them."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from morphotype.analyses.types import Morphotypes
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.results import Fit
from morphotype.study.samples import in_blocks, sample_of
from morphotype.study.spaces.base import Space

MOST_CLUSTERED = 3500
_BLOCK = 5000


@dataclass(frozen=True)
class Clusters:
    """`labels` count from 0, by id. `left_out` gives the reason for each subject that has none."""

    fit: Fit
    labels: pd.Series
    left_out: dict[str, str]

    @property
    def medoids(self) -> list[str]:
        return [self.fit.ids[row] for row in self.fit.model.medoids_]

    def sampling_notes(self, noun: str) -> list[str]:
        whose = f"{noun}{in_group(self.fit.group)}"
        sampled = (
            f"The {whose} were fitted on a random {len(self.fit.ids):,} subjects, and the rest were placed in them."
        )
        return self.fit.space.sampling_notes(f"the {whose}") + [sampled] * (len(self.labels) > len(self.fit.ids))


def find_clusters(
    cohort: Cohort,
    group: str,
    ids: list[str],
    space: Space,
    model: Morphotypes,
    fewest: int,
    order_by: Callable[[list[str]], pd.Series | None],
) -> Clusters:
    """Fits `space` and `model`. Clusters are numbered by their mean of what `order_by` gives for the fitted ids."""
    drawn, rest = sample_of(ids, MOST_CLUSTERED, cohort.settings.seed)
    embedding = space.embed(cohort, drawn, fit=True, fewest=fewest)
    model.fit(embedding.matrix, order_by=order_by(embedding.ids))
    labels, left_out = [pd.Series(model.labels_, embedding.ids)], dict(embedding.left_out)
    # Distances to the fitted subjects are too wide to hold for everyone.
    for block in in_blocks(rest, _BLOCK if space.metric == "precomputed" else len(ids)):
        others = space.embed(cohort, block)
        labels += [pd.Series(model.predict(others.matrix), others.ids)] if others.ids else []
        left_out |= others.left_out
    return Clusters(Fit(group, embedding.ids, space, model), pd.concat(labels), left_out)
