"""What takes the room."""

from typing import Annotated

from fastapi import Query

from pcdist.protocol.resources import Usage
from pcdist_app.api.context import Service
from pcdist_app.api.routing import api_router
from pcdist_store.usage import usage

router = api_router("datasets")


@router.get("/usage")
def get_usage(
    service: Service,
    unused: Annotated[bool, Query(description="List only the files that no version holds.")] = False,
    limit: Annotated[int, Query(ge=0, le=10**9, description="The most files to list.")] = 100,
) -> Usage:
    """The size of each model's files, and the largest files."""
    return usage(service.store, limit, unused=unused)
