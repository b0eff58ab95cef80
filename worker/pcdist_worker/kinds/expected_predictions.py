"""A regression circuit's expected scores on rows with missing values."""

from pcdist.protocol.requests import ExpectedPredictionsRequest
from pcdist.queries.expectation.predictions import Expectation
from pcdist.queries.rows import encode_rows
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.rows import check_row_count


def build(request: ExpectedPredictionsRequest, workspace: Workspace) -> Expectation:
    circuit = workspace.circuit(request.circuit)
    regression = workspace.load(workspace.store.regression_circuits, request.regression_circuit)
    check_row_count(circuit, len(request.rows))
    return Expectation(circuit, regression, encode_rows(circuit, request.rows))


kind = Kind("expected-predictions", ExpectedPredictionsRequest, build)
