import numpy as np
import pytest
from gudhi import hera, representations
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.peers import scipy_wasserstein
from morphotype import (
    InputError,
    PersistenceSilhouettes,
    WassersteinDistances,
    landscapes,
    silhouette,
    wasserstein_matrix,
)
from morphotype.report.charts import barcode_chart, diagram_chart, landscape_chart

EMPTY = np.empty((0, 2))
pairs = st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), max_size=7).map(
    lambda rows: np.cumsum(np.reshape(rows, (-1, 2)), axis=1) / 3
)


def random_diagrams(count, size=12):
    random = np.random.default_rng(0)
    return [[np.cumsum(random.random((random.integers(1, size), 2)), axis=1) for _ in range(3)] for _ in range(count)]


@given(st.lists(st.tuples(pairs, pairs), min_size=2, max_size=4))
def test_wasserstein_equals_scipy_with_ties_and_empty_degrees(diagrams):
    expected = [[scipy_wasserstein(first, second) for second in diagrams] for first in diagrams]
    np.testing.assert_allclose(wasserstein_matrix(diagrams), expected, atol=1e-12)


def test_wasserstein_equals_peers_on_large_diagrams():
    first, second = random_diagrams(2, 300)
    ours = wasserstein_matrix([first, second])[0, 1]
    assert ours == pytest.approx(scipy_wasserstein(first, second), rel=1e-12)
    theirs = [
        hera.wasserstein_distance(a, b, order=2, internal_p=2, delta=1e-4) for a, b in zip(first, second, strict=True)
    ]
    assert ours == pytest.approx(np.linalg.norm(theirs), rel=1e-3)


def test_a_lone_point_goes_to_the_diagonal():
    assert wasserstein_matrix([[[[1, 5]]], [EMPTY]])[0, 1] == pytest.approx(np.sqrt(8))


def test_threads_and_new_diagrams_give_the_same_distances():
    diagrams = random_diagrams(210)
    square = wasserstein_matrix(diagrams, n_jobs=1)
    np.testing.assert_array_equal(wasserstein_matrix(diagrams, n_jobs=2), square)
    np.testing.assert_allclose(WassersteinDistances().fit(diagrams).transform(diagrams[:5]), square[:5], atol=1e-12)


def test_endless_classes_are_refused():
    with pytest.raises(InputError, match="never die"):
        wasserstein_matrix([[[[0, np.inf]]]])


@pytest.mark.parametrize(
    ("weighting", "weight"),
    [
        ("birth", lambda p: p[0]),
        ("midlife", lambda p: (p[1] + p[0]) / (p[1] - p[0])),
        ("persistence", lambda p: p[1] - p[0]),
        ("uniform", lambda p: 1),
    ],
)
def test_silhouettes_equal_gudhi(weighting, weight):
    part = random_diagrams(1)[0][1]
    peer = representations.Silhouette(weight=weight, resolution=50, sample_range=[0, 2])
    np.testing.assert_allclose(silhouette(part, np.linspace(0, 2, 50), weighting), peer(part), atol=1e-12)


def test_landscapes_equal_gudhi():
    part = random_diagrams(1)[0][1]
    peer = representations.Landscape(num_landscapes=3, resolution=50, sample_range=[0, 2])
    np.testing.assert_allclose(landscapes(part, np.linspace(0, 2, 50), 3).ravel(), peer(part), atol=1e-12)


def test_silhouette_vectors_are_standardised_as_one_matrix():
    diagrams = random_diagrams(8)
    space = PersistenceSilhouettes()
    vectors = space.fit_transform(diagrams)
    assert vectors.shape == (8, 525)
    assert (vectors.mean(), vectors.std()) == pytest.approx((0, 1))
    np.testing.assert_array_equal(space.transform(diagrams[3:4]), vectors[3:4])


def test_empty_diagrams_give_zero_silhouettes():
    assert not PersistenceSilhouettes().fit_transform([[EMPTY] * 3] * 2).any()
    assert not landscapes(EMPTY, [0, 1]).any()


def test_an_empty_diagram_gives_empty_plots():
    empty = [np.empty((0, 2))] * 3
    assert landscape_chart(empty, "birth")["data"] == []
    assert [trace.get("name") for trace in barcode_chart(empty)["data"]] == [
        "H0",
        None,
    ]  # the endless bar, and its arrow
    assert [trace["mode"] for trace in diagram_chart(empty)["data"]] == ["lines"]  # the diagonal
