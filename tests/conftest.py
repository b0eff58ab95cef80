import gc

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# The libraries make many objects that live to the end, and searching them for cycles takes seconds.
gc.set_threshold(100_000)

# The first call of a kernel compiles it, so no example has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws the literals of the modules imported so far, so examples would vary with the tests' order.
providers.is_local_module_file = lambda _path: False

GROUPS = {"web": {"browser"}, "service": {"service", "http", "make_api"}}
"""Fixtures that take seconds to start. The tests of each group run in one process, which starts them once."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if groups := [group for group, fixtures in GROUPS.items() if fixtures & set(item.fixturenames)]:
            item.add_marker(pytest.mark.xdist_group(groups[0]))
