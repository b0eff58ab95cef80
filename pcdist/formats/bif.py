"""Reads a Bayesian network in the Interchange Format (BIF), as bnlearn, pgmpy, pyAgrum and JavaBayes write it."""

import graphlib
import math
import re
from typing import NamedTuple

import numpy as np

from pcdist.circuit.builder import MASS_TOLERANCE
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.networks.order import HOPELESS_CELLS, MOST_CELLS, MOST_POSSIBLE_CELLS, elimination
from pcdist.circuit.variables import Variable, name_order
from pcdist.errors import InvalidCircuit, LimitExceeded, spell_count
from pcdist.formats.ordering import listed
from pcdist.formats.source import Source
from pcdist.formats.tokens import Tokens

_GAP = r"(?:\s++|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))*+"
_TOKEN = re.compile(_GAP + r'("[^"\n]*+"|[{}();,|"]|(?:[^\s{}();,|"/]++|/(?![/*]))++|\Z)')
_START = re.compile(
    _GAP + r'(?:(?:network|variable)\b(?:"[^"\n]*+"|[^\n{,;])*+|probability\s*+\([^)]*+\))\s*+\{', re.I
)
_INSIDE = r"[^()\[\]{};\n]"
_BOUND = r"[^()\[\]{};\n,]++"
_BRACKETS = (
    rf"[(\[]{_BOUND},{_BOUND}[)\]]"  # An interval, as pandas names a bin.
    rf"|\((?:{_INSIDE}|\({_INSIDE}*+\)|\[{_INSIDE}*+\])*+\)|\[(?!,){_INSIDE}*+\]"
)
_WORD = re.compile(rf'"[^"\n]*+"|(?:{_BRACKETS}|[^\s{{}}();,|"/]|/(?![/*]))++')
"""Part of a name. pgmpy writes names as they are, with their brackets and the commas in those."""
_MOST_PARENTS = 50


class _ConditionalTable(NamedTuple):
    line: int
    parents: list[str]
    rows: list[tuple[int, list[str] | str, list[str]]]
    """Each with its line, its parents' states or else the word `table` or `default`, and its numbers."""


def is_bif(source: Source) -> bool:
    return bool(_START.match(source.head))


def read_bif(source: Source) -> Circuit:
    # It imports numba, which reading any other format does not wait for.
    from pcdist.circuit.networks.compilation import Factor, compiled, conditionals, possible_cells

    network = _NetworkText(source)
    factors = [Factor(*each) for each in network.factors()]
    order = elimination([len(each.labels) for each in network.variables], [each.scope for each in factors])
    _check_cells(order.cells)
    tables = conditionals(network.variables, factors, order)
    _check_cells(cells := possible_cells(tables), MOST_POSSIBLE_CELLS, "table cells that are not 0")
    source.limits.check("max_nodes", cells, "nodes once it is compiled")
    return compiled(network.variables, tables, tuple(network.warnings))


def _check_cells(cells: int, most: int = MOST_CELLS, what: str = "table cells") -> None:
    if cells > most:
        count = f"more than {HOPELESS_CELLS:,}" if cells >= HOPELESS_CELLS else spell_count(cells)
        raise LimitExceeded(
            f"The network is too wide: as a circuit it would need {count} {what}, and {most:,} are "
            "the most. Leave out variables without children that are of no interest, or weak arcs."
        )


