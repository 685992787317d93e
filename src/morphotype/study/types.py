"""Which body types exist, who represents each, and how well clusters part two classes."""

import pandas as pd

from morphotype.analyses.discrimination import discrimination_curves
from morphotype.analyses.types import SUBJECTS_PER_TYPE, Morphotypes
from morphotype.errors import InputError, SettingsError
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.descriptors import Descriptor
from morphotype.study.results import Fit, Result
from morphotype.study.settings import Settings
from morphotype.study.spaces import comparable_diagrams, embed_diagrams, topology_descriptor
from morphotype.study.subjects import labels_of, listed


def descriptors(settings: Settings) -> list[Descriptor]:
    regions = {settings.types.region, *(_compared_regions(settings) if settings.types.discriminate else ())}
    return [topology_descriptor(settings, region, settings.types.method) for region in sorted(regions)]


def user_columns(settings: Settings, given: pd.DataFrame) -> pd.DataFrame:
    name = settings.types.discriminate
    if not name:
        return pd.DataFrame(index=given.index)
    classes = labels_of(given, name, "the discrimination index")
    if classes.nunique() != 2:
        values = listed(sorted(classes.dropna().unique()))
        raise SettingsError(f"the discrimination index needs a column with two values, but {name!r} has: {values}")
    return classes.to_frame("class")


def fit(cohort: Cohort, ids: list[str]) -> Result:
    """`ids` are the sound scans."""
    settings, wanted = cohort.settings, cohort.settings.types
    diagrams, topology = comparable_diagrams(cohort, ids, topology_descriptor(settings, wanted.region, wanted.method))
    method = "ward" if wanted.method in (None, "homology") else str(wanted.method)
    fewest = wanted.count + 1 if wanted.count else 2 * SUBJECTS_PER_TYPE
    result = Result(pd.DataFrame(), details={"topology": vars(topology)})
    labels: dict[str, str] = {}
    tables = []

    groups = cohort.by_group(ids)
    for group, members in cohort.stage.progress(groups.items(), "Finding types", len(groups)):
        try:
            if len(members) < fewest:
                raise InputError(f"they need at least {fewest} sound scans, and there are {len(members)}")
            embedding = embed_diagrams(
                [diagrams[subject] for subject in members], settings, wanted.region, wanted.summary
            )
            model = Morphotypes(wanted.count, method, embedding.metric, random_state=settings.seed).fit(
                embedding.matrix
            )
        except InputError as error:
            result.notes.append(f"Types{in_group(group)} were skipped: {error}.")
            continue
        names = [f"{group}-T{number}" if group else f"T{number}" for number in range(1, model.n_types_ + 1)]
        medoids = [members[row] for row in model.medoids_]
        result.fits.append(Fit(group, members, embedding.space, model, {"names": names}))
        labels |= {subject: names[label] for subject, label in zip(members, model.labels_, strict=True)}
        result.models |= {f"type-{name}": medoid for name, medoid in zip(names, medoids, strict=True)}
        leading = ({"group": group} if settings.by else {}) | {"morphotype": names, "medoid": medoids}
        tables.append(pd.concat([pd.DataFrame(leading), model.figures_], axis=1))

    result.columns = pd.DataFrame({"id": list(labels), "morphotype": list(labels.values())})
    result.portraits = cohort.portraits(list(result.models.values()), topology)
    if tables:
        result.tables["morphotypes"] = pd.concat(tables, ignore_index=True)
    if wanted.discriminate:
        _discriminate(cohort, ids, result)
    return result


def _compared_regions(settings: Settings) -> tuple[str, ...]:
    return ("body", "trunk") if settings.part == "body" else ("body",)


def _discriminate(cohort: Cohort, ids: list[str], result: Result) -> None:
    """Tables 1 and 2 of the homology paper, over all groups together."""
    settings = cohort.settings
    classes = user_columns(settings, cohort.given)["class"][ids].dropna()
    if classes.nunique() < 2 or len(classes) < 2 * SUBJECTS_PER_TYPE:
        result.notes.append(
            f"The discrimination index was skipped: it needs at least {2 * SUBJECTS_PER_TYPE} sound scans, of both classes."
        )
        return
    cases = [(region, summary) for region in _compared_regions(settings) for summary in ("wasserstein", "silhouette")]
    curves = []
    for region, summary in cohort.stage.progress(cases, "Discrimination index", len(cases)):
        diagrams, _ = comparable_diagrams(
            cohort, list(classes.index), topology_descriptor(settings, region, settings.types.method)
        )
        embedding = embed_diagrams(list(diagrams.values()), settings, region, summary)
        curve = discrimination_curves(embedding.matrix, classes, embedding.metric, settings.seed)
        curves.append(curve.assign(summary=summary, region=region))
    result.tables["discrimination"] = pd.concat(curves, ignore_index=True)[
        ["summary", "region", "method", "clusters", "index"]
    ]
    result.details["class_counts"] = classes.value_counts().sort_index().to_dict()
