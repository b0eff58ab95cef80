"""Drives one job's computation for one slice, from its checkpoint to the next."""

import math
import time
from dataclasses import replace
from typing import Any

from pcdist.computation import Report, Round, Shard, concluded, with_seconds
from pcdist.runtime.base_models import Result
from pcdist_store.checkpoints import decoded_round
from pcdist_store.leases import Claim, Progress
from pcdist_store.store import Store
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.results import Results
from pcdist_worker.settings import WorkerSettings

SOLO_SHARE = 0.1
"""The part of a slice for which the lead works alone on a round that other workers could share."""
REPORT_COST = 0.02
"""The most of a job's time that goes into reading all shards for reports."""
SHORTEST_ADVANCE = 0.001


class Driver:
    """It holds nothing that changes, so any process can make one. Each slice returns whether work is waiting.

    `building` is the time that the slice has spent on making the driver, which counts towards the job's limit.
    """

    def __init__(self, store: Store, settings: WorkerSettings, kind: Kind[Any, Any], claim: Claim) -> None:
        self._store, self._leases = store, store.leases
        self._slice = settings.slice_seconds
        self._kind = kind
        self._request = kind.load_request(claim.request)
        self._workspace = Workspace(store, settings, job=claim.job)
        self._results = Results(store, claim.result_key, self._request)
        self._computation = kind.build(self._request, self._workspace)
        self._limit = math.inf if self._computation.time_limit is None else self._computation.time_limit
        # Some kinds apply the time limit in their own way, and keep what is left of it in their checkpoints.
        self._keeps_time = self._computation.time_limit == self._results.time_limit

    def advance_shard(self, claim: Claim, building: float) -> bool:
        """Advance the claimed shard, beside the workers that hold others."""
        if (shard := self._leases.shard(claim)) is None:
            return True
        began = time.perf_counter()
        shard = self._advance(shard, min(self._slice, self._limit - claim.seconds - building))
        advanced = time.perf_counter()
        progress, close_at = Progress(building + advanced - began), self._computation.time_limit
        if claim.report_due and (current := self._leases.round(claim)):
            assert claim.shard is not None
            report = self._computation.report(_with_shard(current, claim.shard, shard))
            progress = self._progress(claim, progress.seconds, report)
            close_at = 0 if report.sufficient else close_at
        pause = (time.perf_counter() - advanced) / REPORT_COST - self._slice
        return self._leases.save_shard(claim, shard, progress, report_pause=pause, close_at=close_at)

    def lead(self, claim: Claim, building: float) -> bool:
        """Do what needs the whole round: start, gather and conclude. A short job ends in here."""
        current, before = self._leases.round(claim), claim.seconds + building
        if current is None and (checkpoint := self._results.checkpoint(may_extend=self._keeps_time)):
            current, before = decoded_round(checkpoint.round), before + checkpoint.seconds
            for key in checkpoint.needs:
                self._store.jobs.need(claim.job, key)
        began = time.perf_counter()
        fresh = current is None
        current = current or self._computation.start()
        while True:
            if current.shards and not _waiting(current):
                current = self._computation.gather(current)
            # As in `run`, the first round is advanced before its report can end the work.
            report = self._computation.report(current) if current.shards else None
            elapsed = time.perf_counter() - began
            spent = before + elapsed
            if report is None or (report.sufficient and not fresh):
                return self._conclude(claim, current, spent, out_of_time=False)
            if spent >= self._limit:
                return self._conclude(claim, current, spent, out_of_time=True)
            waiting = _waiting(current)
            budget = self._slice * (SOLO_SHARE if len(waiting) > 1 else 1) - elapsed
            if budget <= 0:
                progress = self._progress(claim, spent - claim.seconds, report)
                return self._leases.save_round(claim, current, progress)
            if waiting:
                shard = self._advance(current.shards[waiting[0]], min(budget, self._limit - spent))
                current = _with_shard(current, waiting[0], shard)
            fresh = False

    def _advance(self, shard: Shard, seconds: float) -> Shard:
        return self._computation.advance(shard.state, max(seconds, SHORTEST_ADVANCE))

    def _conclude(self, claim: Claim, last: Round, spent: float, *, out_of_time: bool) -> bool:
        if out_of_time:
            self._store.checkpoints.keep(claim.job, last, spent)
        result = concluded(self._computation, last, spent)
        if self._kind.publish:
            result = self._kind.publish(result, self._request, self._workspace)
        if result is None:
            return True
        # A time limit also rules out methods.
        complete = not out_of_time and getattr(result, "converged", self._keeps_time)
        entry = self._results.entry(result, self._workspace, complete=complete)
        return self._leases.succeed(claim, spent - claim.seconds, result.model_dump_json(), entry)

    def _progress(self, claim: Claim, seconds: float, report: Report[Any]) -> Progress:
        shown = report.result if isinstance(report.result, Result) and not self._kind.publish else None
        # A cancelled job keeps this result, and is never concluded.
        shown = with_seconds(shown, claim.seconds + seconds)
        return Progress(seconds, float(report.progress), shown.model_dump_json() if shown else "")


def _waiting(current: Round) -> list[int]:
    return [number for number, shard in enumerate(current.shards) if not shard.finished]


def _with_shard(current: Round, number: int, shard: Shard) -> Round:
    return replace(current, shards=[*current.shards[:number], shard, *current.shards[number + 1 :]])
