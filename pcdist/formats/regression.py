"""Reads `.circuit`, the text format of regression and logistic circuits."""

import math
import os
import re

import numpy as np

from pcdist.circuit.pairing.pairs import determinism
from pcdist.circuit.regression import RegressionCircuit
from pcdist.errors import InvalidCircuit, InvalidFile
from pcdist.formats.contents import decoded, decompressed, file_bytes
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.formats.recognition import looks_like_regression, refuse_foreign
from pcdist.formats.records import Record, RecordCircuit, records

_GROUPS = re.compile(r"(?:\([^()]*+\) ?)*+")
_LARGEST_VARIABLE = 2**62


def load_regression(path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS) -> RegressionCircuit:
    """`pcdist.load_regression("insurance.circuit")`, plain or gzipped."""
    return read_regression(file_bytes(path, limits), limits=limits)


def read_regression(data: bytes, *, limits: Limits = DEFAULT_LIMITS) -> RegressionCircuit:
    content = decompressed(data, limits)
    refuse_foreign(content)
    if not looks_like_regression(content):
        raise InvalidFile(
            "The file is no regression circuit: after its comments, that starts with the line "
            "`Regression Circuit` or `Logistic Circuit`."
        )
    lines, reader = records(decoded(content)), _RegressionReader(limits)
    next(lines)
    for record in lines:
        if record.fields[0] == "B":
            if extra := next(lines, None):
                raise extra.fault(f"the biases at line {record.line} must be the last record")
            return reader.regression(reader.weights(record, 1))
        reader.define(record, {"T": reader.weighted_literal, "F": reader.weighted_literal, "D": reader.decision})
    raise InvalidFile("The file ends without its biases, the `B` record. Is it truncated?")


class _RegressionReader(RecordCircuit):
    """The builder checks smoothness and decomposability, while the weights are collected beside it."""

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._outputs = 0
        self._position: dict[int, int] = {}
        self._literals: list[int] = []
        self._start = [0]
        self._elements: list[list[int]] = []
        self._literal_weights: list[list[float]] = []
        self._element_weights: list[list[float]] = []

    def weighted_literal(self, record: Record, name: str) -> int:
        number, value = record.integer(3), int(record.fields[0] == "T")
        if number > _LARGEST_VARIABLE:
            raise record.fault("the variable's number is too large")
        node = self.builder.discrete(self.variable(record, number), {value: 1.0}, name=name)
        self._literal_weights.append(self.weights(record, 4))
        return self._added(node, number if value else -number)

    def decision(self, record: Record, name: str) -> int:
        count, text = record.integer(3), " ".join(record.fields[4:])
        if not _GROUPS.fullmatch(text):
            raise record.fault("each element must be in brackets, as in `(left right weight)`")
        groups = [Record(record.line, ["D", *group.split()]) for group in re.findall(r"\((.*?)\)", text)]
        if len(groups) != count:
            raise record.fault(f"this `D` record announces {count} elements, but has {len(groups)}")
        products = []
        for group in groups:
            self._element_weights.append(self.weights(group, 3))
            children = self.children(record, group.integers(1, 3))
            products.append(self.builder.product(children, name=name))
            self._elements.append([self._position[child] for child in children])
        return self._added(self.builder.sum(products, [1 / count for _ in products], name=name), 0)

    def weights(self, record: Record, first: int) -> list[float]:
        weights = record.numbers(first)
        self._outputs = self._outputs or len(weights)
        if not weights or len(weights) != self._outputs:
            raise record.fault(f"there are {len(weights)} weights here, for {self._outputs or 'some'} outputs")
        if not all(map(math.isfinite, weights)):
            raise record.fault("a weight is not finite")
        return weights

    def regression(self, bias: list[float]) -> RegressionCircuit:
        if determinism(self.circuit()) is False:
            raise InvalidCircuit(
                "The regression circuit is not deterministic: a row can satisfy two elements of one `D` record."
            )
        literal = np.array(self._literals, np.int64)
        literal_weights = np.zeros((len(literal), self._outputs))
        literal_weights[literal != 0] = self._literal_weights
        return RegressionCircuit(
            literal=literal,
            start=np.array(self._start, np.int64),
            elements=np.array(self._elements, np.int64).reshape(-1, 2),
            literal_weights=literal_weights,
            element_weights=np.array(self._element_weights).reshape(-1, self._outputs),
            bias=np.array(bias),
        )

    def _added(self, node: int, literal: int) -> int:
        self._position[node] = len(self._literals)
        self._literals.append(literal)
        self._start.append(len(self._elements))
        return node
