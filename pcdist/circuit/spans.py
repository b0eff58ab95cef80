"""Lists of lists, held as one flat array and the start of each list."""

import numpy as np

from pcdist.circuit.circuit import Integers


def owners(start: Integers) -> Integers:
    """For each entry, the list that holds it."""
    return np.arange(len(start) - 1).repeat(start[1:] - start[:-1])


def starts(owner: Integers, lists: int) -> Integers:
    """The inverse of `owners`, for entries that are sorted by their list."""
    return np.concatenate([[0], np.cumsum(np.bincount(owner, minlength=lists))])


def entries(start: Integers, chosen: Integers) -> tuple[Integers, Integers]:
    """The entries of the chosen lists, one list after the other, and for each its list's place in `chosen`."""
    counts = start[chosen + 1] - start[chosen]
    place = np.repeat(np.arange(len(chosen)), counts)
    return (start[chosen] + counts - counts.cumsum())[place] + np.arange(len(place)), place
