"""The comparisons of the archetypoid paper: `python -m examples.archetypoid_comparisons ANSUR.csv [FEET]`."""

import sys
import tempfile

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from morphotype import Archetypoids, PrincipalModes, read_table, run


def against_kmeans_and_pca(path):
    """Percentiles in foot length and breadth of each method's cases. k-means gives central ones, PCA nobody real."""
    table = read_table(path)[["footlength", "footbreadthhorizontal"]]
    X = ((table - table.mean()) / table.std()).to_numpy()
    modes = PrincipalModes().fit(X)
    cases = {
        "archetypoid": Archetypoids(3, random_state=0).fit(X).archetypes_,
        "k-means centre": KMeans(3, n_init=10, random_state=0).fit(X).cluster_centers_,
        "end of a principal axis": modes.inverse_transform(
            2.45 * np.kron(np.diag(np.sqrt(modes.variances_)), [[1], [-1]])
        ),
    }
    rows = [(method, *(100 * (case >= X).mean(axis=0))) for method, found in cases.items() for case in found]
    return pd.DataFrame(rows, columns=["method", "length", "breadth"]).round()


def landmarks_against_measurements(feet):
    """Tables 1 and 2: percentile profiles of three archetypoids from all vertices, and from seven ratios to length."""
    with tempfile.TemporaryDirectory() as out:
        studies = {
            space: run(feet, out, questions=["archetypes"], archetypes={"count": 3, "space": space})
            for space in ("procrustes", "measurements")
        }
    return pd.concat(
        {
            space: study.tables["archetypes"].set_index("id").filter(like="percentile")
            for space, study in studies.items()
        }
    )


if __name__ == "__main__":
    print(against_kmeans_and_pca(sys.argv[1]).to_string(index=False))
    if sys.argv[2:]:
        print(landmarks_against_measurements(sys.argv[2]).T.to_string())
