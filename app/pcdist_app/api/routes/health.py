"""Probes and metrics. They need no key, and no other work can crowd them out."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pcdist.client.errors import Unavailable
from pcdist.protocol.resources import Health, Readiness
from pcdist_app.api.context import Service
from pcdist_app.api.problems import documented
from pcdist_store.cache import VERSION

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health() -> Health:
    """The API process is alive."""
    return Health()


@router.get("/readyz", responses={503: documented("Not ready.")})
async def readiness(service: Service) -> Readiness:
    """Redis answers, and the kernels are warm."""
    workers = await service.probing.in_thread(service.store.workers)
    if not service.warm:
        raise Unavailable("The kernels are being compiled or loaded. Try again shortly.")
    return Readiness(version=VERSION, workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Service) -> Response:
    """Metrics for Prometheus."""
    text = await service.probing.in_thread(partial(generate_latest, service.metrics.registry))
    return Response(text, media_type=CONTENT_TYPE_LATEST)
