"""`pcdist files`: what takes the room in a running service."""

from typing import Annotated

import typer

from pcdist.errors import InvalidInput
from pcdist_app.cli.flags import AsJson, Limit, ServiceFlags, add_command, option
from pcdist_app.cli.output import print_json, print_table, say

_ALL = 10**9

Unused = Annotated[bool, option(None, "Those that no model's version holds.", None, "--unused")]


def list_files(
    *, unused: Unused = False, limit: Limit = 20, as_json: AsJson = False, service: ServiceFlags
) -> None:
    """The room that each model takes, and the largest files."""
    with service.client() as client:
        usage = client.usage(unused=unused, limit=limit)
    if as_json:
        print_json(usage)
        return
    holders = [*usage.models.items(), ("no model", usage.unused_bytes), ("in all", usage.bytes)]
    print_table([(name, _size(size)) for name, size in holders], ("Held by", "Size"))
    say()
    rows = [
        (each.id, each.kind, _size(each.bytes), each.name or "", ", ".join(each.versions)) for each in usage.files
    ]
    print_table(rows, ("Id", "Kind", "Size", "Name", "Versions"))
    say(f"{len(rows):,} of {usage.total:,}")


def delete(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `files list` shows them.")] = None,
    *,
    unused: Unused = False,
    yes: Annotated[
        bool, option(None, "Needed with --unused, which takes your own uploads too.", None, "--yes")
    ] = False,
    service: ServiceFlags,
) -> None:
    """Delete circuits and datasets. A version's files go with `models delete`, or by `models configure --keep`."""
    from pcdist.client.errors import InUse

    if bool(ids) == unused:
        raise InvalidInput("Give the ids of the files to delete, or --unused.")
    with service.client() as client:
        stored = {each.id: each for each in client.usage(unused=unused, limit=_ALL).files if each.kind != "digest"}
        if unknown := [id for id in ids or () if id not in stored]:
            raise InvalidInput(f"There is no file {unknown[0]!r}. `pcdist files list` shows their ids.")
        chosen = [stored[id] for id in dict.fromkeys(ids or stored)]
        if unused and chosen and not yes:
            size = _size(sum(each.bytes for each in chosen))
            raise InvalidInput(f"That is {len(chosen):,} file(s) of {size}. To delete them for good, add --yes.")
        for each in chosen:
            try:
                getattr(client, f"delete_{each.kind.replace('-', '_')}")(each.id)
                say(f"Deleted {each.kind} {each.name or each.id} ({_size(each.bytes)}).")
            except InUse as error:
                if not unused:
                    raise
                say(str(error))


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)


files = typer.Typer(
    help="The stored files of the service at --url, at PCDIST_URL, or else at http://127.0.0.1:8000.",
    no_args_is_help=True,
)
add_command(files, list_files, "list")
add_command(files, delete)
