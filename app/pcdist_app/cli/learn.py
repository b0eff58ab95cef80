from pathlib import Path
from typing import Annotated

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli.convert import FormatFlag
from pcdist_app.cli.flags import LEARNING, AsJson, LearnerFlags, TableFlags, option
from pcdist_app.cli.output import print_json, print_table, warn


def learn(
    table: Annotated[Path, typer.Argument(help="A table, or a folder of them.", readable=False)],
    *,
    output: Annotated[Path, option(None, "The file to write.", "FILE", "--output", "-o")],
    format: FormatFlag = None,
    as_json: AsJson = False,
    validation: Annotated[
        Path | None, option(LEARNING, "A table that tells Strudel when to stop.", "FILE")
    ] = None,
    test: Annotated[Path | None, option(LEARNING, "A table that is only scored.", "FILE")] = None,
    structure: Annotated[
        Path | None, option(LEARNING, "A circuit or regression circuit whose structure Strudel reuses.", "FILE")
    ] = None,
    learning: LearnerFlags,
    tables: TableFlags,
) -> None:
    """Learn a circuit from a table, save it, and give its mean log-likelihoods."""
    from pcdist.bridge.coerce import save
    from pcdist.errors import blaming
    from pcdist.formats.tables.reading import load_table
    from pcdist.learn.keeper import MemoryKeeper
    from pcdist.learn.options import JptOptions
    from pcdist.learn.structures import as_structure
    from pcdist.learn.training import Training
    from pcdist_app.cli.work import check_output, run_with_bar

    check_output(output, [table, validation, test, structure])
    learner, reading, keeper = learning.options() or JptOptions(), dict(tables.options()), MemoryKeeper()
    paths = without_none(train=table, validation=validation, test=test)
    loaded = {name: load_table(path, **reading) for name, path in paths.items()}
    with blaming(str(structure)):
        reused = as_structure(structure) if structure else None
    learned = run_with_bar("Learning", Training(learner, loaded, keeper, structure=reused))
    circuit = keeper.circuit(learned.circuit)
    save(circuit, output, format=format)
    if as_json:
        print_json(learned)
        return
    scores = learned.log_likelihood.model_dump(exclude_none=True)
    print_table(
        [
            ("Saved", f"{output}: {circuit.nodes:,} nodes over {len(circuit.variables):,} variables"),
            *((f"Log-likelihood, {name}", f"{score:.6g} per row") for name, score in scores.items()),
        ]
    )
    warn(learned.warnings)
