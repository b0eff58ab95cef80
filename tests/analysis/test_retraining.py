"""What a named learner is given of two logs."""

import numpy as np
import pytest

import pcdist


@pytest.mark.parametrize("learner", ["jpt", "nyga"])
def test_counts_keep_their_order_and_constants_lose_their_rounding(learner):
    random = np.random.default_rng(0)
    p, q = ({"ticks": random.integers(0, 10**5, 500), "gain": np.full(500, gain)} for gain in (0.3, 0.1 + 0.2))
    result = pcdist.compare(p, q, learner=learner)
    assert result.l1 < 0.5 and not result.warnings
    assert pcdist.compare(p, q, learner=learner, kinds={"ticks": "integer"}).l1 > 1.9
