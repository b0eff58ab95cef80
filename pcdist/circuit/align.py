"""Puts two circuits over one tuple of variables, so that their arrays speak of the same values."""

import json
import re
from dataclasses import replace

import numpy as np

from pcdist.circuit.circuit import Circuit, point_variables
from pcdist.circuit.renaming import renaming_advice
from pcdist.circuit.rounded_points import with_exact_points
from pcdist.circuit.spans import owners
from pcdist.circuit.variables import LARGEST_INTEGER, Label, Variable, name_order
from pcdist.errors import IncompatibleCircuits

HASH_RECIPE = """\
In the Python process that saves the model, make the mapping from labels to hashes:
    from random_events.variable import Symbolic
    labels = [label for v in model.variables if isinstance(v, Symbolic) for label in v.domain.all_elements]
    name_of = lambda label: getattr(label, "__name__", None) or getattr(label, "name", str(label))
    names = [label if isinstance(label, str) else name_of(label) for label in labels]
    label_hashes = {name: str(hash(label)) for name, label in zip(names, labels)}
(or call pcdist.label_hashes(model)) and pass it as `label_hashes` with the file.
Or train and save with PYTHONHASHSEED=0."""
_SPELT = re.compile(r"true|false|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,17})?", re.IGNORECASE | re.ASCII)


def align(p: Circuit, q: Circuit) -> tuple[Circuit, Circuit]:
    """Variables match by name and labels by value. A label that one side lacks has probability 0 there."""
    if p.variables != q.variables:
        p, q = _with_numbers(p, q), _with_numbers(q, p)
        variables = common_variables(p.variables, q.variables)
        p, q = _over(p, variables), _over(q, variables)
    return with_exact_points(p, q), with_exact_points(q, p)


def common_variables(p: tuple[Variable, ...], q: tuple[Variable, ...]) -> tuple[Variable, ...]:
    """The variables of an aligned pair, or the reason why there is none."""
    p_names, q_names = ({variable.name for variable in side} for side in (p, q))
    if p_names != q_names:
        sides = (("p", p_names - q_names), ("q", q_names - p_names))
        extras = "; ".join(f"only {side} has {_listed(names)}" for side, names in sides if names)
        advice = renaming_advice(*(sorted(names, key=name_order) for _, names in sides))
        raise IncompatibleCircuits(
            f"The circuits are over different variables: {extras}. {advice}"
            "To compare what they share, name those variables in `variables`."
        )
    pairs = list(zip(p, q, strict=True))
    _check_hashes([(left, right) for left, right in pairs if left.hashed or right.hashed])
    return tuple(_common(left, right) for left, right in pairs)


def _with_numbers(circuit: Circuit, other: Circuit) -> Circuit:
    """A network's states are text, also where they are spelt 1 or TRUE. Beside no text, they are those values."""
    textless = {each.name for each in other.variables if not any(isinstance(label, str) for label in each.labels)}
    meanings = {
        index: numbers
        for index, each in enumerate(circuit.variables)
        if each.name in textless and (numbers := _numbers(each.labels))
    }
    if not meanings:
        return circuit
    variables, values, owner = list(circuit.variables), circuit.points.value.copy(), point_variables(circuit)
    for index, numbers in meanings.items():
        variables[index] = new = replace(variables[index], labels=numbers)
        places = np.array([new.label_index[number] for number in numbers], np.float64)
        values[owner == index] = places[values[owner == index].astype(np.int64)]
    # As text, 10 came before 2.
    order = np.lexsort((values, owners(circuit.points.start)))
    points = circuit.points._replace(value=values[order], mass=circuit.points.mass[order])
    return replace(circuit, variables=tuple(variables), points=points)


def _numbers(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    """What the labels spell, if each is the text of a different number or truth value."""
    if not all(isinstance(label, str) and _SPELT.fullmatch(label) for label in labels):
        return ()
    numbers = tuple(json.loads(re.sub(r"\.0+$", "", str(label).lower())) for label in labels)
    return numbers if len(set(numbers)) == len(numbers) else ()


def _listed(names: set[str]) -> str:
    shown = ", ".join(repr(name) for name in sorted(names)[:10])
    return shown + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _check_hashes(pairs: list[tuple[Variable, Variable]]) -> None:
    """One shared hash shows that one process saved both files. Without it, equal labels would look disjoint."""
    for left, right in pairs:
        if left.hashed != right.hashed:
            raise IncompatibleCircuits(
                f"The labels of {left.name!r} are unresolved hashes in {'p' if left.hashed else 'q'}, "
                f"and cannot be matched with the other circuit's. {HASH_RECIPE}"
            )
    shared = [label for left, right in pairs for label in left.labels if label in right.label_index]
    # Numbers hash alike in every process, so they are known, and show nothing.
    if pairs and not any(isinstance(label, str) for label in shared):
        raise IncompatibleCircuits(
            f"The labels of {pairs[0][0].name!r} are hashes, and the circuits share none, so they may have "
            f"been saved by two processes. {HASH_RECIPE}"
        )


def _common(left: Variable, right: Variable) -> Variable:
    if left.kind == right.kind:
        return replace(left, labels=tuple(dict.fromkeys(left.labels + right.labels)))
    labels = left.labels + right.labels
    whole = all(isinstance(label, int) and abs(label) <= LARGEST_INTEGER for label in labels)
    if {left.kind, right.kind} == {"integer", "symbolic"} and whole:
        return Variable(left.name, "integer")
    if "continuous" in (left.kind, right.kind) and whole and not any(isinstance(label, bool) for label in labels):
        # An integer is a point mass on the same line.
        return Variable(left.name, "continuous")
    raise IncompatibleCircuits(
        f"The variable {left.name!r} is {left.kind} in p but {right.kind} in q. "
        "Learn both with the same kind, or leave it out of `variables`."
    )


def _over(circuit: Circuit, variables: tuple[Variable, ...]) -> Circuit:
    """Labels are sorted on both sides, so renumbering them keeps each leaf's points in order."""
    if circuit.variables == variables:
        return circuit
    owner = point_variables(circuit)
    values = circuit.points.value.copy()
    for index, (old, new) in enumerate(zip(circuit.variables, variables, strict=True)):
        if old != new and old.labels:
            numbers = np.array([new.label_index.get(label, label) for label in old.labels], np.float64)
            values[owner == index] = numbers[values[owner == index].astype(np.int64)]
    return replace(circuit, variables=variables, points=circuit.points._replace(value=values))
