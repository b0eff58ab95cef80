"""Reads SPFlow's text: the formula of `spn_to_str_equation`, and the named nodes of `spn_to_str_ref_graph`."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.leaves import LEFT_CLOSED, Interval
from pcdist.circuit.variables import Label, Variable
from pcdist.errors import LimitExceeded
from pcdist.formats.limits import Limits
from pcdist.formats.ordering import listed
from pcdist.formats.source import Source
from pcdist.formats.tokens import Tokens

_GAP = r"(?:\s++|#[^\n]*+)*+"
_NUMBER = r"-?[0-9.]++(?:[eE][-+]?[0-9]++)?"
_OPENING = r"(?!SumNode|ProductNode)([A-Za-z]\w{0,40}+)\(([^|\n]{1,500}+)\|"
_LEAF = re.compile(_OPENING + r"((?:[^()]++|(?<=float\d\d)\([^()]*+\))*+)\)")
_TOKEN = re.compile(rf"{_GAP}({_LEAF.pattern}|{_NUMBER}|\w++|.|\Z)")
_START = re.compile(
    rf"{_GAP}(?:\w++\s++(?:Sum|Product)Node\(|(?:\w++\s++|(?:[\s(*]|{_NUMBER})*+){_OPENING}\s*(?:\w+ ?=|\[))"
)
_PARAMETERS = {
    "Gaussian": ("mean", "stdev"),
    "Bernoulli": ("p",),
    "Categorical": ("p",),
    "Histogram": ("breaks", "densities", "points"),
}
_NEEDS = {
    "Gaussian": "one `mean` and one `stdev`",
    "Bernoulli": "one `p`, from 0 to 1",
    "Categorical": "a list `p`",
    "Histogram": "rising breaks, and one density for each bin between them",
}
_WIDEST_COUNTS = 10_000
_MOST_IMPLIED_COUNTS = 1_000_000
"""They take about two seconds to build."""


class _TextNode(NamedTuple):
    line: int
    kind: str
    children: tuple[int, ...] = ()
    numbers: tuple[tuple[float, ...], ...] = ()
    """A sum's weights, or a leaf's `_PARAMETERS`."""
    variable: str = ""


@dataclass
class _Bracket:
    """What an open bracket has gathered: for a formula its terms, and for a named node what its braces define."""

    line: int
    name: str = ""
    weights: list[float] = field(default_factory=list)
    wanted: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    children: list[int] = field(default_factory=list)
    factors: list[int] = field(default_factory=list)


def is_spflow(source: Source) -> bool:
    return bool(_START.match(source.head))


def read_spflow(source: Source) -> Circuit:
    parser = _Parser(source)
    tokens = parser.tokens
    root = parser.named_nodes() if re.fullmatch(r"[^\W\d]\w*", tokens.next) else parser.formula()
    if tokens.next:
        raise tokens.unexpected("the end of the file")
    variables, warnings = _variables(parser.nodes)
    source.limits.check("max_variables", len(variables), "variables")
    builder = CircuitBuilder(variables)
    _check_outcomes(parser.nodes, builder, source.limits)
    for number, node in enumerate(parser.nodes):
        name = f"{number} (line {node.line})"
        if node.kind == "sum":
            builder.sum(node.children, node.numbers[0], name=name)
        elif node.kind == "product":
            builder.product(node.children, name=name)
        elif node.kind == "Gaussian":
            builder.gaussian(node.variable, node.numbers[0][0], node.numbers[1][0], name=name)
        elif node.kind == "Histogram" and builder.variable(node.variable).kind == "continuous":
            bins = zip(pairwise(node.numbers[0]), node.numbers[1], strict=True)
            pieces = [
                Interval(low, high, height * (high - low), closed=LEFT_CLOSED) for (low, high), height in bins
            ]
            builder.leaf(node.variable, intervals=pieces, name=name)
        else:
            builder.discrete(node.variable, _probabilities(node), name=name)
    return builder.build(root, warnings=warnings)


def _check_outcomes(nodes: list[_TextNode], builder: CircuitBuilder, limits: Limits) -> None:
    """A bin of counts stands for each whole number in it, so a short text can stand for very many."""
    histograms = [node for node in nodes if node.kind == "Histogram"]
    breaks = [node.numbers[0] for node in histograms if builder.variable(node.variable).kind == "integer"]
    outcomes = int(sum(each[-1] - each[0] for each in breaks))
    limits.check("max_nodes", outcomes, "outcomes of leaves")
    if outcomes - sum(map(len, breaks)) > _MOST_IMPLIED_COUNTS:
        raise LimitExceeded(
            f"The wide bins of the file's integer histograms stand for {outcomes:,} values, and "
            f"{_MOST_IMPLIED_COUNTS:,} are the most. Learn those variables as real ones."
        )


def _probabilities(leaf: _TextNode) -> dict[Label, float]:
    if leaf.kind == "Histogram":
        bins = zip(pairwise(map(int, leaf.numbers[0])), leaf.numbers[1], strict=True)
        return {value: density for ends, density in bins for value in range(*ends)}
    (shares,) = leaf.numbers
    return dict(enumerate((1 - shares[0], shares[0]) if leaf.kind == "Bernoulli" else shares))


def _variables(nodes: list[_TextNode]) -> tuple[list[Variable], list[str]]:
    """The text has no kinds. A histogram of counts has whole breaks, and its points are the bins' lower ends."""
    names, real, whole, midpoints = set[str](), set[str](), set[str](), set[str]()
    for _, kind, _, numbers, variable in nodes:
        names.add(variable)
        if kind == "Histogram":
            breaks, _, *points = numbers
            if any(each % 1 for each in breaks) or breaks[-1] - breaks[0] > _WIDEST_COUNTS:
                real.add(variable)
            elif points:
                (whole if points[0] == breaks[:-1] else midpoints).add(variable)
        else:
            (real if kind == "Gaussian" else whole).add(variable)
    real |= midpoints - whole
    guessed = sorted(names - real - whole)
    variables = [Variable(name, "continuous" if name in real else "integer") for name in names - {""}]
    if not guessed:
        return variables, []
    warning = f"The histograms of {listed(guessed)} have only whole breaks, so these are read as integers."
    return variables, [warning]


