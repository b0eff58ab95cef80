"""What the text formats share: one record a line, children first, numbered variables, the root last."""

import json
import math
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidCircuit, InvalidFile
from pcdist.formats.limits import Limits

_RECORD = re.compile(r"(?:\s++|c.*+)*+(.*)")
"""It skips blank lines and comments itself, so that millions of them cost next to nothing."""
_NAME_COMMENT = re.compile(
    r'c[ \t]++variable[ \t]++([0-9]{1,9})[ \t]++is[ \t]++("(?:[^"\\\r\n]|\\.)*+")[ \t]*+(?![^\r\n])'
)
_CUT = "Is the file truncated?"

Add = Callable[["Record", str], int]
"""From a record and the node's name in messages, to the builder's node."""


class Record(NamedTuple):
    line: int
    fields: list[str]

    def fault(self, cause: str) -> InvalidFile:
        return InvalidFile(f"At line {self.line}: {cause}.")

    def expect(self, count: int) -> None:
        if len(self.fields) != count:
            found = len(self.fields)
            raise self.fault(f"this `{self.fields[0]}` record needs {count} fields, but has {found}")

    def integer(self, position: int) -> int:
        if position >= len(self.fields):
            raise self.fault(f"the `{self.fields[0]}` record ends after {len(self.fields)} fields")
        return self.integers(position, position + 1)[0]

    def integers(self, first: int, last: int | None = None, step: int = 1) -> list[int]:
        try:
            return list(map(int, self.fields[first:last:step]))
        except ValueError as error:
            raise self._no_number(error, "whole number") from None

    def numbers(self, first: int, step: int = 1) -> list[float]:
        try:
            return list(map(float, self.fields[first::step]))
        except ValueError as error:
            raise self._no_number(error, "number") from None

    def _no_number(self, error: ValueError, what: str) -> InvalidFile:
        return self.fault(f"{str(error).partition(': ')[2][:40]} is no {what}")


