"""One port for everything: the page's files, its two websockets, and the 3D view."""

import json
import logging
import socket
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path

from pydantic import ValidationError
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from sapwood.monitor.access import HEADERS, PAGE_POLICY, SCENE_POLICY, Access
from sapwood.monitor.commands import COMMAND
from sapwood.monitor.frames import Question
from sapwood.monitor.hub import Hub

FILES = {path.name: path for path in (Path(__file__).parent / "page").iterdir()}
LONGEST_MESSAGE = 1 << 17
"""Bytes that a page may send at once."""
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"


def serve_pages(listener: socket.socket, access: Access, hub: Hub) -> None:
    quiet = logging.getLogger(__name__)
    quiet.addFilter(lambda entry: entry.msg == "connection handler failed")
    serve(
        partial(_converse, hub),
        sock=listener,
        process_request=partial(_respond, access),
        select_subprotocol=lambda _, offered: offered[0] if offered else None,
        compression=None,
        ping_timeout=None,  # A busy browser, or one that sleeps, is not a closed one.
        max_size=LONGEST_MESSAGE,
        logger=quiet,
    ).serve_forever()


def _parts(request: Request) -> list[str]:
    """Of the path, after the key."""
    return request.path.partition("?")[0].split("/")[2:]


def _respond(access: Access, _: ServerConnection, request: Request) -> Response | None:
    if refusal := access.refusal(request.path, request.headers):
        return _response(HTTPStatus.FORBIDDEN, refusal.encode())
    match _parts(request):
        case ["control"] | ["data" | "scene", _] if "Upgrade" in request.headers:
            return None
        case []:
            moved = _response(HTTPStatus.FOUND, b"")
            moved.headers["Location"] = f"/{access.key}/"
            return moved
        case ["scene", _]:
            from sapwood.monitor.viser_host import client_page

            return _response(HTTPStatus.OK, client_page(), "text/html", SCENE_POLICY)
        case [name] if file := FILES.get(name or "index.html"):
            return _response(HTTPStatus.OK, file.read_bytes(), _TYPES[file.suffix])
    return _response(HTTPStatus.NOT_FOUND, b"There is no such page.")


def _response(
    status: HTTPStatus, body: bytes, kind: str = "text/plain", policy: str = PAGE_POLICY
) -> Response:
    headers = Headers(HEADERS)
    headers["Content-Type"] = f"{kind}; charset=utf-8"
    headers["Content-Length"] = str(len(body))
    headers["Content-Security-Policy"] = policy
    headers["Connection"] = "close"
    return Response(status, status.phrase, headers, body)


def _converse(hub: Hub, page: ServerConnection) -> None:
    assert page.request is not None
    try:
        match _parts(page.request):
            case ["data", name]:
                with hub.viewer(name) as viewer:
                    for text in page:
                        page.send(json.dumps(viewer.answer(Question.model_validate_json(text))))
            case ["scene", name]:
                from sapwood.monitor.stage import Stage
                from sapwood.monitor.viser_host import relay, unlisted_server

                with (
                    hub.viewer(name) as viewer,
                    unlisted_server() as (server, path),
                    viewer.drawing_on(Stage(server)),
                ):
                    relay(page, path)
            case _:
                _control(hub, page)
    except ValidationError:
        page.close(CloseCode.POLICY_VIOLATION, "that is not a message of the monitor's page")
    except ConnectionClosed:
        pass


def _control(hub: Hub, page: ServerConnection) -> None:
    """A page that goes away commands nothing: a run goes on, and a hold stays."""

    def tell() -> None:
        with suppress(ConnectionClosed):
            for news in hub.news(gone):
                page.send(json.dumps(news))

    with hub.visit() as gone:
        threading.Thread(target=tell).start()
        for text in page:
            hub.obey(COMMAND.validate_json(text))
