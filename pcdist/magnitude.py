"""Counts in messages, which may be far past the largest float."""

from decimal import Decimal


def spell_count(count: int) -> str:
    """Like 12,345, or about 1.2e19."""
    return f"{count:,}" if count < 10**9 else f"about {Decimal(count):.1e}".replace("+", "")
