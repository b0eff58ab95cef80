"""A new version of a named model: digest its log, learn its circuit if asked, check it, and promote it."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pcdist.analysis.check.checking import Checking, Run
from pcdist.analysis.compare.comparison import CompareOptions, FitCheck
from pcdist.analysis.compare.fit import DEFAULT_THRESHOLD, fit_check
from pcdist.analysis.retraining import columns_to_learn
from pcdist.computation import Call, Computation, State
from pcdist.errors import IncompatibleCircuits, InvalidInput, blaming
from pcdist.formats.tables.typed import columns_meant
from pcdist.learn.options import LearnerOptions
from pcdist.learn.training import Training
from pcdist.logs.history.digest import Digest
from pcdist.logs.history.result import FEWEST_RUNS, CheckOptions, CheckResult, RunCause
from pcdist.logs.history.wear import wear
from pcdist.logs.two_sample.pair import LogPair
from pcdist.protocol.history import Check, HistoryCheck, PushRequest, VersionFiles
from pcdist.protocol.omission import without_none
from pcdist.protocol.requests import CompareRequest
from pcdist.stages import Stage, Stages, plain
from pcdist.table.table import Table
from pcdist.table.topics import unpicked_columns
from pcdist_store.shelf import plain_id
from pcdist_store.store import Store
from pcdist_worker.baselines import pin, prefers_history
from pcdist_worker.digests import digest_id, digesting, in_one_step, load_digest
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.kinds import compare
from pcdist_worker.learned import StoreKeeper

Unwanted = Callable[[Table], set[str]]

_TONIGHT = "this run"
_VERDICTS = {"usual": "within", "unusual": "exceeds", "undecided": "undecided"}


def build(request: PushRequest, workspace: Workspace) -> Computation[State]:
    if request.rename and (request.by_history or (request.circuit and request.dataset)):
        raise InvalidInput(
            "In a push, `rename` is for one file, against a version that `against` names by number."
        )
    if request.circuit:
        workspace.circuit(request.circuit)
    stages: dict[str, Computation[Any]] = {}
    if request.dataset:
        stages["digesting"] = _digesting(request, request.dataset, workspace)
    if request.learner and request.dataset and not request.circuit:
        stages["learning"] = _learning(request, request.dataset, request.learner, workspace)
    if request.circuit and request.dataset and request.deployed_circuit not in (None, plain_id(request.circuit)):
        circuits = workspace.circuit(str(request.deployed_circuit)), workspace.circuit(request.circuit)
        with blaming("In the check of the new circuit against the log"):
            stages["fit"] = fit_check(*circuits, workspace.dataset(request.dataset), _compare_options(request))
    unwanted = _unwanted(request, workspace)
    if request.by_history:
        # Its rows place a burst or a step more exactly than its digest would.
        tonight = Run(_TONIGHT, partial(workspace.dataset, str(request.dataset)))
        baseline = [
            Run(_name(run, request), partial(_digest, run, request, workspace, unwanted)) for run in request.runs
        ]
        stages["history"] = in_one_step(Checking(baseline, tonight, _check_options(request)))
    elif request.baseline:
        try:
            with blaming(f"With {request.model}@{request.baseline.version} as p, and the new version as q"):
                dataset = partial(_dataset, workspace, unwanted)
                stages["comparison"] = compare.build(
                    _comparison(request), workspace, temporary=True, dataset=dataset
                )
        except IncompatibleCircuits:
            # Healthy runs may differ in some columns, which only a comparison of two cannot take.
            if not (request.accept and _share_a_column(request.baseline.dataset, request.dataset, workspace)):
                raise
    if not stages:
        return Call(dict)
    last = list(stages)[-1]
    return Stages([Stage(*each) for each in stages.items()], lambda result, found: found | {last: plain(result)})


def publish(found: State, request: PushRequest, workspace: Workspace) -> None:
    """The store ends the job in the step that makes the version, so that no crash or retry makes two."""
    store, dataset = workspace.store, request.dataset
    circuit = found["learning"]["circuit"] if "learning" in found else request.circuit
    check = _check(found, request, workspace)
    # The circuits that were learned for the check draw its plots.
    drawn = [getattr(check, side) for side in _comparison(request).datasets] if "comparison" in found else []
    files = [store.circuits.key(id) for id in (circuit, *drawn) if id]
    digests = {run.job: _digest_of(run, request) for run in (*request.first, *request.runs) if run.dataset}
    if dataset:
        files.append(store.datasets.key(dataset))
        digests[workspace.job] = digest_id(dataset, request.group)
    named = store.datasets.details(dataset) if dataset else store.circuits.details(str(circuit))
    push = request.model_copy(update={"circuit": circuit, "remember": _rate(request, store) | request.remember})
    store.models.add(workspace.job, push, check, name=named.name, files=files, digests=digests)


def _rate(request: PushRequest, store: Store) -> dict[str, float]:
    """A model remembers the rate of its first recording, as `TableOptions.paced` explains."""
    rate = store.datasets.details(request.dataset).row_rate if request.dataset else None
    model = rate and store.models.find(request.model)
    return {"rate": rate} if rate and not (model and model.rate) else {}


def _check(found: State, request: PushRequest, workspace: Workspace) -> Check | HistoryCheck | None:
    if not found.keys() & {"history", "comparison"}:
        return None
    worn = _wear(request, workspace)
    fields = (
        _of_history(found["history"], request) if request.by_history else _of_pair(found["comparison"], request)
    )
    fields |= {"variables": request.variables, "checked_at": datetime.now(UTC)}
    if "fit" in found:
        fields |= _with_fit(fields, FitCheck(**found["fit"]))
    elif request.circuit and _on_rows(request) and not request.deployed_circuit:
        fields["warnings"] = [*fields["warnings"], "The circuit was not checked: no earlier version has one."]
    if worn:
        fields |= {"verdict": "exceeds", "wear": worn, "causes": [*fields["causes"], *worn]}
    return (HistoryCheck if request.by_history else Check).model_validate(fields)


def _of_history(found: State, request: PushRequest) -> dict[str, Any]:
    history, versions = CheckResult(**found), [run.version for run in request.runs]
    facts = {
        "history": history,
        "versions": versions,
        "baseline": versions[-1],
        "against": "baseline",
        "on": "rows",
    }
    return dict(history) | facts | {"verdict": _VERDICTS[history.verdict]}


def _of_pair(found: State, request: PushRequest) -> dict[str, Any]:
    assert request.baseline
    fields = found | request.model_dump(include={"against", "given"})
    fields |= {"baseline": request.baseline.version, "threshold": _threshold(request)}
    fields["on"] = "rows" if _on_rows(request) else "circuits"
    if found["verdict"] == "within" and found["change"] == "undecided":
        # With so few units no change could have been seen, however wide the threshold.
        fields["verdict"] = "undecided"
    if prefers_history(request):
        fields["missing_runs"] = missing = FEWEST_RUNS - len(request.runs)
        if fields["verdict"] != "within" and not request.accept:
            advice = (
                f"The baseline needs {missing} more accepted {'run' if missing == 1 else 'runs'} before a push is "
                "judged by how much healthy runs vary. Push healthy runs with `accept` (--accept), or accept "
                f"versions: `pcdist models accept {request.model} VERSION`."
            )
            fields["warnings"] = [*found["warnings"], advice]
    return fields


def _with_fit(fields: dict[str, Any], fit: FitCheck) -> dict[str, Any]:
    """The graver verdict holds."""
    verdict = max(fields["verdict"], fit.verdict, key=("within", "undecided", "exceeds").index)
    faults = fit.new.causes if fit.verdict == "exceeds" else []
    causes = [cause.model_copy(update={"text": f"against the new circuit, {cause.text}"}) for cause in faults]
    return {"circuit": fit, "verdict": verdict, "causes": [*fields["causes"], *causes]}


def _wear(request: PushRequest, workspace: Workspace) -> list[RunCause]:
    first, runs = request.first, request.runs
    if not first:
        return []
    later = runs[runs.index(first[-1]) + 1 :] if first[-1] in runs else runs
    unwanted = _unwanted(request, workspace)
    before, since = (
        {_name(run, request): _digest(run, request, workspace, unwanted) for run in part}
        for part in (first, later)
    )
    since[_TONIGHT] = load_digest(workspace, digest_id(str(request.dataset), request.group))
    return wear(before, since, _check_options(request))


def _check_options(request: PushRequest) -> CheckOptions:
    return CheckOptions(**without_none(**request.model_dump(include=set(CheckOptions.model_fields))))


def _name(run: VersionFiles, request: PushRequest) -> str:
    return f"{request.model}@{run.version}"


def _unwanted(request: PushRequest, workspace: Workspace) -> Unwanted:
    """What an earlier run has, and the new one lacks because of `drop` or `topics`. That is not lost."""
    if not request.dataset:
        return lambda _: set()
    own = workspace.dataset(request.dataset).variable_index

    def columns(earlier: Table) -> set[str]:
        dropped = (name for key in request.drop for name in columns_meant(key, earlier.variable_index))
        return {*dropped, *unpicked_columns(request.topics, earlier)} - own.keys()

    return columns


def _digest(run: VersionFiles, request: PushRequest, workspace: Workspace, unwanted: Unwanted) -> Digest:
    digest = load_digest(workspace, _digest_of(run, request))
    return digest.without(unwanted(digest.sample))


def _dataset(workspace: Workspace, unwanted: Unwanted, id: str) -> Table:
    table = workspace.dataset(id)
    gone = unwanted(table)
    # A log that shares no column is refused by the comparison.
    return table.select([name for name in table.variable_index if name not in gone] or [*table.variable_index])


def _digest_of(run: VersionFiles, request: PushRequest) -> str:
    return run.digest or digest_id(str(run.dataset), request.group)


def _digesting(request: PushRequest, dataset: str, workspace: Workspace) -> Computation[object]:
    """Of the new log, and of those in the baseline that have no digest yet."""
    table, store = workspace.dataset(dataset), workspace.store
    if request.group:
        table.column_numbers([request.group])
    earlier = [*request.first, *request.runs]
    for run in earlier:
        workspace.reserve(store.digests if run.digest else store.datasets, str(run.digest or run.dataset))
    datasets = dict.fromkeys([dataset, *(run.dataset for run in earlier if run.dataset)])
    return digesting([*datasets], request.group, workspace)


def _learning(request: PushRequest, dataset: str, learner: LearnerOptions, workspace: Workspace) -> Training:
    """With the very columns that the check has, or names."""
    table = workspace.dataset(dataset)
    kept = table.variable_index.keys() - LogPair(table, table, request, request.group).left_out
    train = table.select(columns_to_learn(table, kept, learner, request))
    train = replace(train, declared=frozenset(train.variable_index))
    return Training(
        learner, {"train": train}, StoreKeeper(workspace, learner.kind, {"train": dataset}, temporary=True)
    )


def _share_a_column(one: str | None, other: str | None, workspace: Workspace) -> bool:
    return bool(
        one and other and workspace.dataset(one).variable_index.keys() & workspace.dataset(other).variable_index
    )


def _on_rows(request: PushRequest) -> bool:
    return request.by_history or bool(request.baseline and request.baseline.dataset and request.dataset)


def _comparison(request: PushRequest) -> CompareRequest:
    """On the rows if both have them. Otherwise a side without a circuit is learned from."""
    assert request.baseline
    on_rows = _on_rows(request)
    sides: dict[str, VersionFiles | PushRequest] = {"p": request.baseline, "q": request}
    datasets = [side for side, files in sides.items() if on_rows or not files.circuit]
    ids = {side: files.dataset if side in datasets else files.circuit for side, files in sides.items()}
    options = dict(_compare_options(request)) | {"learner": None if on_rows else request.learner}
    return CompareRequest.checked(**ids, **options, datasets=datasets)


def _compare_options(request: PushRequest) -> CompareOptions:
    unnamed = {"learner"} if request.significance else {"learner", "significance"}
    options = request.model_dump(include=CompareOptions.model_fields.keys() - unnamed)
    return CompareOptions.checked(**options | {"threshold": _threshold(request)})


def _threshold(request: PushRequest) -> float:
    return DEFAULT_THRESHOLD if request.threshold is None else request.threshold


def _make_room(request: PushRequest, store: Store) -> None:
    store.models.make_room(request.model, request.keep)
    store.tidy()


kind = Kind("push", PushRequest, build, publish, pin, _make_room)
