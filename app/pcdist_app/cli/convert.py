from pathlib import Path
from typing import Annotated

import typer

from pcdist_app.cli import typed_text
from pcdist_app.cli.flags import LabelHashes, option
from pcdist_app.cli.output import warn

FormatFlag = Annotated[
    str | None,
    option(
        None, "Such as pcdist, probabilistic-model or psdd. By default the suffix says.", "NAME", parser=str.lower
    ),
]


def convert(
    source: Annotated[Path, typer.Argument(help="A circuit in any known format.", readable=False)],
    target: Annotated[Path, typer.Argument(help="The file to write; .gz compresses.", readable=False)],
    *,
    format: FormatFlag = None,
    label_hashes: LabelHashes = None,
) -> None:
    """Write a circuit in another format."""
    from pcdist.bridge.coerce import save
    from pcdist.errors import blaming
    from pcdist.formats.files import load
    from pcdist_app.cli.work import check_output

    check_output(target, [source])
    hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    with blaming(str(source)):
        circuit = load(source, label_hashes=hashes)
    save(circuit, target, format=format)
    warn(circuit.warnings)
