"""Judge subjects against a fitted reference, for a study's own and for new ones alike."""

import numpy as np
import pandas as pd

from morphotype.errors import SettingsError
from morphotype.io.tables.names import find_column
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.study.cohort import Cohort
from morphotype.study.questions.describe import MAIN_GIRTHS, size_column
from morphotype.study.questions.screening.local_faults import Finding, apply_screens
from morphotype.study.results import Fit
from morphotype.study.samples import in_blocks
from morphotype.study.spaces.base import Space
from morphotype.study.spaces.kinds import TopologySpace

_UNUSUAL_SPREADS = 3.0
_BESIDE_LOCAL = 1.25  # local evidence finds the slight faults, so the tree need only flag what is far out
_BLOCK = 1000
_SOUND_BIRTH = 0.15  # of its death: an intact trunk's cavity closes long before it fills
_REMEDY = "; look at it, and scan again or overrule the flag"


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


def doubt_finding(doubt: str) -> Finding:
    return Finding(np.nan, f"{doubt}; scan again, or check --part and --up")


def judge(
    cohort: Cohort, ids: list[str], fitted: Fit, local: dict[str, Finding] | None = None
) -> tuple[dict[str, Finding], pd.Series]:
    """Each subject's finding, and whether they are unusual. `local` holds the findings of those that were fitted."""
    scores = (
        pd.Series(fitted.model.scores_, fitted.ids) if fitted.model and local is not None else pd.Series(dtype=float)
    )
    new = [subject for subject in ids if subject not in scores.index] if fitted.model else []
    for block in in_blocks(new, _BLOCK):
        if (embedding := fitted.space.embed(cohort, block)).ids:
            scores = pd.concat([scores, pd.Series(fitted.model.score_samples(embedding.matrix), embedding.ids)])
    scores = scores[scores.index.isin(ids)]
    if "local" in fitted.details and fitted.model and fitted.model.criterion_ is None:
        scores = scores / _BESIDE_LOCAL
    local = dict(local or {})
    for block in in_blocks([subject for subject in ids if subject not in local and "local" in fitted.details], _BLOCK):
        local |= apply_screens(cohort, block, fitted.details["local"])

    traits, unusual = _traits(cohort, ids), pd.Series(False, ids)
    for name, (middle, spread) in fitted.details["traits"].items():
        if name in traits and spread:
            unusual |= (traits[name] - middle).abs() > _UNUSUAL_SPREADS * spread
    cavities = principal_cavities(cohort, list(scores.index[scores > 1]), fitted.space)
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


def usual_traits(cohort: Cohort, ids: list[str]) -> dict[str, tuple[float, float]]:
    """Each trait's median and robust standard deviation."""
    traits = _traits(cohort, ids)
    middle = traits.median()
    return {name: (middle[name], 1.4826 * (traits[name] - middle[name]).abs().median()) for name in traits}


def _traits(cohort: Cohort, ids: list[str]) -> pd.DataFrame:
    """What a sound subject can be extreme in, on a log scale: size and build."""
    measurements = cohort.measurements(ids)
    traits = pd.DataFrame(index=ids)
    if size := size_column(measurements):
        shape = cohort.measurements(ids, as_shape=True)
        girths = shape.filter(regex=MAIN_GIRTHS)
        traits = pd.DataFrame(
            {"size": measurements[size], "build": girths.sum(axis=1, min_count=max(1, girths.shape[1])) / shape[size]}
        )
    elif cohort.coordinates and ids:
        coordinates = np.array([cohort.coordinates[subject] for subject in ids])
        traits["size"] = centroid_size(coordinates)
    return np.log(traits.where(traits > 0)).dropna(axis=1, how="all")


def principal_cavities(cohort: Cohort, ids: list[str], space: Space | None) -> pd.DataFrame:
    """The longest-lived cavity. Its death is the squared radius of the largest ball in the trunk."""
    diagrams = space.gather(cohort, ids)[0] if isinstance(space, TopologySpace) else {}
    pairs = [
        diagrams[subject][2][0] if subject in diagrams and len(diagrams[subject][2]) else (0.0, 0.0) for subject in ids
    ]
    return pd.DataFrame(np.reshape(pairs, (-1, 2)), ids, ["birth", "death"])
