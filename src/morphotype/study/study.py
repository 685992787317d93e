"""A study as its users hold it."""

from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from morphotype.cohort.inputs import Inputs
from morphotype.questions.base import Answer
from morphotype.questions.measure import MeasurementsAnswer
from morphotype.questions.screen import ScreeningAnswer
from morphotype.spaces.topology.persistence import Diagram
from morphotype.store.results import Results
from morphotype.study.assign import assign

AnswerType = TypeVar("AnswerType", bound=Answer)


@dataclass(repr=False, kw_only=True)
class Study(Results):
    """Everything found about a set of scans: `subjects`, `tables`, `notes`, `diagrams` and the typed `answers`.

    Examples
    --------
    >>> from morphotype.demo import survey
    >>> study = mt.run(survey("male", 80), questions=["types"], types=3)
    >>> study.assign(survey("male", 2, seed=1))["morphotype"].isin(["T1", "T2", "T3"]).tolist()
    [True, True]
    """

    def __repr__(self) -> str:
        return f"Study({len(self.subjects)} subjects; {', '.join(self.answers)})"

    def answer(self, kind: type[AnswerType]) -> AnswerType:
        """The answer of this class. It is empty if its question was not asked."""
        return next((each for each in self.answers.values() if isinstance(each, kind)), kind())

    @property
    def screening(self) -> ScreeningAnswer:
        return self.answer(ScreeningAnswer)

    @property
    def measurements(self) -> MeasurementsAnswer:
        return self.answer(MeasurementsAnswer)

    @property
    def diagrams(self) -> dict[str, Diagram]:
        """By id, the persistence diagrams that were screened: in cm², at a stature of 170 cm."""
        return self.screening.diagrams.by_id() if self.screening.diagrams else {}

    def column(self, name: str) -> str:
        """What a column of the user's, or one of ours, is called in `subjects`."""
        return name if name in self.subjects else f"given_{name}"

    def assign(self, inputs: Inputs, **options: Any) -> pd.DataFrame:
        """Place new people, without refitting: see `morphotype.study.assign.assign`."""
        return assign(self, inputs, **options)
