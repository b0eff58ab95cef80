from pathlib import Path
from typing import Annotated

import typer

from pcdist_app.cli import typed_text
from pcdist_app.cli.convert import FormatFlag
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.flags import AsJson, LabelHashes, TableFlags, option
from pcdist_app.cli.output import print_json, print_table, warn


def refit(
    circuit: Annotated[Path, typer.Argument(help="A circuit in any known format.", readable=False)],
    table: Annotated[Path, typer.Argument(help="The new rows.", readable=False)],
    *,
    output: Annotated[Path, option(None, "The file to write.", "FILE", "--output", "-o")],
    format: FormatFlag = None,
    as_json: AsJson = False,
    validation: Annotated[Path | None, option(None, "A table that tells EM when to stop.", "FILE")] = None,
    options: Annotated[Typed, Declared("pcdist.learn.refit.options:RefitOptions")],
    label_hashes: LabelHashes = None,
    tables: TableFlags,
) -> None:
    """Give a circuit's nodes parameters from new rows, and save it."""
    from pcdist.bridge.coerce import save
    from pcdist.errors import blaming
    from pcdist.formats.files import load
    from pcdist.formats.tables.reading import load_table
    from pcdist.learn.refit.options import RefitOptions
    from pcdist.learn.refit.rows import declared_kinds
    from pcdist.learn.whole_refit import refitting
    from pcdist_app.cli.work import check_output, run_with_bar

    check_output(output, [circuit, table, validation])
    checked, reading = RefitOptions.checked(**options), dict(tables.options())
    hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    with blaming(str(circuit)):
        old = load(circuit, label_hashes=hashes)
    reading["kinds"] = declared_kinds(old) | reading["kinds"]
    train, held = load_table(table, **reading), load_table(validation, **reading) if validation else None
    new, refitted = run_with_bar("Refitting", refitting(old, train, held, checked))
    save(new, output, format=format)
    if as_json:
        print_json(refitted)
        return
    scores = refitted.log_likelihoods
    print_table(
        [
            ("Saved", str(output)),
            ("Rows", f"{refitted.rows:,}, of which {refitted.unexplained_rows:,} do not fit the structure"),
            (
                "Log-likelihood",
                f"from {scores[0]:.6g} to {scores[-1]:.6g} per row, at iteration {len(scores) - 1}",
            ),
        ]
    )
    warn([*old.warnings, *refitted.warnings])
