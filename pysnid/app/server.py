"""Serves the application to the one browser that has its address."""

import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pysnid.app.library import Library
from pysnid.app.routes import first_page, routes
from pysnid.app.wording import for_page
from pysnid.edits import StaleError
from pysnid.errors import UserError

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Server:
    """It has its port from the start, so its address may be opened before it serves."""

    def __init__(self, library: Library, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise UserError(f"port {port}: {cause}; give another --port, or none") from None
        token = secrets.token_urlsafe(24)
        config = uvicorn.Config(
            _application(library, token),
            log_level="critical",
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,  # A paused player keeps its request open.
        )
        self._server = uvicorn.Server(config)
        port = self._socket.getsockname()[1]
        self.address = f"http://{LOOPBACK}:{port}/{token}/{first_page(library)}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        with suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


class _Guard:
    """Lets in only what has the token and comes from our own page."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Open the whole address that pysnid printed.", 403)
        is_let_in = scope["type"] == "lifespan" or self._is_ours(scope)
        await (self._app if is_let_in else refusal)(scope, receive, send_guarded)

    def _is_ours(self, scope: Scope) -> bool:
        headers, token = Headers(scope=scope), scope["path"].lstrip("/").partition("/")[0]
        # A browser names the origin of every write, but not of a read from the same one.
        origin = f"http://{headers.get('host')}"
        stated = headers.get("origin", origin if scope["method"] in ("GET", "HEAD") else None)
        return (
            secrets.compare_digest(token.encode(errors="replace"), self._token) and stated == origin
        )


def _application(library: Library, token: str) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        await run_in_threadpool(library.resume)
        yield
        await run_in_threadpool(library.close)

    def refuse(request: Request, error: Exception) -> Response:
        message = str(error)
        if project := request.path_params.get("project"):
            message = for_page(message, library.place / project)
        return PlainTextResponse(message, 409 if isinstance(error, StaleError) else 400)

    return Starlette(
        routes=[Mount("/{token}", routes=routes(library))],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]),
            Middleware(_Guard, token=token),
        ],
        exception_handlers=dict.fromkeys((UserError, OSError, ClientDisconnect), refuse),
        lifespan=lifespan,
    )
