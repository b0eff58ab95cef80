"""Reads the `.jpc` text of ProbabilisticCircuits.jl (Juice)."""

import math
import re

from pcdist.circuit.circuit import Circuit
from pcdist.errors import LimitExceeded
from pcdist.formats.recognition import starts_with
from pcdist.formats.records import Record, RecordCircuit, complement, probability
from pcdist.formats.source import Source

MOST_TRIALS = 10_000
"""A binomial leaf becomes a table with a row for each count."""


def is_jpc(source: Source) -> bool:
    headless = starts_with(source.head, r"[LTICB]([ \t]+-?\d+){3}.*") and re.search(r"\n[PSICB][ \t]", source.head)
    return bool(headless) or starts_with(source.head, r"jpc([ \t]+\d+)?")


def read_jpc(source: Source) -> Circuit:
    jpc = _Jpc(source.limits)
    kinds = {
        "L": jpc.literal,
        "I": jpc.indicator,
        "C": jpc.categorical,
        "B": jpc.binomial,
        "P": jpc.product,
        "S": jpc.sum,
    }
    return jpc.read(source.text, "jpc", kinds)


class _Jpc(RecordCircuit):
    _binomial_rows = 0

    def indicator(self, record: Record, name: str) -> int:
        record.expect(5)
        spelt = {"true": 1, "false": 0}.get(record.fields[4])
        value = record.integer(4) if spelt is None else spelt
        return self.builder.discrete(self.variable(record, record.integer(3)), {value: 1.0}, name=name)

    def categorical(self, record: Record, name: str) -> int:
        return self._table(record, [probability(record, log) for log in record.numbers(4)], name)

    def binomial(self, record: Record, name: str) -> int:
        record.expect(6)
        trials, (log_success,) = record.integer(4), record.numbers(5)
        if trials < 0:
            raise record.fault("the number of trials is negative")
        if trials > MOST_TRIALS:
            raise LimitExceeded(f"At line {record.line}: a binomial leaf may have {MOST_TRIALS:,} trials at most.")
        self._binomial_rows += trials
        self.limits.check("max_nodes", self._binomial_rows, "outcomes of binomial leaves")
        success, failure = probability(record, log_success), complement(log_success)
        if not (success and failure):
            return self._table(record, [0.0] * (trials if success else 0) + [1.0], name)
        logs = _binomial_logs(trials, log_success, math.log(failure))
        return self._table(record, [probability(record, log) for log in logs], name)

    def product(self, record: Record, name: str) -> int:
        record.expect(4 + record.integer(3))
        return self.builder.product(self.children(record, record.integers(4)), name=name)

    def sum(self, record: Record, name: str) -> int:
        record.expect(4 + 2 * record.integer(3))
        children = self.children(record, record.integers(4, step=2))
        return self.builder.log_sum(children, record.numbers(5, step=2), name=name)

    def _table(self, record: Record, probabilities: list[float], name: str) -> int:
        variable = self.variable(record, record.integer(3))
        return self.builder.discrete(variable, dict(enumerate(probabilities)), name=name)


def _binomial_logs(trials: int, log_success: float, log_failure: float) -> list[float]:
    log_factorial = [math.lgamma(count + 1) for count in range(trials + 1)]
    return [
        log_factorial[trials]
        - log_factorial[count]
        - log_factorial[trials - count]
        + count * log_success
        + (trials - count) * log_failure
        for count in range(trials + 1)
    ]
