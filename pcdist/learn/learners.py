"""One way into every learner."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.bridge.tables import TableLike, as_table
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.regression import RegressionCircuit
from pcdist.computation import Computation, Report, run
from pcdist.errors import InvalidInput
from pcdist.learn.gaussian_mixture import GaussianMixtureLearning
from pcdist.learn.jpt.tree_growth import JptLearning
from pcdist.learn.keeper import with_warnings_of
from pcdist.learn.options import GaussianMixtureOptions, JptOptions, LearnerOptions, NygaOptions, learner_options
from pcdist.learn.structures import as_structure
from pcdist.learn.strudel.learner import strudel_learning
from pcdist.runtime.base_models import spelt_out
from pcdist.table.bookkeeping import EPISODE_REASON, bookkeeping, episode_column
from pcdist.table.table import Table, is_about


@spelt_out(LearnerOptions)
def fit(
    data: TableLike,
    learner: str | dict[str, Any] | LearnerOptions = "jpt",
    *,
    validation: TableLike | None = None,
    structure: CircuitLike | RegressionCircuit | None = None,
    progress: Callable[[Report[Circuit]], None] | None = None,
    **options: Unpack[keywords.LearnerOptionsDict],
) -> Circuit:
    """Learn a circuit from a table.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> tree = pcdist.fit(path("robot_before.csv"), "jpt", min_samples_per_leaf=0.1)
    >>> round(pcdist.probability(tree, {"grasp": "top"}), 3)
    0.212

    Parameters
    ----------
    data
        A path, a data frame or a `Table`, without missing cells.
    learner
        `jpt`, `nyga`, `gaussian_mixture`, `chow_liu`, `strudel` or `strudel_mixture`. Each takes only some of the
        options.
    validation
        For the learners of two-valued columns: rows that decide when to stop.
    structure
        For the same learners: a circuit whose vtree to keep.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    Circuit
        Its `warnings` say what was noticed in the table, and name the clocks and ids that were left out.
    """
    checked = learner_options(learner, **options)
    reused = None if structure is None else as_structure(structure)
    train = without_bookkeeping(as_table(data), checked, reused)
    held_out = None if validation is None else less_left_out(as_table(validation), train)
    circuit = run(learning(checked, train, held_out, structure=reused), progress)
    return with_warnings_of(train, circuit)


def learning(
    learner: LearnerOptions, train: Table, validation: Table | None = None, *, structure: Circuit | None = None
) -> Computation[Circuit]:
    """The work of learning. Whatever is wrong with the request is raised here, and not later."""
    train, validation = train.complete(), validation and validation.complete()
    if not isinstance(learner, NygaOptions | JptOptions | GaussianMixtureOptions):
        return strudel_learning(learner, train, validation, structure=structure)
    if structure is not None:
        raise InvalidInput(f"The learner {learner.kind!r} cannot reuse a `structure`.")
    if validation is not None:
        validation.rows_for(train.variables)
    if isinstance(learner, GaussianMixtureOptions):
        return GaussianMixtureLearning(train, learner)
    if isinstance(learner, NygaOptions):
        learner = JptOptions(**learner.model_dump(exclude={"kind", "min_samples_per_leaf"}), max_depth=0)
    return JptLearning(train, learner)


def without_bookkeeping(table: Table, learner: LearnerOptions, structure: Circuit | None) -> Table:
    """A circuit that knew the clocks and ids of one log would rule out every row of the next.

    A column stays if the user has named it: in `kinds`, for the learner, or by a structure.
    """
    reasons = bookkeeping(table) | ({episode: EPISODE_REASON} if (episode := episode_column(table)) else {})
    named = {*table.declared, *(structure.variable_index if structure else ()), *named_columns(learner)}
    reasons = {name: reason for name, reason in reasons.items() if name not in named}
    if len(reasons) in (0, len(table.variables)):
        return table
    warnings = [each for each in table.warnings if not is_about(each, reasons)] + [
        f"Column {name!r} was left out ({reason}). To learn it, name it in `kinds`."
        for name, reason in reasons.items()
    ]
    table = replace(table, warnings=tuple(warnings), left_out={**table.left_out, **reasons})
    return less_left_out(table, table)


def less_left_out(table: Table, train: Table) -> Table:
    """For a table that goes with the training table. One that has none of its columns is refused later."""
    names = [name for name in table.variable_index if name not in train.left_out]
    return table.select(names) if names else table


def named_columns(learner: LearnerOptions) -> list[str]:
    return [*(learner.targets or ()), *(learner.features or ())] if isinstance(learner, JptOptions) else []


def mean_log_likelihood(circuit: CircuitLike, data: TableLike) -> float:
    """In nats per row. It is −inf as soon as one row lies outside the circuit's support."""
    model = as_circuit(circuit)
    table = as_table(data).select(list(model.variable_index)).complete()
    _, log_weights = evaluate(model, table.rows_for(model.variables))
    return float(log_weights.mean())
