"""Which scans are faulty, and who is merely unusual."""

import numpy as np
import pandas as pd

from morphotype.analyses.screening import FEWEST_SUBJECTS, LateSingletons
from morphotype.errors import InputError, SettingsError
from morphotype.io.tables.names import find_column
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.spaces.topology.estimators import WassersteinDistances
from morphotype.spaces.topology.wasserstein import pack_diagrams
from morphotype.study.cohort import Cohort, in_group
from morphotype.study.per_scan.descriptors import Descriptor, Evidence
from morphotype.study.questions.describe import size_column
from morphotype.study.questions.local_faults import Finding, apply_screens, fit_screens
from morphotype.study.results import Fit, Result
from morphotype.study.settings import ScreenSettings
from morphotype.study.spaces import Space, TopologySpace, choose_space, sample_of
from morphotype.study.subjects import flags_of

MOST_SHOWN = 24
MOST_IN_TREE = 3000  # all pairs are compared; the others are scored against that tree

_SHOWN_WHEN_TOO_FEW = 6
_UNUSUAL_SPREADS = 3.0
_BESIDE_LOCAL = 1.25  # local evidence finds the slight faults, so the tree need only flag what is far out
_LARGE_QUANTILE = 0.95
_SOUND_BIRTH = 0.15  # of its death: an intact trunk's cavity closes long before it fills
_REMEDY = "; look at it, and scan again or overrule the flag"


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


def overrules(cohort: Cohort) -> pd.Series:
    """`ok`, `faulty` or "" by id, from the user's column `overrule`, or else `status`."""
    own = find_column(cohort.given.columns, "overrule")
    name = own or find_column(cohort.given.columns, "status")
    if name is None:
        return pd.Series("", cohort.given.index, object)
    words = cohort.given[name].astype(object).fillna("").astype(str).str.casefold()
    if own and len(wrong := words[~words.isin(["ok", "faulty", ""])]):
        raise SettingsError(
            f"column {own!r} holds {wrong.iloc[0]!r} for {wrong.index[0]}; write ok or faulty, or leave it blank"
        )
    return words.where(words.isin(["ok", "faulty"]), "").astype(object)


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

    for group, (members, judged) in _references(cohort, comparable, result.notes).items():
        fitted, local = _fit_group(cohort, group, members, columns["known"], space, result.notes)
        fitted.details["judged"] = judged if cohort.scans else []
        result.fits.append(fitted)
        group_findings, unusual[judged] = judge(cohort, judged, fitted, local)
        findings |= group_findings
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


def findings_table(
    ids: list[str], findings: dict[str, Finding], unusual: pd.Series, verdicts: pd.Series
) -> pd.DataFrame:
    rows = [(each.reason, each.place, each.score) for each in findings.values()]
    table = pd.DataFrame(rows, list(findings), ["reason", "fault_place", "fault_score"]).reindex(ids)
    table = table.fillna({"reason": "", "fault_place": ""}).astype({"reason": object, "fault_score": float})
    is_flagged = table["reason"] != ""
    table.loc[is_flagged & (verdicts == "ok"), "reason"] = (
        "kept by the user, although " + table["reason"].str.split(";").str[0]
    )
    table.loc[~is_flagged & (verdicts == "faulty"), "reason"] = "marked faulty by the user"
    table.insert(0, "status", verdicts.where(verdicts != "", np.where(is_flagged, "faulty", "ok")))
    return table.assign(unusual=unusual & (table["status"] == "ok"))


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


def doubt_finding(doubt: str) -> Finding:
    return Finding(np.nan, f"{doubt}; scan again, or check --part and --up")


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
    cohort: Cohort, group: str, members: list[str], known: pd.Series, whole: Space | None, notes: list[str]
) -> tuple[Fit, dict[str, Finding]]:
    traits = _traits(cohort, members)
    middle = traits.median()
    fitted = Fit(
        group,
        [],
        None,
        None,
        {"traits": {name: (middle[name], 1.4826 * (traits[name] - middle[name]).abs().median()) for name in traits}},
    )
    if space := _space(cohort):
        if isinstance(space, TopologySpace) and isinstance(whole, TopologySpace):
            space.descriptor = whole.descriptor
        drawn, rest = sample_of(members, MOST_IN_TREE, cohort.settings.seed)
        try:
            embedding = space.embed(cohort, drawn, fit=True, fewest=FEWEST_SUBJECTS)
            fitted.ids, fitted.space = embedding.ids, space
            fitted.model = LateSingletons(space.metric).fit(embedding.matrix, known[embedding.ids])
            fitted.details["large_cavity"] = float(
                _principal_cavities(cohort, embedding.ids, space)["death"].quantile(_LARGE_QUANTILE)
            )
        except InputError as error:
            notes.append(f"Late singletons{in_group(group)} were not sought: {error}.")
        if rest:
            notes.append(
                f"The screening tree{in_group(group)} holds a random {len(drawn):,} subjects, "
                "and the rest were scored against it."
            )
    local: dict[str, Finding] = {}
    if _looks_locally(cohort):
        fitted.details["local"], local = fit_screens(cohort, members)
    return fitted, local


