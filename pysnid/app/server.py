"""Serves one folder's page to the one browser that has its address."""

import json
import re
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
)
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pysnid.app.edits import EditRequest
from pysnid.app.session import ReviewSession
from pysnid.edits import StaleError
from pysnid.errors import UserError
from pysnid.report import page
from pysnid.report.diarization import RECORDING_SCRIPTS
from pysnid.report.lanes import UNSURE

LOOPBACK = "127.0.0.1"
WEB = Path(__file__).with_name("web")
SCRIPTS = (
    *RECORDING_SCRIPTS,
    "marks.js",
    "changes.js",
    "saving.js",
    "segments.js",
    "typing.js",
    "singers.js",
    "tools.js",
    "questions.js",
)
LONGEST_REQUEST = 2**14
"""Bytes."""

_MEDIA = re.compile(r"audio\.(?:flac|mp3)|[0-9]+-[0-9]+\.jpg")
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

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise UserError(f"port {port}: {cause}; give another --port, or none") from None
        self._token = secrets.token_urlsafe(24)
        self._running: uvicorn.Server | None = None
        self.address = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/{self._token}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve(self, session: ReviewSession) -> None:
        """Until Ctrl-C or `stop`."""
        config = uvicorn.Config(
            _app(session, self._token),
            log_level="critical",
            access_log=False,
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,  # A paused player keeps its request open.
        )
        self._running = uvicorn.Server(config)
        with suppress(KeyboardInterrupt):
            self._running.run([self._socket])

    def stop(self) -> None:
        if self._running:
            self._running.should_exit = True


class _Guard:
    """Lets in only what has the token and comes from our own page."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Open the whole address that pysnid review printed.", 403)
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


def _app(session: ReviewSession, token: str) -> Starlette:
    assets = {file.name: file for folder in (page.WEB, WEB) for file in folder.glob("*.[cj]s*")}

    def home(_: Request) -> Response:
        values = {"score": "", "unsure": UNSURE, **session.page_values()}
        return HTMLResponse(page.render("review", SCRIPTS, [WEB, page.WEB], **values))

    def asset(request: Request) -> Response:
        if file := assets.get(request.path_params["name"]):
            # Windows' registry may call a script plain text, which nosniff would then block.
            return FileResponse(
                file, media_type="text/css" if file.suffix == ".css" else "text/javascript"
            )
        raise HTTPException(404)

    def media(request: Request) -> Response:
        if _MEDIA.fullmatch(name := request.path_params["name"]):
            file = session.media(request.path_params["key"], name)
            # A link on the way might lead to a file that is not the project's.
            root = file.parents[2]
            real = root.resolve() / file.relative_to(root)
            if real.resolve() == real and real.is_file():
                return FileResponse(
                    real, media_type="audio/flac" if real.suffix == ".flac" else None
                )
        raise HTTPException(404)

    def reading(read: Callable[..., object]) -> Callable[[Request], Response]:
        return lambda request: JSONResponse(read(*[*request.path_params.values()][1:]))

    async def edit(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > LONGEST_REQUEST:
                raise HTTPException(413)
        try:
            sent = json.loads(body)
        except (ValueError, RecursionError):
            sent = None
        key = request.path_params["key"]
        return JSONResponse(await run_in_threadpool(session.edit, key, EditRequest.read(sent)))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(session.close)

    routes = [
        Route("/", home),
        Route("/state", reading(session.state)),
        Route("/recordings/{key}", reading(session.view)),
        Route("/recordings/{key}", edit, methods=["POST"]),
        Route("/questions/{key}", reading(session.question)),
        Route(f"/{page.ASSETS}/{{name}}", asset),
        Route(f"/{page.ASSETS}/{{key}}/{{name}}", media),
    ]
    return Starlette(
        routes=[Mount("/{token}", routes=routes)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]),
            Middleware(_Guard, token=token),
        ],
        exception_handlers={UserError: _refuse, OSError: _refuse},
        lifespan=lifespan,
    )


def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 409 if isinstance(error, StaleError) else 400)
