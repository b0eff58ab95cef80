"""`pcdist jobs`: the jobs of a running service."""

from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pcdist_app.cli.check import print_check
from pcdist_app.cli.exits import EXCEEDS, UNDECIDED
from pcdist_app.cli.flags import AsJson, Limit, Offset, ServiceFlags, add_command, option
from pcdist_app.cli.output import print_json, print_table, say, warn
from pcdist_app.cli.pushing import print_version, push_status
from pcdist_app.cli.verdicts import advise

if TYPE_CHECKING:
    from pcdist.protocol.resources import Job

JobId = Annotated[str, typer.Argument(metavar="ID")]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def list_jobs(
    *,
    status: Annotated[Status | None, option(None, "Only these.", case_sensitive=False)] = None,
    limit: Limit = 20,
    offset: Offset = 0,
    as_json: AsJson = False,
    service: ServiceFlags,
) -> None:
    """Newest first."""
    with service.client() as client:
        page = client.jobs(status=status, offset=offset, limit=limit)
    if as_json:
        print_json(page)
        return
    rows = [(job.id, job.kind, _state(job), _created(job)) for job in page.items]
    print_table(rows, ("Id", "Kind", "Status", "Created"))
    say(f"{len(rows):,} of {page.total:,}")


def show(id: JobId, *, as_json: AsJson = False, service: ServiceFlags) -> None:
    """A job as it is now, with its best result so far."""
    with service.client() as client:
        _print_job(client.job(id), as_json)


def watch(id: JobId, *, as_json: AsJson = False, service: ServiceFlags) -> None:
    """Wait for a job, and show it. Ctrl-C leaves it running.

    Exit status: as for the job's own command, or a matrix's worst pair; 2 if it failed or was cancelled.
    """
    with service.client() as client:
        result: dict[str, Any] = client.wait(id)
        job: Job[Any] = client.job(id)
    _print_job(job, as_json)
    raise typer.Exit(_exit_status(job.kind, result))


def cancel(id: JobId, *, as_json: AsJson = False, service: ServiceFlags) -> None:
    """End a job at once. It keeps its best result."""
    with service.client() as client:
        _print_job(client.cancel(id), as_json)


def _exit_status(kind: str, result: dict[str, Any]) -> int:
    """A matrix passes only if every pair does."""
    from pcdist.protocol.history import Version

    if kind == "push":
        return push_status(Version(**result))
    verdicts = {result.get("verdict"), *chain.from_iterable(result.get("verdicts") or ())}
    if result.get("drifted") or verdicts & {"exceeds", "unusual"}:
        return EXCEEDS
    return UNDECIDED if "undecided" in verdicts else 0


def _print_job(job: "Job[Any]", as_json: bool) -> None:
    if as_json:
        print_json(job)
        return
    rows = [("Id", job.id), ("Kind", job.kind), ("Status", _state(job)), ("Created", _created(job))]
    rows += [("Computing", f"{job.seconds:.3g} s"), ("Inputs", ", ".join(job.inputs))]
    print_table(rows + ([("Error", job.error.detail)] if job.error else []))
    if job.result is not None:
        say()
        _print_result(job, job.result)
        warn((job.result.get("check") or job.result).get("warnings", ()))


def _print_result(job: "Job[Any]", result: dict[str, Any]) -> None:
    from pcdist.analysis.compare.comparison import Comparison
    from pcdist.analysis.drift.drift_result import DriftResult
    from pcdist.analysis.explain.explanation import Explanation
    from pcdist.analysis.matrix.distance_matrix import DistanceMatrix
    from pcdist.distance.result import Distance
    from pcdist.logs.history.result import CheckResult
    from pcdist.protocol.history import Version
    from pcdist_app.cli import findings, wording

    step = None
    match job.kind:
        case "compare" | "exact-l1":
            distance = Comparison(**result) if job.kind == "compare" else Distance(**result)
            step = findings.print_comparison(distance, (job.request or {}).get("threshold"))
        case "l1-matrix":
            wording.print_matrix(DistanceMatrix(**result))
        case "check":
            step = print_check(CheckResult(**result))
        case "push":
            print_version(Version(**result))
        case "explain":
            wording.print_explanation(Explanation(**result))
        case "drift":
            # 0.1.0 stored only whether it had drifted.
            verdict = "changed" if result["drifted"] else "unchanged"
            earlier: dict[str, Any] = {"verdict": verdict, "causes": [], "left_out": {}}
            step = findings.print_drift(DriftResult(**earlier | result))
        case _:
            print_json(result)
    if step is not None:
        advise(step, result.get("warnings", []))


def _state(job: "Job[Any]") -> str:
    return f"running, {job.progress:.0%}" if job.status == "running" else job.status


def _created(job: "Job[Any]") -> str:
    return f"{job.created_at.astimezone():%Y-%m-%d %H:%M:%S}"


jobs = typer.Typer(
    help="The jobs of the service at --url, at PCDIST_URL, or else at http://127.0.0.1:8000.", no_args_is_help=True
)
add_command(jobs, list_jobs, "list")
add_command(jobs, show)
add_command(jobs, watch)
add_command(jobs, cancel)
