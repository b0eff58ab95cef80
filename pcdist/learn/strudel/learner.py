"""The way into the learners for two-valued columns, and the one that learns a single circuit."""

from dataclasses import replace
from operator import itemgetter

from pcdist.circuit.circuit import Circuit
from pcdist.circuit.flows.evaluator import is_discrete
from pcdist.circuit.flows.structure import joined, separated
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.errors import InvalidInput
from pcdist.learn.refit.options import RefitOptions
from pcdist.learn.refit.refitting import Refitting
from pcdist.learn.strudel.em import Fitting
from pcdist.learn.strudel.growth import Growth
from pcdist.learn.strudel.mixture import MixtureLearning
from pcdist.learn.strudel.options import (
    ChowLiuOptions,
    StrudelLearnerOptions,
    StrudelMixtureOptions,
    StrudelOptions,
)
from pcdist.learn.strudel.sample import Sample, two_valued
from pcdist.stages import mapped
from pcdist.table.table import Table


def strudel_learning(
    options: StrudelLearnerOptions, train: Table, validation: Table | None, *, structure: Circuit | None = None
) -> Computation[Circuit]:
    """The work of learning. Whatever is wrong with the request is raised here."""
    if structure is None and options.reuse != "vtree":
        raise InvalidInput(f"`reuse` is {options.reuse!r}, but there is no `structure` to take that from.")
    if structure is not None and options.reuse == "parameters":
        return _refitting(structure, train, validation, options)
    sample = two_valued(train, validation, () if structure is None else structure.variables)
    if isinstance(options, StrudelMixtureOptions):
        return MixtureLearning(sample, options, structure)
    if isinstance(options, ChowLiuOptions):
        options = StrudelOptions(**options.model_dump(exclude={"kind"}), max_splits=0)
    return SingleLearning(sample, options, structure)


def _refitting(
    circuit: Circuit, train: Table, validation: Table | None, options: StrudelLearnerOptions
) -> Computation[Circuit]:
    components = len(separated(circuit).shares) if is_discrete(circuit) else 1
    if (
        isinstance(options, StrudelMixtureOptions)
        and options.components
        and options.components * options.bags != components
    ):
        raise InvalidInput(
            f"Refitting keeps the circuit's {components} component(s). Leave out `components`, or set `reuse` "
            "to 'tree' for a new mixture."
        )
    settings = RefitOptions(**options.model_dump(include=set(RefitOptions.model_fields)))
    return mapped(Refitting(circuit, train, validation, settings), itemgetter(0))


class SingleLearning(Computation[Circuit]):
    """One shard makes the splits. The weights are then counted on all training rows, held out or not."""

    def __init__(self, sample: Sample, options: StrudelOptions, structure: Circuit | None) -> None:
        self.sample, self.options = sample, options
        searched = sample.with_validation(options.seed) if options.max_splits is None else sample
        self.growth = Growth(searched, options, structure)
        self._circuit: Circuit | None = None

    def start(self) -> Round:
        return Round(shards=[self.growth.start()])

    def advance(self, state: State, seconds: float) -> Shard:
        return self.growth.advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return Round(finished.shards[0].state)

    def report(self, current: Round) -> Report[Circuit]:
        if current.shards:
            return Report(0.99 * self.growth.progress(current.shards[0].state), None)
        if self._circuit is None:
            structure = self.growth.structure(current.summary["splits"], lean=False)
            single = Fitting(structure, self.sample.train, None, self.options.pseudocount, 0).single
            self._circuit = replace(joined(single), warnings=tuple(current.summary["warnings"]))
        return Report(1.0, self._circuit)
