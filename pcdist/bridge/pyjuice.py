"""A circuit of PyJuice as a Circuit: the compiled one, or the root of its nodes."""

from functools import partial
from typing import Any

import numpy as np

from pcdist.bridge.tensors import bottom_up, floats, unknown
from pcdist.circuit.circuit import Circuit, Floats, Integers
from pcdist.circuit.layers import LayerBuilder, logits_of, logs_of
from pcdist.errors import InvalidInput

_LEAVES = "categorical, Bernoulli, Gaussian, literal and indicator"
_STALE = (
    "These nodes of PyJuice were compiled, and training changes only the compiled circuit. "
    "Pass that, unless its `update_parameters()` was called since."
)


def from_pyjuice(model: Any) -> Circuit:
    warnings = [_STALE] if hasattr(model, "_param_range") else []
    if hasattr(model, "root_ns"):
        model.update_parameters()  # It copies what was trained into the nodes, as `pyjuice.save` does.
        model = model.root_ns
    if not hasattr(model, "chs"):
        raise InvalidInput(f"Expected a compiled circuit of PyJuice or its root, not {type(model).__name__}.")
    builder = LayerBuilder()
    return builder.finished(bottom_up(model, lambda nodes: nodes.chs, partial(_layer, builder)), warnings)


def _layer(builder: LayerBuilder, nodes: Any, inputs: list[Integers]) -> Integers:
    match type(nodes).__name__:
        case "InputNodes":
            return _leaves(builder, nodes)
        case "ProdNodes":
            # An edge joins whole blocks, or else single nodes.
            edges = nodes.edge_ids.cpu().numpy()
            size = nodes.num_nodes // len(edges)
            factors = [each.reshape(-1, size)[chosen] for each, chosen in zip(inputs, edges.T, strict=True)]
            return builder.products(np.stack(factors, axis=-1)).ravel()
        case "SumNodes":
            (parents, children), logs = nodes.edge_ids.cpu().numpy(), logs_of(_parameters(nodes))
            terms = np.concatenate(inputs).reshape(-1, nodes.ch_block_size)[children]
            blocks = np.split(np.argsort(parents, kind="stable"), np.cumsum(np.bincount(parents))[:-1])
            return np.concatenate(
                [builder.sums(terms[edges].ravel(), np.hstack([*logs[edges]])) for edges in blocks]
            )
    raise unknown(nodes, "PyJuice", _LEAVES)


def _leaves(builder: LayerBuilder, nodes: Any) -> Integers:
    variable, count = next(iter(nodes.scope)), nodes.num_nodes
    match type(nodes.dist).__name__:
        case "Categorical":
            return builder.categoricals(variable, logs_of(_parameters(nodes).reshape(count, -1)))
        case "Bernoulli":
            return builder.binomials(variable, 1, logits_of(_parameters(nodes)))
        case "Gaussian":
            return builder.gaussians(variable, *_parameters(nodes).reshape(count, 2).T)
        case "Literal" | "Indicator":
            values = [nodes.dist.lit] * count if hasattr(nodes.dist, "lit") else _parameters(nodes).tolist()
            return np.array([builder.discrete(builder.numbered(variable, "integer"), {at: 1}) for at in values])
    raise unknown(nodes.dist, "PyJuice", _LEAVES)


def _parameters(nodes: Any) -> Floats:
    if (parameters := nodes.get_source_ns().get_params()) is None:
        raise InvalidInput("The nodes of PyJuice have no parameters yet. Pass the compiled circuit.")
    return floats(parameters)
