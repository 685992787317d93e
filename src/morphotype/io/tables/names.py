"""Column names and labels, however they are spelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import pandas as pd

_ID_NAMES = ("id", "subjectid", "scanid", "participantid", "subject", "scan", "participant", "filename", "file")
_SEX_WORDS = dict.fromkeys(("f", "w", "female", "females", "woman", "women", "girl", "girls"), "female") | (
    dict.fromkeys(("m", "male", "males", "man", "men", "boy", "boys"), "male")
)


def composed(text: str) -> str:
    """With each accented letter as one character. macOS gives file names as a letter and then its accent."""
    return unicodedata.normalize("NFC", text)


def name_key(name: str) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", composed(name).casefold())


def find_column(columns: Iterable[str], name: str) -> str | None:
    matches = [column for column in columns if name_key(column) == name_key(name)]
    return name if name in matches else next(iter(matches), None)


def find_id_column(columns: Iterable[str]) -> str | None:
    listed = list(columns)
    return next((found for name in _ID_NAMES if (found := find_column(listed, name))), None)


def row_labels(table: pd.DataFrame) -> pd.Series:
    """What a message calls each row: its id, or else its number."""
    numbered = "row " + pd.Series(range(1, len(table) + 1), table.index).astype(str)
    return table[name].fillna(numbered) if (name := find_id_column(table.columns)) else numbered


def sex_of(word: str) -> str | None:
    return _SEX_WORDS.get(word.casefold())


def unify_spellings(column: pd.Series) -> pd.Series:
    """Text labels, with values that differ only in letter case (or as `M` and `male`) given their commonest form."""
    text = column.map(lambda value: f"{value:.15g}" if isinstance(value, float) else str(value), na_action="ignore")
    counts = Counter(text.dropna())
    is_sex = name_key(str(column.name)) in ("sex", "gender")
    keys = {word: (is_sex and sex_of(word)) or composed(word).casefold() for word in counts}
    commonest = {keys[word]: word for word in sorted(counts, key=lambda word: (counts[word], word))}
    return text.map({word: commonest[key] for word, key in keys.items()})