class _NetworkText:
    def __init__(self, source: Source) -> None:
        self.warnings: list[str] = []
        self._tokens = tokens = Tokens(source.text, _TOKEN)
        self._states: dict[str, dict[str, int]] = {}
        self._lines: dict[str, int] = {}
        self._tables: dict[str, _ConditionalTable] = {}
        blocks = {"network": self._header, "variable": self._variable, "probability": self._probability}
        while tokens.next:
            blocks[tokens.expect(*blocks)]()
            source.limits.check("max_variables", max(len(self._states), len(self._tables)), "variables")
        if not self._states:
            raise InvalidCircuit("The network has no variables. Is the file truncated?")
        names = sorted(self._states, key=name_order)
        self.variables = [Variable(name, "symbolic", tuple(self._states[name])) for name in names]

    def factors(self) -> list[tuple[tuple[int, ...], Floats]]:
        """In the order of names and labels, so that the circuit does not depend on the order in the file."""
        self._check_graph()
        index = {variable.name: at for at, variable in enumerate(self.variables)}
        scopes = [[index[name] for name in (*self._tables[child].parents, child)] for child in index]
        _check_cells(sum(math.prod(len(self.variables[at].labels) for at in scope) for scope in scopes))
        factors = []
        for child, scope in zip(index, scopes, strict=True):
            table, members = self._probabilities(child), [self.variables[at] for at in scope]
            for axis, member in enumerate(members):
                table = table.take([self._states[member.name][str(label)] for label in member.labels], axis)
            factors.append((tuple(at for at in scope if len(self.variables[at].labels) > 1), table.squeeze()))
        return factors

    def _header(self) -> None:
        self._words("{")
        while self._statement():
            raise self._tokens.unexpected("`property` or `}`")

    def _variable(self) -> None:
        tokens, line = self._tokens, self._tokens.line
        name = " ".join(self._words("{"))
        if not name or name in self._states:
            raise tokens.fault(f"the variable {name!r} is declared twice" if name else "a name is missing", line)
        self._statement()
        tokens.expect("type")
        if not (kind := re.fullmatch(r"discrete\[\s*([0-9]{1,9})\s*\]", "".join(self._words("{")).lower())):
            raise tokens.fault(f"the type of {name!r} must be like `discrete [ 2 ]`")
        states = self._names("}", int(kind[1]))
        if len(set(states)) < len(states) or not 0 < len(states) == int(kind[1]):
            raise tokens.fault(f"{name!r} needs {kind[1]} different states, but has {listed(states) or 'none'}")
        tokens.skip(";")
        self._states[name], self._lines[name] = {state: at for at, state in enumerate(states)}, line
        if self._statement():
            raise tokens.unexpected("`property` or `}`")

    def _probability(self) -> None:
        tokens, line = self._tokens, self._tokens.line
        tokens.expect("(")
        names = self._words("|", ")", ",")
        if tokens.last != ")":
            names = [" ".join(names), *self._names(")")]
        elif " ".join(names) in self._states or not names:
            names = [" ".join(names)]
        child, *parents = names
        if child in self._tables:
            raise tokens.fault(f"{child!r} has a second table", line)
        self._tables[child] = table = _ConditionalTable(line, parents, [])
        tokens.expect("{")
        while self._statement():
            line, word = tokens.line, tokens.expect("(", "table", "default")
            given = self._names(")", len(parents)) if word == "(" else word
            table.rows.append((line, given, " ".join(self._names(";")).split()))

    def _statement(self) -> bool:
        """Skips properties, which are free text. False at the end of the block."""
        while self._tokens.next.lower() == "property":
            self._tokens.skip_past(r'(?:"[^"\n]*+"|[^;])*+;')
        return not self._tokens.skip("}")

    def _words(self, *ends: str) -> list[str]:
        tokens, words = self._tokens, []
        while word := tokens.take_text(_WORD):
            words.append(word.strip('"'))
        tokens.expect(*ends)
        return words

    def _names(self, end: str, count: int | None = None) -> list[str]:
        """Commas part names, which may then hold spaces. Without any comma, spaces do."""
        groups = [self._words(",", end)]
        while self._tokens.last == ",":
            groups.append(self._words(",", end))
        if len(groups) == 1 and count != 1 and " ".join(groups[0]) not in self._states:
            return groups[0]
        return [" ".join(group) for group in groups if group]

    def _check_graph(self) -> None:
        fault = self._tokens.fault
        for child, (line, parents, _) in self._tables.items():
            if unknown := [name for name in (child, *parents) if name not in self._states]:
                raise fault(f"the variable {unknown[0]!r} is not declared", line)
            if len(set(parents)) < len(parents) or len(parents) > _MOST_PARENTS:
                raise fault(f"{child!r} has the same parent twice, or more than {_MOST_PARENTS}", line)
        if lacking := [name for name in self._states if name not in self._tables]:
            raise fault(f"{lacking[0]!r} has no table. The file may be truncated", self._lines[lacking[0]])
        try:
            graphlib.TopologicalSorter({name: table.parents for name, table in self._tables.items()}).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][1:]
            line = max(self._tables[name].line for name in cycle)
            raise fault(f"the arcs form a cycle, through {listed(cycle)}", line) from None

    def _probabilities(self, child: str) -> Floats:
        """By the parents' states and then the child's, each in the order of the file."""
        line, parents, rows = self._tables[child]
        fault, shape = self._tokens.fault, [len(self._states[name]) for name in (*parents, child)]
        table, default = np.full(shape, np.nan), None
        for at, given, numbers in rows:
            count = table.size if given == "table" else shape[-1]
            if len(numbers) != count:
                raise fault(f"{child!r} needs {count} probabilities here, but has {len(numbers)}", at)
            if given == "default" and default is None:
                default = self._row(numbers, at)
                continue
            cells = table[self._position(given, parents, at)] if isinstance(given, list) else table
            if given == "default" or not np.isnan(cells).all():
                raise fault(f"this row of {child!r} was given before", at)
            # In a whole table, the child's state changes slowest.
            step = count // shape[-1]
            cells.flat[:] = np.ravel([self._row(numbers[first::step], at) for first in range(step)])
        if (missing := np.isnan(table[..., 0])).any() and default is None:
            states = [
                list(self._states[name])[at] for name, at in zip(parents, np.argwhere(missing)[0], strict=True)
            ]
            raise fault(f"the table of {child!r} lacks the row ({', '.join(states)})", line)
        table[missing] = default
        return table

    def _position(self, states: list[str], parents: list[str], line: int) -> tuple[int, ...]:
        if len(states) != len(parents):
            raise self._tokens.fault(f"the row names {len(states)} states, for {len(parents)} parents", line)
        for state, parent in zip(states, parents, strict=True):
            if state not in self._states[parent]:
                raise self._tokens.fault(f"{state[:80]!r} is no state of {parent!r}", line)
        return tuple(self._states[parent][state] for state, parent in zip(states, parents, strict=True))

    def _row(self, numbers: list[str], line: int) -> list[float]:
        """Scaled to 1, if rounding explains the difference."""
        row = [self._tokens.number(text, line) for text in numbers]
        if not 0 <= min(row) <= max(row) <= 1 + MASS_TOLERANCE:
            raise self._tokens.fault(f"a probability must lie from 0 to 1, unlike in {listed(numbers)}", line)
        total = math.fsum(row)
        if abs(total - 1) > MASS_TOLERANCE:
            digits = max([2, *map(len, re.findall(r"\.([0-9]*)", " ".join(numbers)))])
            if abs(total - 1) > min(len(row) * 0.499 * 10.0**-digits, 0.0101):
                raise self._tokens.fault(f"the row adds up to {total:.6g}, and not to 1", line)
            if not self.warnings:
                self.warnings.append(f"Rounded rows were scaled to 1, such as that of {total:.6g} at line {line}.")
        return [probability / total for probability in row]
