"""The compiled part of circuit flows. A set of rows is one bit a row, in blocks of `WORDS` 64-bit words."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats, Integers
from pcdist.runtime.kernel import inner_kernel

WORDS = 8
BLOCK_ROWS = 64 * WORDS
LANES = 8
"""Components are added this many at a time, so their number is padded to a multiple, unless it is 1."""


class Wiring(NamedTuple):
    """A circuit without its weights, in which a leaf is a sum over indicators such as [x = 1].

    Sets of rows are numbered with the indicators first and the nodes after them; `child` uses those numbers.
    """

    variable: Integers
    value: Floats
    """For each indicator."""
    is_product: NDArray[np.bool_]
    start: Integers
    child: Integers
    parameter: Integers
    """For each edge: its number among the edges whose weight can vary, or -1."""


@intrinsic
def _add_lanes(typing_context: Any, target: Any, at: Any, source: Any, origin: Any) -> Any:
    """target.flat[at:at + LANES] += source.flat[origin:origin + LANES]. LLVM leaves so short a loop scalar."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        places = []
        for index in (0, 2):
            array = context.make_array(signature.args[index])(context, builder, arguments[index])
            places.append(builder.bitcast(builder.gep(array.data, [arguments[index + 1]]), vector.as_pointer()))
        builder.store(builder.fadd(*(builder.load(place, align=8) for place in places)), places[0], align=8)

    return types.void(target, types.int64, source, types.int64), generate


@inner_kernel
def indicate(wiring: Wiring, rows: Floats, first: int, accepted: Integers) -> None:
    """accepted[i] = the rows of the block from `first` that have indicator i's value."""
    for word in range(WORDS):
        begin = first + 64 * word
        count = min(64, len(rows) - begin)
        for indicator in range(len(wiring.variable)):
            variable, value, bits = wiring.variable[indicator], wiring.value[indicator], np.int64(0)
            for bit in range(count):
                bits |= np.int64(rows[begin + bit, variable] == value) << bit
            accepted[indicator, word] = bits


@inner_kernel
def accept(wiring: Wiring, accepted: Integers) -> None:
    """Upwards from the indicators: a product accepts the rows that all its children do, a sum those of any."""
    for node in range(len(wiring.is_product)):
        own = len(wiring.variable) + node
        # By De Morgan's law, one loop serves both: a product unites what its children refuse.
        flip = -np.int64(wiring.is_product[node])
        for word in range(WORDS):
            accepted[own, word] = 0
        for edge in range(wiring.start[node], wiring.start[node + 1]):
            child = wiring.child[edge]
            for word in range(WORDS):
                accepted[own, word] |= accepted[child, word] ^ flip
        for word in range(WORDS):
            accepted[own, word] ^= flip


@inner_kernel
def descend(wiring: Wiring, accepted: Integers, reaching: Integers, flows: Integers, forked: Integers) -> None:
    """Downwards: an edge gets the rows of its node that its child accepts.

    `flows` and `forked` come zeroed. `forked` gets the rows that take two edges of one sum. `reaching` is
    scratch space, in which the nodes' rows come and are left zeroed.
    """
    offset = len(wiring.variable)
    for word in range(WORDS):
        reaching[-1, word] = accepted[-1, word]
    for node in range(len(wiring.is_product) - 1, -1, -1):
        own, any_row = offset + node, 0
        for word in range(WORDS):
            any_row |= reaching[own, word]
        if not any_row:
            continue
        for word in range(WORDS):
            rows, taken = reaching[own, word], 0
            if not rows:
                continue
            reaching[own, word] = 0
            for edge in range(wiring.start[node], wiring.start[node + 1]):
                child, parameter = wiring.child[edge], wiring.parameter[edge]
                flow = rows & accepted[child, word]
                reaching[child, word] |= flow
                if parameter >= 0:
                    flows[parameter, word] = flow
                    forked[word] |= taken & flow
                    taken |= flow


@inner_kernel
def multiply(flows: Integers, by_parameter: Floats, by_row: Floats, transposed: bool) -> None:
    """by_row += F · by_parameter or, transposed, by_parameter += Fᵀ · by_row.

    F is the rows-by-parameters matrix of bits in flows[block, parameter, word]. Both arrays are contiguous.
    """
    width = by_row.shape[1]
    for block in range(len(flows)):
        for parameter in range(flows.shape[1]):
            for word in range(WORDS):
                bits = flows[block, parameter, word]
                while bits:
                    row = block * BLOCK_ROWS + 64 * word + trailing_zeros(bits)
                    bits &= bits - 1
                    if transposed and width == 1:
                        by_parameter[parameter, 0] += by_row[row, 0]
                    elif width == 1:
                        by_row[row, 0] += by_parameter[parameter, 0]
                    elif transposed:
                        for lane in range(0, width, LANES):
                            _add_lanes(by_parameter, parameter * width + lane, by_row, row * width + lane)
                    else:
                        for lane in range(0, width, LANES):
                            _add_lanes(by_row, row * width + lane, by_parameter, parameter * width + lane)
