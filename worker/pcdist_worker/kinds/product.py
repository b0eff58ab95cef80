"""The normalised product of two circuits."""

from functools import partial

from pcdist.circuit.pairing.pairs import pair
from pcdist.computation import Call
from pcdist.distance.comparable import comparable
from pcdist.protocol.requests import ProductRequest, StoredProduct
from pcdist.queries.product import LARGEST_PRODUCT, Product, product
from pcdist_worker.kind import Kind, Workspace


def build(request: ProductRequest, workspace: Workspace) -> Call[Product]:
    p, q = comparable(workspace.circuit(request.p), workspace.circuit(request.q))
    pairing = pair(p, q, LARGEST_PRODUCT)
    if pairing is None or not len(pairing.p_piece):
        product(p, q)  # There is none, and this says why.
    return Call(partial(product, p, q))


def publish(found: Product, request: ProductRequest, workspace: Workspace) -> StoredProduct:
    name = request.name or f"{workspace.circuit_name(request.p)} × {workspace.circuit_name(request.q)}"
    circuit = workspace.save_circuit(found.circuit, name)
    return StoredProduct(circuit=circuit, constant=found.constant, log_constant=found.log_constant)


kind = Kind("product", ProductRequest, build, publish)
