"""A number type for kernels that holds `LANES` floats, and compiles to the processor's vector instructions.

Lanes add, subtract, multiply and divide like floats, also with a float. Unlike a loop over an array, they stay in
registers from one operation to the next.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from pcdist.runtime.kernel import inlined

LANES = 32
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_TYPE = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _elementwise(operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and the code of an operation on lanes, among which a float stands for lanes full of it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def spread(value: Any) -> Any:
            first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        return emit(builder, *(value if value.type == _VECTOR else spread(value) for value in arguments))

    return _TYPE(*(kind if kind == _TYPE else types.float64 for kind in operands)), generate


def _arithmetic(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def operate(typing: Any, left: Any, right: Any) -> Any:
        # The flag lets a product and a sum become one instruction.
        return _elementwise((left, right), lambda to, *pair: getattr(to, instruction)(*pair, flags=["contract"]))

    for each in operators:
        overload(each)(
            lambda left, right: (lambda left, right: operate(left, right)) if _TYPE in (left, right) else None
        )


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


def _selection(relation: str) -> Callable[[Lanes, Lanes, Lanes, Lanes], Lanes]:
    @intrinsic
    def select(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return _elementwise(
            (left, right, then, otherwise),
            lambda to, left, right, *choices: to.select(to.fcmp_ordered(relation, left, right), *choices),
        )

    return select


if_less, if_equal, if_unequal = map(_selection, ("<", "==", "!="))
"""`if_less(left, right, then, otherwise)`, lane by lane. With a NaN, none of the three relations holds."""


@intrinsic
def filled(typing: Any, value: Any) -> Lanes:
    return _elementwise((value,), lambda to, lanes: lanes)


def _address(context: Any, builder: Any, table: Any, arguments: Any) -> Any:
    start = builder.bitcast(context.make_array(table)(context, builder, arguments[0]).data, _VECTOR.as_pointer())
    return builder.gep(start, [arguments[1]])


@intrinsic
def load(typing: Any, table: Any, row: Any) -> Lanes:
    """A row of a contiguous float64[rows, LANES]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, table, arguments), align=8)

    return _TYPE(table, types.intp), generate


@intrinsic
def store(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, table, arguments), align=8)

    return types.void(table, types.intp, _TYPE), generate


@intrinsic
def _low_bits_as_exponent(typing: Any, lanes: Any) -> Lanes:
    return _elementwise(
        (lanes,), lambda to, lanes: to.bitcast(to.shl(to.bitcast(lanes, _BITS), _BITS([52] * LANES)), _VECTOR)
    )


@intrinsic
def _exponent_as_low_bits(typing: Any, lanes: Any) -> Lanes:
    """Of lanes that are not negative. The other bits are those of 1.5 × 2⁵²."""

    def emit(to: Any, lanes: Any) -> Any:
        exponent = to.lshr(to.bitcast(lanes, _BITS), _BITS([52] * LANES))
        return to.bitcast(to.or_(exponent, _BITS([0x4338 << 48] * LANES)), _VECTOR)

    return _elementwise((lanes,), emit)


@intrinsic
def wide_product(typing: Any, left: Any, right: Any) -> Any:
    """The high and the low half of the product of two uint64: one instruction too, which numba has no word for."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(each, ir.IntType(128)) for each in arguments))
        halves = builder.lshr(product, product.type(64)), product
        return context.make_tuple(
            builder, signature.return_type, [builder.trunc(x, ir.IntType(64)) for x in halves]
        )

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), generate


_ROUNDER = 1.5 * 2.0**52 + 1023
"""Adding this rounds to a whole number k, and leaves the exponent of 2ᵏ in the low bits."""
_LOG_TWO, _LOG_TWO_REST = 0.6931471803691238, 1.9082149292705877e-10
_SERIES = tuple(1 / math.factorial(order) for order in range(12, -1, -1))
_LOG_SERIES = tuple(2 / order for order in range(19, 0, -2))


@inlined
def exp(lanes: Lanes) -> Lanes:
    """For lanes up to 0, as 2ᵏ times a short series. Below −700 it gives 0."""
    rounded = lanes * (1 / math.log(2)) + _ROUNDER
    whole = rounded - _ROUNDER
    rest = lanes - whole * _LOG_TWO - whole * _LOG_TWO_REST
    series = filled(_SERIES[0])
    for coefficient in _SERIES[1:]:
        series = series * rest + coefficient
    return if_less(-700.0, lanes, series * _low_bits_as_exponent(rounded), 0.0)


@inlined
def log(lanes: Lanes) -> Lanes:
    """For 0, and from 1e-300 to 1e300: k log 2, plus the series of 2 artanh((m − 1) / (m + 1)) for the rest m."""
    rounded = _exponent_as_low_bits(lanes * math.sqrt(2))
    power = _low_bits_as_exponent(rounded)
    ratio = (lanes - power) / (lanes + power)
    series, square = filled(_LOG_SERIES[0]), ratio * ratio
    for coefficient in _LOG_SERIES[1:]:
        series = series * square + coefficient
    return if_less(0.0, lanes, (rounded - _ROUNDER) * math.log(2) + series * ratio, -math.inf)
