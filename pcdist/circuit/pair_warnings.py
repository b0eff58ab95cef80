"""What would silently add to the distance of two circuits, though their author may mean the same."""

import unicodedata

import numpy as np

from pcdist.circuit.circuit import Circuit, Floats, Integers, derived, point_variables
from pcdist.circuit.rounded_points import rounding_warnings
from pcdist.circuit.variables import Label


def pair_warnings(p: Circuit, q: Circuit) -> list[str]:
    """Of an aligned pair: what the readers warned of, which whoever compares two files sees nowhere else."""
    read = [f"In {name}: {warning}" for name, circuit in (("p", p), ("q", q)) for warning in circuit.warnings]
    worded = [at for at, each in enumerate(p.variables) if each.labels and isinstance(each.labels[-1], str)]
    labels = (label_warning(p.variables[at].name, _used_labels(p, at), _used_labels(q, at)) for at in worded)
    return [*read, *filter(None, labels), *rounding_warnings(p, q)]


def label_warning(name: str, in_p: set[Label], in_q: set[Label]) -> str | None:
    """One label in two spellings, such as 1 and "1", or all in two languages, would silently count as a change."""
    spellings = {_folded(label): label for label in sorted(in_q - in_p, key=repr)}
    for label in sorted(in_p - in_q, key=repr):
        if _folded(label) in spellings:
            return (
                f"The variable {name!r} has the label {label!r} only in p and {spellings[_folded(label)]!r} only "
                "in q. They count as different; if they mean the same, spell them alike."
            )
    if not in_p or not in_q or not in_p.isdisjoint(in_q):
        return None
    p, q = (", ".join(sorted(map(repr, labels))[:3]) + ", …" * (len(labels) > 3) for labels in (in_p, in_q))
    return (
        f"The labels of {name!r} share nothing: p has {p} and q has {q}. That alone makes L1 2; if they mean the "
        "same, spell them alike."
    )


def _folded(label: Label) -> str:
    return unicodedata.normalize("NFKC", str(label)).strip().casefold()


def _used_labels(circuit: Circuit, index: int) -> set[Label]:
    values, starts = _points_by_variable(circuit)
    return set(map(circuit.variables[index].decode, np.unique(values[starts[index] : starts[index + 1]])))


@derived
def _points_by_variable(circuit: Circuit) -> tuple[Floats, Integers]:
    """The values, and where those of each variable start."""
    variable = point_variables(circuit)
    order = np.argsort(variable)
    return circuit.points.value[order], np.searchsorted(variable[order], np.arange(len(circuit.variables) + 1))
