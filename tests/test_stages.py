"""Computations made of others, driven in their smallest steps and on a new object for each."""

import time

from pcdist.computation import Call, Computation, Report, Round, Shard, run
from pcdist.stages import Several, Stage, Stages
from tests.distance.stepping import rounds


class Count(Computation):
    """Two shards, each of which counts to `end`."""

    def __init__(self, end, time_limit=None, starting=0.0):
        self.end, self.time_limit, self.starting = end, time_limit, starting

    def start(self):
        time.sleep(self.starting)
        return Round({}, [Shard({"count": 0})] * 2)

    def advance(self, state, seconds):
        return Shard({"count": state["count"] + 1}, state["count"] + 1 == self.end)

    def report(self, current):
        total = sum(state["count"] for state in current.summary.get("shards", (s.state for s in current.shards)))
        return Report(total / (2 * self.end), total)


def chain():
    parts = Several([Count(1), lambda: Count(2), Call(lambda: 7)], sum)
    stages = [Stage("none", Several([], list)), Stage("sum", parts), Stage("end", lambda got: Count(got["sum"]))]
    return Stages(stages, lambda last, found: (last, found))


def test_a_stage_gets_what_the_earlier_ones_found_in_any_process():
    reports = [chain().report(current) for current in rounds(chain(), anew=chain)]
    assert reports[-1].result == run(chain()) == (26, {"none": [], "sum": 13})
    progress = [report.progress for report in reports]
    assert progress == sorted(progress) and progress[-1] == 1


def test_the_start_of_a_stage_or_a_part_counts_against_its_limit():
    late = Count(5, time_limit=0.01, starting=0.02)
    assert run(Several([late, Count(5)], list)) == [0, 10]
    assert run(Stages([Stage("late", late), Stage("next", Count(5))], lambda *both: both)) == (10, {"late": 0})


def test_a_lone_computation_goes_on_under_a_longer_limit():
    hurried, patient = (Stages([Stage("only", Count(3, limit, 0.002))], lambda n, _: -n) for limit in (0.001, 60))
    assert (hurried.time_limit, run(hurried)) == (0.001, 0)
    patient.start = hurried.start
    assert run(patient) == -6
