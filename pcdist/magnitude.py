"""Counts in messages, which may be far past the largest float."""

import math


def spell_count(count: int) -> str:
    """Like 12,345, or about 1.2e19."""
    if count < 10**9:
        return f"{count:,}"
    exponent, fraction = divmod(math.log10(count), 1)
    return f"about {math.floor(10**fraction * 10 + 1e-6) / 10}e{exponent:.0f}"