def records(text: str) -> Iterator[Record]:
    """Every line but blank ones and comments."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    line = 1
    for match in _RECORD.finditer(text):
        line += text.count("\n", match.start(), match.start(1))
        if fields := match[1].split():
            yield Record(line, fields)


class RecordCircuit:
    """Builds a circuit from records that refer to each other by id."""

    def __init__(self, limits: Limits) -> None:
        self.builder = CircuitBuilder(())
        self.limits = limits
        self._nodes: dict[int, int] = {}
        self._without_parent: dict[int, tuple[int, str]] = {}
        self._variables: dict[int, str] = {}
        self._names: dict[int, str] = {}

    def read(self, text: str, header: str, kinds: Mapping[str, Add]) -> Circuit:
        """Records whose second field is their id and whose third is a vtree node's, after a header."""
        self._names = _names_in_comments(text)
        count, vtree_ids = 0, set()
        for position, record in enumerate(records(text)):
            if position or record.fields[0] != header:
                self.define(record, kinds)
                vtree_ids.add(record.fields[2])
            elif len(record.fields) > 1:
                count = record.integer(1)
        circuit = self.circuit()
        if lost := [name for number, name in self._names.items() if number not in self._variables]:
            raise InvalidCircuit(f"The comments name the variable {lost[0]!r}, but no node has it. {_CUT}")
        if count != len(self._nodes) and (sign := self._sign_of_cut(count, vtree_ids)):
            raise InvalidCircuit(f"{sign}. {_CUT} If not, make its header `{header} {len(self._nodes)}`.")
        return circuit

    def uncounted(self) -> range:
        """How many nodes a header may count that have no record of their own."""
        return range(0)

    def _sign_of_cut(self, count: int, vtree_ids: set[str]) -> str | None:
        """A file that ends after a whole subcircuit is a circuit too, so only such signs give it away."""
        found, variables = len(self._nodes), len(self._variables)
        if count > found and count - found not in self.uncounted():
            return f"The header counts {count:,} nodes, but the file has {found:,}"
        if (last := max(self._variables)) > variables:
            gap = next(number for number in range(1, last) if number not in self._variables)
            return f"The file has variable {last}, but not variable {gap}"
        highest = max((int(each) for each in vtree_ids if re.fullmatch("[0-9]{1,18}", each)), default=0)
        if count < found and highest + ("0" in vtree_ids) >= 2 * variables:
            return f"The file names vtree node {highest}, but its {variables} variables have a smaller vtree"
        return None

    def define(self, record: Record, kinds: Mapping[str, Add], identifier: int | None = None) -> None:
        if (add := kinds.get(record.fields[0])) is None:
            raise record.fault(f"{reprlib.repr(record.fields[0])} starts no record. Known are {', '.join(kinds)}")
        identifier = record.integer(1) if identifier is None else identifier
        if identifier in self._nodes:
            raise record.fault(f"node {identifier} is defined twice")
        self._nodes[identifier] = node = add(record, f"{identifier} (line {record.line})")
        self._without_parent[identifier] = record.line, record.fields[0]
        self.limits.check("max_nodes", node + 1, "nodes")

    def children(self, record: Record, identifiers: Sequence[int]) -> list[int]:
        for identifier in identifiers:
            if identifier not in self._nodes:
                raise record.fault(f"its child {identifier} is not defined on an earlier line")
            self._without_parent.pop(identifier, None)
        return [self._nodes[identifier] for identifier in identifiers]

    def variable(self, record: Record, number: int) -> str:
        if number not in self._variables:
            if number < 1:
                raise record.fault(f"variables count from 1, but this one is {number}")
            self.limits.check("max_variables", len(self._variables) + 1, "variables")
            self._variables[number] = self._names.get(number, f"x{number}")
            self.builder.declare(Variable(self._variables[number], "integer"))
        return self._variables[number]

    def literal(self, record: Record, name: str) -> int:
        record.expect(4)
        literal = record.integer(3)
        return self.builder.discrete(self.variable(record, abs(literal)), {int(literal > 0): 1.0}, name=name)

    def circuit(self) -> Circuit:
        """Real files keep leaves that nothing uses. Any other node without a parent shows that lines are lost."""
        if not self._nodes:
            raise InvalidCircuit("The circuit has no nodes.")
        root, _ = self._without_parent.popitem()
        circuit = self.builder.build(self._nodes[root])
        for identifier, (line, letter) in self._without_parent.items():
            if letter in "DPS*+":
                raise InvalidCircuit(
                    f"At line {line}: node {identifier} has no parent, so the circuit has more than one "
                    f"root. {_CUT}"
                )
        if lost := [name for name in self._variables.values() if name not in circuit.variable_index]:
            raise InvalidCircuit(f"The last node, {root}, does not cover {lost[0]}. {_CUT}")
        return circuit


def _names_in_comments(text: str) -> dict[int, str]:
    """The formats have no names, so our writer puts lines like `c variable 1 is "speed"` above the header."""
    names: dict[int, str] = {}
    for match in _NAME_COMMENT.finditer(text):
        if text[max(match.start() - 1, 0) : match.start()].strip():
            continue
        try:
            name = json.loads(match[2])
            name.encode()
        except ValueError:
            raise InvalidFile(f"The comment {match[0][:80]!r} has no name in JSON's quotes.") from None
        if names.setdefault(int(match[1]), name) != name:
            raise InvalidFile(f"The comments give variable {match[1]} two names.")
    return names


def probability(record: Record, log_probability: float) -> float:
    """Files round their logarithms, so one may lie just above 0. What is possible stays so, however rare."""
    if not log_probability <= 1e-6:
        raise record.fault(f"{log_probability} is no logarithm of a probability")
    return max(math.exp(min(log_probability, 0.0)), math.ulp(0.0)) if log_probability > -math.inf else 0.0


def complement(log_probability: float) -> float:
    return -math.expm1(min(log_probability, 0.0))
