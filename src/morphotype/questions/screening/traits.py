"""Who is extreme in size or build. That is no fault."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from morphotype.cohort.cohort import Cohort
from morphotype.elements import element
from morphotype.questions.describe import MAIN_GIRTHS, size_column
from morphotype.spaces.procrustes.shapes import centroid_size
from morphotype.weighted import quantiles

_UNUSUAL_SPREADS = 3.0
_CENTROID_SIZE = "centroid_size"


@element("trait")
@dataclass(frozen=True)
class Trait:
    """The median and robust standard deviation of the log of `size` or, with `girths`, of their sum over it."""

    size: str
    girths: list[str]
    middle: float
    spread: float


def usual_traits(data: Cohort, ids: list[str]) -> list[Trait]:
    """Size; then build from each set of the main girths, largest first, since a new person may lack some."""
    sizes, shapes = _values(data, ids)
    size = size_column(sizes) or _CENTROID_SIZE
    main = list(shapes.filter(regex=MAIN_GIRTHS).columns)
    traits = []
    for girths in [[], *(list(each) for count in range(len(main), 0, -1) for each in combinations(main, count))]:
        if len(logs := _logs(sizes, shapes, size, girths)):
            weights = data.weights[logs.index]
            middle = float(quantiles(logs, weights, [0.5])[0])
            traits.append(Trait(size, girths, middle, 1.4826 * float(quantiles(abs(logs - middle), weights, [0.5])[0])))
    return traits


def unusual_among(data: Cohort, ids: list[str], traits: list[Trait]) -> set[str]:
    """Build is judged by the first trait whose girths a subject has."""
    sizes, shapes = _values(data, ids)
    unusual: set[str] = set()
    for trait in traits:
        logs = _logs(sizes, shapes, trait.size, trait.girths)
        if trait.spread:
            unusual.update(logs.index[(logs - trait.middle).abs() > _UNUSUAL_SPREADS * trait.spread])
        if trait.girths:
            shapes = shapes.drop(logs.index)
    return unusual


def _values(data: Cohort, ids: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Measurements in mm, and those that are good for ratios even without a unit."""
    sizes = data.measurements(ids)
    if data.coordinates and ids:
        sizes = sizes.assign(**{_CENTROID_SIZE: centroid_size([data.coordinates[subject] for subject in ids])})
    return sizes, data.measurements(ids, as_shape=True)


def _logs(sizes: pd.DataFrame, shapes: pd.DataFrame, size: str, girths: list[str]) -> pd.Series:
    """By id, for those who have all that it takes."""
    table = (shapes if girths else sizes).reindex(columns=[size, *girths]).astype(float)
    values = table[girths].sum(axis=1, skipna=False) / table[size] if girths else table[size]
    return np.log(values[(values > 0) & (values < np.inf)])
