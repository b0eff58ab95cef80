"""A compiled circuit of cirkit as a Circuit, whether or not it is folded and optimised."""

from functools import reduce
from typing import Any

import numpy as np

from pcdist.bridge.tensors import floats, unknown
from pcdist.circuit.circuit import Circuit, Integers
from pcdist.circuit.layers import LayerBuilder, logits_of, logs_of
from pcdist.errors import InvalidInput, Unsupported

_LEAVES = "categorical, embedding, binomial and Gaussian"


def from_cirkit(model: Any) -> Circuit:
    """cirkit's own evaluation routes the values between layers. Here they are the numbers of our nodes."""
    if not hasattr(model, "evaluate"):
        raise InvalidInput(
            f"cirkit's {type(model).__name__} is not compiled. Pass what `cirkit.pipeline.compile` gives."
        )
    if any("Complex" in layer.semiring.__name__ for layer in model.layers):
        raise Unsupported(
            "The circuit is compiled for complex numbers, as squared circuits are, and pcdist reads only "
            "monotonic ones. Compare tables of samples from it."
        )
    builder = LayerBuilder()
    like = next(iter(model.inputs)).scope_idx.long()

    def add(layer: Any, inputs: Any = None) -> Any:
        if hasattr(layer, "scope_idx"):
            nodes = _leaves(builder, layer)
        else:
            nodes = _inner(builder, layer, inputs.cpu().numpy()[:, :, 0])
        return like.new_tensor(nodes[:, None])

    return builder.finished(model.evaluate(module_fn=add).cpu().numpy())


def _leaves(builder: LayerBuilder, layer: Any) -> Integers:
    """By fold and unit."""

    def each_fold(add: Any, *parameters: Any) -> Integers:
        return np.array([add(*fold) for fold in zip(layer.scope_idx[:, 0].tolist(), *parameters, strict=True)])

    match type(layer).__name__:
        case "TorchCategoricalLayer":
            logs = logs_of(floats(layer.probs())) if layer.logits is None else floats(layer.logits())
            return each_fold(builder.categoricals, logs)
        case "TorchEmbeddingLayer":
            return each_fold(builder.categoricals, logs_of(floats(layer.weight())))
        case "TorchBinomialLayer":
            logits = logits_of(floats(layer.probs())) if layer.logits is None else floats(layer.logits())
            return each_fold(builder.binomials, [layer.total_count] * len(logits), logits)
        case "TorchGaussianLayer":
            nodes = each_fold(builder.gaussians, floats(layer.mean()), floats(layer.stddev()))
            if layer.log_partition is None:
                return nodes
            return builder.sums(nodes[..., None], floats(layer.log_partition())[..., None])
    raise unknown(layer, "cirkit", _LEAVES)


def _inner(builder: LayerBuilder, layer: Any, inputs: Integers) -> Integers:
    """From nodes by fold, input and unit, to nodes by fold and unit."""

    def mixed(terms: Integers) -> Integers:
        return builder.sums(terms[:, None], logs_of(floats(layer.weight())))

    match type(layer).__name__:
        case "TorchHadamardLayer":
            return builder.products(inputs.swapaxes(1, 2))
        case "TorchKroneckerLayer":
            return reduce(builder.pairs, inputs.swapaxes(0, 1))
        case "TorchSumLayer":
            return mixed(inputs.reshape(len(inputs), -1))
        case "TorchCPTLayer":
            return mixed(builder.products(inputs.swapaxes(1, 2)))
        case "TorchTuckerLayer":
            return mixed(reduce(builder.pairs, inputs.swapaxes(0, 1)))
        case "TorchTensorDotLayer":
            logs = logs_of(floats(layer.weight()))
            terms = inputs.reshape(len(inputs), logs.shape[2], -1).swapaxes(1, 2)
            return builder.sums(terms[:, :, None], logs[:, None]).reshape(len(inputs), -1)
    raise unknown(layer, "cirkit", _LEAVES)
