from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcdist_app.cli import typed_text
from pcdist_app.cli.flags import LabelHashes, TableFlags, option
from pcdist_app.cli.output import warn

if TYPE_CHECKING:
    from pcdist.table.table import Table

FormatFlag = Annotated[
    str | None,
    option(
        None,
        "Such as pcdist, probabilistic-model, psdd, csv or parquet. By default the suffix says.",
        "NAME",
        parser=str.lower,
    ),
]


def convert(
    source: Annotated[Path, typer.Argument(help="A circuit, a table or a recording.", readable=False)],
    target: Annotated[Path, typer.Argument(help="The file to write; .gz compresses.", readable=False)],
    *,
    format: FormatFlag = None,
    label_hashes: LabelHashes = None,
    tables: TableFlags,
) -> None:
    """Write a circuit in another format, or a recording's table as CSV or Parquet."""
    from pcdist.bridge.coerce import save
    from pcdist.formats.circuit_or_table import load_circuit_or_table
    from pcdist.formats.tables.paths import log_files
    from pcdist.table.table import Table
    from pcdist_app.cli.work import check_output

    check_output(target, [path for _, path in log_files(source)])
    hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    found = load_circuit_or_table(source, label_hashes=hashes, table=tables.options())
    if isinstance(found, Table):
        _save_table(found, target, format)
    else:
        save(found, target, format=format)
    warn(found.warnings)


def _save_table(table: "Table", target: Path, format: str | None) -> None:
    import gzip

    from pcdist.errors import InvalidInput
    from pcdist.formats.tables.writing import write_csv, write_parquet

    name = target.name.lower()
    writers = {"csv": write_csv, "parquet": write_parquet, "pq": write_parquet}
    if not (write := writers.get(format or name.removesuffix(".gz").rpartition(".")[2])):
        raise InvalidInput(
            "This is a table, which is written as .csv or .parquet. For a circuit of it, use `pcdist learn`."
        )
    target.write_bytes(gzip.compress(write(table)) if name.endswith(".gz") else write(table))
