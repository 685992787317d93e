"""What a study holds. These classes are the stored format: see docs/outputs.md before changing a field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphotype.spaces.topology.persistence import Diagram
from morphotype.spaces.topology.wasserstein import unpack_diagrams


@dataclass
class Fit:
    """An analysis of one group.

    Attributes
    ----------
    group : the group's name, or "" for everyone.
    ids : the fitted subjects, in the order of the model's rows.
    space, model : the fitted `Space`, if the analysis has one, and the fitted estimator.
    details : whatever else the analysis keeps about this group.
    """

    group: str
    ids: list[str]
    space: Any
    model: Any
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Result:
    """The answer to one question.

    Attributes
    ----------
    columns : `id` and what the analysis adds to `subjects.csv`.
    tables : its own CSV files, by stem.
    models : by file stem, the id of each exported subject, or the `vertices` and `faces` of a mean shape.
    portraits : by id, what the report may draw.
    notes : sentences for the user, such as why a group was skipped.
    inputs_key, settings : what it was made from. It holds for as long as they do.
    """

    columns: pd.DataFrame
    fits: list[Fit] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    models: dict[str, Any] = field(default_factory=dict)
    portraits: dict[str, dict[str, Any]] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    inputs_key: str = ""
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(repr=False)
class Study:
    """Everything found about a set of scans.

    Attributes
    ----------
    subjects : a row per input, as in `subjects.csv`.
    results : by question, such as `screen` and `types`.
    frames : `ids`, and each one's `rotation` [n, 3, 3], `origin` [n, 3] and `scale` [n], which take the file's
        coordinates to the study's as `(coordinates - origin) @ rotation.T * scale`; and a hash of its `geometry`.
    input_notes : sentences about the input, such as ids that match no scan.
    """

    subjects: pd.DataFrame
    results: dict[str, Result]
    frames: dict[str, Any]
    settings: dict[str, Any]
    versions: dict[str, str]
    input_notes: list[str]
    folder: Path | None = None

    def __repr__(self) -> str:
        return f"Study({len(self.subjects)} subjects; {', '.join(self.results) or 'no results'})"

    @property
    def notes(self) -> list[str]:
        return [*self.input_notes, *(note for result in self.results.values() for note in result.notes)]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files beside `subjects.csv`, by stem."""
        return {name: table for result in self.results.values() for name, table in result.tables.items()}

    @property
    def counts(self) -> dict[str, int]:
        return {status: int(np.sum(self.subjects["status"] == status)) for status in ("ok", "faulty", "unreadable")}

    def column(self, name: str) -> str:
        """What a column of the user's, or one of ours, is called in `subjects`."""
        return name if name in self.subjects else f"given_{name}"

    def assign(self, inputs: Any, **settings: Any) -> pd.DataFrame:
        """Place new people, without refitting: see `morphotype.study.assign.assign`."""
        # Imported late: assigning rests on every question, and they all rest on this module.
        from morphotype.study.assign import assign

        return assign(self, inputs, **settings)

    @property
    def diagrams(self) -> dict[str, Diagram]:
        """By id, the persistence diagrams that were screened: in cm², at a stature of 170 cm."""
        packed = self.results["screen"].details.get("diagrams") if "screen" in self.results else None
        return (
            dict(zip(packed["ids"], unpack_diagrams(packed["pairs"], packed["starts"]), strict=True)) if packed else {}
        )
