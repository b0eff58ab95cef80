"""What a process does before it is ready: reach the store, and compile or load the common kernels."""

import os
import time

import redis.exceptions
import structlog

from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.properties import properties
from pcdist.circuit.variables import Variable
from pcdist.distance.exact import l1
from pcdist.distance.monte_carlo import estimate_l1
from store.codec import NewerFormat
from store.store import Store

log = structlog.get_logger("pcdist")


def wait_for_store(store: Store) -> None:
    """Wait until Redis answers, and end this process if it refuses us or holds data of a newer format."""
    attempts = 0
    while True:
        try:
            store.check_format()
            policy = store.memory().policy
            break
        except (NewerFormat, redis.exceptions.AuthenticationError) as error:
            log.error("this Redis cannot be used", reason=str(error))
            # The status tells `pcdist serve` that a restart would not help. We may not be in the main thread.
            os._exit(os.EX_CONFIG)
        except (redis.exceptions.ConnectionError, redis.exceptions.TimeoutError) as error:
            if attempts % 100 == 10:
                log.warning("waiting for Redis", reason=str(error))
            attempts += 1
            time.sleep(0.1)
    if policy != "noeviction":
        log.warning("Redis may drop circuits and jobs: set its maxmemory-policy to noeviction", policy=policy)


def warm_kernels() -> None:
    """Run each common kernel on a tiny input. Workers fork after this, so it must not start polars's threads."""
    p, q = _tree(0.4), _tree(0.7)
    properties(p)
    l1(p, q)
    estimate_l1(p, q, samples=100, seed=0)


def _tree(cut: float) -> Circuit:
    builder = CircuitBuilder([Variable("x", "continuous"), Variable("y", "continuous"), Variable("n", "integer")])
    leaves = [
        builder.product(
            [
                builder.uniform("x", lower, upper),
                builder.sum([builder.uniform("y", 0, cut), builder.uniform("y", cut, 1)], [0.5, 0.5]),
                builder.discrete("n", {0: cut, 1: 1 - cut}),
            ]
        )
        for lower, upper in ((0, cut), (cut, 1))
    ]
    return builder.build(builder.sum(leaves, [0.5, 0.5]))
