"""The union of two circuits' supports, put into the cache for the `uniform` estimator."""

from pcdist.computation import Call
from pcdist.distance.comparable import comparable
from pcdist.distance.monte_carlo.support import check_bounded
from pcdist.protocol.requests import CachedSupport, SupportUnionRequest
from pcdist.queries.event_text import event_text
from pcdist_worker.kind import Kind, Workspace
from pcdist_worker.supports import cached_support_union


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


kind = Kind("support-union", SupportUnionRequest, build)
