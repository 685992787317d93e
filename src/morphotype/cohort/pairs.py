"""Which two feet are one person's."""

import re

import pandas as pd

from morphotype.io.tables.names import find_column

_SIDE = re.compile(
    r"(?i:(?<![^\W\d_])(?:left|right|links|rechts|[lr][ft]?)(?![^\W\d_]))|(?<=[a-z])(?:Left|Right|L|R)(?![a-z])"
)
_PERSON_COLUMNS = ("person", "person_id", "participant", "owner", "wearer")


def pairs_of(given: pd.DataFrame) -> dict[str, str]:
    """By id, the other foot. A column such as `person` says, or else the ids differ only in a word for the side."""
    ids = given.index.to_series()
    if column := find_column(given.columns, *_PERSON_COLUMNS):
        people = given[column]
    elif find_column(given.columns, "side", "foot"):
        people = ids.str.replace(_SIDE, "", regex=True).str.removesuffix("#2")  # a table's id, on two rows
    else:
        people = ids.str.replace(_SIDE, "", regex=True).where(ids.str.contains(_SIDE))
    people = people.dropna()
    twos = ids[people.index[people.map(people.value_counts()) == 2]].groupby(people)
    first, second = twos.first().tolist(), twos.last().tolist()
    return dict(zip(first + second, second + first, strict=True))
