"""Everything that a study says about its subjects or itself, as codes with arguments; and the words for each code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import Formatter
from typing import Any

from morphotype.elements import element
from morphotype.errors import FaultyInputError, InputError

_MOST_LISTED = 20
_LOOK = "look at it, and scan again or overrule the flag"
_A_POSE = "stand upright, with the feet apart and the arms a little away from the sides"
_DIGITISE = "correct it, or overrule the flag"
_CHECK_MESH = "check it in a mesh viewer, or decimate it"

# The cause and the remedy. `{group:in}` gives " in group F", or nothing for the whole cohort.
_FAULTS = {
    "unreadable": ("{file:before}{problem}{detail:aside}", ""),
    "not_whole": ("{file:before}{problem}{detail:aside}", ""),
    "worker_ended": ("{file:before}the scan ended its worker, perhaps for lack of memory", _CHECK_MESH),
    "timed_out": ("{file:before}the scan took more than {seconds:g} s", _CHECK_MESH),
    "not_the_part": ("{doubt}", "scan again, or check --part and --up"),
    "pose": ("the pose cannot be measured ({pose})", "scan again, and ask the person to {advice}"),
    "pose_not_found": ("the pose could not be followed", f"scan again, and ask the person to {_A_POSE}"),
    "not_standing": ("{doubt}", f"check --part and --up, or scan again and ask the person to {_A_POSE}"),
    "dressed": ("{covers}", "scan again barefoot, in close-fitting underwear"),
    "clothes": ("clothes hide the {place}", ""),
    "shoes": ("shoes hide the {place}", ""),
    "hair": ("hair hides the {place}", ""),
    "hair_left_out": ("hair at the {place} was left out", ""),
    "repeated": ("the same scan as {first}", "remove one of them"),
    "known_fault": ("listed as a known fault", ""),
    "marked_faulty": ("marked faulty by the user", ""),
    "kept": ("kept by the user, although {fault.cause}", ""),
    "odd_topology": ("its loops and cavities are unlike any other's", _LOOK),
    "odd_shape": ("its shape is unlike any other's", _LOOK),
    "missing": ("the {place} is missing", _LOOK),
    "crushed": ("the {place} is crushed or collapsed", _LOOK),
    "hole": ("there is a hole at the {place}", _LOOK),
    "step": ("there is a seam or break at the {place}, as if the person moved", _LOOK),
    "surplus": ("there is a second surface at the {place}, as if the person moved", _LOOK),
    "lean": ("the body leans or stoops", _LOOK),
    "noise": ("there are spikes or noise on the {place}", _LOOK),
    "spike": ("there is a spike at the {place}", _LOOK),
    "dent": ("there is a dent at the {place}", _LOOK),
    "bump": ("there is a bump at the {place}", _LOOK),
    "bending": ("there is a dent, bump or crease at the {place} that no other scan has", _LOOK),
    "impossible_row": (
        "no one person has {value} with {others}, in mm and kg",
        "correct the row, or overrule the flag",
    ),
    "mirrored": ("it is a mirror image of the others", "reflect it, or check the order of its landmarks"),
    "swapped": ("landmarks {landmarks} are swapped", _DIGITISE),
    "misplaced": ("landmark {landmarks} is far from its place", _DIGITISE),
    "far_out": (
        "it is many times farther from the mean than the others",
        "check the order and the places of its landmarks",
    ),
}
# Why someone has no type, size or mixture.
_BLANKS = {
    "blank": "no {what}: {why}",
    "lacks": "it has no {column}",
    "no_unit": "its unit is unknown, and size counts here",
    "no_current": "it is a point cloud, and the currents space needs a mesh",
    "too_hidden": "too much of it is missing or under clothes",
    "poor_fit": "the template fits it poorly",
    "other_mesh": "its points do not correspond to the others'",
    "other_kind": "the {space} space needs {needed}",
    "new_definitions": (
        "the study was made when scans were fitted and measured otherwise, so a mixture, or a label near a border, may "
        "differ; run the study again to bring it up to date"
    ),
    "impossible_cell": "{column} of {value:g} is impossible, and was left blank",
    "no_group": "the group is not given",
    "not_fitted": "the study has no such result{group:in}",
    "too_few_to_compare": "the study has too few scans to compare with",
}
_NOTES = {
    "text": "{text}",
    "unmatched_ids": "Ids in {file:or the subjects table} that match no scan {who}.",
    "unlisted_scans": "Scans with no row in {file:or the subjects table} {who}.",
    "rows_without_id": "Rows of {file:or the subjects table} that have no id were not used ({count}).",
    "unused_files": "Files that hold no {kind} were not used {who}.",
    "unused_sheets": "Sheets of {file:or the workbook} that are hidden, or have other columns, were not used {who}.",
    "unused_rows": "Rows of {file:or the table} above the header, or of totals, were not used {rows}.",
    "unused_keys": "Columns of {file:or the chart} that hold no ranges, or repeat a key, were not used {columns}.",
    "unused_curves": "Curves and outlines beside the landmarks were not used {who}.",
    "no_header": "{file:before}there is no header, so the numbers were read as {axes} of each landmark in turn.",
    "not_a_measurement": "Column {column!r} holds no possible {what} in any unit, so it was not taken for one.",
    "not_numbers": "Column {column!r} has words among its numbers, so it was not taken for a measurement.",
    "other_unit": "Column {column!r} cannot be in {stated}, and was read in {unit}.",
    "unit_in_doubt": "Column {column!r} may be in {units}, so it was not used; write the unit in its header.",
    "impossible_cells": "Impossible values of {column!r} were left blank {who}.",
    "stands_in": "These are not defined quite as our measurements are, but each stands in for ours: {pairs}.",
    "not_compared": "These have other definitions than ours, so they were not compared with the scans: {pairs}.",
    "numbered_ids": "Ids with more than one row were numbered {who}.",
    "no_landmarks": "Scans fitted without landmarks, since {file:or the file} has no whole set for them {who}.",
    "saved_copy": "The file given as {option} is no longer where it was, so the study's own copy was used.",
    "unit_unknown": (
        "No unit gives these scans a human size, so only their shape is used {who}. If they are in decimetres, give --units dm."
    ),
    "unit_wrong": "The unit {unit} does not give these scans a human size, so only their shape is used {who}.",
    "faces_hidden": (
        "No scan is drawn or exported, because a face could be anywhere on it. To allow that, give --keep-faces."
    ),
    "skipped": "{what}{group:in} were skipped: {why}.",
    "left_out": "No {what}{group:in} for {who.count} where {why}: {who.names}.",
    "too_few_to_screen": "Comparing subjects for faults was skipped: it needs at least {fewest}, and there are {count}.",
    "screened_together": "The {count} scans{group:in} are too few to screen alone, so they were screened with the whole cohort.",
    "screen_sample": "Screening{group:in} was fitted on a random {count:,} subjects, and the rest were scored against them.",
    "space_sample": "The {space} space of the {what}{group:in} takes its mean and modes from a random {count:,} subjects.",
    "cluster_sample": "The {what}{group:in} were fitted on a random {count:,} subjects, and the rest were placed in them.",
    "mean_sample": "The mean shapes of {who.names} each come from a random {count:,} members.",
    "discrimination_sample": "The discrimination curves are those of a random {count:,} subjects.",
    "archetypoid_sample": (
        "Archetypoids{group:in} were fitted on the outermost {count:,} subjects and a weighted sample of the rest."
    ),
    "range_short": (
        "The range of the boundary cases{group:in} holds {held} of people, not {wanted}; "
        "ask for no number of them, or name fewer dimensions with --column."
    ),
    "nothing_to_predict": (
        "No measurement of the subjects table is known for {count} people and blank for others; name one with --predict."
    ),
    "too_few_to_predict": "{column} was not predicted: {known} sound subjects have a value, and it takes {count}.",
    "not_drawn": "These were not drawn, because they cannot be read or their head cannot be located {who}.",
    "tape_slips": "These tape values of {measurement} are far from the scans', and were left out as likely typing errors {who}.",
    "not_calibrated": "Not calibrated, since no correction lowers the error on subjects held out: {who.names}.",
    "poor_fits": "The template fits these scans poorly {who}.",
    "fewer_sizes": "Only {count} sizes{group:in} would hold anyone, so no more were made.",
    "only": "Only the {count:,} of {total:,} subjects with {conditions} are in the study.",
    "weightless": "Subjects with a survey weight of zero are not in the study {who}.",
    "target": (
        "The results describe {name}. The {people:,} people measured were reweighted, to an effective sample size of "
        "{size:,}; {share} of the target is unlike anyone measured, and is extrapolated by synthetic people."
    ),
    "not_carried": "These lack a sex, stature, mass or age, and have no weight in the target {who}.",
    "comparison_sample": "The tests of shape are those of a random {count:,} subjects.",
    "too_varied": "The people{group:in} vary too much for {count} sizes to fit 95%; give --coverage, or split them with --by.",
    "order_rule": "In the order of {total:,}, anyone whom no size fits is counted in the nearest size.",
    "no_avatar": "No avatar was made for these {names}, since {why}.",
    "under_chart": "{key} under {edge:g}",
    "over_chart": "{key} of {edge:g} or more",
    "rare_combination": "a rare combination within those ranges",
}
_WORDS = _FAULTS | {code: (words, "") for code, words in (_BLANKS | _NOTES).items()}


@element("listed")
@dataclass(frozen=True)
class Listed:
    """How many there are, and the first few."""

    count: int
    first: list[str]

    @classmethod
    def of(cls, items: Sequence[str]) -> "Listed":
        return cls(len(items), list(items[:_MOST_LISTED]))

    @property
    def names(self) -> str:
        more = f" and {self.count - len(self.first)} more" if self.count > len(self.first) else ""
        return ", ".join(self.first) + more

    def __str__(self) -> str:
        return f"({self.count}): {self.names}" if self.first else f"({self.count})"


@element("reason")
@dataclass(frozen=True)
class Reason:
    """By convention `file` names a file, `detail` may quote one, and `who` is `Listed`."""

    code: str
    arguments: dict[str, Any]

    @property
    def cause(self) -> str:
        return _Wording().format(_WORDS[self.code][0], **self.arguments)

    def __str__(self) -> str:
        remedy = _Wording().format(_WORDS[self.code][1], **self.arguments)
        return f"{self.cause}; {remedy}" if remedy else self.cause

    def without_names(self, pseudonyms: Mapping[str, str]) -> "Reason":
        """With nothing of a file in it, and with ids as their pseudonyms. Those who have none are only counted."""
        hidden: dict[str, Any] = {name: "" for name in ("file", "detail") if name in self.arguments}
        if "conditions" in self.arguments:  # they may quote an id
            hidden["conditions"] = "the conditions given"
        if who := self.arguments.get("who"):
            hidden["who"] = replace(who, first=[pseudonyms[each] for each in who.first if each in pseudonyms])
        return Reason(self.code, self.arguments | hidden)


def because(code: str, **arguments: Any) -> Reason:
    return Reason(code, arguments)


def percent(share: float) -> str:
    """Nearly all is not "100%", and a few are not "0%"."""
    if not 0 < share < 1 - 1e-12:
        return f"{share:.0%}" if share == share else "–"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def unreadable(error: InputError, file: str) -> Reason:
    code = "not_whole" if isinstance(error, FaultyInputError) else "unreadable"
    return because(code, file=file, problem=error.problem, detail=error.detail)


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        around = {"in": " in group {}", "before": "{}: ", "aside": " ({})"}
        if format_spec in around:
            return around[format_spec].format(value) if value else ""
        if format_spec.startswith("or "):
            return value or format_spec.removeprefix("or ")
        return format(value, format_spec)