class _Parser:
    """Fills `nodes`, children first. Open brackets wait on a stack, so that depth has no limit."""

    def __init__(self, source: Source) -> None:
        self.tokens, self._limits = Tokens(source.text, _TOKEN), source.limits
        self.nodes: list[_TextNode] = []
        self._open = [_Bracket(1)]
        count = source.content.count
        # A bracket must be closed, and comes with a leaf, a factor or a name. The rest is for small, cut files.
        self._deepest = min(count(b")") + count(b"}"), 2 * sum(map(count, b"|*{"))) + 1000
        self._shared: dict[tuple[object, ...], int] = {}

    def formula(self) -> int:
        tokens = self.tokens
        while True:
            bracket = self._open[-1]
            if re.fullmatch(_NUMBER, tokens.next) and len(bracket.weights) == len(bracket.children):
                bracket.weights.append(self._weight())
            if tokens.skip("("):
                self._push(_Bracket(tokens.line))
                continue
            bracket.factors.append(self._add(self._leaf()))
            while len(self._open) > 1 and tokens.skip(")"):
                closed = self._closed(self._open.pop())
                self._open[-1].factors.append(closed)
            if len(self._open) == 1 and tokens.next not in ("*", "+"):
                return self._closed(self._open[0])
            if tokens.expect("*", "+", ")") == "+":
                self._end_term(self._open[-1])

    def _end_term(self, bracket: _Bracket) -> None:
        if len(bracket.weights) <= len(bracket.children):
            raise self.tokens.fault("a term of a sum has no weight")
        bracket.children.append(self._product(bracket))
        bracket.factors = []

    def _closed(self, bracket: _Bracket) -> int:
        if not bracket.weights:
            return self._product(bracket)
        self._end_term(bracket)
        return self._add(_TextNode(bracket.line, "sum", tuple(bracket.children), (tuple(bracket.weights),)))

    def _product(self, bracket: _Bracket) -> int:
        factors = tuple(bracket.factors)
        return factors[0] if len(factors) == 1 else self._add(_TextNode(bracket.line, "product", factors))

    def named_nodes(self) -> int:
        tokens, latest = self.tokens, dict[str, int]()
        while not self._open[0].children:
            if len(self._open) > 1 and tokens.skip("}"):
                name, node = self._open[-1].name, self._defined(self._open.pop(), latest)
            else:
                name = self._name()
                if tokens.next in ("SumNode", "ProductNode"):
                    self._push(self._heading(name))
                    continue
                node = self._leaf()
            # A shared node is written out below each parent. Names alone repeat if no ids were assigned.
            if (key := (name, *node[1:])) not in self._shared:
                self._shared[key] = self._add(node)
            latest[name] = self._shared[key]
            self._open[-1].names.append(name)
            self._open[-1].children.append(latest[name])
        return self._open[0].children[0]

    def _heading(self, name: str) -> _Bracket:
        tokens = self.tokens
        bracket, weighted = _Bracket(tokens.line, name), tokens.take() == "SumNode"
        tokens.expect("(")
        while tokens.last != ")":
            if weighted:
                bracket.weights.append(self._weight())
            bracket.wanted.append(self._name())
            tokens.expect(",", ")")
        tokens.expect("{")
        return bracket

    def _defined(self, bracket: _Bracket, latest: dict[str, int]) -> _TextNode:
        children = bracket.children
        if bracket.names != bracket.wanted:
            if odd := sorted(set(bracket.names) - set(bracket.wanted)):
                raise self.tokens.fault(
                    f"{odd[0]} is defined inside {bracket.name}, but is no child", bracket.line
                )
            if odd := [name for name in bracket.wanted if name not in latest]:
                raise self.tokens.fault(f"the child {odd[0]} of {bracket.name} is not defined", bracket.line)
            children = [latest[name] for name in bracket.wanted]
        return _TextNode(
            bracket.line, "sum" if bracket.weights else "product", tuple(children), (tuple(bracket.weights),)
        )

    def _name(self) -> str:
        if not re.fullmatch(r"\w{1,200}", self.tokens.next):
            raise self.tokens.unexpected("a node's name")
        return self.tokens.take()

    def _weight(self) -> float:
        if not re.fullmatch(_NUMBER, self.tokens.next):
            raise self.tokens.unexpected("a weight")
        weight = self.tokens.number(self.tokens.take())
        self.tokens.expect("*")
        return weight

    def _leaf(self) -> _TextNode:
        tokens, line = self.tokens, self.tokens.line
        if not (match := _LEAF.fullmatch(tokens.next)):
            raise tokens.unexpected("a whole leaf, like `Gaussian(V0|mean=0;stdev=1)`")
        kind, variable, text = match.groups()
        if kind not in _PARAMETERS:
            raise tokens.fault(f"the leaf {kind!r} is unknown. Known are {', '.join(_PARAMETERS)}")
        if "..." in text:
            raise tokens.fault("NumPy shortened a long list. Save it under `np.printoptions(threshold=10**9)`")
        names, given = _PARAMETERS[kind], {}
        for position, part in enumerate(parts := text.split(";")):
            key, _, values = part.rpartition("=")
            words = re.sub(r"np\.float\d\d|[\[\](),]", " ", values).split()
            given[key.strip() or names[position % len(names)]] = tuple(tokens.number(word) for word in words)
        numbers = tuple(given.get(name, ()) for name in names[: max(len(parts), 2)])
        if len(parts) != len(numbers) or not all(numbers) or not _fits(kind, numbers):
            raise tokens.fault(f"a {kind} leaf needs {_NEEDS[kind]}")
        tokens.take()
        return _TextNode(line, kind, (), numbers, variable.strip() or variable)

    def _push(self, bracket: _Bracket) -> None:
        self._open.append(bracket)
        if len(self._open) > self._deepest:
            raise self.tokens.fault("more brackets are open than the file closes and fills. It may be truncated")
        self._limits.check("max_nodes", len(self._open) // 2, "nodes")

    def _add(self, node: _TextNode) -> int:
        self.nodes.append(node)
        self._limits.check("max_nodes", len(self.nodes), "nodes")
        return len(self.nodes) - 1


def _fits(kind: str, numbers: tuple[tuple[float, ...], ...]) -> bool:
    if kind == "Histogram":
        return len(numbers[0]) == len(numbers[1]) + 1 and all(low < high for low, high in pairwise(numbers[0]))
    if kind == "Gaussian":
        return all(len(each) == 1 for each in numbers)
    if kind == "Bernoulli":
        return len(numbers[0]) == 1 and 0 <= numbers[0][0] <= 1
    return True
