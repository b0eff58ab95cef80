from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcdist_app.cli import typed_text
from pcdist_app.cli.flags import AsJson, LabelHashes, TableFlags
from pcdist_app.cli.output import print_json, print_table, say, warn

if TYPE_CHECKING:
    from pcdist.circuit.circuit import Circuit
    from pcdist.circuit.variables import Variable
    from pcdist.table.table import Table

_ANSWERS = {True: "yes", False: "no", None: "too hard to decide"}


def inspect(
    file: Annotated[Path, typer.Argument(help="A circuit, a table or a recording.", readable=False)],
    *,
    as_json: AsJson = False,
    label_hashes: LabelHashes = None,
    tables: TableFlags,
) -> None:
    """What a file holds: a circuit's variables and properties, a table's columns, or a recording's topics."""
    from pcdist.formats.circuit_or_table import load_circuit_or_table
    from pcdist.table.table import Table

    hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    found = load_circuit_or_table(file, label_hashes=hashes, table=tables.options())
    details = _table_details(found) if isinstance(found, Table) else _circuit_details(found)
    if as_json:
        print_json(details | {"warnings": found.warnings})
        return
    variables = details.pop("columns" if isinstance(found, Table) else "variables")
    topics, left_out = details.pop("topics", []), details.pop("left_out", {})
    facts = {name: _ANSWERS[answer] for name, answer in details.pop("properties", {}).items()}
    print_table((name.replace("_", " ").capitalize(), value) for name, value in (details | facts).items())
    if topics:
        say()
        print_table(map(_topic_line, topics), ("Topic", "Type", "Messages", "Rate"))
    say()
    print_table(((each["name"], each["kind"], _values(each)) for each in variables), ("Name", "Kind", "Values"))
    if left_out:
        say()
        print_table(left_out.items(), ("Left out", "Because"))
    warn(found.warnings)


def _circuit_details(circuit: "Circuit") -> dict[str, Any]:
    from pcdist.queries.properties import properties

    return {
        "type": "circuit",
        "id": circuit.id,
        "variables": [_variable_details(each) for each in circuit.variables],
        "nodes": circuit.nodes,
        "edges": circuit.edges,
        "properties": properties(circuit).model_dump(),
    }


def _table_details(table: "Table") -> dict[str, Any]:
    import numpy as np

    columns = []
    for each, column in zip(table.variables, table.values.T, strict=True):
        present = column[np.isfinite(column)]
        details = _variable_details(each) | {"missing": len(column) - len(present)}
        if len(present) and not each.labels:
            details |= {"min": each.decode(present.min()), "max": each.decode(present.max())}
        columns.append(details)
    details = {"type": "table", "id": table.id, "columns": columns, "rows": table.rows}
    return details | {"left_out": dict(table.left_out), "topics": [each._asdict() for each in table.topics]}


def _topic_line(topic: dict[str, Any]) -> tuple[str, str, str, str]:
    rate = f"{topic['rate']:.4g} Hz" if topic["rate"] else ""
    return topic["name"], topic["type"], f"{topic['messages']:,}", rate


def _variable_details(variable: "Variable") -> dict[str, Any]:
    return {"name": variable.name, "kind": variable.kind, "labels": variable.labels, "hashed": variable.hashed}


def _values(variable: dict[str, Any]) -> str:
    from pcdist.table.table import listed

    values = (
        f"{variable['min']:.10g} to {variable['max']:.10g}" if "min" in variable else listed(variable["labels"])
    )
    missing = f" ({variable['missing']:,} missing or infinite)" if variable.get("missing") else ""
    return values + (" (hashes)" if variable["hashed"] else "") + missing
