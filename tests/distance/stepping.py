"""Drives a computation in its smallest steps, as a worker would: from stored checkpoints."""

from dataclasses import replace

import numpy as np

from pcdist.computation import Shard


def stored(value):
    """What comes back from a checkpoint: plain data, with arrays that cannot be written to."""
    if isinstance(value, dict):
        assert all(isinstance(key, str) for key in value)
        return {key: stored(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [stored(entry) for entry in value]
    if isinstance(value, np.ndarray):
        assert value.dtype.kind in "if"
        return np.frombuffer(value.tobytes(), value.dtype).reshape(value.shape)
    assert value is None or isinstance(value, int | float | str)
    return value


def rounds(computation, *, anew=None):
    """The round after every step, from the start to the end. With `anew`, each step is on a new object from it."""
    build = anew or (lambda: computation)
    current = computation.start()
    yield current
    while current.shards:
        for index, shard in enumerate(current.shards):
            if not shard.finished:
                shards = list(current.shards)
                state, finished = build().advance(stored(shard.state), 0.0)
                shards[index] = Shard(stored(state), finished)
                current = replace(current, shards=shards)
                yield current
        if all(shard.finished for shard in current.shards):
            current = build().gather(current)
            current = replace(current, summary=stored(current.summary))
            yield current


def results(computation, *, anew=None):
    return (computation.report(current).result for current in rounds(computation, anew=anew))
