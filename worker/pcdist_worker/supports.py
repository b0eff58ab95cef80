"""Support unions, computed once for all processes, and for (p, q) and (q, p) alike."""

from pcdist.circuit.circuit import Circuit
from pcdist.distance.monte_carlo.support import SupportUnion, support_union
from pcdist_store.cache import Cache, content_key


def cached_support_union(cache: Cache, p: Circuit, q: Circuit) -> tuple[SupportUnion, bool]:
    """The union of a `comparable` pair, and whether it was cached."""
    p, q = sorted((p, q), key=lambda circuit: circuit.id)
    key = content_key("support-union", p.id, q.id)
    state, cached = cache.get_or_compute(key, lambda: support_union(p, q).state())
    return SupportUnion.from_state(state), cached
