"""A new version of a named model: digest its log, learn its circuit if asked, check it, and promote it."""

from datetime import UTC, datetime
from typing import Any

from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.analysis.retraining import columns_to_learn
from pcdist.computation import Computation, State
from pcdist.errors import blaming
from pcdist.learn.options import LearnerOptions
from pcdist.learn.training import Training
from pcdist.logs.history.result import CheckResult
from pcdist.logs.two_sample.pair import LogPair
from pcdist.protocol.history import DEFAULT_THRESHOLD, Check, HistoryCheck, PushRequest, VersionFiles
from pcdist.protocol.requests import CompareRequest
from pcdist_store.store import Store
from pcdist_worker.baselines import pin
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.kinds import compare
from pcdist_worker.learned import StoreKeeper
from pcdist_worker.stages import Stages

_VERDICTS = {"usual": "within", "unusual": "exceeds", "undecided": "undecided"}


def build(request: PushRequest, workspace: Workspace) -> Stages:
    if request.circuit:
        workspace.circuit(request.circuit)
    stages: dict[str, Computation[Any]] = {}
    if request.dataset:
        workspace.dataset(request.dataset)
    if request.learner and request.dataset and not request.circuit:
        stages["learning"] = _learning(request, request.dataset, request.learner, workspace)
    if request.baseline:
        with blaming(f"With {request.model}@{request.baseline.version} as p, and the new version as q"):
            stages["comparison"] = compare.build(_comparison(request), workspace, temporary=True)
    return Stages(stages)


def publish(found: State, request: PushRequest, workspace: Workspace) -> None:
    """The store ends the job in the step that makes the version, so that no crash or retry makes two."""
    store, dataset = workspace.store, request.dataset
    circuit = found["learning"]["circuit"] if "learning" in found else request.circuit
    check = _check(found, request, workspace)
    # The circuits that were learned for the check draw its plots.
    drawn = [getattr(check, side) for side in _comparison(request).datasets] if request.baseline else []
    files = [store.circuits.key(id) for id in (circuit, *drawn) if id]
    if dataset:
        files.append(store.datasets.key(dataset))
    named = store.datasets.details(dataset) if dataset else store.circuits.details(str(circuit))
    push = request.model_copy(update={"circuit": circuit})
    store.models.add(workspace.job, push, check, name=named.name, files=files)


def _check(found: State, request: PushRequest, workspace: Workspace) -> Check | HistoryCheck | None:
    if not request.by_history and not request.baseline:
        return None
    fields = (
        _of_history(found["history"], request) if request.by_history else _of_pair(found["comparison"], request)
    )
    fields |= {"variables": request.variables, "checked_at": datetime.now(UTC)}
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
    return fields


def _learning(request: PushRequest, dataset: str, learner: LearnerOptions, workspace: Workspace) -> Training:
    """Without the clocks and ids that a check leaves out, or tomorrow's rows would all be impossible."""
    table = workspace.dataset(dataset)
    kept = table.variable_index.keys() - LogPair(table, table, request, request.group).left_out
    train = table.select(columns_to_learn(table, kept, learner, request))
    return Training(
        learner, {"train": train}, StoreKeeper(workspace, learner.kind, {"train": dataset}, temporary=True)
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
