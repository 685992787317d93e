"""The experiments of the currents paper: `python -m examples.currents_experiments [MPEG7_FOLDER]`.

Each has two scenarios: all shapes of one length, in three classes; and half of each class enlarged by 1.5, in six.
"""

import sys
from pathlib import Path

import numpy as np
import trimesh
from sklearn.metrics import adjusted_rand_score

from morphotype import CurrentsEmbedding, Morphotypes, Scan, read_scan


def silhouettes(folder):
    """Cars, faces and watches of MPEG-7 CE-Shape-1 Part B, 200 long, by class."""
    classes = {"car": [], "face": [], "watch": []}
    for path in sorted(Path(folder).glob("*.gif")):
        name = path.stem.split("-")[0]
        if name in classes and path.stem not in ("watch-2", "watch-8"):  # the paper drops these two
            points = read_scan(path).vertices @ ([[0, 1], [-1, 0]] if name == "face" else np.eye(2))
            classes[name].append(Scan((points - points.mean(axis=0)) * 200 / np.ptp(points[:, 0])))
    return list(classes.values())


def solids():
    """Ten each of synthetic ellipsoids, spheres and pears, all 2 high, by class."""
    ball, random = trimesh.creation.icosphere(3), np.random.default_rng(0)
    height = ball.vertices[:, 1:2]
    widths = (0.6 + 0 * height, 1 + 0 * height, 0.72 - 0.35 * np.tanh(3 * height))
    return [
        [
            Scan(ball.vertices * np.where([1, 0, 1], width * random.uniform(0.96, 1.04, 3), 1), ball.faces)
            for _ in range(10)
        ]
        for width in widths
    ]


def experiment(classes, two_sizes):
    """λ, and the adjusted Rand index of k-means against the true classes."""
    random, shapes, truth = np.random.default_rng(0), [], []
    for label, members in enumerate(classes):
        for number, shape in enumerate(members):
            is_large = two_sizes and number % 2
            scale = (1.5 if is_large else 1) * (random.uniform(1, 1.1) if two_sizes else 1)
            shapes.append(Scan(shape.vertices * scale, shape.faces))
            truth.append(2 * label + is_large)
    space = CurrentsEmbedding()
    labels = Morphotypes(len(set(truth)), "kmeans").fit_predict(space.fit_transform(shapes))
    return space.bandwidth_, adjusted_rand_score(truth, labels)


if __name__ == "__main__":
    for title, classes in {
        "Solids": solids(),
        **({"MPEG-7": silhouettes(sys.argv[1])} if sys.argv[1:] else {}),
    }.items():
        for two_sizes in (False, True):
            print(
                "{}, {} classes: λ = {:.4g}, adjusted Rand index {:.2f}".format(
                    title, 3 + 3 * two_sizes, *experiment(classes, two_sizes)
                )
            )
