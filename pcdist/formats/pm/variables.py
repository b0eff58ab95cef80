"""Gathers the variables that a file's leaves repeat, and reads the keys of their probabilities."""

from collections import defaultdict
from collections.abc import Mapping

from pcdist.circuit.align import HASH_RECIPE
from pcdist.circuit.variables import Kind, Label, Variable
from pcdist.errors import InvalidCircuit
from pcdist.formats.json_text import validated
from pcdist.formats.pm import shapes
from pcdist.formats.pm.hashes import labels_by_hash
from pcdist.formats.pm.shapes import DistributionShape, class_name

KINDS: dict[str, Kind] = {
    "Continuous": "continuous",
    "ScaledContinuous": "continuous",
    "Integer": "integer",
    "Symbolic": "symbolic",
}
DISCRETE = ("SymbolicDistribution", "IntegerDistribution")


class FileVariables:
    """`variables`, `warnings`, and for each discrete leaf its `probabilities` by label or value."""

    def __init__(
        self, leaves: Mapping[str, DistributionShape], *, keys_are_hashes: bool, known_hashes: Mapping[str, int]
    ) -> None:
        self.probabilities: dict[str, dict[Label, float]] = {}
        self._labels: dict[str, dict[Label, None]] = defaultdict(dict)
        self._hashed_leaves: dict[str, dict[str, dict[int, float]]] = defaultdict(dict)
        kinds = _kinds(leaves)
        for node, leaf in leaves.items():
            if leaf["type"].endswith(DISCRETE):
                self._add_leaf(node, leaf, kinds[leaf["variable"]["name"]], keys_are_hashes)
            elif kinds[name := leaf["variable"]["name"]] == "symbolic":
                found = class_name(leaf["type"])
                raise InvalidCircuit(f"At node {node}: {name!r} is symbolic, but the leaf is a {found}.")
        unresolved = [name for name in self._hashed_leaves if not self._resolve(name, known_hashes)]
        self.variables = [
            Variable(name, kind, tuple(self._labels[name]), name in unresolved) for name, kind in kinds.items()
        ]
        self.warnings = [_warning(unresolved, bool(known_hashes))] if unresolved else []

    def _add_leaf(self, node: str, leaf: DistributionShape, kind: Kind, keys_are_hashes: bool) -> None:
        name, by_key = leaf["variable"]["name"], _by_key(node, leaf)
        if kind != "symbolic":
            self.probabilities[node] = dict(by_key.items())
            return
        labels, enumerated = _domain(node, leaf)
        self._labels[name].update(dict.fromkeys(labels.values()))
        if keys_are_hashes and not enumerated:
            self._hashed_leaves[name][node] = by_key
        elif unknown := [key for key, probability in by_key.items() if probability and key not in labels]:
            raise InvalidCircuit(f"At node {node}: {name!r} has no label number {unknown[0]}.")
        else:
            self.probabilities[node] = {labels[key]: by_key[key] for key in by_key if key in labels}

    def _resolve(self, name: str, known_hashes: Mapping[str, int]) -> bool:
        leaves = self._hashed_leaves[name]
        used = {key for by_key in leaves.values() for key, probability in by_key.items() if probability}
        found = labels = labels_by_hash(name, self._labels[name], used, known_hashes)
        if labels is None:
            labels = {key: f"#{key}" for by_key in leaves.values() for key in by_key}
            self._labels[name] = dict.fromkeys(labels.values())
        for node, by_key in leaves.items():
            self.probabilities[node] = {labels[key]: by_key[key] for key in by_key if key in labels}
        return found is not None


def _kinds(leaves: Mapping[str, DistributionShape]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    mentions = {(leaf["variable"]["name"], leaf["variable"]["type"]): node for node, leaf in leaves.items()}
    for (name, tag), node in mentions.items():
        if (kind := KINDS.get(class_name(tag))) is None:
            raise InvalidCircuit(f"At node {node}: the variable {name!r} has the unknown class {tag!r}.")
        if kinds.setdefault(name, kind) != kind:
            raise InvalidCircuit(
                f"At node {node}: the variable {name!r} is {kind} here, but {kinds[name]} elsewhere."
            )
    return kinds


def _by_key(node: str, leaf: DistributionShape) -> dict[int, float]:
    place, stored = f"node {node}, `probabilities`", leaf.get("probabilities")
    if isinstance(stored, dict):
        columns = validated(shapes.COLUMNS, stored, place)
        if len(columns["keys"]) != len(columns["values"]):
            raise InvalidCircuit(f"At {place}: there are not as many keys as values.")
        pairs = list(zip(columns["keys"], columns["values"], strict=True))
    else:
        pairs = validated(shapes.PAIRS, stored, place)
    if len(by_key := dict(pairs)) < len(pairs):
        raise InvalidCircuit(f"At {place}: a key occurs twice.")
    return by_key


def _domain(node: str, leaf: DistributionShape) -> tuple[dict[int, Label], bool]:
    """The labels by their number, and whether they are an enumeration, as in release 6.1.1."""
    place = f"node {node}, `domain`"
    domain = validated(shapes.DOMAIN, leaf["variable"].get("domain"), place)
    if enumeration := domain.get("simple_set_class"):
        return {key: label for label, key in enumeration["content"].items() if label != "EMPTY_SET"}, True
    if not domain.get("simple_sets"):
        raise InvalidCircuit(f"At {place}: the variable has no labels.")
    content = validated(shapes.ELEMENT, domain["simple_sets"][0], place)["content"]
    labels = [label["name"] if isinstance(label, dict) else label for label in content]
    if len(set(labels)) < len(labels):
        raise InvalidCircuit(f"At {place}: the variable has the same label twice.")
    return dict(enumerate(labels)), False


def _warning(names: list[str], mapping_given: bool) -> str:
    cause = (
        "`label_hashes` does not cover them" if mapping_given else "it does not say which label each stands for"
    )
    return (
        f"The file holds the labels of {', '.join(map(repr, names))} as hashes, and {cause}. "
        f"The circuit compares only with others that the same process saved. {HASH_RECIPE}"
    )
