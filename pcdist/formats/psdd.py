"""Reads `.psdd`. Its vtree ids are often wrong, so the structure comes from the records alone."""

from pcdist.circuit.circuit import Circuit
from pcdist.formats.limits import Limits
from pcdist.formats.records import Record, RecordCircuit, complement, probability


def read_psdd(text: str, limits: Limits) -> Circuit:
    psdd = _Psdd(limits)
    return psdd.read(text, "psdd", {"L": psdd.literal, "T": psdd.bernoulli, "D": psdd.decision})


class _Psdd(RecordCircuit):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._elements: dict[tuple[int, int], int] = {}

    def bernoulli(self, record: Record, name: str) -> int:
        """log P(true), which some writers put after log P(false)."""
        if len(record.fields) != 6:
            record.expect(5)
        *log_false, log_true = record.numbers(4)
        true = probability(record, log_true)
        false = probability(record, log_false[0]) if log_false else complement(log_true)
        return self.builder.discrete(self.variable(record, record.integer(3)), {0: false, 1: true}, name=name)

    def decision(self, record: Record, name: str) -> int:
        record.expect(4 + 3 * record.integer(3))
        primes, subs = (self.children(record, record.integers(first, step=3)) for first in (4, 5))
        elements = list(zip(primes, subs, strict=True))
        for element in elements:
            if element not in self._elements:
                self._elements[element] = self.builder.product(element, name=name)
        products = [self._elements[element] for element in elements]
        return self.builder.log_sum(products, record.numbers(6, step=3), name=name)
