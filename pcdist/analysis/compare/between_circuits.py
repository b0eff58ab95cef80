"""The certain distance between two circuits, which needs nothing that reads or learns from tables."""

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.circuit.circuit import Circuit
from pcdist.distance.exact import ExactL1
from pcdist.stages import Stage, Stages


class BetweenCircuits(Stages[Comparison]):
    def __init__(self, p: Circuit, q: Circuit, options: CompareOptions, work_limit_seconds: float) -> None:
        exact = ExactL1(p, q, options, work_limit_seconds=work_limit_seconds)
        super().__init__([Stage("distance", exact)], lambda found, _: Comparison(**dict(found), p=p.id, q=q.id))
