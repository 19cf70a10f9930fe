"""The server and its guards. It has no route to any file: a session answers with data of its own making."""

import contextlib
import html
import json
import secrets
import socketserver
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol
from wsgiref import simple_server

import bottle

from sslspec.errors import InputError, SslspecError

_ADDRESS = "127.0.0.1"
_MOST_BODY_BYTES = 1 << 20
_WAITING = '<!doctype html><title>sslspec</title><link rel="icon" href="data:,"><p>{}<p>This page keeps trying.'
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # with none at all, some browsers send no Origin either
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class Session(Protocol):
    def page(self) -> str: ...

    def actions(self) -> Mapping[str, Callable[[dict[str, Any]], dict[str, Any]]]:
        """What the page may ask for, by name. Each takes and gives JSON."""

    def close(self) -> None: ...


class _Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    daemon_threads = True

    def server_bind(self) -> None:
        # HTTPServer's own asks the DNS for this machine's name, which can take seconds.
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = _ADDRESS, self.socket.getsockname()[1]
        self.setup_environ()


class _Quiet(simple_server.WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """Each line would hold the token."""


@contextlib.contextmanager
def listening(session: Session, port: int = 0) -> Iterator[tuple[socketserver.BaseServer, str]]:
    """A server, on any free port unless one is given, and the address of its page."""
    if not 0 <= port <= 65_535:
        raise InputError(f"--port is {port}, and must be from 1 to 65535")
    token = secrets.token_urlsafe(24)
    try:
        server = simple_server.make_server(_ADDRESS, port, _application(session, token), _Server, _Quiet)
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}; choose another --port") from None
    with server, contextlib.closing(session):
        yield server, f"http://{_ADDRESS}:{server.server_port}/{token}/"


def _application(session: Session, token: str) -> bottle.Bottle:
    """The token is in the path. A cookie would be sent to every other server on this machine."""
    application, request, actions = bottle.Bottle(), bottle.request, session.actions()

    def guard() -> None:
        # Another name for this address is that of a site which has pointed its own at it.
        host, given = request.get_header("Host", ""), request.path.split("/")[1]
        if host.rpartition(":")[0] not in (_ADDRESS, "localhost") or not secrets.compare_digest(
            given.encode(), token.encode()
        ):
            bottle.abort(403, "open the address that sslspec view printed")
        if request.method == "POST" and request.get_header("Origin") != f"http://{host}":
            bottle.abort(403, "only the page itself may ask this")
        if request.content_length > _MOST_BODY_BYTES or request.chunked:
            bottle.abort(413, "the request is too long")

    def answer(action: str = "") -> str | dict[str, Any]:
        if action and action not in actions:
            bottle.abort(404, "there is no such thing")
        try:
            return actions[action](json.load(request.body)) if action else session.page()
        except (SslspecError, OSError) as error:
            if action:
                return {"error": str(error)}
            # The page comes by itself once a watch has begun, or a table is mended.
            bottle.response.set_header("Refresh", "3")
            return _WAITING.format(html.escape(str(error)))
        except (KeyError, TypeError, ValueError) as error:
            return {"error": f"the request is not understood ({error!r})"}

    def refusal(error: bottle.HTTPError) -> str:
        bottle.response.content_type = "application/json"
        return json.dumps({"error": error.body})

    application.add_hook("before_request", guard)
    application.add_hook("after_request", lambda: bottle.response.headers.update(_HEADERS))
    application.get(f"/{token}/")(answer)
    application.post(f"/{token}/<action>")(answer)
    application.default_error_handler = refusal
    return application
