"""Place new people in a saved study, without refitting."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from morphotype.analyses.charts import NO_SIZE
from morphotype.errors import SettingsError
from morphotype.io.tables.names import find_column, sex_of
from morphotype.study.cohort import Cohort
from morphotype.study.inputs import Inputs, open_cohort
from morphotype.study.per_scan.descriptors import Descriptor, Overview, Tapes, Vertices
from morphotype.study.per_scan.prepared import MEASUREMENTS
from morphotype.study.per_scan.stage import Progress, silent
from morphotype.study.questions.archetypes import mixture_columns
from morphotype.study.questions.measure import measurement_notes
from morphotype.study.questions.screening.verdicts import doubt_finding, findings_table, judge, overrules
from morphotype.study.questions.sizes import NO_SIZE_FITS
from morphotype.study.questions.types import ffit_columns
from morphotype.study.results import Fit, Study
from morphotype.study.samples import blanks_in
from morphotype.study.settings import make_settings
from morphotype.study.spaces.base import Embedding
from morphotype.study.spaces.kinds import MeasurementSpace
from morphotype.study.subjects import NO_VALUE
from morphotype.study.table import assemble
from morphotype.threads import own_threads

_OPTIONS = ("subjects", "kind", "units", "up", "jobs", "ignore_scale")


def assign(
    study: Study, inputs: Inputs, *, group: str | None = None, progress: Progress = silent, **options: Any
) -> pd.DataFrame:
    """A row per new subject: fault check, type, size with its runner-up, and archetype mixture.

    What cannot be given is blank, and the column `assignment_notes` says why.

    Parameters
    ----------
    inputs : anything that `run` takes. Tape values give whatever was fitted on measurements.
    group : everyone's group, if the study has groups and the input does not say.
    **options : `subjects`, `kind`, `units`, `up`, `jobs` or `ignore_scale`, as for `run`.
    """
    if unknown := sorted(set(options) - set(_OPTIONS)):
        raise SettingsError(
            f"{unknown[0]!r} cannot be changed when assigning; choose from group, {', '.join(_OPTIONS)}"
        )
    settings = make_settings(options | {"part": study.settings["part"]})
    with TemporaryDirectory() as cache, own_threads():  # new people's data do not stay behind
        cohort = open_cohort(inputs, settings, Path(cache), progress)
        if cohort.scans:
            screening = [
                fit.space.descriptors(cohort)
                for fit in study.results["screen"].fits
                if fit.space and cohort.settings.kind == study.settings["kind"]
            ]
            wanted: list[Descriptor] = [
                Overview(),
                Tapes(),
                Vertices(),
                *(descriptor for each in screening for descriptor in each),
            ]
            cohort.scans.describe(list(cohort.scans.sources), list(dict.fromkeys(wanted)), "Reading scans")
            cohort.corrections = study.results["measure"].details.get("corrections", {})
        return _Assignment(study, cohort, group).table()


class _Assignment:
    def __init__(self, study: Study, cohort: Cohort, group: str | None) -> None:
        self.study, self.cohort = study, cohort
        self.notes: dict[str, list[str]] = {}
        self.groups = self._groups(group)

    def table(self) -> pd.DataFrame:
        cohort, results = self.cohort, self.study.results
        screening = self._screen()
        self.sound = list(screening.index[screening["status"] == "ok"])
        measured = cohort.measurements(cohort.readable)
        if cohort.scans and cohort.scans.framing.part in MEASUREMENTS:
            measured = measured.round(2).assign(measurement_notes=measurement_notes(cohort, cohort.readable))
        parts = [measured]
        if "types" in results:
            parts += [self._each("types", "type", self._type), ffit_columns(cohort, self.sound)]
        if "sizes" in results:
            parts.append(self._each("sizes", "size", self._size))
        if "archetypes" in results:
            parts.append(
                self._each(
                    "archetypes",
                    "archetype mixture",
                    lambda fit, ids: self._placed(fit, ids, "archetype mixture", mixture_columns),
                )
            )
        parts.append(
            pd.DataFrame(
                {
                    "assignment_notes": {
                        subject: "; ".join(dict.fromkeys(notes)) for subject, notes in self.notes.items()
                    }
                }
            )
        )
        return assemble(cohort, screening, self.groups if self.study.settings["by"] else None, parts)

    def _groups(self, group: str | None) -> pd.Series:
        """Under the study's own spellings."""
        by, ids = self.study.settings["by"], self.cohort.given.index
        if not by:
            return pd.Series("", ids, object)
        column = find_column(self.cohort.given.columns, by)
        if group is None and column is None:
            raise SettingsError(
                f"the study is grouped by {by!r}; give that column with --subjects, or everyone's group with --group"
            )
        self.cohort.settings = self.cohort.settings.model_copy(update={"by": column})
        given = self.cohort.groups if group is None else pd.Series(group, ids, object)
        known = list(self.study.subjects["group"].unique())
        spellings = {sex_of(name): name for name in known if sex_of(name)} | {name.casefold(): name for name in known}
        return given.map(
            {name: spellings.get(name.casefold()) or spellings.get(sex_of(name)) or name for name in given.unique()}
        )

    def _note(self, what: str, reasons: dict[str, str]) -> None:
        for subject, reason in reasons.items():
            self.notes.setdefault(subject, []).append(f"no {what}: {reason}")

    def _screen(self) -> pd.DataFrame:
        cohort, result, ids = self.cohort, self.study.results["screen"], self.cohort.readable
        overviews = cohort.overviews(ids)
        findings = {subject: doubt_finding(each["doubt"]) for subject, each in overviews.items() if each["doubt"]}
        unusual, fits = pd.Series(False, ids), {fit.group: fit for fit in result.fits}
        comparable = [subject for subject in ids if subject not in findings]
        for group, members in self.groups[comparable].groupby(self.groups[comparable]):
            fitted, judged = fits.get(group) or fits.get(""), list(members.index)
            if fitted and cohort.settings.kind != self.study.settings["kind"]:  # only size and build can be compared
                fitted = Fit(fitted.group, [], None, None, {"traits": fitted.details["traits"]})
            if fitted:
                found, unusual[judged] = judge(cohort, judged, fitted)
                findings |= found
            elif cohort.scans:
                self._note("fault check", dict.fromkeys(judged, "the study has too few scans to compare with"))
        verdicts = overrules(cohort)[ids]
        table = findings_table(ids, findings, unusual, verdicts)

        # A scan of the study itself was judged against the others. Against itself too, it would always pass.
        own = dict(reversed(list(zip(self.study.frames["geometry"], self.study.frames["ids"], strict=True))))
        stored = result.columns.set_index("id")
        for subject, overview in overviews.items():
            if overview["geometry"] in own and not verdicts[subject]:
                table.loc[subject] = stored.loc[own[overview["geometry"]], table.columns]
        return table

    def _each(self, question: str, what: str, place: Any) -> pd.DataFrame:
        fits, parts = self.study.results[question].fits, []
        for group, members in self.groups[self.sound].groupby(self.groups[self.sound]):
            own = [place(fit, list(members.index)) for fit in fits if fit.group == group]
            if not own:
                reason = (
                    "the group is not given"
                    if group == NO_VALUE
                    else f"the study has none{f' for group {group}' if group else ''}"
                )
                self._note(what, dict.fromkeys(members.index, reason))
            parts += own
        return pd.concat(parts).groupby(level=0).first() if parts else pd.DataFrame()

    def _placed(self, fit: Fit, ids: list[str], what: str, columns: Any) -> pd.DataFrame:
        kind = self.study.settings["kind"]
        if self.cohort.settings.kind != kind and not isinstance(fit.space, MeasurementSpace):
            embedding = Embedding([], np.empty(0), dict.fromkeys(ids, f"the {fit.space.name} space needs {kind}"))
        else:
            embedding = fit.space.embed(self.cohort, ids)
        self._note(what, embedding.left_out)
        return columns(fit, embedding) if embedding.ids else pd.DataFrame()

    def _type(self, fit: Fit, ids: list[str], column: str = "morphotype", what: str = "type") -> pd.DataFrame:
        def labels(fit: Fit, embedding: Embedding) -> pd.DataFrame:
            return pd.DataFrame(
                {column: np.array(fit.details["names"])[fit.model.predict(embedding.matrix)]}, embedding.ids
            )

        return self._placed(fit, ids, what, labels)

    def _size(self, fit: Fit, ids: list[str]) -> pd.DataFrame:
        system = fit.details.get("system")
        if system == "clusters":
            return self._type(fit, ids, "size_cluster", "size cluster")
        values = self.cohort.numbers(ids, [fit.details["key"]] if system else fit.details["keys"], "the size chart")
        self._note("size", blanks_in(values))
        values = values.dropna()
        if system:
            return self._band(fit, values.iloc[:, 0])
        names, boxes = np.array([*fit.details["names"], None], object), fit.model.boxes_
        sizes, ranked = (
            boxes.assign(values.to_numpy()),
            np.pad(boxes.ranked(values.to_numpy()), ((0, 0), (0, 1)), constant_values=NO_SIZE),
        )
        fits = sizes != NO_SIZE
        columns = {
            "size_label": np.where(fits, names[sizes], NO_SIZE_FITS),
            "size_runner_up": names[np.where(fits, ranked[:, 1], ranked[:, 0])],
        }
        return pd.DataFrame(columns, values.index)

    def _band(self, fit: Fit, lengths: pd.Series) -> pd.DataFrame:
        """The runner-up is the other size of the band."""
        ranges = [
            each.details["range"]
            for each in self.study.results["sizes"].fits
            if each.group == fit.group and "range" in each.details
        ]
        outside = lengths.index[~np.any([lengths.between(*ends, "left") for ends in ranges], axis=0)]
        inside, names = list(lengths.index[lengths.between(*fit.details["range"], "left")]), fit.details["names"]
        table = (
            self._type(fit, inside, "size_label", "size")
            if fit.model
            else pd.DataFrame({"size_label": names[0]}, inside)
        )
        if fit.model and len(table):
            table["size_runner_up"] = table["size_label"].map(dict(zip(names, names[::-1], strict=True)))
        return pd.concat([table, pd.DataFrame({"size_label": NO_SIZE_FITS}, outside)])
