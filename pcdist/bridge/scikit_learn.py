"""A fitted Gaussian mixture of scikit-learn as a Circuit. Nothing here imports that library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcdist.bridge.library import comes_from
from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidInput, Unsupported


def from_scikit_learn(model: Any, names: Sequence[str] | None = None) -> Circuit:
    """The distribution that a GaussianMixture or BayesianGaussianMixture samples from.

    By default its variables are the columns of the data frame that it was fitted on, or else x1, x2, ….
    """
    if comes_from(model, "hmmlearn"):
        raise Unsupported(
            f"The {type(model).__name__} is a hidden Markov model of hmmlearn: a distribution of sequences, which "
            "pcdist does not read. Compare the logs themselves, or a GaussianMixture that is fitted to each."
        )
    if not any(base.__module__.startswith("sklearn.mixture") for base in type(model).__mro__):
        raise InvalidInput(
            f"Expected scikit-learn's GaussianMixture or BayesianGaussianMixture, not {type(model).__name__}."
        )
    if not hasattr(model, "covariances_"):
        raise InvalidInput(f"The {type(model).__name__} has no parameters yet. Fit it first.")
    count = model.means_.shape[1]
    if names is None:
        names = getattr(model, "feature_names_in_", [f"x{number}" for number in range(1, count + 1)])
    if isinstance(names, str) or len(names) != count:
        raise InvalidInput(f"The mixture has {count} variables, so `names` must be a list of as many.")
    own = list(map(str, names))
    builder, parts = CircuitBuilder([Variable(name, "continuous") for name in own]), []
    for number, mean in enumerate(model.means_):
        spread = model.covariances_ if model.covariance_type == "tied" else model.covariances_[number]
        if np.ndim(spread) == 2:
            parts.append(builder.multivariate_gaussian(own, mean, spread, name=number))
        else:
            shapes = zip(own, mean.tolist(), np.sqrt(spread * np.ones(count)).tolist(), strict=True)
            parts.append(builder.product([builder.gaussian(*shape, name=number) for shape in shapes]))
    return builder.build(builder.sum(parts, model.weights_.tolist()))
