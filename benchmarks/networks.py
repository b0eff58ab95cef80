"""Bayesian networks as plain tables, with a reader and a writer of their own, to check the product's against."""

import graphlib
import gzip
import itertools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Network(NamedTuple):
    states: dict[str, list[str]]
    tables: dict[str, tuple[list[str], np.ndarray]]
    """Each variable's parents, and its probabilities by their states and then its own."""

    def bif(self) -> bytes:
        lines = ["network test {", "}"]
        for name, states in self.states.items():
            lines += [f"variable {name} {{", f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};", "}"]
        for name, (parents, table) in self.tables.items():
            lines.append(f"probability ( {name}{' | ' * bool(parents)}{', '.join(parents)} ) {{")
            givens = itertools.product(*(self.states[parent] for parent in parents))
            for given, row in zip(givens, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
                lines.append(f"  {f'''({', '.join(given)})''' if given else 'table'} {', '.join(map(repr, row))};")
            lines.append("}")
        return "\n".join([*lines, ""]).encode()

    def noisy(self, seed: int, noise: float = 0.1) -> "Network":
        generator, tables = np.random.default_rng(seed), {}
        for name, (parents, table) in self.tables.items():
            changed = table * np.exp(noise * generator.standard_normal(table.shape))
            tables[name] = parents, changed / changed.sum(axis=-1, keepdims=True)
        return Network(self.states, tables)

    def with_arc(self, parent: str, child: str) -> "Network":
        """The arc has no effect until noise is added."""
        parents, table = self.tables[child]
        wider = np.stack([table] * len(self.states[parent]))
        return Network(self.states, self.tables | {child: ([parent, *parents], wider)})

    def without_arc(self, parent: str, child: str) -> "Network":
        parents, table = self.tables[child]
        others = [each for each in parents if each != parent]
        return Network(self.states, self.tables | {child: (others, table.mean(axis=parents.index(parent)))})

    def order(self) -> list[str]:
        """Parents first."""
        return list(
            graphlib.TopologicalSorter({name: each[0] for name, each in self.tables.items()}).static_order()
        )

    def sample(self, count: int, seed: int) -> dict[str, np.ndarray]:
        generator, columns = np.random.default_rng(seed), dict[str, np.ndarray]()
        for name in self.order():
            parents, table = self.tables[name]
            edges = table[tuple(columns[parent] for parent in parents)].cumsum(axis=-1)
            columns[name] = (generator.random((count, 1)) * edges[..., -1:] >= edges).sum(axis=-1)
        return columns

    def likelihoods(self, columns: dict[str, np.ndarray]) -> np.ndarray:
        product = np.ones(())
        for name, (parents, table) in self.tables.items():
            product = product * table[tuple(columns[each] for each in (*parents, name))]
        return product


def enumerated_l1(p: Network, q: Network) -> float:
    grid = dict(zip(p.states, np.indices([len(each) for each in p.states.values()], sparse=True), strict=True))
    return float(np.abs(p.likelihoods(grid) - q.likelihoods(grid)).sum())


def sampled_l1(p: Network, q: Network, count: int) -> tuple[float, float]:
    """2 E_p max(0, 1 − q/p), and its standard error."""
    columns = p.sample(count, 0)
    terms = 2 * np.maximum(0, 1 - q.likelihoods(columns) / p.likelihoods(columns))
    return float(terms.mean()), float(terms.std() / np.sqrt(count))


def random_network(seed: int, count: int = 8, *, zeros: float = 0.2, most_states: int = 3) -> Network:
    """The states depend on `count` and `most_states` alone, and the arcs follow a random order."""
    generator = np.random.default_rng(seed)
    states = {f"v{at}": list("cabed"[: 2 + at % (most_states - 1)]) for at in range(count)}
    names, tables = generator.permutation(list(states)).tolist(), {}
    for at, name in enumerate(names):
        parents = [names[each] for each in generator.permutation(at)[: generator.integers(4)]]
        table = generator.random([len(states[each]) for each in (*parents, name)])
        table[(table < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables[name] = parents, table / table.sum(axis=-1, keepdims=True)
    return Network(states, tables)


def published(path: Path) -> Network:
    """A gzipped file in the layout of the bnlearn repository."""
    text = gzip.decompress(path.read_bytes()).decode()
    states = {name: each.split(", ") for name, each in re.findall(r"variable (\S+) \{\n.*?\{ (.*) \};", text)}
    tables = {}
    for name, given, body in re.findall(r"probability \( (\S+) (?:\| (.*) )?\) \{([^}]*)", text):
        parents = given.split(", ") if given else []
        table = np.empty([len(states[each]) for each in (*parents, name)])
        for labels, row in re.findall(r"(?:table|\((.*)\)) (.*);", body):
            place = tuple(
                states[parent].index(label) for parent, label in zip(parents, labels.split(", "), strict=False)
            )
            table[place] = [float(number) for number in row.split(", ")]
        tables[name] = parents, table / table.sum(axis=-1, keepdims=True)
    return Network(states, tables)
