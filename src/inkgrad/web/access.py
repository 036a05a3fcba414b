"""Who may talk to the studio, and how much they may send.

Any web page that the user visits can make their browser call a local port. Such a call carries a foreign
Origin or, if the page has pointed its own name at this computer, a foreign Host.
"""

import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD = 200 * 2**20
MAX_MESSAGE = 4 * 2**20  # a drawing or a correction
_UPLOADS = ("/api/files", "/api/read", "/api/roster", "/api/form/picture", "/api/form/roster")
_HOST = re.compile(r"(?:\[([0-9a-f:]+)\]|([\w.-]+))(?::[0-9]+)?")
_COOKIE = "inkgrad-key"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # a removed page must not live on in the browser's cache
    "X-Content-Type-Options": "nosniff",
}


def key_for(address: str) -> str | None:
    """A new secret if other computers can reach this IP address."""
    return None if ipaddress.ip_address(address).is_loopback else secrets.token_urlsafe(12)


class Guard:
    """Admits requests for this computer or for `host`. With a `key`, each must also show that."""

    def __init__(self, app: ASGIApp, host: str, key: str | None) -> None:
        self._app, self._key = app, key
        self._names = {"localhost", "127.0.0.1", "::1", host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit, received = MAX_UPLOAD if scope["path"] in _UPLOADS else MAX_MESSAGE, 0
        too_large = f"the upload is over the limit of {limit // 2**20} MiB"

        async def counting() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._turn_away(request)
        if answer is None and int(request.headers.get("content-length", 0)) > limit:
            answer = refusal(413, too_large)
        await (answer or self._app)(scope, counting, with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        name = _HOST.fullmatch(host)
        if not name or (name[1] or name[2]) not in {*self._names, request.scope["server"][0]}:
            return refusal(403, "the studio does not answer to this Host; use the address that it printed")
        if request.headers.get("origin", f"http://{host}").lower() != f"http://{host}":
            return refusal(403, "the studio does not answer to pages of another Origin")
        if self._key is None or self._is_key(request.cookies.get(_COOKIE, "")):
            return None
        if not self._is_key(request.query_params.get("key", "")):
            return refusal(403, "the key is missing or wrong; open the whole link that the studio printed")
        if request.scope["path"] != "/":
            return None
        welcome = RedirectResponse("/", 303)
        welcome.set_cookie(_COOKIE, self._key, httponly=True)
        return welcome

    def _is_key(self, shown: str) -> bool:
        return secrets.compare_digest(shown.encode(), (self._key or "").encode())


def refusal(status: int, cause: str, **details: object) -> Response:
    return JSONResponse({"error": cause, **details}, status)
