"""A module of SPFlow 1 as a Circuit. Each of its layers has nodes by feature, channel and repetition."""

import math
from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from pcdist.bridge.tensors import bottom_up, floats, unknown
from pcdist.circuit.circuit import Circuit, Integers
from pcdist.circuit.layers import NOTHING, LayerBuilder
from pcdist.errors import Unsupported

_LEAVES = "categorical, Bernoulli, binomial, normal and Chow-Liu"
_WRAPPED = {"RatSPN": "root_node", "Einet": "root_node", "NaiveBayes": "root_node", "ImageWrapper": "module"}


def from_spflow(model: Any) -> Circuit:
    """Inside, a layer's axes are feature, repetition and channel, since sums are over the last."""
    builder = LayerBuilder()
    outputs = bottom_up(model, _inputs, partial(_layer, builder))
    return builder.finished(builder.products(np.moveaxis(np.asarray(outputs), 0, -1)))


def _kind(module: Any) -> str:
    """A user's subclass counts as its base, unless it has a likelihood of its own."""
    for base in type(module).__mro__:
        if base.__module__.startswith("spflow.") or "log_likelihood" in vars(base):
            break
    return base.__name__


def _inputs(module: Any) -> list[Any]:
    kind = _kind(module)
    if any(word in kind for word in ("SOCS", "SOS", "Signed")):
        raise Unsupported(
            f"SPFlow's {kind} is a squared or signed circuit, and pcdist reads only monotonic ones. "
            "Compare tables of samples from it."
        )
    inputs = getattr(module, "_modules", {}).get(_WRAPPED.get(kind, "inputs"), ())
    return list(inputs) if isinstance(inputs, Iterable) else [inputs]


def _layer(builder: LayerBuilder, module: Any, inputs: list[Any]) -> Any:
    """A split gives a list of layers."""
    if not inputs:
        return _leaves(builder, module)
    parts = [part for each in inputs for part in (each if isinstance(each, list) else [each])]
    first = parts[0]

    def weights(*axes: int) -> Any:
        return floats(module.log_weights).transpose(axes)

    def elementwise() -> Integers:
        return builder.products(np.stack(np.broadcast_arrays(*parts), axis=-1))

    match _kind(module):
        case "RatSPN" | "Einet" | "NaiveBayes" | "ImageWrapper" | "ConvPc":
            return first
        case "Cat":
            return np.concatenate(parts, axis=_axis(module))
        case "SplitConsecutive":
            size, axis = len(first) // module.num_splits, _axis(module)
            return np.split(first, range(size, first.shape[axis], size), axis=axis)
        case "SplitInterleaved":
            return [first[start :: module.num_splits] for start in range(module.num_splits)]
        case "SplitByIndex":
            return [first[list(chosen)] for chosen in module.indices]
        case "Product":
            return builder.products(np.moveaxis(first, 0, -1))[None]
        case "ElementwiseProduct":
            return elementwise()
        case "OuterProduct":
            return reduce(builder.pairs, parts)
        case "Factorize":
            chosen = floats(module.indices).transpose(1, 2, 0)[:, :, None] > 0
            return builder.products(np.where(chosen, np.moveaxis(first, 0, -1), NOTHING))
        case "ProdConv":
            return builder.products(_windows(module, first))
        case "Sum":
            return builder.sums(first[:, :, None], weights(0, 3, 2, 1))
        case "RepetitionMixingLayer":
            return builder.sums(first.swapaxes(1, 2), weights(0, 1, 2))[:, None]
        case "ElementwiseSum":
            terms = np.stack(np.broadcast_arrays(*parts), axis=-1)[:, :, :, None]
            nodes = builder.sums(terms, weights(0, 4, 1, 2, 3))
            return nodes.reshape(*nodes.shape[:2], -1)
        case "LinsumLayer":
            return builder.sums(elementwise()[:, :, None], weights(0, 2, 1, 3))
        case "EinsumLayer":
            logs = weights(0, 2, 1, 3, 4)
            return builder.sums(builder.pairs(*parts[:2])[:, :, None], logs.reshape(*logs.shape[:3], -1))
        case "SumConv":
            side = math.isqrt(len(first))
            size = module.kernel_size if side >= module.kernel_size else 1
            rows, columns = np.divmod(np.arange(len(first)), side)
            return builder.sums(first[:, :, None], weights(2, 3, 4, 0, 1)[rows % size, columns % size])
    raise unknown(module, "SPFlow", _LEAVES)


def _axis(module: Any) -> int:
    """SPFlow counts rows, features, channels and repetitions."""
    return {1: 0, 2: 2, 3: 1}[module.dim % 4]


def _windows(module: Any, nodes: Integers) -> Integers:
    """The image cut into patches, with each one's pixels on a last axis."""
    size, padding = (module.kernel_size_h, module.kernel_size_w), (module.padding_h, module.padding_w, 0, 0)
    image = nodes.reshape(module._input_h, module._input_w, *nodes.shape[1:])
    image = np.pad(image, [(each, each) for each in padding], constant_values=NOTHING)
    patches = np.lib.stride_tricks.sliding_window_view(image, size, axis=(0, 1))[:: size[0], :: size[1]]
    return patches.reshape(-1, *nodes.shape[1:], math.prod(size))


def _leaves(builder: LayerBuilder, module: Any) -> Integers:
    def each_feature(add: Any, *names: str) -> Integers:
        if module.is_conditional:
            raise Unsupported(f"SPFlow's {_kind(module)} is conditional here, and so is not one distribution.")
        distribution = module.distribution()
        parameters = [floats(getattr(distribution, name)).swapaxes(1, 2) for name in names]
        return np.array([add(*feature) for feature in zip(module.scope.query, *parameters, strict=True)])

    match _kind(module):
        case "Normal":
            return each_feature(builder.gaussians, "loc", "scale")
        case "Categorical":
            return each_feature(builder.categoricals, "logits")
        case "Binomial":
            return each_feature(builder.binomials, "total_count", "logits")
        case "Bernoulli":
            return each_feature(lambda variable, logits: builder.binomials(variable, 1, logits), "logits")
        case "CLTree":
            tables = floats(module.log_cpt).transpose(0, 2, 1, 4, 3)
            nodes = np.full(tables.shape[:3], NOTHING)
            nodes[0] = builder.trees(module.scope.query, module.parents.tolist(), tables)
            return nodes
    raise unknown(module, "SPFlow", _LEAVES)
