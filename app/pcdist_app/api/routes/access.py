"""What the caller's key may do."""

from fastapi import Request

from pcdist.protocol.resources import Access
from pcdist_app.api.routing import api_router

router = api_router("health", in_front=True)


@router.get("/access")
async def get_access(request: Request) -> Access:
    """Whether the caller has one of PCDIST_READ_KEYS."""
    return Access(read_only=request.state.rights == "read")
