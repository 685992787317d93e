"""Each space, joined to the records that it needs: fitted on one group, and able to place new subjects."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from morphotype.errors import InputError, SettingsError
from morphotype.geometry.foot import CROP_HEIGHT
from morphotype.geometry.scan import Scan
from morphotype.spaces.currents.embedding import CurrentsEmbedding
from morphotype.spaces.currents.lattice import Field
from morphotype.spaces.measurements import MeasurementFeatures
from morphotype.spaces.modes import PrincipalModes
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.spaces.procrustes.tangent import TangentCoordinates
from morphotype.spaces.topology.estimators import PersistenceSilhouettes, WassersteinDistances
from morphotype.study.cohort import Cohort
from morphotype.study.correspondence import Correspondence
from morphotype.study.per_scan.descriptors import USUAL_SIZE, CurrentField, Descriptor, Spread, Tapes, Topology
from morphotype.study.settings import Settings, SpaceChoice
from morphotype.study.subjects import listed

Gathered = tuple[dict[str, Any], dict[str, str]]
"""By id, what a space's estimator takes for each subject that has it, and the reason for each that does not."""

# Wider spaces keep principal scores and a basis: exact for up to 200 subjects, and all but the finest modes for more.
_MOST_COLUMNS, _MOST_MODES = 1000, 200
_MOST_AT_ONCE = 800
_PAPER_WEIGHTING = {"body": "birth", "trunk": "midlife"}
_LADDER_STEPS = 4  # to a doubling of λ
_BUILD = ("chest_girth_mm", "waist_girth_mm", "hip_girth_mm", "thigh_girth_mm")
_PROPORTIONS = ((_BUILD[1], _BUILD[2]), (_BUILD[0], _BUILD[1]), (_BUILD[0], _BUILD[2]))
_NO_UNIT = "its unit is unknown, and size counts here"


@dataclass
class Space:
    """A subclass gathers each subject's data and fits `estimator` on them.

    Attributes
    ----------
    modes : reduces a wide space, or None.
    joined : standardises the user's columns that are joined to the space, or None.
    scales : what the space's own features and the joined ones are multiplied by.
    fitted_on : the size of the sample that gave the mean and the modes, if not everyone did.
    """

    with_size: bool = False
    estimator: Any = None
    modes: PrincipalModes | None = None
    joined: MeasurementFeatures | None = None
    join_weight: float = 0.0
    scales: tuple[float, float] = (1.0, 1.0)
    fitted_on: int | None = None

    name = ""

    @property
    def metric(self) -> str:
        return "precomputed" if isinstance(self.estimator, WassersteinDistances) else "euclidean"

    def descriptors(self, cohort: Cohort) -> list[Descriptor]:
        """What can be made while the scans are first read."""
        return []

    def user_columns(self, cohort: Cohort) -> pd.DataFrame:
        """The user's columns that the space rests on."""
        tables = [each for each in (self.estimator, self.joined) if isinstance(each, MeasurementFeatures)]
        return cohort.given_numbers([name for each in tables for name in each.columns], "the space")

    def settle(self, cohort: Cohort, ids: list[str]) -> None:
        """Fix what depends on the whole group, so that new subjects are described in the same way."""

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        raise NotImplementedError

    def features(self, data: list[Any], fit: bool) -> np.ndarray:
        return self.estimator.fit_transform(data) if fit else self.estimator.transform(data)

    def embed(self, cohort: Cohort, ids: list[str], fit: bool = False, fewest: int = 2) -> "Embedding":
        """Place the subjects that can be placed, after fitting the space on them if `fit`."""
        if self.name in ("currents", "procrustes") and cohort.scans and len(ids) > _MOST_AT_ONCE:
            return self._embed_in_blocks(cohort, ids, fit, fewest)
        if fit:
            self.settle(cohort, ids)
        data, left_out = self.gather(cohort, ids)
        if self.with_size and cohort.settings.part != "other":
            left_out |= {subject: _NO_UNIT for subject, each in cohort.overviews(ids).items() if each["unit"] is None}
        if self.joined:
            columns = cohort.numbers(ids, self.joined.columns, "--join")
            left_out |= blanks_in(columns)
        used = [subject for subject in ids if subject not in left_out]
        if fit and len(used) < fewest:
            why = f" (of the others, {Counter(left_out.values()).most_common(1)[0][0]})" if left_out else ""
            raise InputError(f"they need at least {fewest} sound subjects, and there are {len(used)}{why}")
        if not used:
            return Embedding([], np.empty((0, 0)), left_out)

        matrix = self.features([data[subject] for subject in used], fit)
        if fit and matrix.shape[1] > _MOST_COLUMNS and self.metric == "euclidean":
            self.modes = PrincipalModes(_MOST_MODES).fit(matrix)
            self.modes.modes_ = self.modes.modes_.astype(np.float32)
        if self.modes:
            matrix = self.modes.transform(matrix)
        if self.joined:
            extra = self.joined.fit_transform(columns.loc[used]) if fit else self.joined.transform(columns.loc[used])
            if fit:  # each side then has its share of the total variance
                own, other = (float(part.var(axis=0).sum()) or 1.0 for part in (matrix, extra))
                self.scales = ((1 - self.join_weight) / own) ** 0.5, (self.join_weight / other) ** 0.5
            matrix = np.hstack([matrix * self.scales[0], extra * self.scales[1]])
        return Embedding(used, matrix, left_out)

    def _embed_in_blocks(self, cohort: Cohort, ids: list[str], fit: bool, fewest: int) -> "Embedding":
        """Whole meshes of a large cohort do not fit in memory, but their scores do."""
        if fit:
            self.embed(cohort, sample_of(ids, _MOST_AT_ONCE, cohort.settings.seed)[0], True, fewest)
            self.fitted_on = _MOST_AT_ONCE
        blocks = [self.embed(cohort, ids[start : start + 250]) for start in range(0, len(ids), 250)]
        left_out = {subject: reason for block in blocks for subject, reason in block.left_out.items()}
        return Embedding(
            [subject for block in blocks for subject in block.ids],
            np.vstack([block.matrix for block in blocks if block.ids] or [np.empty((0, 0))]),
            left_out,
        )


