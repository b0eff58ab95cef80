"""Gathers the variables that a file's leaves repeat, and reads the keys of their probabilities."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from pcdist.circuit.variables import Kind, Label, Variable
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.pm import shapes
from pcdist.formats.pm.hashes import enum_values, hash_warnings, labels_by_hash, unsalted_hash
from pcdist.formats.pm.shapes import DistributionShape, class_name

KINDS: dict[str, Kind] = {
    "Continuous": "continuous",
    "ScaledContinuous": "continuous",
    "Integer": "integer",
    "Symbolic": "symbolic",
}


class KeyStyle(NamedTuple):
    """What a file's layout says: are a symbolic leaf's keys hashes of labels, or their numbers?"""

    hashes: bool | None
    certain: bool


class SymbolicLeaf(NamedTuple):
    node: str
    variable: str
    probabilities: dict[int, float]
    labels: dict[int, Label]
    enumerated: bool
    """The domain numbers its labels itself, as in release 6.1.1."""
    named: bool
    """The labels are the names of an Enum's members."""

    def used_keys(self) -> list[int]:
        return [key for key, probability in self.probabilities.items() if probability]


class FileVariables:
    """`variables`, `warnings`, and for each discrete leaf its `probabilities` by label or value."""

    def __init__(
        self, leaves: Mapping[str, DistributionShape], style: KeyStyle, known_hashes: Mapping[str, int]
    ) -> None:
        self.probabilities: dict[str, dict[Label, float]] = {}
        self.warnings: list[str] = []
        kinds = self._kinds(leaves)
        symbolic = self._symbolic_leaves(leaves, kinds)
        hashes = _keys_are_hashes([leaf for each in symbolic.values() for leaf in each], style)
        self.variables = [
            self._symbolic(name, symbolic[name], known_hashes if hashes else None)
            if kind == "symbolic"
            else Variable(name, kind)
            for name, kind in kinds.items()
        ]
        self.warnings += hash_warnings(self.variables)

    def _kinds(self, leaves: Mapping[str, DistributionShape]) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        mentions = {(leaf["variable"]["name"], leaf["variable"]["type"]): node for node, leaf in leaves.items()}
        for (name, tag), node in mentions.items():
            if (kind := KINDS.get(class_name(tag))) is None:
                raise InvalidCircuit(f"At node {node}: the variable {name!r} has the unknown class {tag!r}.")
            if kinds.setdefault(name, kind) != kind:
                raise InvalidCircuit(f"At node {node}: {name!r} is {kind} here, but {kinds[name]} elsewhere.")
            if class_name(tag) == "ScaledContinuous":
                self.warnings.append(f"{name!r} is standardised, and is compared in those units.")
        return kinds

    def _symbolic_leaves(
        self, leaves: Mapping[str, DistributionShape], kinds: Mapping[str, Kind]
    ) -> dict[str, list[SymbolicLeaf]]:
        """Other discrete leaves have their values as keys, and are done with here."""
        symbolic = defaultdict(list)
        integers: dict[str, set[Label]] = defaultdict(set)
        for node, leaf in leaves.items():
            name, kind = leaf["variable"]["name"], class_name(leaf["type"])
            if (kinds[name] == "symbolic") != (kind == "SymbolicDistribution"):
                raise InvalidCircuit(f"At node {node}: {name!r} is {kinds[name]}, but the leaf is a {kind}.")
            if kind == "SymbolicDistribution":
                symbolic[name].append(SymbolicLeaf(node, name, _by_key(node, leaf), *_domain(node, leaf)))
            elif kind == "IntegerDistribution":
                self.probabilities[node] = dict(_by_key(node, leaf).items())
                integers[name].update(self.probabilities[node])
        self.warnings += [
            f"{name!r} takes the value -2 but never -1. probabilistic-model learns -1 as -2, since they have "
            "the same hash. If the data held -1, shift that column and learn again."
            for name, values in integers.items()
            if -2 in values and -1 not in values
        ]
        return symbolic

    def _symbolic(self, name: str, leaves: list[SymbolicLeaf], known_hashes: Mapping[str, int] | None) -> Variable:
        """Without `known_hashes`, keys are the numbers of labels."""
        labels = tuple(dict.fromkeys(label for leaf in leaves for label in leaf.labels.values()))
        if odd := [leaf.node for leaf in leaves if len(leaf.labels) < len(labels)]:
            self.warnings.append(f"At node {odd[0]}, {name!r} lacks labels that it has at other nodes.")
        if known_hashes is None or leaves[0].enumerated:
            for leaf in leaves:
                _check_numbers(leaf)
                self._keep(leaf, leaf.labels)
            return Variable(name, "symbolic", labels)
        keys = {key for leaf in leaves for key in leaf.used_keys()}
        found = by_hash = labels_by_hash(name, labels, keys, known_hashes)
        if by_hash is None and leaves[0].named:
            stored = {key for leaf in leaves for key in leaf.probabilities}
            found = by_hash = enum_values(list(map(str, labels)), stored, known_hashes)
            labels = tuple((found or {}).values())
        if by_hash is None:
            numbers = {hash(label): label for label in labels if not isinstance(label, str)}
            by_hash = {key: numbers.get(key, f"#{key}") for leaf in leaves for key in leaf.probabilities}
            labels = tuple(by_hash.values())
        for leaf in leaves:
            self._keep(leaf, by_hash)
        return Variable(name, "symbolic", labels, hashed=found is None)

    def _keep(self, leaf: SymbolicLeaf, labels: Mapping[int, Label]) -> None:
        self.probabilities[leaf.node] = {labels[key]: leaf.probabilities[key] for key in leaf.used_keys()}


