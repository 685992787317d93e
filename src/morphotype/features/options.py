"""The settings by which a question chooses its space."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

from pydantic import Field

from morphotype.cohort.settings import Clash, Section, option

_PAPERS_SPACES = {"homology": "topology", "currents": "currents", "archetypoids": "procrustes"}
_SPACE_OF_OPTION = {"columns": "measurements", "summary": "topology", "region": "topology", "bandwidth": "currents"}
NO_JOINING = "columns can be joined to features, not to Wasserstein distances; give --summary silhouette"


class SpaceChoice(Section):
    """What is left as None follows from the input and the question. An option of one space chooses that space."""

    method: str | None = None
    space: str | None = None
    with_size: bool | None = None
    columns: list[str] = []
    join: list[str] = []
    join_weight: float | None = Field(default=None, gt=0, lt=1)
    summary: Literal["silhouette", "wasserstein"] | None = None
    region: Literal["body", "trunk"] | None = None
    bandwidth: float | None = Field(default=None, gt=0)

    @property
    def implied_space(self) -> str | None:
        return next(iter((self._demands or self._suggestions).values()), None)

    @property
    def keeps_pose(self) -> bool:
        """The papers take scans as they are."""
        return self.method in _PAPERS_SPACES

    @property
    def _demands(self) -> dict[str, str]:
        """By setting, the only space in which it means anything."""
        spaces = {"space": self.space or ""} | _SPACE_OF_OPTION
        return {name: space for name, space in spaces.items() if name in self.chosen and name not in self._suggestions}

    @property
    def _suggestions(self) -> dict[str, str]:
        """By setting, the space that it brings if nothing else names one."""
        suggested = {"method": _PAPERS_SPACES[self.method]} if self.method in _PAPERS_SPACES else {}
        return suggested | ({"region": "topology"} if self.region == "body" else {})

    def clashes(self) -> Iterator[Clash]:
        for (first, one), (second, other) in combinations((self._demands | self._suggestions).items(), 2):
            if one != other:
                refusal = (
                    f"{option(first)} means the {one} space, and {option(second)} the {other} space; leave one out"
                )
                yield Clash(first, second, refusal if {first, second} <= set(self._demands) else "")
        if self.summary == "wasserstein":
            yield from (Clash("summary", name, NO_JOINING) for name in ("join", "join_weight") if name in self.chosen)
