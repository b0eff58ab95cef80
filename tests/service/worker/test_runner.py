"""The job protocol on a real Redis, with a computation that counts, and slices taken by hand."""

import json
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from pcdist.client.errors import NotFound
from pcdist.computation import Computation, Report, Round, Shard
from pcdist.errors import Unsupported
from pcdist.runtime.base_models import Options, Result
from pcdist_store.jobs import Submission
from pcdist_store.leases import WAKE_UP_QUEUE
from pcdist_store.store import Store
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.runner import Runner
from pcdist_worker.submission import Submitter
from tests.random_circuits import random_circuit
from tests.service.processes import eventually

STEP_SECONDS = 0.004


class Request(Options):
    rounds: int = 2
    shards: int = 3
    steps: int = 4
    enough: int = 10**6
    time_limit: float | None = None


class Count(Result):
    steps: int


class Rough(Result):
    converged: bool = False


class Made(Result):
    circuit: str


class Counting(Computation):
    def __init__(self, request, log):
        self.request, self.time_limit, self.log = request, request.time_limit, log

    def start(self):
        return self._round(0, 0)

    def advance(self, state, seconds):
        self.log.append(state["step"])
        time.sleep(STEP_SECONDS)
        return Shard({"step": state["step"] + 1}, state["step"] + 1 == self.request.steps)

    def gather(self, finished):
        return self._round(finished.summary["round"] + 1, self.report(finished).result.steps)

    def report(self, current):
        steps = current.summary["steps"] + sum(shard.state["step"] for shard in current.shards)
        return Report(
            current.summary["round"] / self.request.rounds, Count(steps=steps), steps >= self.request.enough
        )

    def _round(self, number, steps):
        shards = [Shard({"step": 0})] * (self.request.shards if number < self.request.rounds else 0)
        return Round({"round": number, "steps": steps}, shards)


class Bench:
    def __init__(self, settings, publish=None):
        self.settings, self.store, self.log, self.wakes = settings, Store(settings), [], []
        self.kind, self.computations = Kind("count", Request, self._build, publish), weakref.WeakSet()

    def _build(self, request, _):
        self.computations.add(computation := Counting(request, self.log))
        return computation

    def submit(self, key=None, **options):
        submitter = Submitter(self.store, self.settings, lambda: None)
        return submitter.submit(self.kind, Request(**options), idempotency_key=key).id

    def runner(self):
        return Runner(self.store, self.settings, {"count": self.kind}, lambda: self.wakes.append(1))

    def finish(self, id):
        """A new runner for each slice, so that all state comes from Redis."""
        while not (job := self.store.jobs.get(id)).finished:
            self.runner().work()
        return job


@pytest.fixture
def make_bench(make_settings):
    return lambda publish=None, **settings: Bench(make_settings(**{"slice_seconds": 0.002} | settings), publish)


@pytest.mark.parametrize("workers", [1, 4])
def test_each_step_is_done_once_on_any_number_of_workers(make_bench, workers):
    bench = make_bench()
    with ThreadPoolExecutor(workers) as pool:
        job, *_ = pool.map(bench.finish, [bench.submit(shards=5)] * workers)
    assert job.result == {"steps": 40}
    assert len(bench.log) == 40
    assert job.seconds >= 40 * STEP_SECONDS
    assert bench.store.redis.keys("job:*") == [f"job:{job.id}".encode()]


def test_a_sufficient_report_ends_the_work(make_bench):
    bench = make_bench()
    assert 5 <= bench.finish(bench.submit(steps=10**4, enough=5)).result["steps"] < 200


def test_a_longer_time_limit_goes_on_from_the_checkpoint(make_bench):
    bench = make_bench()
    cut = bench.finish(bench.submit(time_limit=10 * STEP_SECONDS))
    assert cut.result["steps"] <= 10
    assert bench.finish(bench.submit(time_limit=5 * STEP_SECONDS)).cached
    assert bench.finish(bench.submit(time_limit=None)).result == {"steps": 24}
    assert len(bench.log) == 24


@pytest.mark.parametrize(
    ("first", "second", "resumes"), [(None, None, True), (600, 600, True), (60, None, True), (None, 60, False)]
)
def test_a_cancelled_job_leaves_its_checkpoint_to_the_next(make_bench, first, second, resumes):
    bench = make_bench()
    id = bench.submit(time_limit=first)
    for _ in range(15):
        bench.runner().work()
    assert bench.store.jobs.cancel(id).status == "cancelled"
    done = len(bench.log)
    assert bench.finish(bench.submit(time_limit=second)).result == {"steps": 24}
    assert len(bench.log) == (24 if resumes else done + 24) > done > 0


@pytest.mark.parametrize("deleted", [False, True])
def test_a_checkpoint_holds_only_with_the_circuits_that_its_job_made(make_bench, deleted):
    bench, circuit = make_bench(), random_circuit(1)
    id = bench.submit()
    Workspace(bench.store, bench.settings, job=id).save_circuit(circuit, "half way")
    bench.runner().work()
    bench.runner().work()
    bench.store.jobs.cancel(id)
    if deleted:
        bench.store.circuits.delete(circuit.id)
    bench.finish(bench.submit())
    assert (len(bench.log) > 24) == deleted


def test_a_job_that_another_release_began_starts_again(make_bench):
    bench = make_bench()
    id = bench.submit()
    bench.runner().work()
    bench.store.redis.hdel(f"job:{id}", "version", "result_key", "files", "time_limit")
    bench.store.redis.hset(f"job:{id}:round", "0", b"as it was then")
    assert bench.finish(id).result == {"steps": 24}


