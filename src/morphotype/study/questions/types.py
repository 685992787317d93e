"""Which body types exist, who represents each, and how well clusters part two classes."""

from typing import Any

import numpy as np
import pandas as pd

from morphotype.analyses.discrimination import discrimination_curves
from morphotype.analyses.standards import ffit_shapes
from morphotype.analyses.types import SUBJECTS_PER_TYPE, Morphotypes
from morphotype.errors import InputError, SettingsError
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.spaces.procrustes.tangent import procrustes_mean
from morphotype.study.cohort import Cohort, in_group, labelled
from morphotype.study.correspondence import CHILD_STATURE_MM, Correspondence
from morphotype.study.per_scan.descriptors import Descriptor
from morphotype.study.questions.clusters import MOST_CLUSTERED, find_clusters
from morphotype.study.questions.describe import build, describe_types
from morphotype.study.questions.groups import fit_groups
from morphotype.study.results import Result
from morphotype.study.samples import left_out_note, sample_of
from morphotype.study.spaces.base import Space
from morphotype.study.spaces.choice import choose_space, topology_space
from morphotype.study.spaces.kinds import MeasurementSpace, TopologySpace
from morphotype.study.subjects import labels_of, listed

_MOST_AVERAGED = 2000
_FFIT_GIRTHS = ["chest_girth_mm", "waist_girth_mm", "high_hip_girth_mm", "hip_girth_mm"]


def _space(cohort: Cohort) -> Space:
    settings = cohort.settings
    default = {"outlines": "currents", "landmarks": "procrustes"}.get(str(settings.kind), "measurements")
    if settings.kind == "scans" and settings.part == "other":
        default = "topology"
    return choose_space(cohort, settings.types, settings.types.method, default)


def _compared_spaces(cohort: Cohort) -> dict[tuple[str, str], Space]:
    """By summary and region: for scans those of tables 1 and 2 of the homology paper, and any space that was named."""
    settings, own = cohort.settings, _space(cohort)
    spaces: dict[tuple[str, str], Space] = {}
    for region in ("body", "trunk")[: 1 + (settings.part == "body")] if settings.kind == "scans" else ():
        for summary in ("wasserstein", "silhouette"):
            spaces[summary, region] = topology_space(settings, region, summary, settings.types.method == "homology")
    if own.name != "topology" and (settings.types.space or not spaces):
        spaces[own.name, "body"] = own
    return spaces


def descriptors(cohort: Cohort) -> list[Descriptor]:
    spaces = [_space(cohort), *(_compared_spaces(cohort).values() if cohort.settings.types.discriminate else ())]
    return [descriptor for space in spaces for descriptor in space.descriptors(cohort)]


def user_columns(cohort: Cohort) -> pd.DataFrame:
    columns = _space(cohort).user_columns(cohort).assign(sex=cohort.sexes)
    if name := cohort.settings.types.discriminate:
        columns["class"] = labels_of(cohort.given, name, "the discrimination index")
        if columns["class"].nunique() != 2:
            values = listed(sorted(columns["class"].dropna().unique()))
            raise SettingsError(f"the discrimination index needs a column with two values, but {name!r} has: {values}")
    return columns


def fit(cohort: Cohort, ids: list[str]) -> Result:
    result = fit_groups(cohort, ids, _fit_group, "Types", "Finding types")
    labels = result.columns.set_index("id").reindex(columns=["morphotype"]).astype(object)
    result.columns = labels.join(ffit_columns(cohort, ids), how="outer").rename_axis("id").reset_index()
    if cohort.settings.types.discriminate:
        _discriminate(cohort, ids, result)
    return result


