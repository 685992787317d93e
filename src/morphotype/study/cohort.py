"""The subjects of a study while it is being fitted, or of a batch being assigned."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from morphotype.errors import SettingsError
from morphotype.io.sources import digest_arrays
from morphotype.io.tables.measurements import our_name, recognise_measurements
from morphotype.io.tables.names import find_column, sex_of
from morphotype.spaces.procrustes.shapes import best_rotations, preshapes
from morphotype.study.per_scan.cache import fingerprint
from morphotype.study.per_scan.descriptors import Overview, Record, Tapes, Topology
from morphotype.study.per_scan.likenesses import Portrait
from morphotype.study.per_scan.prepared import MEASUREMENTS
from morphotype.study.per_scan.stage import Progress, ScanStage
from morphotype.study.settings import Settings
from morphotype.study.subjects import NO_VALUE, column_named, labels_of, numbers_of

MOST_LANDMARKS = 1000  # more points than this are a scan, and could be a likeness


@dataclass
class Cohort:
    """Scans and outlines have a `stage`, landmarks have `coordinates`, and a table of measurements has only `given`.

    Attributes
    ----------
    settings : with `kind` and `part` filled in.
    given : the user's columns, indexed by every id in the order of the input.
    problems : by id, why a subject cannot be read.
    pseudonyms : the key to them, if the ids were replaced.
    may_register : whether templates are being fitted anyway, so that mean shapes can use them.
    sound : the ids that screening has left.
    corrections : by measurement, the slope and intercept that take scan values to tape values.
    """

    settings: Settings
    given: pd.DataFrame
    progress: Progress
    problems: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scans: ScanStage | None = None
    coordinates: dict[str, np.ndarray] = field(default_factory=dict)
    pseudonyms: pd.DataFrame | None = None
    may_register: bool = False
    sound: list[str] = field(default_factory=list)
    corrections: dict[str, tuple[float, float]] = field(default_factory=dict)
    _digests: dict[tuple[str, ...], tuple[object, str]] = field(default_factory=dict)

    @property
    def stage(self) -> ScanStage:
        if self.scans is None:
            raise SettingsError(f"this needs scans, and the input is {self.settings.kind}")
        return self.scans

    @property
    def readable(self) -> list[str]:
        """Sorted, so that the order of the input never matters."""
        return sorted(subject for subject in self.given.index.tolist() if subject not in self.problems)

    @cached_property
    def groups(self) -> pd.Series:
        """Each id's group, or "" without `by`."""
        by = self.settings.by
        return labels_of(self.given, by, "--by").fillna(NO_VALUE) if by else pd.Series("", self.given.index, object)

    @cached_property
    def weights(self) -> pd.Series:
        """Survey weights by id, or ones."""
        if not self.settings.weights:
            return pd.Series(1.0, self.given.index)
        weights = numbers_of(self.given, self.settings.weights, "--weights")
        if len(bad := weights.index[~(weights > 0)].difference(list(self.problems))):
            raise SettingsError(f"{bad[0]} has no positive weight in column {weights.name!r}; give everyone one")
        return weights

    @cached_property
    def sexes(self) -> pd.Series:
        """`female`, `male` or missing, by id."""
        name = find_column(self.given.columns, "sex") or find_column(self.given.columns, "gender")
        words = self.given[name].astype(object) if name else pd.Series(None, self.given.index, object)
        return words.map({word: sex_of(str(word)) for word in words.dropna().unique()})

    @cached_property
    def recognised(self) -> tuple[pd.DataFrame, dict[str, tuple[str, str, str]]]:
        """The measurements among the user's columns, as `recognise_measurements` gives them."""
        return recognise_measurements(self.given, None if self.scans else self.settings.units)

    def by_group(self, ids: list[str]) -> dict[str, list[str]]:
        """Groups, sorted, and their members in the order of `ids`."""
        groups = self.groups[ids]
        return {str(group): members.index.tolist() for group, members in groups.groupby(groups)}

    def overviews(self, ids: list[str]) -> dict[str, Record]:
        return dict(zip(ids, self.scans.records(ids, Overview()), strict=True)) if self.scans else {}

    def measurements(self, ids: list[str], as_shape: bool = False) -> pd.DataFrame:
        """In mm, indexed by id. A scan without a unit is blank, unless only ratios will be taken (`as_shape`)."""
        if not self.scans:
            return self.recognised[0].loc[ids]
        names = MEASUREMENTS.get(self.scans.framing.part, ())
        values = [record["values"] for record in self.scans.records(ids, Tapes(), "Measuring")] if names else None
        table = pd.DataFrame(values, index=ids, columns=names, dtype=float)
        for name, (slope, intercept) in self.corrections.items():
            table[name] = slope * table[name] + intercept
        if not as_shape and ids:
            table[[overview["unit"] is None for overview in self.overviews(ids).values()]] = np.nan
        return table

    def column(self, name: str, purpose: str) -> str:
        """What a name that the user typed refers to: one of the user's columns, or one of our measurements."""
        ours = MEASUREMENTS.get(self.scans.framing.part, ()) if self.scans else list(self.recognised[0].columns)
        if name in ours or (not find_column(self.given.columns, name) and our_name(name) in ours):
            return name if name in ours else str(our_name(name))
        return column_named(dict.fromkeys([*self.given.columns, *ours]), name, purpose)

    def numbers(self, ids: list[str], names: Sequence[str], purpose: str, as_shape: bool = False) -> pd.DataFrame:
        """Columns under the names that `column` returns. One that this cohort lacks is blank."""
        ours = self.measurements(ids, as_shape)
        columns = {
            name: ours[name] if name in ours else numbers_of(self.given, name, purpose)[ids]
            for name in names
            if name in ours or find_column(self.given.columns, name)
        }
        return pd.DataFrame(columns, index=ids, columns=list(names), dtype=float)

    def given_numbers(self, names: Sequence[str], purpose: str) -> pd.DataFrame:
        """Those of `names` that are the user's own columns."""
        theirs = {
            name: numbers_of(self.given, name, purpose)
            for name in names
            if name in self.given and name not in self.measurements([])
        }
        return pd.DataFrame(theirs, self.given.index)

    def portraits(self, ids: Sequence[str], topology: Topology | None = None) -> dict[str, Record]:
        if not self.scans:
            return {
                subject: {"vertices": self._facing_viewer(subject)} for subject in ids if self._can_be_drawn(subject)
            }
        records = self.scans.records(ids, Portrait(topology, self.settings.keep_faces), "Drawing")
        return {subject: record for subject, record in zip(ids, records, strict=True) if record}

    def _can_be_drawn(self, subject: str) -> bool:
        return subject in self.coordinates and len(self.coordinates[subject]) <= MOST_LANDMARKS

    def _facing_viewer(self, subject: str) -> np.ndarray:
        """Aligned to the first specimen, which in 3D is seen from its broadest side."""
        first, own = preshapes([self.coordinates[min(self.coordinates)], self.coordinates[subject]])
        view = np.linalg.svd(first, full_matrices=False)[2][:2].T if first.shape[1] == 3 else np.eye(2)
        return own @ best_rotations(own.T @ first)[0] @ view

    def key(self, ids: list[str]) -> str:
        """A hash of all that any result about these subjects rests on, besides its own settings."""
        if (subjects := tuple(ids)) not in self._digests:
            if self.scans:
                content: object = [self.scans.keys[subject] for subject in ids]
            else:
                points = map(self.coordinates.get, ids if self.coordinates else ())
                content = digest_arrays(hashed(self.given.loc[ids]), *points)
            self._digests[subjects] = content, digest_arrays(hashed(self.groups[ids]), self.weights[ids].to_numpy())
        shared = self.settings.model_dump(include={"keep_faces", "units", "part"}) | self.corrections
        return fingerprint(*self._digests[subjects], shared)


def hashed(table: pd.DataFrame | pd.Series) -> np.ndarray:
    return pd.util.hash_pandas_object(table.reset_index(allow_duplicates=True)).to_numpy()


def in_group(group: str) -> str:
    """Words to end a sentence about a group with."""
    return f" in group {group}" if group else ""


def labelled(group: str, label: str) -> str:
    """Labels are unique across groups."""
    return f"{group}-{label}" if group else label
