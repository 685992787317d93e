import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from morphotype import (
    InputError,
    PrincipalModes,
    TangentCoordinates,
    centroid_size,
    exp_map,
    log_map,
    preshapes,
    procrustes_distance,
)
from morphotype.analyses.comparison import shape_tests

SHAPES = np.random.default_rng(0).normal(size=(9, 3)) + 0.2 * np.random.default_rng(1).normal(size=(20, 9, 3))


@pytest.mark.parametrize("name", ["gorilla_female", "macaque_male", "digit3", "spanish_women"])
def test_agrees_with_r_shapes(shared, name):
    r = np.load(shared(f"reference/landmarks/procrustes_{name}.npz"))
    landmarks, space = r["landmarks"], TangentCoordinates()
    tangent = space.fit_transform(landmarks)

    def assert_close(ours, key):
        np.testing.assert_allclose(ours, r[key], rtol=1e-9, atol=1e-6)

    assert_close(centroid_size(landmarks), "centroid_size")
    assert_close(procrustes_distance(landmarks, space.mean_shape_), "rho")
    assert procrustes_distance(space.mean_shape_, r["mean_shape"]) < 1e-6
    np.testing.assert_allclose(tangent @ tangent.T, r["tangent_partial"] @ r["tangent_partial"].T, atol=1e-6)
    for kind, key in {"partial": "partial", "log": "expomap"}.items():
        variances = PrincipalModes(5).fit(TangentCoordinates(kind).fit_transform(landmarks)).variances_
        np.testing.assert_allclose(variances, r[f"pca_variance_{key}"][:5], rtol=1e-6)
    for kind in ("riemannian", "full", "partial", "size_and_shape"):
        apart = ~np.eye(8, dtype=bool)
        ours = procrustes_distance(landmarks[:8, None], landmarks[:8], kind)
        np.testing.assert_allclose(ours[apart], r[f"distance_{kind.replace('_', '')}"][apart], rtol=1e-9, atol=1e-6)
    mirrored = landmarks[1] * [-1, 1, 1][: landmarks.shape[2]]
    assert_close(procrustes_distance(landmarks[0], mirrored), "rho_1_to_mirrored_2")
    assert_close(procrustes_distance(landmarks[0], mirrored, reflect=True), "rho_1_to_mirrored_2_reflect")


@pytest.mark.parametrize("dimensions", [2, 3])
def test_synthetic_landmarks_agree_with_r_shapes(dimensions):
    r = json.loads((Path(__file__).parent / "peers" / "procrustes.json").read_text())[str(dimensions)]
    landmarks, space = np.reshape(r["landmarks"], (16, 7, dimensions)), TangentCoordinates()
    tangent = space.fit_transform(landmarks)
    assert procrustes_distance(space.mean_shape_, np.reshape(r["mean"], (7, dimensions))) < 1e-6
    assert centroid_size(landmarks) == pytest.approx(r["size"])
    assert procrustes_distance(landmarks, space.mean_shape_) == pytest.approx(r["rho"], rel=1e-5)
    assert PrincipalModes(5).fit(tangent).variances_ == pytest.approx(r["variances"], rel=1e-5)
    tests = shape_tests(tangent, np.ones(7 * dimensions), np.repeat([0, 1], 8), None, np.ones(16), 0)
    assert tests["F"].tolist() == pytest.approx(r["goodall"], rel=0.01)  # R takes other tangent coordinates


def test_pose_size_and_order_change_no_inner_product():
    moved = SHAPES @ Rotation.random(20, random_state=0).as_matrix() * np.arange(1, 21)[:, None, None] + 1e6
    first, second = (
        TangentCoordinates().fit_transform(SHAPES),
        TangentCoordinates().fit_transform(moved[::-1, ::-1])[::-1],
    )
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-9)


@pytest.mark.parametrize("kind", ["partial", "log"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_tangent_vectors_lead_back_to_their_shapes(kind, dimensions):
    shapes = SHAPES[..., :dimensions]
    space = TangentCoordinates(kind).fit(shapes[:15])
    back = space.inverse_transform(space.transform(shapes))
    np.testing.assert_allclose(procrustes_distance(back, shapes), 0, atol=1e-12)
    np.testing.assert_allclose(centroid_size(back), 1)


def test_log_map_is_as_long_as_the_distance_and_exp_undoes_it():
    pole = preshapes(SHAPES[0])
    vectors = log_map(pole, SHAPES)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=(1, 2)), procrustes_distance(SHAPES, pole), atol=1e-12)
    np.testing.assert_allclose(procrustes_distance(exp_map(pole, vectors), SHAPES), 0, atol=1e-12)


def test_missing_values_name_the_configuration():
    with pytest.raises(InputError, match=r"\[4\]"):
        TangentCoordinates().fit(np.where(np.arange(20)[:, None, None] == 4, np.nan, SHAPES))
