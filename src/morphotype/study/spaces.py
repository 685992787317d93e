"""Joins each space to the per-scan records that it needs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from morphotype.spaces.topology.estimators import PersistenceSilhouettes, WassersteinDistances
from morphotype.spaces.topology.persistence import Diagram
from morphotype.study.cohort import Cohort
from morphotype.study.descriptors import Topology
from morphotype.study.settings import Settings

_PAPER_WEIGHTING = {"body": "birth", "trunk": "midlife"}


@dataclass(frozen=True)
class Embedding:
    """Subjects in a fitted space: `matrix` holds features if `metric` is `euclidean`, and distances if `precomputed`."""

    space: Any
    matrix: np.ndarray
    metric: str


def topology_descriptor(settings: Settings, region: str, method: str | None) -> Topology:
    topology = settings.topology
    sampling = "vertices" if topology.sampling == "auto" and method == "homology" else topology.sampling
    return Topology(region, sampling, topology.trunk_min_persistence if region == "trunk" else topology.min_persistence)


def comparable_diagrams(cohort: Cohort, ids: list[str], descriptor: Topology) -> tuple[dict[str, Diagram], Topology]:
    """Diagrams by id that were all sampled in one way, and a descriptor that gives them.

    Births depend on the gaps between points, so if any scan has to be resampled, all are.
    """
    records = dict(zip(ids, cohort.stage.records(ids, descriptor), strict=True))
    as_they_are = [subject for subject, record in records.items() if record["sampling"] == "vertices"]
    descriptor = replace(descriptor, sampling="vertices" if len(as_they_are) == len(ids) else "even")
    if descriptor.sampling == "even":
        records |= zip(as_they_are, cohort.stage.records(as_they_are, descriptor, "Evening out density"), strict=True)
    return {subject: record["diagram"] for subject, record in records.items()}, descriptor


def embed_diagrams(diagrams: list[Diagram], settings: Settings, region: str, summary: str) -> Embedding:
    if summary == "wasserstein":
        distances = WassersteinDistances(n_jobs=settings.jobs)
        return Embedding(distances, distances.fit_transform(diagrams), "precomputed")
    silhouettes = PersistenceSilhouettes(settings.topology.weighting or _PAPER_WEIGHTING[region])
    return Embedding(silhouettes, silhouettes.fit_transform(diagrams), "euclidean")
