"""The E-step: the counts that a batch of rows is expected to add to each parameter."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcdist.circuit.circuit import SUM, Circuit, Floats, Integers
from pcdist.circuit.flows.evaluator import flow_evaluator, flows, mixed, padded
from pcdist.circuit.flows.structure import separated
from pcdist.circuit.multivariate import Normal, normals
from pcdist.circuit.spans import owners
from pcdist.learn.refit.row_flows import RowBatch, Tally, add_flows


class Counts(NamedTuple):
    edges: Floats
    pieces: Floats
    """Both as in a `Tally`."""
    normals: list[Floats]
    """For each multivariate Gaussian: Σ flow × d dᵀ, where d is 1 and then the row's distances from the mean."""


def no_counts(circuit: Circuit) -> Counts:
    pieces = len(circuit.points.mass) + len(circuit.intervals.mass)
    moments = [np.zeros((len(matrix) + 1,) * 2) for matrix in circuit.covariances.values()]
    return Counts(np.zeros(circuit.edges), np.zeros((pieces, 3)), moments)


def add_counts(circuit: Circuit, rows: Floats, counts: Counts) -> tuple[Floats, int]:
    """Returns each row's log-likelihood, and about how many rows need EM, since they have a choice or a gap."""
    logs, hidden = np.where(np.isinf(rows).any(axis=1), -np.inf, np.nan), 0
    if flow_evaluator(circuit):
        hidden = _add_shared_flows(circuit, rows, counts, logs)
    rest = rows[left := np.isnan(logs)]
    if len(rest):
        leaves = list(normals(circuit).values())
        shape = len(rest), len(leaves)
        batch = RowBatch(rest, np.zeros(shape), np.zeros(shape), np.empty(len(rest)))
        for column, normal in enumerate(leaves):
            batch.normal_logs[:, column] = _log_densities(normal, rest[:, normal.variables])
        hidden += add_flows(circuit, batch, Tally(counts.edges, counts.pieces))
        for normal, flow, moments in zip(leaves, batch.normal_flows.T, counts.normals, strict=True):
            hidden += _add_moments(normal, rest[:, normal.variables], flow, moments)
        logs[left] = batch.logs
    return logs, hidden


def _add_shared_flows(circuit: Circuit, rows: Floats, counts: Counts, logs: Floats) -> int:
    """The quick way, for discrete components on one deterministic structure. Some rows are left at NaN."""
    structure, weights, shares = separated(circuit)
    routed = flows(structure, rows)
    own_logs, parts = mixed(routed.row_sums(padded(np.log(weights))), shares)
    done = routed.possible & ~routed.forked & ~np.isnan(rows).any(axis=1)
    logs[done], parts[~done] = own_logs[done], 0
    sums = routed.parameter_sums(parts)
    if len(shares) > 1:
        # The circuit lists each component in turn, and then its root, into which the components' may be merged.
        merged = len(circuit.children(circuit.root)) // len(shares)
        own, at_root = (sums[:-merged].T, sums[-merged:].T) if merged > 1 else (sums.T, parts.sum(axis=0))
        sums = np.append(own, at_root)
    graph, point_start = circuit.graph, circuit.points.start
    edges = np.flatnonzero((graph.kind == SUM)[owners(graph.start)] & _is_choice(graph.start))
    points = np.flatnonzero(_is_choice(point_start))
    # The sums come in the order of their nodes.
    nodes = np.append(owners(graph.start)[edges], owners(point_start)[points])
    is_edge = np.argsort(nodes, kind="stable") < len(edges)
    counts.edges[edges] += sums.ravel()[is_edge]
    counts.pieces[points, 0] += sums.ravel()[~is_edge]
    return int(done.sum()) if len(shares) > 1 else 0


def _is_choice(start: Integers) -> np.ndarray:
    return np.repeat(np.diff(start) > 1, np.diff(start))


def _patterns(values: Floats) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of columns that rows have values in, and those rows."""
    present = ~np.isnan(values)
    if present.all():
        yield present[0], np.arange(len(values))
        return
    patterns, of_row = np.unique(present, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        if pattern.any():
            yield pattern, np.flatnonzero(of_row == number)


def _log_densities(normal: Normal, values: Floats) -> Floats:
    logs = np.zeros(len(values))
    for present, rows in _patterns(values):
        seen = normal.marginal(present)
        squares = np.square((values[np.ix_(rows, present)] - seen.mean) @ seen.whitening().T).sum(axis=1)
        logs[rows] = seen.log_density(seen.mean) - squares / 2
    return logs


def _add_moments(normal: Normal, values: Floats, flow: Floats, moments: Floats) -> int:
    """A missing cell counts with its distribution given the row's other cells. Returns how many rows have one."""
    for present, rows in _patterns(values):
        whitening = normal.marginal(present).whitening()
        loadings = whitening @ normal.covariance[present]
        seen = values[np.ix_(rows, present)] - normal.mean[present]
        distances = np.column_stack([np.ones(len(rows)), seen @ whitening.T @ loadings])
        moments += distances.T @ (distances * flow[rows, None])
        unseen = np.ix_(~present, ~present)
        moments[1:, 1:][unseen] += flow[rows].sum() * (normal.covariance - loadings.T @ loadings)[unseen]
    return int(np.isnan(values).any(axis=1).sum())
