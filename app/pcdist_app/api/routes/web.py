"""The web page and its files. They hold no data, so they need no key."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from pcdist import examples
from pcdist_app.web.files import PLOTLY, STATIC

router = APIRouter(include_in_schema=False)

# Plotly writes its own styles, and draws a heat map as a data: image.
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# With no-cache a browser asks whether its copy is current, so it never mixes the modules of two versions.
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}

_ASSETS = {
    **{path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.is_file()},
    **{f"examples/{name}": examples.path(name) for name in examples.NAMES},
    PLOTLY.name: PLOTLY,
}


@router.api_route("/", methods=["GET", "HEAD"])
def page(request: Request) -> Response:
    return _file(STATIC / "index.html", request)


@router.api_route("/assets/{name:path}", methods=["GET", "HEAD"])
def asset(name: str, request: Request) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return _file(_ASSETS[name], request)


def _file(path: Path, request: Request) -> Response:
    """StaticFiles answers 304 to a browser whose copy is current."""
    response = StaticFiles().file_response(path, path.stat(), request.scope)
    response.headers.update(_HEADERS)
    return response
