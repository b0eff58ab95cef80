"""Every format of circuits. A new one is a module, and a line here."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pcdist.circuit.circuit import Circuit
from pcdist.errors import InvalidFile
from pcdist.formats import bif, deeprob, dot, jpc, psdd, psdd_writer, pyjpt, spflow, spn
from pcdist.formats.native import reader as native_reader
from pcdist.formats.native import writer as native_writer
from pcdist.formats.pm import reader as pm_reader
from pcdist.formats.pm import writer as pm_writer
from pcdist.formats.recognition import looks_like_regression, starts_with
from pcdist.formats.source import Source


class Reader(NamedTuple):
    title: str
    """For messages. It is empty if the format is recognised only to be refused."""
    suffix: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Circuit]


class Writer(NamedTuple):
    suffixes: tuple[str, ...]
    write: Callable[[Circuit], str]


def _refused(suffix: str, recognises: Callable[[Source], bool], message: str) -> Reader:
    def refuse(source: Source) -> Circuit:
        raise InvalidFile(message)

    return Reader("", suffix, recognises, refuse)


def _is_uai(source: Source, kind: str) -> bool:
    """Its kind, and then lines of whole numbers. Unlike in a table's column, one of the first has several."""
    start = rf"\s*+{kind}\s++\d++\s++(?:\d++\s++){{0,2}}\d++[ \t]++\d"
    return bool(re.match(start, re.sub("#.*", "", source.head)))


_AS_BIF = "Save it as BIF with pyAgrum: `pyagrum.saveBN(pyagrum.loadBN('network.{}'), 'network.bif')`."

READERS = (
    Reader("probabilistic-model's JSON", ".json", pm_reader.is_pm, pm_reader.read_pm),
    Reader("pyjpt's JSON", ".json", pyjpt.is_pyjpt, pyjpt.read_pyjpt),
    Reader("deeprob-kit's JSON", ".json", deeprob.is_deeprob, deeprob.read_deeprob),
    Reader("pcdist's JSON", ".json", native_reader.is_native, native_reader.read_native),
    Reader("Juice's .jpc", ".jpc", jpc.is_jpc, jpc.read_jpc),
    Reader("Juice's .spn", ".spn", spn.is_spn, spn.read_spn),
    Reader(".psdd", ".psdd", psdd.is_psdd, psdd.read_psdd),
    Reader("SPFlow's text", ".spn", spflow.is_spflow, spflow.read_spflow),
    Reader("BIF", ".bif", bif.is_bif, bif.read_bif),
    _refused(
        ".xmlbif",
        lambda source: bool(re.search(r"\A\s*(<\?xml.*?)?<(BIF|smile)\b|\A\s*net\s*\{", source.head, re.DOTALL)),
        "The file is a Bayesian network in XMLBIF, or in the format of GeNIe or Hugin. Save it as BIF, which "
        "pgmpy and pyAgrum can do.",
    ),
    _refused(
        ".dsl",
        lambda source: bool(re.match(r"(?:\s*+//[^\n]*+)*+\s*+net\s++\w++\s*+\{", source.head)),
        f"The file is a Bayesian network in GeNIe's older format, DSL. {_AS_BIF.format('dsl')}",
    ),
    _refused(
        ".uai",
        lambda source: _is_uai(source, "BAYES"),
        f"The file is a Bayesian network in the UAI format. {_AS_BIF.format('uai')}",
    ),
    _refused(
        ".uai",
        lambda source: _is_uai(source, "MARKOV"),
        "The file is a Markov network in the UAI format. pcdist reads only Bayesian networks, as BIF. Compare "
        "tables of samples from it, or a Bayesian network that is learned from those.",
    ),
    _refused(
        ".vtree",
        lambda source: starts_with(source.head, r"vtree[ \t]+\d+|L[ \t]+\d+[ \t]+\d+"),
        "The file is a vtree, which only orders variables and has no probabilities. Use the .psdd beside it.",
    ),
    _refused(
        ".circuit",
        lambda source: looks_like_regression(source.content),
        "The file is a regression or logistic circuit, which gives scores and is no distribution. "
        "It is the model of an expected prediction, beside a circuit such as a .psdd.",
    ),
)
"""The first that recognises a file reads it."""

WRITERS = {
    "pcdist": Writer((".json",), native_writer.write_native),
    "json": Writer((".json",), native_writer.write_native),
    "psdd": Writer((".psdd",), psdd_writer.write_psdd),
    "vtree": Writer((".vtree",), psdd_writer.write_vtree),
    "dot": Writer((".dot", ".gv"), dot.write_dot),
    "probabilistic-model": Writer((".json",), pm_writer.write_pm),
    "probabilistic-model-26": Writer((".json",), pm_writer.write_pm_26),
}
"""By the name that `format` takes. A suffix chooses the first that has it."""

SUFFIXES = frozenset(reader.suffix for reader in READERS)
