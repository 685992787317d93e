"""Which scans are faulty, and who is merely unusual."""

import numpy as np
import pandas as pd

from morphotype.analyses.screening import FEWEST_SUBJECTS, LateSingletons
from morphotype.spaces.topology.estimators import WassersteinDistances
from morphotype.spaces.topology.persistence import Diagram
from morphotype.spaces.topology.wasserstein import pack_diagrams
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.descriptors import Descriptor
from morphotype.study.results import Fit, Result
from morphotype.study.settings import Settings
from morphotype.study.spaces import comparable_diagrams, topology_descriptor
from morphotype.study.subjects import flags_of

MOST_SHOWN = 24
_SHOWN_WHEN_TOO_FEW = 6
_LARGE_QUANTILE = 0.95
_SOUND_BIRTH = 0.15  # of its death: an intact trunk's cavity closes long before it fills


def descriptors(settings: Settings) -> list[Descriptor]:
    return [topology_descriptor(settings, "body", settings.screen.method)]


def user_columns(settings: Settings, given: pd.DataFrame) -> pd.DataFrame:
    name = settings.screen.known_faults
    return pd.DataFrame({"known": flags_of(given, name, "known faults") if name else False}, index=given.index)


def fit(cohort: Cohort, ids: list[str]) -> Result:
    """`ids` are the readable scans."""
    settings = cohort.settings
    reasons = _plain_faults(cohort, ids)
    comparable = [subject for subject in ids if subject not in reasons]
    diagrams, topology = comparable_diagrams(
        cohort, comparable, topology_descriptor(settings, "body", settings.screen.method)
    )
    known = user_columns(settings, cohort.given)["known"]
    table = pd.DataFrame({"fault_score": np.nan, "unusual": False}, index=ids)
    result = Result(table, details={"topology": vars(topology)})
    result.details["diagrams"] = {"ids": comparable} | dict(
        zip(("pairs", "starts"), pack_diagrams(list(diagrams.values())), strict=True)
    )

    for group, (members, judged) in _references(cohort, comparable, result.notes).items():
        space = WassersteinDistances(degrees=(1, 2), n_jobs=settings.jobs)
        model = LateSingletons().fit(space.fit_transform([diagrams[subject] for subject in members]), known[members])
        large = float(np.quantile([_principal_cavity(diagrams[subject])[1] for subject in members], _LARGE_QUANTILE))
        result.fits.append(Fit(group, members, space, model, {"judged": judged, "large_cavity": large}))
        table.loc[judged, "fault_score"] = pd.Series(model.scores_, index=members)[judged]
        for subject in table.loc[judged].query("fault_score > 1").index:
            birth, death = _principal_cavity(diagrams[subject])
            if death > large and birth < _SOUND_BIRTH * death and not known[subject]:
                table.loc[subject, "unusual"] = True
            else:
                reasons[subject] = (
                    "its loops and cavities are unlike those of any other scan; look at it and scan again"
                )
    reasons |= {subject: "listed as a known fault" for subject in ids if known[subject] and subject not in reasons}

    flagged = table[table.index.isin(list(reasons)) | table["unusual"]].sort_values(
        "fault_score", ascending=False, kind="stable"
    )
    examples = [] if result.fits else comparable[:_SHOWN_WHEN_TOO_FEW]
    result.portraits = cohort.portraits(list(dict.fromkeys([*flagged.index[:MOST_SHOWN], *examples])), topology)
    table.insert(0, "reason", [reasons.get(subject, "") for subject in ids])
    table.insert(0, "status", np.where(table["reason"] == "", "ok", "faulty"))
    result.columns = table.rename_axis("id").reset_index()
    return result


def _plain_faults(cohort: Cohort, ids: list[str]) -> dict[str, str]:
    """Reasons that need no comparison of shapes."""
    reasons: dict[str, str] = {}
    firsts: dict[str, str] = {}
    for subject in ids:
        overview = cohort.overviews[subject]
        first = firsts.setdefault(overview["geometry"], subject)
        if overview["doubt"]:
            reasons[subject] = f"{overview['doubt']}; scan again, or check --part and --up"
        elif first != subject:
            reasons[subject] = f"the same scan as {first}; remove one of them"
    return reasons


def _references(cohort: Cohort, ids: list[str], notes: list[str]) -> dict[str, tuple[list[str], list[str]]]:
    """For each tree to build, its members and those of them that it judges. The tree named "" holds everyone."""
    if len(ids) < FEWEST_SUBJECTS:
        notes.append(
            f"Screening by shape was skipped: it needs at least {FEWEST_SUBJECTS} scans to compare, and there are {len(ids)}."
        )
        return {}
    references, leftover = {}, []
    for group, members in cohort.by_group(ids).items():
        if len(members) >= FEWEST_SUBJECTS:
            references[group] = (members, members)
        else:
            leftover += members
            notes.append(
                f"The {len(members)} scans{in_group(group)} are too few to screen alone, "
                "so they were screened with the whole cohort."
            )
    return references | ({"": (ids, leftover)} if leftover else {})


def _principal_cavity(diagram: Diagram) -> np.ndarray:
    """Birth and death of the longest-lived cavity. Its death is the squared radius of the largest ball in the trunk."""
    return diagram[2][0] if len(diagram[2]) else np.zeros(2)