def _keys_are_hashes(leaves: list[SymbolicLeaf], style: KeyStyle) -> bool:
    """Where the layout leaves a doubt, a key that only one style can explain settles it."""
    if style.certain:
        return bool(style.hashes)
    doubtful = None
    for leaf in leaves:
        by_hash = {hash(label): label for label in leaf.labels.values() if not isinstance(label, str)}
        for key in leaf.used_keys():
            if (key in by_hash) != (key in leaf.labels) or key not in by_hash:
                return key not in leaf.labels
            if by_hash[key] != leaf.labels[key]:
                doubtful = leaf
    if doubtful and style.hashes is None:
        raise InvalidCircuit(
            f"At node {doubtful.node}: the keys could be the labels of {doubtful.variable!r}, as in release 6.3, "
            "or their positions, as in 7.0. Save the model as a ProbabilisticCircuit with release 7.1 or later."
        )
    return bool(style.hashes)


def _check_numbers(leaf: SymbolicLeaf) -> None:
    if unknown := [key for key in leaf.used_keys() if key not in leaf.labels]:
        raise InvalidCircuit(f"At node {leaf.node}: {leaf.variable!r} has no label number {unknown[0]}.")
    if {-1, -2} <= set(leaf.labels.values()):
        raise InvalidCircuit(
            f"At node {leaf.node}: the labels -1 and -2 of {leaf.variable!r} have the same hash, so "
            "probabilistic-model does not tell them apart. Rename one, or use an integer variable."
        )


def _by_key(node: str, leaf: DistributionShape) -> dict[int, float]:
    place, stored = f"node {node}, `probabilities`", leaf.get("probabilities")
    if isinstance(stored, dict):
        columns = validated(shapes.COLUMNS, stored, place)
        if len(columns["keys"]) != len(columns["values"]):
            raise InvalidCircuit(f"At {place}: there are not as many keys as values.")
        # A member of an IntEnum equals its hash, so it can be a key itself.
        keys = [key if isinstance(key, int) else unsalted_hash(key["name"]) for key in columns["keys"]]
        pairs = list(zip(keys, columns["values"], strict=True))
    else:
        pairs = validated(shapes.PAIRS, stored, place)
    if len(by_key := dict(pairs)) < len(pairs):
        raise InvalidCircuit(f"At {place}: a key occurs twice.")
    return by_key


def _domain(node: str, leaf: DistributionShape) -> tuple[dict[int, Label], bool, bool]:
    place = f"node {node}, `domain`"
    domain = validated(shapes.DOMAIN, leaf["variable"].get("domain"), place)
    if enumeration := domain.get("simple_set_class"):
        return {key: label for label, key in enumeration["content"].items() if label != "EMPTY_SET"}, True, False
    if not domain.get("simple_sets"):
        raise InvalidCircuit(f"At {place}: the variable has no labels.")
    content = validated(shapes.ELEMENT, domain["simple_sets"][0], place)["content"]
    labels = [label["name"] if isinstance(label, dict) else label for label in content]
    if len(set(labels)) < len(labels):
        raise InvalidCircuit(f"At {place}: the variable has the same label twice.")
    return dict(enumerate(labels)), False, all(isinstance(label, dict) for label in content)
