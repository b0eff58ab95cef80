import gc

from hypothesis import HealthCheck, settings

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
