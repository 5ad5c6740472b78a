"""The application's addresses. A project's own lie under projects/NAME/."""

import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route

from pysnid.app import places
from pysnid.app.jobs import Job
from pysnid.app.library import Library
from pysnid.app.requests import (
    Reader,
    exactly,
    list_of,
    read_action,
    read_fields,
    seconds,
    span,
    text,
)
from pysnid.app.session import Session
from pysnid.app.uploads import LIMITS
from pysnid.app.views import SOUND
from pysnid.report import page

WEB = Path(__file__).with_name("web")
LONGEST_REQUEST = 2**16
"""Bytes of JSON."""

Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

_MEDIA = re.compile(rf"{SOUND}|[0-9]+-[0-9]+\.jpg")
# Windows' registry may call a script plain text, which nosniff would then block.
_TYPES = {".css": "text/css", ".js": "text/javascript"}
_MEDIA_TYPES = {".flac": "audio/flac", ".mp3": "audio/mpeg", ".jpg": "image/jpeg"}
_flag, _whole, _path = exactly(bool), exactly(int), exactly(str)
_TRACKS: dict[str, Reader] = {"album": text, "audio_format": text}
_PERSON: dict[str, Reader] = {"singer": _whole, "version": text}
_CHORES: dict[str, dict[str, Reader]] = {
    "locate": {"place": _path},
    "remove_file": {"path": _path},
    "search": {"ticket": text},
    "take_list": {"ticket": text, "recording": text, "list_of": text},
    "drop_order": {},
    "cut": _TRACKS,
    "export": {
        **_TRACKS,
        "formats": list_of(text),
        "recordings": list_of(text),
        **dict.fromkeys(("audio", "tracks", "by_singer", "even_loudness"), _flag),
    },
    "learn_songs": {},
    "learn_memos": {"names": list_of(text), "tickets": list_of(text), "are_sung": _flag},
    "forget": _PERSON,
}
"""The methods of `Chores` that a page may call, with their arguments."""


def first_page(library: Library) -> str:
    return f"projects/{quote(library.only, safe='')}/" if library.only else ""


def routes(library: Library) -> list[BaseRoute]:
    def home(_: Request) -> Response:
        return RedirectResponse(first_page(library)) if library.only else _page("home.html")

    def create(sent: object) -> object:
        name = library.create(**read_fields(sent, {"title": text, "is_night": _flag}))
        return {"name": name}

    def folders(sent: object) -> object:
        return places.listing(**read_fields(sent, {"typed": _path}))

    return [
        Route("/", home),
        Route("/assets/{name:path}", _assets()),
        _get("/projects", library.view),
        _post("/projects", create),
        _post("/folders", folders),
        Mount("/projects/{project}", routes=_project_routes(library)),
    ]


def _project_routes(library: Library) -> list[BaseRoute]:
    def on_session(handle: Callable[..., object]) -> Callable[..., object]:
        return lambda *sent, project, **parts: handle(library.session(project), *sent, **parts)

    def get(path: str, handle: Callable[..., object]) -> Route:
        return _get(path, on_session(handle))

    def post(path: str, handle: Callable[..., object]) -> Route:
        return _post(path, on_session(handle))

    async def upload(request: Request) -> Response:
        session = await run_in_threadpool(library.session, request.path_params["project"])
        kind, size = request.path_params["kind"], request.headers.get("content-length", "")
        if kind not in LIMITS or not size.isdecimal():
            raise HTTPException(400)
        name = request.query_params.get("name", "")
        ticket = await session.chores.uploads.receive(kind, name, int(size), request.stream())
        return JSONResponse({"ticket": ticket})

    return [
        get("/", lambda _: _page("project.html")),
        get("/state", Session.state),
        get("/overview", lambda session: session.overview() | {"isAlone": bool(library.only)}),
        get("/recordings/{key}", Session.recording),
        get("/questions/{key}", Session.question),
        get("/people", Session.people),
        get("/people/{singer:int}", Session.person),
        get(f"/{page.ASSETS}/{{key}}/{{name}}", _media),
        get("/download", _download),
        get("/jobs/{id_:int}", lambda session, id_: session.background.job(id_).view()),
        post("/recordings/{key}", lambda session, sent, key: session.edit(read_action(sent), key)),
        post("/edits", lambda session, sent: session.edit(read_action(sent))),
        post("/search/{key}", lambda session, sent, key: session.search(key, span(sent))),
        post("/places/{key}", lambda session, sent, key: session.note_place(key, seconds(sent))),
        post("/forgetting", _forgetting),
        post("/sources", lambda session, sent: session.chores.add(_path(sent))),
        post("/analyse", lambda session, _: session.background.analyse()),
        post("/leave_out", lambda session, _: session.leave_out()),
        post("/cancel", lambda session, sent: session.background.cancel(_whole(sent))),
        post("/dismiss", lambda session, _: session.dismiss_failures()),
        post("/chores/{name}", _start_chore),
        Route("/uploads/{kind}", upload, methods=["PUT"]),
    ]


def _start_chore(session: Session, sent: object, name: str) -> object:
    if name not in _CHORES:
        raise HTTPException(404)
    job: Job = getattr(session.chores, name)(**read_fields(sent, _CHORES[name]))
    return job.view()


def _forgetting(session: Session, sent: object) -> object:
    return session.chores.forgetting(**read_fields(sent, _PERSON))


def _media(session: Session, key: str, name: str) -> Response:
    if _MEDIA.fullmatch(name):
        file = session.media(key, name)
        # A link on the way might lead to a file that is not the project's.
        root = file.parents[2]
        real = root.resolve() / file.relative_to(root)
        if real.resolve() == real and real.is_file():
            return FileResponse(real, media_type=_MEDIA_TYPES[real.suffix])
    raise HTTPException(404)


def _download(session: Session) -> Response:
    if not (archive := session.chores.archive).is_file():
        raise HTTPException(404)
    return FileResponse(archive, filename=archive.name)


def _page(name: str) -> Response:
    return FileResponse(WEB / name, media_type="text/html")


def _assets() -> Endpoint:
    """The timeline and its helpers are shared with the report."""
    files = {f"shared/{file.name}": file for file in page.WEB.iterdir()}
    files |= {file.relative_to(WEB).as_posix(): file for file in WEB.rglob("*")}

    async def asset(request: Request) -> Response:
        file = files.get(request.path_params["name"])
        if file is None or file.suffix not in _TYPES:
            raise HTTPException(404)
        return FileResponse(file, media_type=_TYPES[file.suffix])

    return asset


def _get(path: str, handle: Callable[..., object]) -> Route:
    """The handler takes the parts of the address by name, and returns JSON or a response."""

    async def endpoint(request: Request) -> Response:
        return await _respond(request, handle)

    return Route(path, endpoint)


def _post(path: str, handle: Callable[..., object]) -> Route:
    """The handler first takes the JSON that was sent."""

    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > LONGEST_REQUEST:
                raise HTTPException(413)
        try:
            sent = json.loads(body)
        except (ValueError, RecursionError):
            raise HTTPException(400) from None
        return await _respond(request, handle, sent)

    return Route(path, endpoint, methods=["POST"])


async def _respond(request: Request, handle: Callable[..., object], *sent: object) -> Response:
    parts = {name: part for name, part in request.path_params.items() if name != "token"}
    answer = await run_in_threadpool(handle, *sent, **parts)
    return answer if isinstance(answer, Response) else JSONResponse(answer)
