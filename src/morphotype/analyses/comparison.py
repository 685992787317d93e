"""Do groups differ? Permutation tests in any space, and differences of means with their intervals."""

from itertools import combinations

import numpy as np
import pandas as pd

from morphotype.libraries import scipy
from morphotype.weighted import effective_size

PERMUTATIONS = 999
_FEWEST = 1.5  # people of equal weight: one has no spread


def coordinates_of(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores [n, p] and signs [p], under which signed sums of squares give these distances even if they are not Euclidean."""
    squares = distances**2
    sizes, axes = np.linalg.eigh((squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean()) / 2)
    return (axes * np.sqrt(abs(sizes)))[:, ::-1], np.sign(sizes)[::-1]


def shape_tests(
    X: np.ndarray, signs: np.ndarray, groups: np.ndarray, sizes: np.ndarray | None, weights: np.ndarray, seed: int
) -> pd.DataFrame:
    """Rows `groups`, and with `sizes` [n] also `size` and `after size`: `df`, `F`, `r_squared` and `p`.

    F is Goodall's: sums of squares are added over all the features. Each test permutes what the terms before it leave.
    """
    root = np.sqrt(weights / weights.mean())[:, None]
    one, members = np.ones((len(X), 1)), (groups[:, None] == np.unique(groups)[1:]).astype(float)
    tests = {"groups": (one, members)}
    if sizes is not None:
        tests |= {"size": (one, sizes[:, None]), "after size": (np.column_stack([one, sizes]), members)}
    total, rows = float((_left_by(root * one, root * X) ** 2).sum(axis=0) @ signs), {}
    for name, (before, term) in tests.items():
        basis = np.linalg.qr(root * np.column_stack([before, term]))[0]
        rest, count, random = _left_by(root * before, root * X), term.shape[1], np.random.default_rng(seed)
        whole, freedom = (rest**2).sum(axis=0) @ signs, len(X) - basis.shape[1]
        orders = (random.permutation(len(X)) if trial else np.arange(len(X)) for trial in range(PERMUTATIONS + 1))
        # Weights belong to people, so the terms' rows are shuffled and weighted anew.
        bases = (
            basis[order] if not np.ptp(weights) else np.linalg.qr(root * np.column_stack([before, term])[order])[0]
            for order in orders
        )
        squares = np.array([(each.T @ rest) ** 2 @ signs for each in bases])
        explained = squares[:, -count:].sum(axis=1)
        ratios = explained / count / (np.maximum(whole - squares.sum(axis=1), 1e-300) / freedom)
        rows[name] = (
            count,
            freedom,
            ratios[0],
            explained[0] / max(total, 1e-300),
            np.mean(ratios >= ratios[0] * (1 - 1e-12)),
        )
    return pd.DataFrame(rows.values(), list(rows), ["df", "df_residual", "F", "r_squared", "p"])


def _left_by(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    basis = np.linalg.qr(terms)[0]
    return values - basis @ (basis.T @ values)


def differences(values: pd.DataFrame, groups: pd.Series, weights: pd.Series) -> pd.DataFrame:
    """For each column and each two groups, the second's mean less the first's, with Welch's 95% interval."""
    rows = []
    for name, column in values.items():
        moments = {}
        for group, own in column.dropna().groupby(groups):
            masses = weights[own.index].to_numpy()
            mean, count = np.average(own, weights=masses), effective_size(masses)
            if count > _FEWEST:
                moments[group] = (
                    len(own),
                    mean,
                    masses**2 @ (own - mean) ** 2 / masses.sum() ** 2 * count / (count - 1),
                    count - 1,
                )
        for first, second in combinations(moments, 2):
            counts, means, variances, freedoms = np.transpose([moments[first], moments[second]])
            freedom = variances.sum() ** 2 / max((variances**2 / freedoms).sum(), 1e-300)
            gap, margin = means[1] - means[0], scipy.special.stdtrit(max(freedom, 1), 0.975) * np.sqrt(variances.sum())
            rows.append((name, first, second, *counts.astype(int), *means, gap, gap - margin, gap + margin))
    names = [
        "measurement",
        "first",
        "second",
        "n_first",
        "n_second",
        "mean_first",
        "mean_second",
        "difference",
        "low",
        "high",
    ]
    return pd.DataFrame(rows, columns=names)