def _fit_group(cohort: Cohort, group: str, members: list[str], result: Result) -> None:
    wanted, space = cohort.settings.types, _space(cohort)
    model = Morphotypes(wanted.count, _method(wanted.method, space), space.metric, random_state=cohort.settings.seed)
    if wanted.method == "currents":
        model.indices = ("silhouette",)
    fewest = 2 * (wanted.count or SUBJECTS_PER_TYPE)
    found = find_clusters(
        cohort, group, members, space, model, fewest, lambda ids: build(cohort.measurements(ids, True))
    )
    labels, medoids = found.labels, found.medoids
    result.notes += found.sampling_notes("types") + left_out_note(f"No type{in_group(group)} for", found.left_out)

    names = found.fit.details["names"] = [labelled(group, f"T{number + 1}") for number in range(model.n_types_)]
    result.fits.append(found.fit)
    result.columns = labels.map(dict(enumerate(names))).to_frame("morphotype")
    result.portraits = cohort.portraits(medoids, space.descriptor if isinstance(space, TopologySpace) else None)
    correspondence = Correspondence.among(cohort, cohort.sound, cohort.may_register or space.name == "procrustes")
    sampled: list[str] = []
    for label, (name, medoid) in enumerate(zip(names, medoids, strict=True)):
        result.models[f"type-{name}"] = medoid
        own, unused = sample_of(list(labels.index[labels == label]), _MOST_AVERAGED, cohort.settings.seed)
        if mean := _mean_shape(cohort, correspondence, own):
            result.models[f"type-{name}-mean"] = mean
            if unused:
                sampled.append(name)
    if sampled:
        result.notes.append(f"The mean shapes of {listed(sampled)} each come from a random {_MOST_AVERAGED:,} members.")

    weights = cohort.weights[labels.index].groupby(labels).sum()
    figures = model.figures_.assign(size=np.bincount(labels), share=(weights / weights.sum()).to_numpy())
    leading = pd.DataFrame({"morphotype": names, "medoid": medoids})
    ours = cohort.measurements(list(labels.index))
    if isinstance(space, MeasurementSpace):
        theirs = [name for name in space.estimator.columns if name not in ours]
        ours = ours.join(cohort.numbers(list(labels.index), theirs, ""))
    described = describe_types(ours, labels.to_numpy())
    described = described.drop(columns=["group", *leading, *figures], errors="ignore")
    result.tables["morphotypes"] = pd.concat([leading, figures, described], axis=1)


def _method(asked: str | None, space: Space) -> str:
    if asked:
        return {"homology": "ward", "currents": "kmeans"}.get(asked, asked)
    if isinstance(space, MeasurementSpace) and space.is_build_and_proportion and not space.joined:
        return "modes"
    return "ward" if space.name == "topology" else "kmeans"


def _mean_shape(cohort: Cohort, correspondence: Correspondence, ids: list[str]) -> dict[str, Any] | None:
    """The mean `vertices` and `faces` of those subjects that correspond, at their mean size, if most do."""
    points = correspondence.points(cohort, ids)[0]
    if 2 * len(points) <= len(ids):
        return None
    if cohort.scans:  # framed scans are aligned already, and stay upright
        mean = sum(each.astype(np.float64) for each in points.values()) / len(points)
        return {"vertices": np.asarray(mean, np.float32), "faces": correspondence.faces(cohort, next(iter(points)))}
    coordinates = np.array(list(points.values()))
    return {"vertices": procrustes_mean(coordinates) * centroid_size(coordinates).mean(), "faces": None}


def ffit_columns(cohort: Cohort, ids: list[str]) -> pd.DataFrame:
    """For adult women with the four girths."""
    women = cohort.measurements(list(cohort.sexes[ids].index[cohort.sexes[ids] == "female"]))
    if not set(_FFIT_GIRTHS) <= set(women) or (
        "stature_mm" in women and not women["stature_mm"].median() > CHILD_STATURE_MM
    ):
        return pd.DataFrame()
    girths = women[_FFIT_GIRTHS].dropna()
    shapes, margins = ffit_shapes(*girths.to_numpy().T)
    return pd.DataFrame({"ffit_shape": shapes, "ffit_margin_mm": margins}, girths.index)


def _discriminate(cohort: Cohort, ids: list[str], result: Result) -> None:
    """Over all groups together."""
    classes = user_columns(cohort)["class"][ids].dropna()
    drawn, unused = sample_of(list(classes.index), MOST_CLUSTERED, cohort.settings.seed)
    result.notes += [f"The discrimination curves are those of a random {len(drawn):,} subjects."] * bool(unused)
    classes = classes[drawn]
    curves, spaces = [], _compared_spaces(cohort)
    try:
        for (summary, region), space in cohort.progress(spaces.items(), "Discrimination index", len(spaces)):
            embedding = space.embed(cohort, list(classes.index), fit=True, fewest=2 * SUBJECTS_PER_TYPE)
            curve = discrimination_curves(embedding.matrix, classes[embedding.ids], space.metric, cohort.settings.seed)
            curves.append(curve.assign(summary=summary, region=region))
    except InputError as error:
        result.notes.append(f"The discrimination curves were skipped: {error}.")
        return
    result.tables["discrimination"] = pd.concat(curves, ignore_index=True)[
        ["summary", "region", "method", "clusters", "index"]
    ]
    result.details["class_counts"] = classes.value_counts().sort_index().to_dict()
