"""The key from ids to pseudonyms. It only ever grows, so a pseudonym always means one person."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from morphotype.errors import SettingsError, as_wrong_call
from morphotype.io.tables.names import composed
from morphotype.io.tables.reading import read_table

_DIGITS = 4


@dataclass(frozen=True)
class Key:
    """`real_ids` is by pseudonym. An id that the user has erased is "", and its pseudonym is not given again."""

    real_ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Key":
        with as_wrong_call():
            table = read_table(path)
        if not {"pseudonym", "id"} <= set(table) or not table["pseudonym"].astype(str).str.fullmatch(r"P\d+").all():
            raise SettingsError(f"{path}: needs its columns pseudonym and id as they were written; put it back")
        return cls(dict(zip(table["pseudonym"], table["id"].fillna(""), strict=True)))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.real_ids.items(), columns=["pseudonym", "id"])

    def naming(self, ids: Iterable[str]) -> tuple["Key", dict[str, str]]:
        """The key with everyone in it, and their pseudonyms by id. Newcomers are numbered on, in the order of their ids."""
        real_ids, names = dict(self.real_ids), {}
        free = {composed(real).strip(): pseudonym for pseudonym, real in real_ids.items() if real}
        last = max(real_ids, key=lambda pseudonym: int(pseudonym[1:]), default="P" + "0" * _DIGITS)
        number = int(last[1:])
        for subject in sorted(ids):
            if not (name := free.pop(composed(subject).strip(), "")):
                number += 1
                name = f"P{number:0{len(last) - 1}}"
            names[subject], real_ids[name] = name, subject
        return Key(real_ids), names
