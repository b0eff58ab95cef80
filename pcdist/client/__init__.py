"""The client of the HTTP API.

from pcdist.client import Client

with Client("http://127.0.0.1:8000") as client:
    client.compare("monday.json", "friday.csv").total_variation
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
