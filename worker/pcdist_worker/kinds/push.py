"""A new version of a named model: learn its circuit if asked, check it, and promote it if it passes."""

from datetime import UTC, datetime
from typing import Any

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.retraining import columns_to_learn
from pcdist.analysis.sources.logs import Logs
from pcdist.client.errors import NotFound
from pcdist.computation import Computation, Nested, Report, Round, Shard, State
from pcdist.errors import blaming
from pcdist.learn.options import LearnerOptions
from pcdist.learn.training import Training
from pcdist.protocol.history import DEFAULT_THRESHOLD, DEPLOYED, LATEST, NONE, Check, PushRequest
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
        model = None
    aliases, against = model.aliases if model else {}, str(request.against)
    if not (model and model.versions):
        against = LATEST
    elif against in (DEPLOYED, request.promote) and against not in aliases:
        # A version that failed its check must not become the next one's baseline, if there is a better one.
        against = request.promote if request.promote in aliases else _unaliased_baseline(request, store)
    checked = model and model.versions and request.against != NONE
    threshold = model.threshold if model else DEFAULT_THRESHOLD
    pinned = {
        "against": against,
        "baseline": store.models.files(f"{request.model}@{against}") if checked else None,
        "expected": aliases.get(request.promote or "", 0),
        "threshold": threshold if request.threshold is None else request.threshold,
    }
    return request.model_copy(update=pinned)


def _unaliased_baseline(request: PushRequest, store: Store) -> str:
    """For a promotion, the newest version that has not failed its check."""
    nights = store.models.timeline(request.model, 0, _SEARCHED_VERSIONS).nights if request.promote else []
    passed = [night for night in nights if night.verdict in (None, "within")]
    return str(passed[0].version) if passed and passed[0] is not nights[0] else LATEST


def build(request: PushRequest, workspace: Workspace) -> Pushing:
    for shelf, id in ((workspace.store.circuits, request.circuit), (workspace.store.datasets, request.dataset)):
        if id:
            workspace.load(shelf, id)  # type: ignore[misc]
    stages: dict[str, Computation[Any]] = {}
    if request.learner and request.dataset and not request.circuit:
        stages["learning"] = _learning(request, request.dataset, request.learner, workspace)
    if request.baseline:
        with blaming(f"With {request.model}@{request.baseline.version} as p, and the new version as q"):
            stages["checking"] = compare.build(_comparison(request), workspace)
    return Pushing(stages)


def publish(outcome: Outcome, request: PushRequest, workspace: Workspace) -> None:
    """The store ends the job in the step that makes the version, so that no crash or retry makes two."""
    (learned, compared), store, baseline = outcome, workspace.store, request.baseline
    check, circuits = None, [learned or request.circuit]
    if compared and baseline:
        facts = request.model_dump(include={"against", "threshold", "variables", "given"})
        facts["baseline"] = baseline.version
        if compared.verdict == "within" and compared.change == "undecided":
            # With so few units no change could have been seen, however wide the threshold.
            facts["verdict"] = "undecided"
        on = "rows" if _on_rows(request) else "circuits"
        check = Check.model_validate(dict(compared) | facts | {"on": on, "checked_at": datetime.now(UTC)})
        # The circuits that were learned for the check draw its plots.
        circuits += [getattr(check, side) for side in _comparison(request).datasets]
    files = [store.circuits.key(id) for id in circuits if id]
    files += [store.datasets.key(request.dataset)] if request.dataset else []
    named = (
        store.datasets.details(request.dataset) if request.dataset else store.circuits.details(str(circuits[0]))
    )
    push = request.model_copy(update={"circuit": circuits[0]})
    store.models.add(workspace.job, push, check, name=named.name, files=files)


def _learning(request: PushRequest, dataset: str, learner: LearnerOptions, workspace: Workspace) -> Training:
    """Without the clocks and ids that a check leaves out, or tomorrow's rows would all be impossible."""
    table = workspace.dataset(dataset)
    kept = table.variable_index.keys() - Logs(table, table, request, request.group).left_out
    train = table.select(columns_to_learn(table, kept, learner, request))
    return Training(learner, {"train": train}, StoreKeeper(workspace, learner.kind, {"train": dataset}))


def _on_rows(request: PushRequest) -> bool:
    return bool(request.baseline and request.baseline.dataset and request.dataset)


def _comparison(request: PushRequest) -> CompareRequest:
    """On the rows if both have them. Otherwise a side without a circuit is learned from."""
    assert request.baseline
    on_rows, sides = _on_rows(request), {"p": request.baseline, "q": request}
    datasets = [side for side, files in sides.items() if on_rows or not files.circuit]  # type: ignore[attr-defined]
    ids = {side: getattr(files, "dataset" if side in datasets else "circuit") for side, files in sides.items()}
    unnamed = {"learner"} if on_rows else set()
    options = request.model_dump(include=CompareOptions.model_fields.keys() - unnamed)
    return CompareRequest.checked(**ids, **options, datasets=datasets)


kind = Kind("push", PushRequest, build, publish, pin)
