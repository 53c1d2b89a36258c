"""The live page's server, which only this machine can reach, and only with the token in its address."""

import io
import json
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from episodes.errors import InputError
from episodes.reading.decode import load_upright
from tpn.encoders.cache import open_cache
from tpn.predict.app.content import render
from tpn.predict.app.job import Job

LOOPBACK = "127.0.0.1"
LARGEST = 2048  # px, of an enlarged image
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self' data:; connect-src 'self'; frame-ancestors 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'",
    "Referrer-Policy": "same-origin",
}
KEPT = {"Cache-Control": "private, max-age=86400"}  # An address is never used again, since the token changes.


@contextmanager
def serving(job: Job, title: str, port: int = 0) -> Iterator[str]:
    """Serve from another thread, and give the page's address. Port 0 is any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used; give another `port`, or none.") from error
    token = secrets.token_urlsafe(24)
    app = _guarded(_app(job, title, token), token)
    config = uvicorn.Config(app, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
    try:
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"
    finally:
        server.should_exit = True
        thread.join()


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Refuse other sites' pages, also under a name that they have pointed at this machine."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers, given = Headers(scope=scope), f"{scope['path']}/".split("/")[1]
            origin = f"http://{headers.get('host', '')}"
            is_local = origin.removeprefix("http://").partition(":")[0] in (LOOPBACK, "localhost")
            if not (
                is_local
                and headers.get("origin", origin) == origin
                and secrets.compare_digest(given.encode(), token.encode())
            ):
                await PlainTextResponse("Open the address that tpn-label printed.", 403)(scope, receive, send)
                return
        await app(scope, receive, send)

    return guarded


def _app(job: Job, title: str, token: str) -> Starlette:
    """An image is asked for by its index, so no request can name a file."""

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Any]]:
        with open_cache(job.source.cache_name) as cache:  # SQLite keeps a connection to the thread that opened it.
            yield {"cache": cache}

    def index_of(request: Request) -> int:
        if job.images is None or request.path_params["index"] >= len(job.session.files):
            raise HTTPException(404)
        return int(request.path_params["index"])

    async def thumbnail(request: Request) -> Response:
        index, cache = index_of(request), request.state.cache
        cache.fingerprint = job.session.fingerprint
        return Response(cache.thumbnail(job.session.embedded.keys[index]), media_type="image/jpeg", headers=KEPT)

    def original(request: Request) -> Response:
        """Send a JPEG, which any browser can show whatever the file's own format."""
        file = job.session.files[index_of(request)]
        try:
            image = load_upright(file, LARGEST, job.session.embedded.levels).convert("RGB")
        except Exception as error:  # It has changed since it was embedded, and decoders raise errors of every kind.
            raise HTTPException(404) from error
        image.thumbnail((LARGEST, LARGEST))
        image.save(jpeg := io.BytesIO(), "JPEG", quality=92)
        return Response(jpeg.getvalue(), media_type="image/jpeg", headers=KEPT)

    def nearest(request: Request) -> Response:
        rows = np.array([index_of(request)])
        return _json(job.session.labelling.nearest_examples(rows)[0].tolist())

    def state(request: Request) -> Response:
        return _json(job.state(request.path_params["version"] - 1, request.path_params["fitted"] - 1))

    def posted(action: Callable[[Any], object]) -> Callable[[Request], Any]:
        async def endpoint(request: Request) -> Response:
            try:
                return _json(await run_in_threadpool(action, await request.json()))
            except InputError as error:
                return PlainTextResponse(str(error).replace("`", ""), 400)
            except OSError as error:
                return PlainTextResponse(error.strerror or str(error), 507)
            except (AttributeError, KeyError, TypeError, ValueError):
                return PlainTextResponse("The server did not understand that; reload the page.", 400)

        return endpoint

    routes = [
        Route("/", lambda _: HTMLResponse(render(title).encode(errors="replace"), headers=PAGE_HEADERS)),
        Route("/images", lambda _: _json(job.images)),
        Route("/state/{version:int}/{fitted:int}", state),  # each plus one, so that 0 is none
        Route("/thumbnail/{index:int}", thumbnail),
        Route("/original/{index:int}", original),
        Route("/nearest/{index:int}", nearest),
        Route("/answers", posted(job.save), methods=["POST"]),
        Route("/finish", posted(lambda asked: str(job.finish(asked["product"], asked["link"]))), methods=["POST"]),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], lifespan=lifespan)


def _json(content: object) -> Response:
    """Escape all but ASCII, since a file's name need not be Unicode."""
    text = json.dumps(content, separators=(",", ":"))
    return Response(text, media_type="application/json", headers={"Cache-Control": "no-store"})
