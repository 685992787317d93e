import kmedoids
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.cluster import AgglomerativeClustering, KMeans

from morphotype import InputError, LateSingletons, Morphotypes, discrimination_curves, discrimination_index
from morphotype.analyses.clustering import METHODS, _adjusted_rand
from morphotype.analyses.indices import PartitionFigures
from morphotype.analyses.kmeans import kmeans
from morphotype.analyses.pam import build_medoids, swap_medoids

CONTINUUM = np.random.default_rng(0).normal(size=(120, 4))
DISTANCES = cdist(CONTINUUM, CONTINUUM)
ONES = np.ones(len(DISTANCES))


def blobs(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return 12 * np.eye(8)[labels] + np.random.default_rng(0).normal(size=(len(labels), 8)), labels


@pytest.mark.parametrize("method", ["ward", "complete", "kmeans", "pam"])
@pytest.mark.parametrize("sizes", [(40, 30), (40, 30, 20, 15, 10)])
def test_finds_planted_types_and_their_number(method, sizes):
    features, labels = blobs(sizes)
    np.testing.assert_array_equal(Morphotypes(method=method).fit_predict(features), labels)


@pytest.mark.parametrize("method", METHODS)
def test_fitted_subjects_get_their_own_type_back(method):
    model = Morphotypes(6, method).fit(CONTINUUM)
    np.testing.assert_array_equal(model.predict(CONTINUUM), model.labels_)


@pytest.mark.parametrize("method", ["ward", "complete", "pam"])
def test_distances_give_the_types_of_features(method):
    model = Morphotypes(5, method, "precomputed").fit(DISTANCES)
    np.testing.assert_array_equal(model.labels_, Morphotypes(5, method).fit_predict(CONTINUUM))
    np.testing.assert_array_equal(model.predict(DISTANCES[:9]), model.labels_[:9])


@pytest.mark.parametrize("method", ["ward", "complete"])
def test_linkages_equal_scikit_learn(method):
    theirs = AgglomerativeClustering(7, linkage=method).fit_predict(CONTINUUM)
    assert metrics.adjusted_rand_score(Morphotypes(7, method).fit_predict(CONTINUUM), theirs) == 1


@pytest.mark.parametrize("k", [1, 2, 5, 11])
def test_pam_equals_its_peer(k):
    assert set(swap_medoids(DISTANCES, ONES, build_medoids(DISTANCES, ONES, k))) == set(
        kmedoids.pam(DISTANCES, k, init="build").medoids
    )


def test_indices_and_figures_equal_their_definitions():
    labels = Morphotypes(4).fit_predict(CONTINUUM)
    figures = PartitionFigures(DISTANCES, DISTANCES**2, labels, ONES)
    clusters = [CONTINUUM[labels == label] for label in range(4)]
    means = np.array([cluster.mean(axis=0) for cluster in clusters])
    widths = metrics.silhouette_samples(CONTINUUM, labels)
    assert figures.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(CONTINUUM, labels))
    assert figures.silhouette == pytest.approx(np.mean([widths[labels == label].mean() for label in range(4)]))
    assert figures.dunn == pytest.approx(pdist(means).min() / max(pdist(cluster).max() for cluster in clusters))
    assert figures.within_squares == pytest.approx(((CONTINUUM - means[labels]) ** 2).sum())
    first, to_mean = clusters[0], np.linalg.norm(clusters[0] - means[0], axis=1)
    medoid = cdist(first, first).sum(axis=1).argmin()
    expected = [len(first), len(first) / 120, pdist(first).mean(), pdist(first).max(), to_mean.mean(), to_mean[medoid]]
    np.testing.assert_allclose(figures.table().iloc[0], expected)


def test_more_types_than_distinct_people_is_refused():
    with pytest.raises(InputError, match="there are 2"):
        Morphotypes(3).fit(np.tile(CONTINUUM[:2], (6, 1)))


def test_discrimination_index_follows_equation_4():
    assert discrimination_index([0, 0, 0, 0, 1, 1], list("mmmffm")) == pytest.approx(2 / 6 * 4 * 0.25)
    features, labels = blobs((30, 30))
    curves = discrimination_curves(features, labels)
    assert set(curves["clusters"]) == set(range(2, 31))
    assert (curves["index"] == 1).all()


def test_late_singletons_need_no_labels():
    cohorts = np.random.default_rng(0).normal(size=(30, 120, 4))
    assert np.mean([LateSingletons("euclidean").fit(cohort).scores_ > 1 for cohort in cohorts]) < 0.005
    features = np.vstack([CONTINUUM, 15 * np.eye(4)[:2]])
    model = LateSingletons("euclidean").fit(features)
    assert model.scores_[120:].min() > max(1, model.scores_[:120].max())
    np.testing.assert_allclose(model.score_samples(features), model.scores_)


def test_a_new_subject_scores_as_if_it_had_been_in_the_tree():
    model = LateSingletons("euclidean").fit(CONTINUUM)
    for newcomer in 2 * np.random.default_rng(1).normal(size=(8, 1, 4)):
        joined = LateSingletons("euclidean").fit(np.vstack([CONTINUUM, newcomer])).heights_[-1]
        assert model.score_samples(newcomer)[0] * model.cut_ == pytest.approx(joined)


def test_known_faults_give_the_papers_criterion():
    """Four of five isolated with no false alarm is the paper's 90%."""
    features = np.vstack([CONTINUUM, 15 * np.eye(4)])
    known = np.isin(np.arange(124), [0, 120, 121, 122, 123])
    model = LateSingletons("euclidean").fit(features, known)
    assert model.criterion_["criterion"].max() == pytest.approx(0.9)
    assert list(np.flatnonzero(model.scores_ > 1)) == [120, 121, 122, 123]


@pytest.mark.parametrize("is_far", [False, True], ids=["from rows", "with a centre that nobody is near"])
def test_kmeans_equals_scikit_learn(is_far):
    random = np.random.default_rng(0)
    rows, weights = random.normal(size=(5000, 3)), random.integers(1, 5, 5000).astype(float)
    start = rows[:7] + np.outer(np.arange(7) == 6, [50 * is_far, 0, 0])
    theirs = KMeans(7, init=start, n_init=1, tol=0, max_iter=1000).fit_predict(rows, sample_weight=weights)
    np.testing.assert_array_equal(kmeans(rows, weights, start), theirs)


@pytest.mark.parametrize("agreeing", [0, 0.7, 1])
def test_the_adjusted_rand_index_equals_scikit_learns(agreeing):
    first, other = np.random.default_rng(0).integers(4, size=(2, 300))
    second = np.where(np.arange(300) < 300 * agreeing, first, other)
    shared = np.bincount(4 * first + second).reshape(4, 4)
    assert _adjusted_rand(shared) == pytest.approx(metrics.adjusted_rand_score(first, second))
