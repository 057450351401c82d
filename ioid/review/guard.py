"""Keeping other sites that are open in the same browser away from the server."""

import ipaddress

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """It keeps no token, so a page that is open goes on working when the server restarts."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        self.app, self.names = app, {"localhost", host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (JSONResponse({"detail": refusal}, 403) if refusal else self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host):
            return "this server answers only to localhost, an IP address, or the name given as --host"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "requests from other sites are refused"
        # Anyone may link to the page itself: it holds no data.
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and scope["path"] != "/":
            return "requests from other sites are refused"
        if scope["method"] == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
            return "only JSON may be posted"
        return None

    def _is_ours(self, host: str) -> bool:
        """A site can point its own name at this machine (DNS rebinding), but cannot pass for an address."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name.lower() in self.names
        return True