@dataclass(frozen=True)
class Embedding:
    """`matrix` has a row for each of `ids`: features, or distances to the fitted subjects."""

    ids: list[str]
    matrix: np.ndarray
    left_out: dict[str, str]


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

    def gather(self, cohort: Cohort, ids: list[str]) -> Gathered:
        meshes = [subject for subject, spread in zip(ids, cohort.stage.records(ids, Spread()), strict=True) if spread]
        records = cohort.stage.records(
            meshes, CurrentField(self.estimator.bandwidth, self.with_size), "Making currents"
        )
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
        return all(pair in map(tuple, self.estimator.terms) for pair in _PROPORTIONS)


def blanks_in(table: pd.DataFrame) -> dict[str, str]:
    gaps = table.isna()
    return {str(subject): f"it has no {name}" for subject, name in gaps[gaps.any(axis=1)].idxmax(axis=1).items()}


def left_out_note(start: str, reasons: dict[str, str]) -> list[str]:
    """A sentence for each reason, which counts and names the subjects."""
    by_reason: dict[str, list[str]] = {}
    for subject, reason in reasons.items():
        by_reason.setdefault(reason, []).append(subject)
    return [f"{start} {len(ids)} where {reason}: {listed(ids)}." for reason, ids in by_reason.items()]


def sample_of(ids: list[str], most: int, seed: int) -> tuple[list[str], list[str]]:
    """At most `most` at random, and the rest."""
    is_drawn = np.random.default_rng(seed).permutation(len(ids)) < most
    return list(compress(ids, is_drawn)), list(compress(ids, ~is_drawn))


def topology_space(settings: Settings, region: str, summary: str, is_paper: bool) -> TopologySpace:
    if region == "trunk" and settings.part != "body":
        raise SettingsError(f"only bodies have a trunk, and the part is {settings.part!r}; leave the region out")
    wanted = settings.topology
    descriptor = Topology(
        region,
        "vertices" if wanted.sampling == "auto" and is_paper else wanted.sampling,
        wanted.trunk_min_persistence if region == "trunk" else wanted.min_persistence,
    )
    silhouettes = PersistenceSilhouettes(wanted.weighting or _PAPER_WEIGHTING[region])
    return TopologySpace(
        estimator=WassersteinDistances(n_jobs=settings.jobs) if summary == "wasserstein" else silhouettes,
        descriptor=descriptor,
    )


def choose_space(
    cohort: Cohort, choice: SpaceChoice, method: str | None, default: str, with_size: bool = False
) -> Space:
    """An unfitted space. A paper's name as the method brings the paper's space."""
    settings = cohort.settings
    implied = {"homology": "topology", "currents": "currents"}.get(method or "")
    if choice.region == "trunk" or choice.summary == "wasserstein":
        implied = implied or "topology"
    name = choice.space or implied or ("measurements" if choice.columns else default)
    possible = {
        "scans": ["topology", "currents", "procrustes", "measurements"],
        "outlines": ["currents", "procrustes", "measurements"],
        "landmarks": ["procrustes", "measurements"],
        "measurements": ["measurements"],
    }[str(settings.kind)]
    if name not in possible:
        raise SettingsError(f"the {name} space cannot describe {settings.kind}; choose from {', '.join(possible)}")
    with_size = with_size if choice.with_size is None else choice.with_size

    space: Space
    if name == "topology":
        space = topology_space(settings, choice.region, choice.summary, method == "homology")
    elif name == "currents":
        space = CurrentsSpace(with_size, bandwidth=settings.currents.bandwidth, is_exact=method == "currents")
    elif name == "procrustes":
        space = ProcrustesSpace(with_size)
    else:
        space = MeasurementSpace(with_size, MeasurementFeatures(_measurement_terms(cohort, choice, with_size)))
    if choice.join:
        if space.metric == "precomputed":
            raise SettingsError("columns can be joined to features, not to Wasserstein distances")
        space.joined = MeasurementFeatures([cohort.column(name, "--join") for name in choice.join])
        space.join_weight = choice.join_weight
    return space


def _measurement_terms(cohort: Cohort, choice: SpaceChoice, with_size: bool) -> list[str | tuple[str, str]]:
    """Named columns as they are. Otherwise our measurements, over stature or foot length unless size counts."""
    if choice.columns:
        return [cohort.column(name, "--column") for name in choice.columns]
    part = cohort.settings.part
    known = [name for name in cohort.measurements([]).columns if name.endswith("_mm")]
    names = [name for name in known if name.startswith(("foot", "ball", "toe", "instep")) == (part == "foot")]
    reference = "foot_length_mm" if part == "foot" else "stature_mm"
    if part == "body" and not with_size and {reference, *_BUILD[:3]} <= set(names):
        return [*((name, reference) for name in _BUILD if name in names), *_PROPORTIONS]
    if reference in names and len(names) > 1 and not with_size:
        return [(name, reference) for name in names if name != reference]
    if len(names) > 1:
        return [*names]
    special = {cohort.column(name, "") for name in (cohort.settings.by, cohort.settings.weights) if name}
    if numeric := [name for name in cohort.given.select_dtypes("number").columns if name not in special]:
        return [*numeric]
    raise SettingsError("there are no measurements: only bodies and feet are measured, and no column holds numbers")
