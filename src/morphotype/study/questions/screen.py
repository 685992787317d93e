"""Which scans are faulty, and who is merely unusual."""

import numpy as np
import pandas as pd

from morphotype.analyses.screening import FEWEST_SUBJECTS, LateSingletons
from morphotype.errors import InputError
from morphotype.spaces.topology.estimators import WassersteinDistances
from morphotype.spaces.topology.wasserstein import pack_diagrams
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.per_scan.descriptors import Descriptor, Evidence
from morphotype.study.questions.screening.local_faults import Finding, fit_screens
from morphotype.study.questions.screening.verdicts import (
    doubt_finding,
    findings_table,
    judge,
    overrules,
    principal_cavities,
    usual_traits,
)
from morphotype.study.results import Fit, Result
from morphotype.study.samples import sample_of
from morphotype.study.settings import ScreenSettings
from morphotype.study.spaces.base import Space
from morphotype.study.spaces.choice import choose_space
from morphotype.study.spaces.kinds import TopologySpace
from morphotype.study.subjects import flags_of
from morphotype.threads import in_threads

MOST_SHOWN = 24
MOST_IN_TREE = 3000  # all pairs are compared; the others are scored against that tree

_SHOWN_WHEN_TOO_FEW = 6
_LARGE_QUANTILE = 0.95


def _space(cohort: Cohort) -> Space | None:
    """Only scans are screened unasked. An odd row of a table or an odd specimen is a person, not a fault."""
    wanted = cohort.settings.screen
    if cohort.settings.kind != "scans" and not (wanted.space or wanted.columns):
        return None
    space = choose_space(cohort, wanted.model_copy(update={"summary": "silhouette"}), wanted.method, "topology")
    if isinstance(space, TopologySpace):
        space.estimator, space.joined = WassersteinDistances(degrees=(1, 2), n_jobs=cohort.settings.jobs), None
    return space


def _looks_locally(cohort: Cohort) -> bool:
    return cohort.settings.kind == "scans" and cohort.settings.screen.method is None


def descriptors(cohort: Cohort) -> list[Descriptor]:
    space = _space(cohort)
    return [*(space.descriptors(cohort) if space else ()), *([Evidence()] if _looks_locally(cohort) else ())]


def user_columns(cohort: Cohort) -> pd.DataFrame:
    name, space = cohort.settings.screen.known_faults, _space(cohort)
    columns = space.user_columns(cohort).add_prefix("space ") if space else pd.DataFrame(index=cohort.given.index)
    return columns.assign(
        known=flags_of(cohort.given, name, "known faults") if name else False, overrule=overrules(cohort)
    )


def is_instructed(cohort: Cohort) -> bool:
    return cohort.settings.screen != ScreenSettings() or bool(overrules(cohort).any())


def fit(cohort: Cohort, ids: list[str]) -> Result:
    result, columns = Result(pd.DataFrame()), user_columns(cohort)
    findings = _plain_faults(cohort, ids)
    comparable = [subject for subject in ids if subject not in findings]
    unusual = pd.Series(False, ids)
    space = _space(cohort)
    if isinstance(space, TopologySpace):
        space.settle(cohort, comparable)
        diagrams = space.gather(cohort, comparable)[0]
        packed = pack_diagrams([diagrams[subject] for subject in comparable])
        result.details["diagrams"] = {"ids": comparable, "pairs": packed[0], "starts": packed[1]}

    references = _references(cohort, comparable, result.notes)

    def screened(group: str) -> tuple[Fit, list[str], tuple[dict[str, Finding], pd.Series]]:
        members, judged = references[group]
        fitted, local, notes = _fit_group(cohort, group, members, columns["known"], space)
        fitted.details["judged"] = judged if cohort.scans else []
        return fitted, notes, judge(cohort, judged, fitted, local)

    for fitted, notes, (group_findings, is_unusual) in in_threads(screened, references, cohort.settings.jobs):
        result.fits.append(fitted)
        result.notes += notes
        findings |= group_findings
        unusual[is_unusual.index] = is_unusual
    for subject in columns.loc[ids].query("known").index:
        if not (subject in findings and findings[subject].reason):
            findings[subject] = Finding(findings.get(subject, Finding(np.nan)).score, "listed as a known fault")

    table = findings_table(ids, findings, unusual, columns["overrule"][ids])
    flagged = table[(table["status"] == "faulty") | table["unusual"]].sort_values(
        ["status", "fault_score"], ascending=[True, False]
    )
    examples = [] if result.fits or not cohort.scans else comparable[:_SHOWN_WHEN_TOO_FEW]
    topology = space.descriptor if isinstance(space, TopologySpace) else None
    for subject, portrait in cohort.portraits(
        list(dict.fromkeys([*flagged.index[:MOST_SHOWN], *examples])), topology
    ).items():
        result.portraits[subject] = portrait | {"fault": findings[subject].position if subject in findings else None}
    result.details["topology"] = topology
    result.columns = table.rename_axis("id").reset_index()
    return result


