import numpy as np
import pytest
from sklearn.cluster import KMeans

from svp_trainer.training.encoders.inputs import _k_means


@pytest.mark.parametrize("seed", range(3))
def test_the_centres_are_those_of_scikit_learn(seed):
    wide = np.random.default_rng(seed).normal(size=(600, 9)).astype("f4")
    points = wide[:, 2:7]  # a channel is a slice of the descriptors
    oracle = KMeans(12, init="random", n_init=1, max_iter=10, tol=0, random_state=seed).fit(points)
    assert _k_means(points, 12, seed) == pytest.approx(oracle.cluster_centers_, abs=1e-5)


@pytest.mark.parametrize("points", [1, 8, 200])
def test_points_that_are_few_or_all_alike_still_give_a_codebook(points):
    centres = _k_means(np.ones((points, 4), "f4"), 8, seed=0)
    assert centres.tolist() == [[1.0] * 4] * min(points, 8)
