"""Drives a computation as workers do: in the shortest slices, each on an object that is built anew."""

import copy
from dataclasses import replace


def reports_from_checkpoints(build, most_slices=10_000):
    """The result after each slice. The last is the final one, unless the slices ran out."""
    current = build().start()
    results = [build().report(current).result]
    while current.shards and len(results) < most_slices:
        shards = list(copy.deepcopy(current.shards))
        at = next(index for index, shard in enumerate(shards) if not shard.finished)
        shards[at] = build().advance(shards[at].state, 0.0)
        current = replace(current, shards=shards)
        if all(shard.finished for shard in shards):
            current = build().gather(current)
        results.append(build().report(current).result)
    return results
