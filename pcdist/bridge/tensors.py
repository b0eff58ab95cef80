"""What the libraries that are built on torch have in common. Nothing here imports it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pcdist.circuit.circuit import Floats
from pcdist.errors import Unsupported
from pcdist.formats.ordering import children_first


def floats(tensor: Any) -> Floats:
    """From any device and precision."""
    if tensor.is_complex():
        raise Unsupported("The circuit has complex parameters, and pcdist reads only monotonic circuits.")
    return np.asarray(tensor.detach().cpu().double().numpy())


def bottom_up(root: Any, inputs_of: Callable[[Any], Sequence[Any]], add: Callable[[Any, list[Any]], Any]) -> Any:
    """Calls `add` once for each layer, with what it gave for the layer's inputs, and gives that of the root."""
    inputs, waiting, added = {}, [root], dict[Any, Any]()
    while waiting:
        if (layer := waiting.pop()) not in inputs:
            inputs[layer] = inputs_of(layer)
            waiting += inputs[layer]
    for layer in children_first(inputs):
        added[layer] = add(layer, [added[each] for each in inputs[layer]])
    return added[root]


def unknown(part: Any, library: str, leaves: str) -> Unsupported:
    return Unsupported(
        f"pcdist does not read {library}'s {type(part).__name__}. It reads monotonic circuits of sums and "
        f"products over {leaves} leaves. Compare tables of samples from this one."
    )
