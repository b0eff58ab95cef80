"""How far apart two probabilistic circuits are, with an interval that holds.

    before, after = pcdist.load("monday.json"), pcdist.load("friday.json")
    distance = pcdist.l1(before, after, tolerance=1e-6)
    distance.total_variation, distance.lower, distance.upper

The public names are listed in `__init__.pyi` and load on first use, so that the client never pays for numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
