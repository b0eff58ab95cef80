"""A new version of a named model: learn its circuit if asked, check it, and promote it if it passes."""

from datetime import UTC, datetime
from typing import Any

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.retraining import columns_to_learn
from pcdist.client.errors import NotFound
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.errors import blaming
from pcdist.learn.options import LearnerOptions
from pcdist.learn.training import Training
from pcdist.logs.two_sample.pair import LogPair
from pcdist.protocol.history import DEPLOYED, LATEST, NONE, Baseline, Check, Model, PushRequest
from pcdist.protocol.requests import CompareRequest
from pcdist_store.store import Store
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.kinds import compare
from pcdist_worker.learned import StoreKeeper

_SEARCHED_VERSIONS = 1000

Outcome = tuple[str | None, Comparison | None]
"""The circuit that was learned, and the comparison."""


class Pushing(Computation[Outcome]):
    """Its `stages` are "learning", "checking", both or neither, in turn. A round is labelled with its `stage`."""

    def __init__(self, stages: dict[str, Computation[Any]]) -> None:
        self._stages = {name: Nested(stage) for name, stage in stages.items()}

    def start(self) -> Round:
        if not self._stages:
            return Round({"stage": None, "circuit": None})
        first = next(iter(self._stages))
        return self._continue(self._stages[first].start(stage=first, circuit=None))

    def advance(self, state: State, seconds: float) -> Shard:
        return self._stages[state["stage"]].advance(state, seconds)

    def gather(self, finished: Round) -> Round:
        return self._continue(self._stages[finished.summary["stage"]].gather(finished))

    def report(self, current: Round) -> Report[Outcome]:
        stage = current.summary["stage"]
        progress, _, sufficient = self._stages[stage].report(current)
        return Report((list(self._stages).index(stage) + progress) / len(self._stages), None, sufficient)

    def conclude(self, last: Round, seconds: float) -> Outcome:
        checked = last.summary["stage"] == "checking"
        return last.summary["circuit"], self._stages["checking"].conclude(last, seconds) if checked else None

    def _continue(self, current: Round) -> Round:
        if current.shards or current.summary["stage"] != "learning":
            return current
        circuit = self._stages["learning"].conclude(current, 0.0).circuit
        if "checking" in self._stages:
            return self._stages["checking"].start(stage="checking", circuit=circuit)
        return Round({"stage": None, "circuit": circuit})


def pin(request: PushRequest, store: Store) -> PushRequest:
    """The baseline, the alias and the threshold as they are now."""
    try:
        model = store.models.get(request.model)
    except NotFound:
        model = Model(name=request.model, created_at=datetime.now(UTC), versions=0, aliases={})
    against = _against(request, model, store)
    is_checked = model.versions > 0 and against != NONE
    pinned = {
        "against": against,
        "baseline": store.models.files(f"{model.name}@{against}") if is_checked else None,
        "expected": model.aliases.get(request.promote or "", 0),
        "threshold": model.threshold if request.threshold is None else request.threshold,
    }
    return request.model_copy(update=pinned)


def _against(request: PushRequest, model: Model, store: Store) -> str:
    """What was asked for, or what stands in for an alias that is not set yet."""
    if not model.versions:
        return LATEST
    if request.against not in (DEPLOYED, request.promote) or request.against in model.aliases:
        return str(request.against)
    if request.promote is None:
        return LATEST
    if request.promote in model.aliases:
        return request.promote
    # A version that failed its check must not become the baseline of a promotion, if there is a better one.
    nights = store.models.timeline(model.name, 0, _SEARCHED_VERSIONS).nights
    passed = [night for night in nights if night.verdict in (None, "within")]
    return str(passed[0].version) if passed and passed[0] is not nights[0] else LATEST


def build(request: PushRequest, workspace: Workspace) -> Pushing:
    if request.circuit:
        workspace.circuit(request.circuit)
    if request.dataset:
        workspace.dataset(request.dataset)
    stages: dict[str, Computation[Any]] = {}
    if request.learner and request.dataset and not request.circuit:
        stages["learning"] = _learning(request, request.dataset, request.learner, workspace)
    if request.baseline:
        with blaming(f"With {request.model}@{request.baseline.version} as p, and the new version as q"):
            stages["checking"] = compare.build(_comparison(request), workspace)
    return Pushing(stages)


def publish(outcome: Outcome, request: PushRequest, workspace: Workspace) -> None:
    """The store ends the job in the step that makes the version, so that no crash or retry makes two."""
    learned, compared = outcome
    store, circuit, dataset = workspace.store, learned or request.circuit, request.dataset
    check = _check(compared, request) if compared else None
    # The circuits that were learned for the check draw its plots.
    drawn = [getattr(check, side) for side in _comparison(request).datasets] if check else []
    files = [store.circuits.key(id) for id in (circuit, *drawn) if id]
    if dataset:
        files.append(store.datasets.key(dataset))
    named = store.datasets.details(dataset) if dataset else store.circuits.details(str(circuit))
    push = request.model_copy(update={"circuit": circuit})
    store.models.add(workspace.job, push, check, name=named.name, files=files)


def _check(compared: Comparison, request: PushRequest) -> Check:
    assert request.baseline
    facts = request.model_dump(include={"against", "threshold", "variables", "given"})
    facts["baseline"] = request.baseline.version
    facts["on"] = "rows" if _on_rows(request) else "circuits"
    facts["checked_at"] = datetime.now(UTC)
    if compared.verdict == "within" and compared.change == "undecided":
        # With so few units no change could have been seen, however wide the threshold.
        facts["verdict"] = "undecided"
    return Check.model_validate(dict(compared) | facts)


def _learning(request: PushRequest, dataset: str, learner: LearnerOptions, workspace: Workspace) -> Training:
    """Without the clocks and ids that a check leaves out, or tomorrow's rows would all be impossible."""
    table = workspace.dataset(dataset)
    kept = table.variable_index.keys() - LogPair(table, table, request, request.group).left_out
    train = table.select(columns_to_learn(table, kept, learner, request))
    return Training(learner, {"train": train}, StoreKeeper(workspace, learner.kind, {"train": dataset}))


def _on_rows(request: PushRequest) -> bool:
    return bool(request.baseline and request.baseline.dataset and request.dataset)


def _comparison(request: PushRequest) -> CompareRequest:
    """On the rows if both have them. Otherwise a side without a circuit is learned from."""
    assert request.baseline
    on_rows = _on_rows(request)
    sides: dict[str, Baseline | PushRequest] = {"p": request.baseline, "q": request}
    datasets = [side for side, files in sides.items() if on_rows or not files.circuit]
    ids = {side: files.dataset if side in datasets else files.circuit for side, files in sides.items()}
    unnamed = {"learner"} if on_rows else set()
    options = request.model_dump(include=CompareOptions.model_fields.keys() - unnamed)
    return CompareRequest.checked(**ids, **options, datasets=datasets)


kind = Kind("push", PushRequest, build, publish, pin)
