"""Who takes part in a fit: random samples of large groups, and the words for who was left out."""

from itertools import compress

import numpy as np
import pandas as pd

from morphotype.study.subjects import listed


def sample_of(ids: list[str], most: int, seed: int) -> tuple[list[str], list[str]]:
    """At most `most` at random, and the rest."""
    is_drawn = np.random.default_rng(seed).permutation(len(ids)) < most
    return list(compress(ids, is_drawn)), list(compress(ids, ~is_drawn))


def in_blocks(ids: list[str], size: int) -> list[list[str]]:
    return [ids[start : start + size] for start in range(0, len(ids), size)]


def blanks_in(table: pd.DataFrame) -> dict[str, str]:
    gaps = table.isna()
    return {str(subject): f"it has no {name}" for subject, name in gaps[gaps.any(axis=1)].idxmax(axis=1).items()}


def left_out_note(start: str, reasons: dict[str, str]) -> list[str]:
    """A sentence for each reason, which counts and names the subjects."""
    by_reason: dict[str, list[str]] = {}
    for subject, reason in reasons.items():
        by_reason.setdefault(reason, []).append(subject)
    return [f"{start} {len(ids)} where {reason}: {listed(ids)}." for reason, ids in by_reason.items()]
