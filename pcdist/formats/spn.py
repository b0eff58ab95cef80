"""Reads the `.spn` text of Juice, which is not Libra's format of that name. A node's id is its record's number."""

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidFile
from pcdist.formats.limits import Limits
from pcdist.formats.recognition import starts_with
from pcdist.formats.records import Record, RecordCircuit, records
from pcdist.formats.source import Source


def is_spn(source: Source) -> bool:
    return starts_with(source.head, r"\([ \t]*\d[\d \t]*\)")


def read_spn(source: Source) -> Circuit:
    lines = records(source.text)
    line, fields = next(lines)
    spn = _Spn(source.limits, Record(line, " ".join(fields).strip("()").split()).integers(0))
    kinds = {"v": spn.indicator, "*": spn.product, "+": spn.sum}
    for identifier, record in enumerate(lines):
        if record.fields[0] == "EOF":
            if after := next(lines, None):
                raise after.fault("nothing may follow `EOF`")
            return spn.circuit()
        spn.define(record, kinds, identifier)
    raise InvalidFile("The file is truncated: its last line is not `EOF`.")


class _Spn(RecordCircuit):
    def __init__(self, limits: Limits, sizes: list[int]) -> None:
        super().__init__(limits)
        self._sizes = sizes

    def indicator(self, record: Record, name: str) -> int:
        record.expect(3)
        variable, value = record.integers(1)
        if not 0 <= variable < len(self._sizes):
            raise record.fault(f"the header declares no variable {variable}")
        if not 0 <= value < self._sizes[variable]:
            raise record.fault(
                f"variable {variable} has {self._sizes[variable]} values, and {value} is none of them"
            )
        return self.builder.discrete(self.variable(record, variable + 1), {value: 1.0}, name=name)

    def product(self, record: Record, name: str) -> int:
        return self.builder.product(self.children(record, record.integers(1)), name=name)

    def sum(self, record: Record, name: str) -> int:
        children = self.children(record, record.integers(1, step=2))
        return self.builder.log_sum(children, record.numbers(2, step=2), name=name)
