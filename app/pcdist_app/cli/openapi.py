import json


def openapi() -> None:
    """Print the OpenAPI document of the HTTP API."""
    from pcdist_app.api.application import described_app

    print(json.dumps(described_app().openapi(), indent=1))
