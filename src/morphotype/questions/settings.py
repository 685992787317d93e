"""Every setting of a study, the same from Python, the command and a TOML file; and the questions there are."""

from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel

from morphotype.cohort.settings import CohortSettings, Section
from morphotype.io.tables.targets import BUNDLED_AGES
from morphotype.questions.accommodation import Accommodation
from morphotype.questions.archetypes import BoundaryCases
from morphotype.questions.base import Question
from morphotype.questions.compare import Compare
from morphotype.questions.draw import Draw
from morphotype.questions.measure import Measure
from morphotype.questions.population import Population
from morphotype.questions.predict import Predict
from morphotype.questions.register import Register
from morphotype.questions.screen import Screen
from morphotype.questions.sizes import Sizes
from morphotype.questions.types import Types


class Settings(CohortSettings):
    """The shared settings, and a section for each question.

    Examples
    --------
    >>> mt.Settings(by="sex", types={"count": 6}).types.count
    6
    """

    screen: Screen = Screen()
    measure: Measure = Measure()
    population: Population = Population()
    compare: Compare = Compare()
    types: Types = Types()
    sizes: Sizes = Sizes()
    archetypes: BoundaryCases = BoundaryCases()
    accommodation: Accommodation = Accommodation()
    predict: Predict = Predict()
    draw: Draw = Draw()

    @property
    def questions(self) -> dict[str, Question]:
        """By name, in the order in which they are answered. `register` has no settings of its own."""
        sections = {name: value for name, value in self if isinstance(value, Question)}
        return {
            "screen": self.screen,
            "measure": self.measure,
            "population": self.population,
            "register": Register(),
        } | sections

    @property
    def files(self) -> dict[str, Any]:
        """The paths and tables that are given, by names such as `subjects` and `sizes.chart`."""
        values = {
            name: getattr(getattr(self, section) if section else self, own) for name, (section, own) in FILES.items()
        }
        return {name: value for name, value in values.items() if value is not None and not is_bundled(value)}

    def with_files(self, files: dict[str, Any]) -> Self:
        changed = self
        for name, value in files.items():
            section, own = FILES[name]
            update = {section: getattr(changed, section).model_copy(update={own: value})} if section else {own: value}
            changed = changed.model_copy(update=update)
        return changed


def is_bundled(value: object) -> bool:
    """Whether it names a target of ours, and no file."""
    return isinstance(value, str | Path) and str(value) in BUNDLED_AGES


def _file_fields(model: type[BaseModel]) -> list[str]:
    return [name for name, field in model.model_fields.items() if Path in get_args(field.annotation)]


SECTIONS: dict[str, type[Section]] = {name: type(value) for name, value in Settings() if isinstance(value, Section)}
FILES = {name: ("", name) for name in _file_fields(Settings)} | {
    f"{section}.{name}": (section, name) for section, model in SECTIONS.items() for name in _file_fields(model)
}
"""The settings that name files: each one's section, or "", and its name there."""
