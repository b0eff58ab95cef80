"""The limit on the rows of one request or reply."""

from pcdist.circuit.circuit import Circuit
from pcdist.errors import LimitExceeded
from pcdist.protocol.requests import MAX_VALUES


def check_row_count(circuit: Circuit, count: int) -> None:
    if count > (most := MAX_VALUES // len(circuit.variables)):
        raise LimitExceeded(
            f"These are {count:,} rows, and the limit for {len(circuit.variables):,} variables is {most:,} "
            f"({MAX_VALUES:,} values). Use several requests."
        )
