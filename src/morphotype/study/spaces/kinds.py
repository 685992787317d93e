"""The four spaces."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from morphotype.geometry.foot import CROP_HEIGHT
from morphotype.geometry.scan import Scan
from morphotype.spaces.currents.embedding import CurrentsEmbedding
from morphotype.spaces.currents.lattice import Field
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.spaces.procrustes.tangent import TangentCoordinates
from morphotype.study.cohort import Cohort
from morphotype.study.correspondence import Correspondence
from morphotype.study.per_scan.descriptors import USUAL_SIZE, CurrentField, Descriptor, Spread, Tapes, Topology
from morphotype.study.samples import blanks_in
from morphotype.study.spaces.base import Gathered, Space

_LADDER_STEPS = 4  # to a doubling of λ
BUILD = ("chest_girth_mm", "waist_girth_mm", "hip_girth_mm", "thigh_girth_mm")
PROPORTIONS = ((BUILD[1], BUILD[2]), (BUILD[0], BUILD[1]), (BUILD[0], BUILD[2]))


@dataclass
class TopologySpace(Space):
    descriptor: Topology = field(default_factory=lambda: Topology("body", "auto", 3.0))
    name = "topology"

    def descriptors(self, cohort: Cohort) -> list[Descriptor]:
        return [self.descriptor]

    def settle(self, cohort: Cohort, ids: list[str]) -> None:
        """Births depend on the gaps between points, so if any scan has to be resampled, all are."""
        if self.descriptor.sampling != "auto":
            return
        samplings = {record["sampling"] for record in cohort.stage.records(ids, self.descriptor)}
        self.descriptor = replace(self.descriptor, sampling="even" if "even" in samplings else "vertices")

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        # Scans that `auto` has already sampled in this way need not be read again.
        auto = replace(self.descriptor, sampling="auto")
        known = {subject: cohort.stage.known(subject, auto) for subject in ids}
        records = {
            subject: each for subject, each in known.items() if each and each["sampling"] == self.descriptor.sampling
        }
        rest = [subject for subject in ids if subject not in records]
        records |= zip(rest, cohort.stage.records(rest, self.descriptor, "Making diagrams"), strict=True)
        return {subject: record["diagram"] for subject, record in records.items()}, {}


@dataclass
class CurrentsSpace(Space):
    """λ follows the paper's rule if `is_exact`. Otherwise it is taken by area and rounded to a ladder, so that neither
    the triangulation nor a few more scans spoil the cache."""

    bandwidth: float | None = None
    is_exact: bool = False
    name = "currents"

    def descriptors(self, cohort: Cohort) -> list[Descriptor]:
        return [Spread()]

    def settle(self, cohort: Cohort, ids: list[str]) -> None:
        usual, variances, counts = USUAL_SIZE[cohort.stage.framing.part], [], []
        for spread, overview in zip(cohort.stage.records(ids, Spread()), cohort.overviews(ids).values(), strict=True):
            if spread:
                scale = 1 if self.with_size else usual / overview["size"]
                variances.append(spread["by_count" if self.is_exact else "by_area"] * scale**2)
                counts.append(spread["count"] if self.is_exact else 1)
        if self.bandwidth is None:
            rule = np.sqrt(np.average(variances, weights=counts)) if counts else usual
            self.bandwidth = float(
                rule if self.is_exact else 2 ** (round(_LADDER_STEPS * np.log2(rule)) / _LADDER_STEPS)
            )
        self.estimator = CurrentsEmbedding(self.bandwidth)

    def settled_descriptors(self) -> list[Descriptor]:
        return [CurrentField(self.estimator.bandwidth, self.with_size)]

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        meshes = [subject for subject, spread in zip(ids, cohort.stage.records(ids, Spread()), strict=True) if spread]
        records = cohort.stage.records(meshes, self.settled_descriptors()[0], "Making currents")
        fields = {subject: Field(**record) for subject, record in zip(meshes, records, strict=True)}
        return fields, {subject: "bare points have no current" for subject in ids if subject not in fields}


@dataclass
class ProcrustesSpace(Space):
    """`counted` [v] marks the vertices that take part."""

    correspondence: Correspondence = field(default_factory=lambda: Correspondence(""))
    counted: np.ndarray | None = None
    name = "procrustes"

    def settle(self, cohort: Cohort, ids: list[str]) -> None:
        self.estimator = TangentCoordinates()
        self.correspondence = Correspondence.among(cohort, cohort.sound, may_register=True)
        if cohort.scans and (points := self.correspondence.points(cohort, ids)[0]):
            first = next(iter(points))
            self.counted = Scan(points[first], self.correspondence.faces(cohort, first)).is_used
            if cohort.settings.part == "foot":
                sizes = cohort.overviews(ids)
                heights = np.mean([each[:, 2] / sizes[subject]["size"] for subject, each in points.items()], axis=0)
                self.counted = self.counted & (heights <= CROP_HEIGHT)

    def settled_descriptors(self) -> list[Descriptor]:
        return [self.correspondence.registered] if self.correspondence.registered else []

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        return self.correspondence.points(cohort, ids)

    def features(self, data: list[Any], fit: bool) -> np.ndarray:
        coordinates = np.array(data if self.counted is None else [points[self.counted] for points in data])
        tangent = self.estimator.fit_transform(coordinates) if fit else self.estimator.transform(coordinates)
        if self.with_size:  # form space: log size is on the scale of the shape coordinates
            return np.column_stack([tangent, np.log([centroid_size(points) for points in coordinates])])
        return tangent


@dataclass
class MeasurementSpace(Space):
    name = "measurements"

    def descriptors(self, cohort: Cohort) -> list[Descriptor]:
        return [Tapes()]

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        is_ratios = not any(isinstance(term, str) for term in self.estimator.terms)
        table = cohort.numbers(ids, self.estimator.columns, "the measurements space", as_shape=is_ratios)
        return dict(zip(ids, table.to_numpy(), strict=True)), blanks_in(table.where(table > 0) if is_ratios else table)

    def features(self, data: list[Any], fit: bool) -> np.ndarray:
        table = pd.DataFrame(np.array(data), columns=self.estimator.columns)
        return self.estimator.fit_transform(table) if fit else self.estimator.transform(table)

    @property
    def is_build_and_proportion(self) -> bool:
        return all(pair in map(tuple, self.estimator.terms) for pair in PROPORTIONS)