def judge(
    cohort: Cohort, ids: list[str], fitted: Fit, local: dict[str, Finding] | None = None
) -> tuple[dict[str, Finding], pd.Series]:
    """Each subject's finding, and whether they are unusual. `local` holds the findings of those that were fitted."""
    scores = (
        pd.Series(fitted.model.scores_, fitted.ids) if fitted.model and local is not None else pd.Series(dtype=float)
    )
    new = [subject for subject in ids if subject not in scores.index] if fitted.model else []
    for start in range(0, len(new), 2000):
        if (embedding := fitted.space.embed(cohort, new[start : start + 2000])).ids:
            scores = pd.concat([scores, pd.Series(fitted.model.score_samples(embedding.matrix), embedding.ids)])
    scores = scores[scores.index.isin(ids)]
    if "local" in fitted.details and fitted.model and fitted.model.criterion_ is None:
        scores = scores / _BESIDE_LOCAL
    if local is None:
        local = apply_screens(cohort, ids, fitted.details["local"]) if "local" in fitted.details else {}

    traits, unusual = _traits(cohort, ids), pd.Series(False, ids)
    for name, (middle, spread) in fitted.details["traits"].items():
        if name in traits and spread:
            unusual |= (traits[name] - middle).abs() > _UNUSUAL_SPREADS * spread
    cavities = _principal_cavities(cohort, list(scores.index[scores > 1]), fitted.space)
    is_large = (cavities["death"] > fitted.details.get("large_cavity", np.inf)) & (
        cavities["birth"] < _SOUND_BIRTH * cavities["death"]
    )

    findings = {
        subject: Finding(each.score, each.reason and each.reason + _REMEDY, each.place, each.position)
        for subject in ids
        if (each := local.get(subject))
    }
    for subject, score in scores.items():
        found = findings.get(subject, Finding(0.0))
        reason = found.reason
        if score > 1 and not reason:  # standing apart is no fault in someone whose size or build explains it
            if is_large[subject] or (unusual[subject] and not isinstance(fitted.space, TopologySpace)):
                unusual[subject] = True
            else:
                what = "its loops and cavities are" if isinstance(fitted.space, TopologySpace) else "its shape is"
                reason = f"{what} unlike any other's{_REMEDY}"
        findings[subject] = Finding(
            max(score, found.score), reason, found.place or ("whole scan" if reason else ""), found.position
        )
    return findings, unusual


def _traits(cohort: Cohort, ids: list[str]) -> pd.DataFrame:
    """What a sound subject can be extreme in, on a log scale: size and build."""
    measurements = cohort.measurements(ids)
    traits = pd.DataFrame(index=ids)
    if size := size_column(measurements):
        shape = cohort.measurements(ids, as_shape=True)
        girths = shape.filter(regex="^(chest|waist|hip|ball|instep)_girth")
        traits = pd.DataFrame(
            {"size": measurements[size], "build": girths.sum(axis=1, min_count=max(1, girths.shape[1])) / shape[size]}
        )
    elif cohort.coordinates and ids:
        coordinates = np.array([cohort.coordinates[subject] for subject in ids])
        traits["size"] = centroid_size(coordinates)
    return np.log(traits.where(traits > 0)).dropna(axis=1, how="all")


def _principal_cavities(cohort: Cohort, ids: list[str], space: Space | None) -> pd.DataFrame:
    """The longest-lived cavity. Its death is the squared radius of the largest ball in the trunk."""
    diagrams = space.gather(cohort, ids)[0] if isinstance(space, TopologySpace) else {}
    pairs = [
        diagrams[subject][2][0] if subject in diagrams and len(diagrams[subject][2]) else (0.0, 0.0) for subject in ids
    ]
    return pd.DataFrame(np.reshape(pairs, (-1, 2)), ids, ["birth", "death"])
