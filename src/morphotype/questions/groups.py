"""Answer a question for each group apart."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Protocol, Self, TypeVar

import pandas as pd

from morphotype.cohort.cohort import NO_VALUE, Cohort
from morphotype.errors import InputError
from morphotype.questions.base import Answer, Placed, no_columns
from morphotype.reasons import Reason, because
from morphotype.records.descriptors import Descriptors
from morphotype.records.likenesses import Avatar, Mesh, Portrait
from morphotype.threads import in_threads


class Rule(Protocol):
    """Places the members of one group."""

    @property
    def names(self) -> list[str]: ...

    @property
    def records(self) -> Descriptors: ...

    def place(self, data: Cohort, ids: list[str]) -> Placed: ...


class Findings(Protocol):
    """What was found in one group."""

    def tables(self) -> dict[str, pd.DataFrame]: ...


RuleType = TypeVar("RuleType", bound=Rule)
FindingsType = TypeVar("FindingsType", bound=Findings)


@dataclass(frozen=True)
class GroupFit(Generic[RuleType, FindingsType]):
    rule: RuleType
    findings: FindingsType
    columns: pd.DataFrame
    models: dict[str, str | Mesh]
    portraits: dict[str, Portrait]
    avatars: dict[str, Avatar] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class GroupedAnswer(Answer[RuleType], Generic[RuleType, FindingsType]):
    """`rules` and `groups` are by the group's name, which is "" for the whole cohort.

    `sought` names what is found, `given` what each subject gets, and `step` the work.
    """

    sought: ClassVar[str]
    given: ClassVar[str]
    step: ClassVar[str]

    groups: dict[str, FindingsType] = field(default_factory=dict)

    @classmethod
    def of_groups(
        cls, data: Cohort, fit_group: Callable[[Cohort, str, list[str], list[Reason]], GroupFit[RuleType, FindingsType]]
    ) -> Self:
        """`fit_group` takes a group's name, its members and a list to add notes to. An `InputError` skips the group."""
        members = data.by_group(data.sound)

        def attempt(group: str) -> tuple[GroupFit[RuleType, FindingsType] | None, list[Reason]]:
            notes: list[Reason] = []
            try:
                return fit_group(data, group, members[group], notes), notes
            except InputError as error:
                return None, [*notes, because("skipped", what=cls.sought, group=group, why=str(error))]

        outcomes = list(data.progress(in_threads(attempt, members, data.settings.jobs), cls.step, len(members)))
        fits = {group: fit for group, (fit, _) in zip(members, outcomes, strict=True) if fit}
        return cls(
            rules={group: fit.rule for group, fit in fits.items()},
            groups={group: fit.findings for group, fit in fits.items()},
            columns=pd.concat([fit.columns for fit in fits.values()] or [no_columns()]),
            notes=[note for _, notes in outcomes for note in notes],
            models={stem: model for fit in fits.values() for stem, model in fit.models.items()},
            portraits={subject: each for fit in fits.values() for subject, each in fit.portraits.items()},
            avatars={name: each for fit in fits.values() for name, each in fit.avatars.items()},
        )

    def records(self, cohort: Cohort) -> Descriptors:
        """Where groups differ in what they need, no scan is made to give all of it."""
        each = [rule.records for rule in self.rules.values()]
        return tuple(record for record in (each[0] if each else ()) if all(record in own for own in each))

    def summary(self) -> list[str]:
        count = sum(len(rule.names) for rule in self.rules.values())
        return [f"{self.sought}: {count}"] if count else []

    def predict(self, data: Cohort) -> Placed:
        parts = []
        for group, members in data.by_group(data.sound).items():
            why = because("no_group") if group == NO_VALUE else because("not_fitted", group=group)
            rule = self.rules.get(group)
            parts.append(
                rule.place(data, members) if rule else placed(no_columns(), self.given, dict.fromkeys(members, why))
            )
        columns = pd.concat([part.columns for part in parts if len(part.columns)] or [no_columns()])
        return Placed(columns, [blank for part in parts for blank in part.blanks])

    def tables(self) -> dict[str, pd.DataFrame]:
        """With groups, each table has a column `group`."""
        parts: dict[str, list[pd.DataFrame]] = {}
        for group, findings in self.groups.items():
            for stem, table in findings.tables().items():
                if group:
                    table = table.copy()
                    table.insert(int(table.columns[0] == "id"), "group", group)
                parts.setdefault(stem, []).append(table)
        return {stem: pd.concat(tables, ignore_index=True) for stem, tables in parts.items()}


def placed(columns: pd.DataFrame, what: str, left_out: dict[str, Reason]) -> Placed:
    return Placed(columns, [(subject, because("blank", what=what, why=why)) for subject, why in left_out.items()])


def labelled(group: str, label: str) -> str:
    """Labels are unique across groups."""
    return f"{group}-{label}" if group else label
