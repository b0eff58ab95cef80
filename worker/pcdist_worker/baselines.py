"""Chooses what a push is checked against, as the model stands when the push is accepted."""

from pcdist.errors import InvalidInput
from pcdist.logs.history.result import FEWEST_RUNS
from pcdist.logs.history.wear import FIRST_RUNS
from pcdist.protocol.history import DEPLOYED, LATEST, NONE, Model, PushRequest, VersionFiles
from pcdist_store.store import Store
from pcdist_worker.digests import digest_id


def pin(request: PushRequest, store: Store) -> PushRequest:
    """The model's settings, its alias, its baseline and the version to compare with, as they are now."""
    if (model := store.models.find(request.model)) is None:
        return request.model_copy(update={"against": LATEST})
    settings = {
        name: getattr(model, name) for name in ("threshold", "significance") if getattr(request, name) is None
    }
    request = request.model_copy(update=settings | {"expected": model.aliases.get(request.promote or "", 0)})
    if not model.versions:
        return request.model_copy(update={"against": LATEST})
    if request.against == NONE:
        return request
    baseline, earliest, latest_sound = store.models.references(model.name)
    if _asks_of_whole_runs(request):
        runs = {"runs": baseline, "first": earliest[:FIRST_RUNS]}
        request = request.model_copy(update={part: [_run(each, request) for each in runs[part]] for part in runs})
    if request.circuit and request.dataset:
        request = request.model_copy(update={"deployed_circuit": _deployed_circuit(request, model, store)})
    if prefers_history(request) and len(baseline) >= FEWEST_RUNS:
        return request.model_copy(update={"by_history": True})
    against, files = _to_compare_with(request, model, latest_sound, store)
    return request.model_copy(update={"against": against, "baseline": files})


def prefers_history(request: PushRequest) -> bool:
    """Whether the push names nothing that only a comparison with one version can answer."""
    names_version = request.against not in (DEPLOYED, LATEST, request.promote)
    return _asks_of_whole_runs(request) and request.threshold is None and not (request.by or names_version)


def _asks_of_whole_runs(request: PushRequest) -> bool:
    """A change outside `given`, or one that does the `outcome` no harm, must not fail a push."""
    return request.dataset is not None and request.given is None and request.outcome is None


def _run(files: VersionFiles, request: PushRequest) -> VersionFiles:
    """With its digest alone, or else with the rows from which that is yet to be made."""
    is_ready = files.dataset is None or files.digest == digest_id(files.dataset, request.group)
    return files.model_copy(update={"circuit": None, "dataset" if is_ready else "digest": None})


def _deployed_circuit(request: PushRequest, model: Model, store: Store) -> str | None:
    """That of the version which the push would replace, or else the latest one that passed."""
    for alias in (request.promote, request.against, DEPLOYED):
        if alias in model.aliases and (circuit := store.models.files(f"{model.name}@{alias}").circuit):
            return circuit
    return store.models.latest_circuit(model.name)


def _to_compare_with(
    request: PushRequest, model: Model, latest_sound: list[VersionFiles], store: Store
) -> tuple[str, VersionFiles | None]:
    """What was asked for, or what stands in for an alias that is not set yet. Never a version that failed."""
    against = str(request.against)
    if against in (DEPLOYED, request.promote) and against not in model.aliases:
        against = request.promote if request.promote in model.aliases else LATEST
    if against != LATEST:
        files = store.models.files(f"{model.name}@{against}")
        if against not in model.aliases and not store.models.may_serve(model.name, files.version):
            raise InvalidInput(
                f"{model.name}@{against} has failed its check or was taken out, so nothing is checked against it. "
                f"If it is healthy, accept it: `pcdist models accept {model.name} {against}`."
            )
        return against, files
    if latest_sound:
        return str(latest_sound[0].version), latest_sound[0]
    if request.accept:
        return NONE, None
    raise InvalidInput(
        f"{model.name} has no version to check against: none that still has its files has passed or is accepted. "
        "Push a healthy run with `accept` (--accept)."
    )
