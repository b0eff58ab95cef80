"""The limit on the rows of one request or reply."""

from pcdist.circuit.circuit import Circuit
from pcdist.client.requests_queries import MAX_VALUES
from pcdist.errors import LimitExceeded


def check_row_count(circuit: Circuit, count: int) -> None:
    if count > (most := MAX_VALUES // len(circuit.variables)):
        raise LimitExceeded(
            f"These are {count:,} rows, and the limit for {len(circuit.variables):,} variables is {most:,} "
            f"({MAX_VALUES:,} values). Use several requests."
        )
