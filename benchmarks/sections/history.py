"""Reading the history of a model with very many versions."""

import statistics
from datetime import UTC, datetime
from functools import partial

import pcdist
from benchmarks.page import Figures, Part, duration, paragraph, target, times
from benchmarks.robot_logs import arm_nights
from benchmarks.server import serving
from benchmarks.timing import timed
from pcdist.protocol.history import Check, PushRequest
from pcdist_store import directory
from pcdist_store.jobs import Submission
from pcdist_store.settings import StoreSettings
from pcdist_store.store import Store

TITLE = "A long history"
NEEDS_SHARED = False


def long_history(store: Store, name: str, count: int) -> None:
    """Versions without files, whose checks are copies of two real ones. Every seventh has the tool 2 cm off."""
    facts = {"against": "deployed", "on": "rows", "threshold": 0.3, "checked_at": datetime.now(UTC)}
    healthy, faulty = (
        dict(pcdist.compare(*arm_nights(change, 1, 0, rows=500), threshold=0.3)) for change in ("none", "tool_2cm")
    )
    push = PushRequest(model=name, promote="deployed", circuit="0" * 32)
    for number in range(1, count + 1):
        job = store.jobs.create(Submission("push", "{}"), []).id
        found = faulty if number % 7 == 0 else healthy
        check = Check.model_validate(found | facts | {"baseline": push.expected}) if push.baseline else None
        store.models.add(job, push, check, name=f"night_{number}.csv", files=[])
        deployed = store.models.files(f"{name}@deployed")
        push = push.model_copy(update={"baseline": deployed, "expected": deployed.version})


def measure(quick: bool) -> Figures:
    count = 200 if quick else 10_000
    with serving(0) as server, server.client() as http:
        store = Store(StoreSettings(redis_url=directory.redis_url(server.data)))
        long_history(store, "short", 100)
        long_history(store, "long", count)

        def seconds(path: str) -> float:
            get = partial(http.get, f"/v1/models/{path}")
            return statistics.median(timed(lambda: get().raise_for_status())[1] for _ in range(9))

        paths = {
            "short": "short/versions",
            "oldest": f"long/versions?offset={count - 100}",
            "all": "long/timeline",
        }
        return {"versions": count} | {name: seconds(path) for name, path in paths.items()}


def render(figures: Figures) -> Part:
    count, ratio = figures["versions"], figures["oldest"] / figures["short"]
    text = f"""Of a model with {count:,} versions, the oldest hundred with their checks come over HTTP in
        {duration(figures["oldest"])}, and the timeline of all in {duration(figures["all"])}."""
    name = f"A page of {count:,} versions, against one of 100"
    return Part([paragraph(text)], [target(name, "at most 2× as long", times(ratio), ratio <= 2)])
