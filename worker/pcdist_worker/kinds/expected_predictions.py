"""A regression circuit's expected scores on rows with missing values."""

from pcdist.protocol.requests import ExpectedPredictionsRequest, check_row_count
from pcdist.queries.expectation.predictions import Expectation
from pcdist.queries.rows import encode_rows
from pcdist_worker.kind import Kind, Workspace


def build(request: ExpectedPredictionsRequest, workspace: Workspace) -> Expectation:
    circuit = workspace.circuit(request.circuit)
    regression = workspace.load(workspace.store.regression_circuits, request.regression_circuit)
    check_row_count(len(request.rows), len(circuit.variables))
    return Expectation(circuit, regression, encode_rows(circuit, request.rows))


kind = Kind("expected-predictions", ExpectedPredictionsRequest, build)
