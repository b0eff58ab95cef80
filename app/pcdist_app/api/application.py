"""The FastAPI application."""

import importlib
import pkgutil
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from pydantic.warnings import UnsupportedFieldAttributeWarning

from pcdist.protocol.resources import Problem
from pcdist.version import VERSION
from pcdist_app.api import routes
from pcdist_app.api.background import Task, repeat
from pcdist_app.api.context import FrontContext
from pcdist_app.api.guard import Guard
from pcdist_app.api.observer import Observer
from pcdist_app.api.prefix import UnderPrefix
from pcdist_app.api.problems import handle_errors
from pcdist_app.settings import Settings

_TIDY_SECONDS, _SWEEP_SECONDS = 1, 3600

# FastAPI silences this warning about its own wrappers, but our models are built later, on first use.
warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)


def create_app(settings: Settings) -> FastAPI:
    app = described_app()
    app.state.context = context = FrontContext(settings)
    app.add_middleware(Guard, settings)
    app.add_middleware(Observer, context.metrics)
    app.add_middleware(UnderPrefix, settings.root_path)
    return app


def described_app() -> FastAPI:
    """The routes alone, which is enough for the OpenAPI document and for a helper process."""
    app = FastAPIOffline(
        title="pcdist",
        summary="How far apart two probabilistic circuits are, with an interval that holds",
        version=VERSION,
        redoc_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for module in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}."):
        app.include_router(importlib.import_module(module.name).router)
    handle_errors(app)
    app.openapi = cache(partial(_with_problem, app.openapi))  # type: ignore[method-assign]
    return app


def _with_problem(generate: Any) -> dict[str, Any]:
    """FastAPI would file a model of ours under application/json, so routes refer to this one by name."""
    document = generate()
    document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return document


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    front: FrontContext = app.state.context
    tasks: dict[str, Task] = {
        "following jobs": front.watcher.listen,
        "tidying the store": partial(repeat, front.store.tidy, _TIDY_SECONDS),
        "sweeping the store": partial(repeat, front.store.sweep, _SWEEP_SECONDS),
        **{f"sending to receiver {sender.number}": sender.run for sender in front.senders},
    }
    async with front.background.running(tasks):
        yield
    front.helpers.close()
