"""While the workers read scans, this process is idle. It then loads, or compiles, the kernels that it will need."""

from collections.abc import Collection

import numpy as np

from morphotype.analyses.archetypal.analysis import Archetypoids
from morphotype.analyses.kmeans import kmeans
from morphotype.geometry.scan import Scan
from morphotype.libraries import scipy
from morphotype.records.likenesses import Portrait
from morphotype.report.page import report_template
from morphotype.report.portraits import PortraitView
from morphotype.report.viewer import light_mesh
from morphotype.spaces.procrustes.tangent import TangentCoordinates
from morphotype.spaces.topology.persistence import persistence_diagram
from morphotype.spaces.topology.wasserstein import wasserstein_matrix


def rehearse(questions: Collection[str]) -> None:
    """Each step on a few points. Diagrams come first, since the workers find them on disk if they are done in time."""
    points = np.random.default_rng(0).normal(size=(30, 3))
    diagram = persistence_diagram(points)
    ball = Scan(points, scipy.spatial.ConvexHull(points).simplices)
    light_mesh(PortraitView(Portrait(ball.vertices, ball.faces), "other").portrait)
    report_template()
    if {"types", "archetypes"} & set(questions):
        wasserstein_matrix([diagram], n_jobs=1)
        kmeans(points, np.ones(len(points)), points[:2])
        TangentCoordinates().fit_transform(points.reshape(5, 6, 3).astype(np.float32))
        for count in (2, 3):
            Archetypoids(count, random_state=0).fit(points)
