"""Who may reach the page. Any site that the operator has open can send requests to loopback."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

from websockets.datastructures import Headers

_HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[\w.-]+))(?::\d+)?", re.ASCII)

PAGE_POLICY = (
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'"
)
"""Nothing is fetched from elsewhere, no page can frame this one, and no text can become markup."""
SCENE_POLICY = (
    "default-src 'self' blob: data:; script-src 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
)
"""viser's client is one file that unpacks itself. It too can fetch nothing from elsewhere."""
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}


@dataclass(frozen=True, slots=True)
class Access:
    """`key` begins every path. `name` is the host in the printed address, and `bound` its IP."""

    key: str
    name: str
    bound: str

    def refusal(self, path: str, headers: Headers) -> str | None:
        """Why a request or a websocket is refused, if it is."""
        hosts, origins = headers.get_all("Host"), headers.get_all("Origin")
        if len(hosts) != 1 or not self._is_ours(hosts[0]):
            return "The monitor does not answer to that host name."
        if origins not in ([], [f"http://{hosts[0]}"]):
            return "A page from another origin cannot use the monitor."
        given = path.removeprefix("/").partition("/")[0]
        if not hmac.compare_digest(ascii(given), ascii(self.key)):
            return "Open the whole address that sapwood printed, with the key at its end."
        return None

    def _is_ours(self, host: str) -> bool:
        """Any port will do, since a tunnel changes it. Another site's name never does."""
        if not (found := _HOST.fullmatch(host.lower())):
            return False
        name = found["bracketed"] or found["plain"]
        if name in ("localhost", self.name.lower()):
            return True
        try:
            address = ipaddress.ip_address(name)
        except ValueError:
            return False
        return address.is_loopback or not ipaddress.ip_address(self.bound).is_loopback
