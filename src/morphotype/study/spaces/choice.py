"""From a question's settings to its space."""

from morphotype.errors import SettingsError
from morphotype.spaces.measurements import MeasurementFeatures
from morphotype.spaces.topology.estimators import PersistenceSilhouettes, WassersteinDistances
from morphotype.study.cohort import Cohort
from morphotype.study.per_scan.descriptors import Topology
from morphotype.study.settings import Settings, SpaceChoice
from morphotype.study.spaces.base import Space
from morphotype.study.spaces.kinds import (
    BUILD,
    PROPORTIONS,
    CurrentsSpace,
    MeasurementSpace,
    ProcrustesSpace,
    TopologySpace,
)

_PAPER_WEIGHTING = {"body": "birth", "trunk": "midlife"}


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
    if part == "body" and not with_size and {reference, *BUILD[:3]} <= set(names):
        return [*((name, reference) for name in BUILD if name in names), *PROPORTIONS]
    if reference in names and len(names) > 1 and not with_size:
        return [(name, reference) for name in names if name != reference]
    if len(names) > 1:
        return [*names]
    special = {cohort.column(name, "") for name in (cohort.settings.by, cohort.settings.weights) if name}
    if numeric := [name for name in cohort.given.select_dtypes("number").columns if name not in special]:
        return [*numeric]
    raise SettingsError("there are no measurements: only bodies and feet are measured, and no column holds numbers")
