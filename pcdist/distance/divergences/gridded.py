"""Every divergence of two circuits with flat leaves, exactly, as a sum over their common grid."""

import time
from functools import reduce

import numpy as np
from scipy.special import rel_entr

from pcdist.circuit.circuit import Circuit, Floats
from pcdist.computation import Shard, State
from pcdist.distance.box_space import box_space
from pcdist.distance.divergences.faint import FaintCells
from pcdist.distance.divergences.quantities import Quantity
from pcdist.distance.grid.blocks import Block, Grid


class Gridded:
    def __init__(self, p: Circuit, q: Circuit) -> None:
        self._grid = Grid(box_space(p, q))
        self._faint = FaintCells(p, q, self._grid)

    def first_state(self) -> State:
        return {"stack": np.array([self._grid.whole]), "sums": {}, "progress": 0.0}

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        stack, sums, progress = list(np.array(state["stack"])), state["sums"], state["progress"]
        while stack:
            survey = self._grid.survey(stack.pop())
            if not survey.fits:
                stack += survey.halves()
            elif survey.cells:
                block = self._grid.block(survey)
                found = _sums(block, self._faint.log_masses(survey, np.array([block.p, block.q])))
                sums = {name: sums.get(name, 0.0) + value for name, value in found.items()}
                progress += float(block.p.sum() + block.q.sum()) / 2
            if time.perf_counter() > deadline:
                break
        return Shard({"stack": np.array(stack, np.int64), "sums": sums, "progress": progress}, not stack)

    def quantities(self, state: State) -> dict[str, Quantity]:
        return {name: Quantity.exact(value, "grid") for name, value in state["sums"].items()}


def _sums(block: Block, log_masses: Floats) -> dict[str, float]:
    kept = log_masses.max(axis=0) > -np.inf
    p, q, (log_p, log_q) = block.p[kept], block.q[kept], log_masses[:, kept]
    log_volumes = reduce(np.add.outer, map(np.log, block.widths)).ravel()[kept]
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        cells = {
            "kl": _weighted(p, log_p, log_p - log_q),
            "reverse_kl": _weighted(q, log_q, log_q - log_p),
            "entropy_p": _weighted(p, log_p, log_volumes - log_p),
            "entropy_q": _weighted(q, log_q, log_volumes - log_q),
            "cross_entropy": _weighted(p, log_p, log_volumes - log_q),
            "reverse_cross_entropy": _weighted(q, log_q, log_volumes - log_p),
            "bhattacharyya_coefficient": np.sqrt(p) * np.sqrt(q),
            "jensen_shannon": (rel_entr(2 * p, p + q) + rel_entr(2 * q, p + q)) / 4,
            "squared_l2": np.exp(2 * np.log(np.abs(p - q)) - log_volumes),
        }
    return {name: float(values.sum()) for name, values in cells.items()}


def _weighted(masses: Floats, log_masses: Floats, values: Floats) -> Floats:
    """Masses times values. An infinite value counts wherever there is mass, however faint."""
    return np.where(np.isinf(values), values, masses * values)[log_masses > -np.inf]
