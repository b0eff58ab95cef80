"""How well a run is judged by its healthy runs: on real machines, on the wandering arm, and under wear."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import count, groupby, islice
from pathlib import Path

import numpy as np

import pcdist
from benchmarks import real_runs
from benchmarks.check_peers import Peers
from benchmarks.page import Figures, Part, Target, paragraph, table, target
from benchmarks.real_runs import ALPHA, DEFAULT, MOST_RUNS, Answer, RealRun
from benchmarks.robot_logs import ARM_CHANGES, wandering_night
from benchmarks.timing import side_by_side
from pcdist.logs.history.digest import Digest, digest
from pcdist.logs.history.judgement import judged
from pcdist.logs.history.result import CheckOptions, CheckResult
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.wear import FIRST_RUNS, wear

TITLE = "Checking a run against healthy runs"
NEEDS_SHARED = True
FIRST_SEED = 400_000
"""The method was developed on lower seeds."""
TRIALS, BASELINES, NIGHTS_PER_BASELINE, SIZES = 40, 125, 4, (4, 10, 20)
WORN, WEAR_TRIALS, YEARLY_WEAR = ("force_2", "force_4", "current_0"), 6, 3
HALVES = {"development": (True,), "held out": (False,), "all": (True, False)}


def measure(quick: bool) -> Figures:
    machines = real_runs.machines()[:: 8 if quick else 1]
    seeds = range(FIRST_SEED, FIRST_SEED + 1000 * BASELINES, 1000)[: 1 if quick else None]
    with side_by_side() as pool:
        answers: dict[str, list[Answer]] = defaultdict(list)
        for of_machine in pool.map(_real, machines):
            for method, own in of_machine.items():
                answers[method] += own
        changes = list(pool.map(_changes, seeds[:TRIALS]))
        healthy = {size: np.concatenate(list(pool.map(partial(_healthy, size), seeds))) for size in SIZES}
        caught = {name: list(pool.map(partial(_wear_when_caught, name), seeds[:WEAR_TRIALS])) for name in WORN}
    histories = [[_digest(run.file) for run in machine if not run.fault] for machine in machines]
    return {
        "real": {
            method: {
                half: real_runs.scored([each for each in own if each.run.is_for_development in wanted])
                for half, wanted in HALVES.items()
            }
            for method, own in answers.items()
        },
        "changes": {
            change: {key: statistics.mean(each[change][key] for each in changes) for key in changes[0][change]}
            for change in ARM_CHANGES
        },
        "healthy": {str(size): [len(each), float(np.mean(each <= DEFAULT))] for size, each in healthy.items()},
        "wear": caught,
        "real_wear": [sum(sum(_wear_alarms(each)) for each in histories), sum(map(len, histories))],
    }


@cache
def _digest(file: Path) -> Digest:
    return digest(pcdist.load_table(file))


def _checked(digests: Sequence[Digest]) -> CheckResult:
    """As `pcdist.check` does, but without making the same digests again."""
    return judged(Runs([str(number) for number in range(len(digests))], digests, None), ALPHA)


def _culprit(result: CheckResult) -> str | None:
    return result.causes[0].variables[0] if result.causes else None


def _real(machine: list[RealRun]) -> dict[str, list[Answer]]:
    answers, load = defaultdict(list), cache(pcdist.load_table)
    for baseline, cases in groupby(sorted(real_runs.cases(machine)), key=lambda case: case[0]):
        peers = Peers(list(map(load, baseline)))
        for _, run in cases:
            result = _checked([*map(_digest, baseline), _digest(run.file)])
            assert result.p_value is not None
            for method, answer in (
                {"pcdist": (result.p_value, _culprit(result))} | peers.answers(load(run.file))
            ).items():
                answers[method].append(Answer(run, *answer))
    return answers


def _night(seed: int, change: str = "none") -> pcdist.Table:
    return pcdist.as_table(wandering_night(seed, change))


def _changes(seed: int) -> Figures:
    baseline = [_night(seed + number) for number in range(10)]
    digests, peers, figures = list(map(digest, baseline)), Peers(baseline), {}
    for number, (change, (_, _, culprits)) in enumerate(ARM_CHANGES.items()):
        result = _checked([*digests, digest(night := _night(seed + 100 + number, change))])
        assert result.p_value is not None
        figures[change] = {
            "found": result.p_value <= ALPHA,
            "blocked": result.p_value <= DEFAULT,
            "right": _culprit(result) in culprits,
            **{name: p_value <= ALPHA for name, (p_value, _) in peers.answers(night).items()},
        }
    return figures


def _healthy(size: int, seed: int) -> list[float | None]:
    nights = [digest(_night(seed + 200 + 10 * size + number)) for number in range(size + NIGHTS_PER_BASELINE)]
    return [_checked([*nights[:size], night]).p_value for night in nights[size:]]


def _wear_alarms(runs: Iterable[Digest]) -> Iterator[bool]:
    """For each run, as a push does where every run is accepted."""
    since: list[tuple[str, Digest]] = []
    for number, run in enumerate(runs):
        since.append((str(number), run))
        later = since[FIRST_RUNS:][-1 - MOST_RUNS :]
        yield (is_worn := bool(wear(dict(since[:FIRST_RUNS]), dict(later), CheckOptions())))
        since = since[-1:] if is_worn else since


def _wear_when_caught(name: str, seed: int) -> float:
    """In deviations of a row."""
    deviation = float(wandering_night(seed)[name].std())

    def worn_night(number: int) -> Digest:
        night = wandering_night(seed + 500 + number)
        return digest(pcdist.as_table(night | {name: night[name] + number * YEARLY_WEAR / 365 * deviation}))

    alarms = islice(_wear_alarms(map(worn_night, count())), 365)
    return next((number for number, is_worn in enumerate(alarms) if is_worn), 365) * YEARLY_WEAR / 365


def render(figures: Figures) -> Part:
    ours = figures["real"]["pcdist"]
    real = """The 809 real runs come from a Crazyflie drone (CrazyPAD), a servo arm (digital_twin_robot), a Husky
    (BorealTC), a hydraulic rig (UCI 447) and servers (SMD and ASD, from InterFusion), with their authors' labels.
    Each is checked against up to 20 healthy runs of its machine: a server's earlier days, once there are ten, and
    else the nearest in number. Alarms count at p ≤ 0.05, and "blocked" is the share of healthy runs at the
    default of 0.02. Each dataset weighs alike in a mean. The check was developed on every other server and on the
    odd runs of the other machines, and on the drone's flights with deeply cut blades. Earlier designs were scored
    on the other half too, so it is no blind test. The peers are their statistics, calibrated as ours."""
    arm = f"""The wandering arm has 3,000 rows by 30 columns a night, and its zeros, currents and pace differ each
    night. Each change is checked {TRIALS} times against ten healthy nights, on seeds that were not tuned on."""
    headings = ["false alarms", "faults found", "AUC", "first culprit right", "blocked"]
    methods = [[f"pcdist, {half}", *_cells(each["mean"])] for half, each in ours.items()]
    methods += [[name, *_cells(each["all"]["mean"])] for name, each in figures["real"].items() if name != "pcdist"]
    datasets = [
        [f"`{name}`" if name != "pooled" else "all runs pooled", *_cells(each)]
        for name, each in ours["all"].items()
        if name != "mean"
    ]
    changes = [
        [f"`{name}`", *map(_share, (each["found"], each["blocked"], each["right"], max(list(each.values())[3:])))]
        for name, each in figures["changes"].items()
    ]
    blocks = [
        paragraph(real),
        table(["mean of six datasets", *headings], methods),
        table(["pcdist, all runs", *headings], datasets),
        paragraph(arm),
        table(["change", "found at 0.05", "at 0.02", "first culprit right", "the best peer at 0.05"], changes),
    ]
    return Part(blocks, _targets(figures))


def _targets(figures: Figures) -> list[Target]:
    mean, held_out = (figures["real"]["pcdist"][half]["mean"] for half in ("all", "held out"))

    def of_real(subject: str, key: str, bound: float, aim: float) -> Target:
        is_met = mean[key] is not None and (mean[key] <= bound if aim < bound else mean[key] >= bound)
        wanted = f"at {'most' if aim < bound else 'least'} {bound:g} (aim {aim:g})"
        return target(
            f"Real runs: {subject}", wanted, f"{_share(mean[key])}; held out {_share(held_out[key])}", is_met
        )

    least_found = min(each["found"] for each in figures["changes"].values())
    flagged = [share for _, share in figures["healthy"].values()]
    caught, (alarms, runs) = [each for own in figures["wear"].values() for each in own], figures["real_wear"]
    return [
        of_real("false alarms", "false_alarms", 0.07, 0.05),
        of_real("faults found", "found", 0.5, 0.65),
        of_real("AUC", "auc", 0.82, 0.88),
        of_real("first culprit right", "culprit", 0.75, 0.9),
        of_real("healthy runs blocked", "blocked", 0.05, 0.02),
        target(
            "Wandering arm: changes found, the worst", "0.85 (aim 0.95)", _share(least_found), least_found >= 0.85
        ),
        target(
            f"Of {figures['healthy']['4'][0]} healthy nights flagged, by 4, 10 and 20 runs",
            "at most 0.035",
            ", ".join(f"{share:.3f}" for share in flagged),
            max(flagged) <= 0.035,
        ),
        target(
            f"Wear of 3 deviations a year in `{'`, `'.join(WORN)}`: caught at",
            "under 1 deviation",
            f"{statistics.median(caught):.2f} in the median, {max(caught):.2f} at worst",
            max(caught) < 1,
        ),
        target(
            "Alarms of wear in healthy real runs", "at most 1 in 30", f"{alarms} in {runs}", 30 * alarms <= runs
        ),
    ]


def _cells(rates: Figures) -> list[str]:
    return [_share(each) for each in rates.values()]


def _share(share: float | None) -> str:
    return "" if share is None else f"{share:.2f}"
