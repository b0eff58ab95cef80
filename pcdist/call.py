"""Short work as a Computation, for whoever drives only those."""

from collections.abc import Callable

from pcdist.computation import Computation, Report, Round, Shard, State, Value


class Call(Computation[Value]):
    """One function call, made when the result is asked for. It has no checkpoint: a limit must keep it short."""

    def __init__(self, function: Callable[[], Value]) -> None:
        self._function = function

    def start(self) -> Round:
        return Round()

    def advance(self, state: State, seconds: float) -> Shard:
        return Shard(state, finished=True)

    def report(self, current: Round) -> Report[Value]:
        return Report(1.0, self._function())