def test_a_result_that_did_not_converge_answers_no_longer_time_limit(make_bench):
    """With more time, a computation may choose a method that it had ruled out."""
    bench = make_bench(lambda *_: Rough())
    jobs = [bench.finish(bench.submit(steps=1, time_limit=limit)) for limit in (1000, 1000, 2000)]
    assert [job.cached for job in jobs] == [False, True, False]


def test_building_a_computation_counts_towards_its_time_limit(make_bench):
    bench = make_bench()
    id, build = bench.submit(time_limit=0.05), bench.kind.build
    bench.kind = replace(bench.kind, build=lambda *arguments: time.sleep(0.05) or build(*arguments))
    job = bench.finish(id)
    assert (job.result, job.seconds >= 0.05) == ({"steps": 0}, True)


def test_a_worker_lets_go_of_a_cancelled_computation(make_bench):
    bench = make_bench()
    id, runner = bench.submit(steps=10**4), bench.runner()
    runner.work()
    runner.reconcile()
    assert bench.computations
    bench.store.jobs.cancel(id)
    runner.reconcile()
    assert not bench.computations


def test_a_new_job_goes_first_and_running_ones_take_turns(make_bench):
    bench = make_bench()
    many, few = bench.submit(shards=500, steps=100), bench.submit(shards=1, steps=100)
    for _ in range(10):
        bench.runner().work()
    assert [bench.store.jobs.get(id).slices for id in (many, few)] == [5, 5]
    new = bench.submit()
    assert bench.store.leases.claim().job == new


def test_a_lapsed_lease_saves_nothing_and_its_unit_is_handed_out_again(make_bench):
    bench = make_bench(lease_seconds=0.01)
    id, leases = bench.submit(), bench.store.leases
    stale = leases.claim()
    assert leases.claim() is None
    assert eventually(lambda: leases.reconcile()[0]) == [id]
    leases.succeed(stale, 0, '{"steps": -1}')
    job = bench.finish(id)
    assert (job.result, job.lost_slices) == ({"steps": 24}, 1)


def test_a_renewed_lease_outlasts_its_length(make_bench):
    bench = make_bench(lease_seconds=0.1)
    bench.submit()
    claim = bench.store.leases.claim()
    ends_at = partial(bench.store.redis.zscore, "jobs:leases", claim.lease)
    first = ends_at()
    with bench.store.leases.holding(claim):
        eventually(lambda: ends_at() > first + 0.1)


def test_only_losses_in_a_row_fail_a_job(make_bench):
    bench = make_bench(lease_seconds=0.01, max_lost_slices=2)
    id, leases = bench.submit(shards=1, steps=100), bench.store.leases

    def lose():
        leases.claim()
        eventually(lambda: leases.reconcile()[0])

    for _ in range(3):
        lose()
        bench.runner().work()
    assert bench.store.jobs.get(id).status == "running"
    lose()
    lose()
    assert bench.store.jobs.get(id).error.code == "JobFailed"


def test_the_reconciler_replaces_a_lost_wake_up_and_only_that(make_bench):
    bench = make_bench()
    bench.runner().reconcile()
    bench.submit()
    bench.store.redis.lpush(WAKE_UP_QUEUE, "a message")
    bench.runner().reconcile()
    assert not bench.wakes
    bench.store.redis.delete(WAKE_UP_QUEUE)
    bench.runner().reconcile()
    assert len(bench.wakes) == 1


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [(Unsupported("Not this."), "Unsupported", "Not this."), (KeyError(1), "JobFailed", "KeyError")],
)
def test_an_error_fails_the_job_with_a_problem(make_bench, error, code, words):
    def publish(*_):
        raise error

    bench = make_bench(publish)
    job = bench.finish(bench.submit(rounds=1, steps=1))
    assert (job.status, job.error.code) == ("failed", code)
    assert words in job.error.detail


def test_a_result_whose_circuit_was_deleted_is_computed_again(make_bench):
    circuit = random_circuit(1)
    bench = make_bench(lambda value, request, workspace: Made(circuit=workspace.save_circuit(circuit, "made")))
    assert [bench.finish(bench.submit(steps=1)).cached for _ in range(2)] == [False, True]
    bench.store.circuits.delete(circuit.id)
    assert bench.finish(bench.submit(steps=1)).result == {"circuit": circuit.id}
    assert bench.store.circuits.load(circuit.id).nodes == circuit.nodes


def test_finished_jobs_expire_with_their_keys_and_unfinished_ones_do_not(make_bench):
    bench = make_bench(job_expiry_seconds=0.3)
    old = bench.submit("key")
    waiting = bench.submit()
    bench.store.jobs.cancel(old)
    eventually(lambda: not bench.store.redis.keys("idempotency:*") and bench.store.jobs.page(0, 1).total == 1)
    with pytest.raises(NotFound, match="PCDIST_JOB_EXPIRY_SECONDS"):
        bench.store.jobs.get(old)
    page = bench.store.jobs.page(0, 10)
    assert ([job.id for job in page.items], page.total) == ([waiting], 1)
    assert bench.submit("key", steps=2) != old


def test_large_requests_are_not_shown_and_large_results_are_not_listed(store):
    large = json.dumps({"rows": [0] * 10_000})
    job = store.jobs.create(Submission("count", large), [], cached_result=large)
    assert (job.request, job.result) == (None, json.loads(large))
    assert store.jobs.get(job.id) == job
    assert store.jobs.page(0, 1).items == [job.model_copy(update={"result": None})]
