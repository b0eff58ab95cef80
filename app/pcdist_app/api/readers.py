"""From a file's content to a packed object."""

from collections.abc import Callable

from pcdist.formats.circuit_or_table import read_circuit_or_table
from pcdist.formats.files import read_circuit
from pcdist.formats.limits import Limits
from pcdist.formats.pm.hashes import LabelHashes
from pcdist.formats.regression import read_regression
from pcdist.formats.tables.options import TableOptions
from pcdist.formats.tables.reading import read_table
from pcdist.table.table import Table
from pcdist_store.objects import CIRCUIT, DATASET, REGRESSION_CIRCUIT
from pcdist_store.shelf import Packed

Reader = Callable[[bytes, Limits], Packed]


def pack_circuit(content: bytes, limits: Limits, *, label_hashes: LabelHashes | None = None) -> Packed:
    return CIRCUIT.pack(read_circuit(content, label_hashes=label_hashes, limits=limits))


def pack_dataset(content: bytes, limits: Limits, *, options: TableOptions) -> Packed:
    return DATASET.pack(read_table(content, options, limits))


def pack_regression_circuit(content: bytes, limits: Limits) -> Packed:
    return REGRESSION_CIRCUIT.pack(read_regression(content, limits=limits))


def pack_circuit_or_dataset(
    content: bytes, limits: Limits, *, name: str, label_hashes: LabelHashes | None, table: TableOptions
) -> Packed:
    found = read_circuit_or_table(content, name=name, label_hashes=label_hashes, table=table, limits=limits)
    return DATASET.pack(found) if isinstance(found, Table) else CIRCUIT.pack(found)
