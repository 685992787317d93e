"""The subjects of a study while it is being fitted."""

from dataclasses import dataclass

import pandas as pd

from morphotype.study.descriptors import Portrait, Record, Topology
from morphotype.study.settings import Settings
from morphotype.study.stage import ScanStage


@dataclass
class Cohort:
    """Attributes
    ----------
    given : the user's columns, indexed by id.
    groups : each id's group, or "" without `by`.
    overviews : by id, the `Overview` record of each readable scan.
    """

    settings: Settings
    stage: ScanStage
    given: pd.DataFrame
    groups: pd.Series
    overviews: dict[str, Record]

    def by_group(self, ids: list[str]) -> dict[str, list[str]]:
        """Groups and their members, both sorted, so that the order of the input never matters."""
        members: dict[str, list[str]] = {}
        for subject, group in self.groups[sorted(ids)].items():
            members.setdefault(group, []).append(subject)
        return dict(sorted(members.items()))

    def portraits(self, ids: list[str], topology: Topology | None) -> dict[str, Record]:
        records = self.stage.records(ids, Portrait(topology, self.settings.keep_faces), "Drawing")
        return {subject: record for subject, record in zip(ids, records, strict=True) if record}


def in_group(group: str) -> str:
    """Words to end a sentence about a group with."""
    return f" in group {group}" if group else ""