def _plain_faults(cohort: Cohort, ids: list[str]) -> dict[str, Finding]:
    """Those that need no comparison of shapes."""
    findings: dict[str, Finding] = {}
    firsts: dict[str, str] = {}
    for subject, overview in cohort.overviews(ids).items():
        first = firsts.setdefault(overview["geometry"], subject)
        if overview["doubt"]:
            findings[subject] = doubt_finding(overview["doubt"])
        elif first != subject:
            findings[subject] = Finding(np.nan, f"the same scan as {first}; remove one of them")
    return findings


def _references(cohort: Cohort, ids: list[str], notes: list[str]) -> dict[str, tuple[list[str], list[str]]]:
    """For each reference, its members and those of them that it judges. The one named "" holds everyone."""
    is_told = _space(cohort) is not None
    if len(ids) < FEWEST_SUBJECTS:
        if is_told:
            notes.append(
                f"Screening by shape was skipped: it needs at least {FEWEST_SUBJECTS} scans to compare, "
                f"and there are {len(ids)}."
            )
        return {}
    references, leftover = {}, []
    for group, members in cohort.by_group(ids).items():
        if len(members) >= FEWEST_SUBJECTS:
            references[group] = (members, members)
            continue
        leftover += members
        if is_told:
            notes.append(
                f"The {len(members)} scans{in_group(group)} are too few to screen alone, "
                "so they were screened with the whole cohort."
            )
    return references | ({"": (ids, leftover)} if leftover else {})


def _fit_group(
    cohort: Cohort, group: str, members: list[str], known: pd.Series, whole: Space | None
) -> tuple[Fit, dict[str, Finding], list[str]]:
    """The reference, the local findings of those that it was fitted on, and notes."""
    fitted, notes = Fit(group, [], None, None, {"traits": usual_traits(cohort, members)}), []
    drawn, rest = sample_of(members, MOST_IN_TREE, cohort.settings.seed)
    if space := _space(cohort):
        if isinstance(space, TopologySpace) and isinstance(whole, TopologySpace):
            space.descriptor = whole.descriptor
        try:
            embedding = space.embed(cohort, drawn, fit=True, fewest=FEWEST_SUBJECTS)
            fitted.ids, fitted.space = embedding.ids, space
            fitted.model = LateSingletons(space.metric).fit(embedding.matrix, known[embedding.ids])
            deaths = principal_cavities(cohort, embedding.ids, space)["death"]
            fitted.details["large_cavity"] = float(deaths.quantile(_LARGE_QUANTILE))
        except InputError as error:
            notes.append(f"Late singletons{in_group(group)} were not sought: {error}.")
        notes += space.sampling_notes(f"screening{in_group(group)}")
        if rest:
            notes.append(
                f"Screening{in_group(group)} was fitted on a random {len(drawn):,} subjects, "
                "and the rest were scored against them."
            )
    local: dict[str, Finding] = {}
    if _looks_locally(cohort):
        fitted.details["local"], local = fit_screens(cohort, drawn)
    return fitted, local, notes
