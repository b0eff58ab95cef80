"""The union of two circuits' supports, put into the cache for the `uniform` estimator."""

from pcdist.circuit.circuit import Circuit
from pcdist.computation import Call
from pcdist.distance.comparable import comparable
from pcdist.distance.monte_carlo.support import SupportUnion, check_bounded, support_union
from pcdist.protocol.requests import CachedSupport, SupportUnionRequest
from pcdist.queries.event_text import event_text
from pcdist_store.cache import Cache, content_key
from pcdist_worker.kind import Kind, Workspace


def build(request: SupportUnionRequest, workspace: Workspace) -> Call[CachedSupport]:
    p, q = comparable(
        workspace.circuit(request.p),
        workspace.circuit(request.q),
        request.variables,
        request.given,
        request.rename,
    )
    check_bounded(p, q)

    def summarise() -> CachedSupport:
        union, cached = cached_support_union(workspace.store.cache, p, q)
        return CachedSupport(**dict(union.summary), cached=cached, condition=event_text(request.given))

    return Call(summarise)


def cached_support_union(cache: Cache, p: Circuit, q: Circuit) -> tuple[SupportUnion, bool]:
    """The union of a `comparable` pair, and whether it was cached. All processes share it, in either order."""
    p, q = sorted((p, q), key=lambda circuit: circuit.id)
    key = content_key("support-union", p.id, q.id)
    state, cached = cache.get_or_compute(key, lambda: support_union(p, q).state())
    return SupportUnion.from_state(state), cached


kind = Kind("support-union", SupportUnionRequest, build)
