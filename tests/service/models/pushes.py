"""Versions that are uniform densities on [at, at + 1], which lie 2 × the shift apart, and the command."""

from typer.testing import CliRunner

import pcdist
from pcdist.formats.writing import write_circuit
from pcdist_app.cli import cli


def box(model, at):
    builder = pcdist.CircuitBuilder([pcdist.Variable(model, "continuous")])
    return write_circuit(builder.build(builder.uniform(model, at, at + 1)))


def push(client, model, at, **options):
    return client.push(model, box(model, at), **{"promote": "deployed"} | options)


def command(*arguments, status=0):
    result = CliRunner().invoke(cli, [*map(str, arguments)])
    assert result.exit_code == status, result.output
    return result.output
