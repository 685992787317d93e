"""Change a shape as little as will give it some measurements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

EXACT = 2e-4
"""The leeway, as a share, of a measurement that must be met."""


@dataclass(frozen=True)
class Sculptor:
    """`slopes` [m, k] say how the logs of the measurements `names` change with each parameter, near a usual shape.
    `covariance` [k, k] is that of the parameters among such shapes."""

    names: list[str]
    slopes: np.ndarray
    covariance: np.ndarray

    def step(
        self,
        parameters: np.ndarray,
        found: Mapping[str, float],
        wanted: Mapping[str, float],
        leeways: Mapping[str, float],
    ) -> np.ndarray:
        """The likeliest parameters that give what is `wanted`, if those at hand give what was `found`."""
        names = [name for name in leeways if np.isfinite(found[name])]
        slopes = self.slopes[[self.names.index(name) for name in names]]
        gaps = np.log([wanted[name] / found[name] for name in names]) + slopes @ parameters
        spread = slopes @ self.covariance @ slopes.T + np.diag([leeways[name] ** 2 for name in names])
        return self.covariance @ slopes.T @ np.linalg.solve(spread, gaps)


def slopes_of(measure: Callable[[np.ndarray], Mapping[str, float]], steps: np.ndarray) -> np.ndarray:
    """[m, k] for a `Sculptor`, by a step each way along each parameter."""
    ends = np.log([[list(measure(sign * step).values()) for step in np.diag(steps)] for sign in (1, -1)])
    return (ends[0] - ends[1]).T / (2 * steps)
