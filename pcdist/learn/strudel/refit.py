"""New weights for a given circuit."""

from dataclasses import replace

import numpy as np

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.bridge.tables import TableLike, as_table
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.flows.structure import Mixture, joined, separated
from pcdist.computation import Computation, Report, Round, Shard, State, run
from pcdist.errors import InvalidInput, InvalidTable, LimitExceeded, Unsupported
from pcdist.learn.strudel.em import Fitting
from pcdist.learn.strudel.growth import MAX_FLOW_BYTES
from pcdist.learn.strudel.options import StrudelMixtureOptions
from pcdist.queries.properties import properties
from pcdist.table.table import Table, listed


def refit(
    circuit: CircuitLike, data: TableLike, *, validation: TableLike | None = None, pseudocount: float = 1.0
) -> Circuit:
    """The same nodes with weights from new rows, so that the two circuits can be compared exactly.

        friday = pcdist.refit(monday, "friday.csv")

    A deterministic circuit is fitted by counting. A mixture on one structure runs EM from its present weights,
    for as long as the `validation` rows, or else the training rows, become more likely.
    """
    options = StrudelMixtureOptions.checked(pseudocount=pseudocount)
    held = None if validation is None else as_table(validation).complete()
    return run(Refitting(as_circuit(circuit), as_table(data).complete(), held, options))


class Refitting(Computation[Circuit]):
    def __init__(
        self, circuit: Circuit, train: Table, validation: Table | None, options: StrudelMixtureOptions
    ) -> None:
        if continuous := [each.name for each in circuit.variables if each.kind == "continuous"]:
            raise Unsupported(
                f"Only a circuit over discrete variables can be refitted, and this one has the continuous "
                f"{listed(continuous)}. Learn anew with `jpt`: any two of its circuits compare exactly."
            )
        self.mixture, self.options = separated(circuit), options
        structure, components = self.mixture.structure, len(self.mixture.shares)
        if options.components is not None and options.components * options.bags != components:
            raise InvalidInput(
                f"Refitting keeps the circuit's {components} component(s). Leave out `components`, or set `reuse` "
                "to 'tree' for a new mixture."
            )
        parameters = len(self.mixture.weights)
        if parameters * (train.rows + (validation.rows if validation else 0)) > 8 * MAX_FLOW_BYTES:
            raise LimitExceeded(
                f"A circuit of {parameters:,} parameters can be refitted on {8 * MAX_FLOW_BYTES // parameters:,} "
                "rows at the most. Use a sample of them."
            )
        held = None if validation is None else validation.rows_for(circuit.variables)
        self.fitting = Fitting(
            structure, train.rows_for(circuit.variables), held, options.pseudocount, options.shrinkage
        )
        if self.fitting.train.forked.any() or properties(structure).deterministic is False:
            raise Unsupported(
                "The circuit is not deterministic, nor a mixture of deterministic circuits on one structure, so "
                "it cannot be refitted. Learn anew on its vtree, with `reuse` set to 'vtree'."
            )
        if not self.fitting.train.possible.any():
            raise InvalidTable(
                "Every row has probability 0 in the circuit, whatever its weights. Do the columns hold the values "
                "and labels of its variables?"
            )

    def start(self) -> Round:
        if len(self.mixture.shares) == 1:
            return Round({"weights": self.fitting.single.weights, "shares": self.mixture.shares})
        return Round(shards=[Shard({"iterations": 0, "max_iterations": self.options.max_iterations})])

    def advance(self, state: State, seconds: float) -> Shard:
        if "weights" not in state:
            state = self.fitting.started(self.fitting.parts(self.mixture.weights, self.mixture.shares), state)
        return self.fitting.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return Round(finished.shards[0].state)

    def report(self, current: Round) -> Report[Circuit]:
        if current.shards:
            return Report(current.shards[0].state["iterations"] / (self.options.max_iterations + 1), None)
        circuit = joined(Mixture(self.mixture.structure, current.summary["weights"], current.summary["shares"]))
        possible = self.fitting.train.possible
        outside = np.count_nonzero(~possible)
        warning = f"{outside:,} of {len(possible):,} rows are impossible in this circuit, and were left out."
        return Report(1.0, replace(circuit, warnings=(warning,) if outside else ()))
