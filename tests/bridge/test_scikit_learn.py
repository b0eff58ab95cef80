"""Fitted mixtures of scikit-learn, against that library's own likelihoods."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

import pcdist
from benchmarks.mixtures import random_mixture

ROWS = pl.DataFrame(pcdist.sample(random_mixture(0, 3, 3, spread=3).circuit(), 600, seed=0))
ROWS = ROWS.rename({"x0": "z", "x1": "a", "x2": "m"})
TYPES = ["full", "tied", "diag", "spherical"]


@pytest.mark.parametrize("kind", TYPES)
def test_likelihoods_agree(kind):
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(ROWS)
    for rows in (ROWS, ROWS * 1000):
        assert pcdist.log_likelihood(model, rows) == pytest.approx(model.score_samples(rows), rel=1e-11)


@pytest.mark.parametrize("kind", TYPES)
def test_a_bayesian_mixture_is_what_it_samples_from(kind):
    """Its own `score_samples` is a variational bound, and no density."""
    model = BayesianGaussianMixture(n_components=3, covariance_type=kind, random_state=0).fit(ROWS)
    plain = GaussianMixture(3, covariance_type=kind).fit(ROWS)
    plain.weights_, plain.means_ = model.weights_, model.means_
    plain.precisions_cholesky_ = model.precisions_cholesky_
    assert pcdist.log_likelihood(model, ROWS) == pytest.approx(plain.score_samples(ROWS), rel=1e-11)


def test_the_columns_of_an_array_are_named_as_in_a_table():
    array = ROWS.to_numpy()
    model = GaussianMixture(2, random_state=0).fit(array.astype(np.float32))
    assert pcdist.mean_log_likelihood(model, array) == pytest.approx(model.score(array), rel=1e-5)
    assert pcdist.log_likelihood(pcdist.from_scikit_learn(model, ROWS.columns), ROWS).mean() == pytest.approx(
        model.score(array), rel=1e-5
    )
    assert pcdist.l1(model, model).upper == 0


def test_other_models_are_named():
    with pytest.raises(pcdist.InvalidInput, match="Fit it first"):
        pcdist.sample(GaussianMixture(), 1)
    with pytest.raises(pcdist.InvalidInput, match="not KMeans"):
        pcdist.sample(KMeans(), 1)


@pytest.mark.parametrize(
    ("module", "words"), [("hmmlearn.hmm", "hidden Markov model"), ("own", "not GaussianHMM")]
)
def test_another_model_with_covariances_is_named_for_what_it_is(module, words):
    """hmmlearn's models derive from scikit-learn's base, and call their parameters otherwise."""
    model = type("GaussianHMM", (BaseEstimator,), {"__module__": module, "covariance_type": "diag"})()
    with pytest.raises(pcdist.InvalidInput, match=words):
        pcdist.l1(model, model)
