"""Whether a run is further from the healthy runs than they are from each other."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from pcdist import keywords
from pcdist.bridge.renaming import rename
from pcdist.bridge.tables import TableLike, as_table
from pcdist.computation import Computation, Report, Round, Shard, State
from pcdist.computation import run as drive
from pcdist.errors import InvalidInput, LimitExceeded, blaming
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.paths import runs_in
from pcdist.logs.causes.clocks import Clock
from pcdist.logs.history.digest import Digest, digest
from pcdist.logs.history.judgement import judged
from pcdist.logs.history.result import MOST_RUNS, CheckArguments, CheckOptions, CheckResult
from pcdist.logs.history.runs import Runs
from pcdist.logs.two_sample.result import group_kinds
from pcdist.runtime.base_models import spelt_out
from pcdist.runtime.blas import serial_blas
from pcdist.table.table import Table


class Run(NamedTuple):
    name: str
    read: Callable[[], Table | Digest]
    """It is called when the run is needed, so that long runs are not all in memory at once."""


@spelt_out(CheckArguments)
def check(
    baseline: Sequence[TableLike] | str | os.PathLike[str],
    run: TableLike,
    *,
    progress: Callable[[Report[CheckResult]], None] | None = None,
    **options: Unpack[keywords.CheckArgumentsDict],
) -> CheckResult:
    """Whether a run is further from a robot's healthy runs than they are from each other, and in what.

    >>> import pcdist
    >>> result = pcdist.check(pcdist.examples.path("healthy_nights"), pcdist.examples.path("bad_night.csv"))
    >>> result.verdict, result.causes[0].variables[0]
    ('unusual', 'elbow_current')

    Parameters
    ----------
    baseline
        The healthy runs, oldest first: a folder of them, or a list of anything that `as_table` takes. Four are
        needed, and twenty are plenty. If `run` is one of the files, it is left out.
    run
        The run to judge.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    CheckResult
        Its `verdict` is `usual`, `unusual`, or `undecided` with too few healthy runs. An unusual run has `causes`.
    """
    checked = CheckArguments.checked(**options)
    reading: TableOptions = checked

    def read(source: TableLike, names: Mapping[str, str] | None = None) -> Table:
        nonlocal reading
        kinds = {} if isinstance(source, Table) else group_kinds(checked.group)
        table = as_table(source, **dict(reading.for_reading(kinds).before(names)))
        reading = reading.paced(table.row_rate)
        return table

    sources = [each for each in _listed(baseline) if not _is_same_file(each, run)]
    *names, own_name = _names([*sources, run])
    healthy = [Run(name, partial(read, each)) for each, name in zip(sources, names, strict=True)]
    return drive(Checking(healthy, Run(own_name, partial(read, run, checked.rename)), checked), progress)


class Checking(Computation[CheckResult]):
    """One shard, which digests the healthy runs and then judges. So only one long run is in memory at a time."""

    def __init__(self, baseline: Sequence[Run], run: Run, options: CheckOptions) -> None:
        if len(baseline) > MOST_RUNS:
            raise LimitExceeded(
                f"A baseline has at most {MOST_RUNS} runs, not {len(baseline):,}. Give the latest 20."
            )
        self._baseline, self._run, self._options = baseline, run, options

    def start(self) -> Round:
        return Round({}, [Shard({"digests": []})])

    @serial_blas()
    def advance(self, state: State, seconds: float) -> Shard:
        digests, deadline = list(state["digests"]), time.perf_counter() + seconds
        for run in self._baseline[len(digests) :]:
            digests.append(self._read(run)[0].state())
            if time.perf_counter() >= deadline:
                return Shard({"digests": digests})
        return Shard(self._judged(list(map(Digest.restored, digests))).model_dump(), finished=True)

    def report(self, current: Round) -> Report[CheckResult]:
        if not current.shards:
            return Report(1.0, CheckResult.model_validate(current.summary["shards"][0]))
        ((state, finished),) = current.shards
        return Report(1.0 if finished else len(state["digests"]) / (len(self._baseline) + 1), None)

    def _judged(self, healthy: list[Digest]) -> CheckResult:
        own, table = self._read(self._run, self._options.rename)
        # A copy of the run would vouch for it. If most runs are copies, the robot is a deterministic simulation.
        copies = [
            at for at, each in enumerate(healthy) if (each.rows, each.sample.id) == (own.rows, own.sample.id)
        ]
        copies = copies if 2 * len(copies) < len(healthy) else []
        others = [at for at in range(len(healthy)) if at not in copies]
        names = [*(self._baseline[at].name for at in others), self._run.name]
        runs = Runs(names, [*(healthy[at] for at in others), own], self._options.variables)
        clock = Clock.of(table, own.clock.name) if table and own.clock else None
        result = judged(runs, self._options.significance, table, clock)
        result.warnings.extend(f"{self._baseline[at].name} is this very run, and was left out." for at in copies)
        return result

    def _read(self, run: Run, names: Mapping[str, str] | None = None) -> tuple[Digest, Table | None]:
        with blaming(f"In {run.name}"):
            content = run.read()
            if isinstance(content, Table):
                table = rename(content, names)
                return digest(table, self._options.group), table
            if names:
                raise InvalidInput("`rename` needs the run's rows, and they are no longer kept. Give its file.")
            return content, None


def _listed(baseline: Any) -> list[TableLike]:
    """A folder alone stands for its runs. Among other runs, it is one run of several files."""
    if isinstance(baseline, str | os.PathLike):
        return runs_in(baseline)
    if (
        isinstance(baseline, Table | Mapping | bytes)
        or hasattr(baseline, "columns")
        or not hasattr(baseline, "__iter__")
    ):
        raise InvalidInput("The baseline is a list of healthy runs, or a folder of them, and not one table.")
    sources = list(baseline)
    return _listed(sources[0]) if len(sources) == 1 and isinstance(sources[0], str | os.PathLike) else sources


def _is_same_file(one: TableLike, other: TableLike) -> bool:
    are_paths = all(isinstance(each, str | os.PathLike) for each in (one, other))
    return are_paths and Path(one).resolve() == Path(other).resolve()


def _names(sources: list[TableLike]) -> list[str]:
    """Of files, their names, or their paths where two have one name."""
    paths = [Path(each) if isinstance(each, str | os.PathLike) else None for each in sources]
    short = [path.name for path in paths if path]
    are_distinct = len(set(short)) == len(short)
    numbered = [*(f"run {number}" for number in range(1, len(sources))), "this run"]
    return [
        (path.name if are_distinct else str(path)) if path else name
        for path, name in zip(paths, numbered, strict=True)
    ]
