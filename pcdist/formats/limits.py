"""How large a file may be."""

from pydantic import PositiveInt

from pcdist.errors import LimitExceeded
from pcdist.runtime.base_models import Options


class Limits(Options):
    """Input past one of these is refused before the work is done."""

    max_bytes: PositiveInt = 1 << 30
    """Of a file, after decompression."""
    max_nodes: PositiveInt = 10_000_000
    max_variables: PositiveInt = 20_000
    """Of a circuit, and the columns of a table."""
    max_nesting: PositiveInt = 64
    """Of brackets in JSON. A circuit's depth has no limit."""
    max_json_values: PositiveInt = 100_000_000
    """Counted as commas and opening brackets. Each takes memory, however few bytes it has in the file."""
    max_rows: PositiveInt = 50_000_000

    def check(self, limit: str, count: int, what: str, cure: str = "") -> None:
        """`limits.check("max_nodes", len(nodes), "nodes")`."""
        if count > (most := getattr(self, limit)):
            raise LimitExceeded(
                f"The file has more than {most:,} {what}, which is the limit `{limit}`. {cure}".strip()
            )

    def check_shape(self, rows: int, columns: int, cure: str = "") -> None:
        self.check("max_variables", columns, "columns", cure)
        self.check("max_rows", rows, "rows", cure)
        self.check("max_bytes", 8 * rows * columns, "bytes at 8 for each cell", cure)


DEFAULT_LIMITS = Limits()
