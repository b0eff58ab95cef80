"""From a file's content to a packed object. These may run in another process, so they import no web server."""

from collections.abc import Callable

from pcdist.formats.files import read_circuit
from pcdist.formats.limits import Limits
from pcdist.formats.pm.hashes import LabelHashes
from store.objects import CIRCUIT
from store.shelf import Packed

Reader = Callable[[bytes, Limits], Packed]


def pack_circuit(content: bytes, limits: Limits, *, label_hashes: LabelHashes | None = None) -> Packed:
    return CIRCUIT.pack(read_circuit(content, label_hashes=label_hashes, limits=limits))
