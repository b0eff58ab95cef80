"""Reads `.psdd`. Its vtree ids are often wrong, so the structure comes from the records alone."""

from pcdist.circuit.circuit import Circuit
from pcdist.formats.limits import Limits
from pcdist.formats.recognition import starts_with
from pcdist.formats.records import Record, RecordCircuit, complement, probability
from pcdist.formats.source import Source


def is_psdd(source: Source) -> bool:
    return starts_with(source.head, r"psdd([ \t]+\d+)?|[LT]([ \t]+-?\d+){3}.*")


def read_psdd(source: Source) -> Circuit:
    psdd = _Psdd(source.limits)
    return psdd.read(source.text, "psdd", {"L": psdd.literal, "T": psdd.bernoulli, "D": psdd.decision})


class _Psdd(RecordCircuit):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._elements: dict[tuple[int, int], int] = {}
        self._implied_nodes = 0

    def uncounted(self) -> range:
        """Juice counts the products and literals inside records too, shared or not. Its samples are off by one."""
        return range(len(self._elements) - 1, self._implied_nodes + 1)

    def bernoulli(self, record: Record, name: str) -> int:
        """log P(true), which UCLA's C++ package puts after log P(false)."""
        self._implied_nodes += 2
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
        self._implied_nodes += len(elements)
        for element in elements:
            if element not in self._elements:
                self._elements[element] = self.builder.product(element, name=name)
        products = [self._elements[element] for element in elements]
        return self.builder.log_sum(products, record.numbers(6, step=3), name=name)
