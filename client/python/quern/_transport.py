"""Requests to one gateway, from any number of threads, over connections that are kept alive.

Every request may be repeated without harm, so one that fails is sent again until the outage has lasted.
"""

from __future__ import annotations

import json
import math
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

from ._errors import Error, Refused, Unreachable
from ._http import Connection, Gibberish

T = TypeVar("T")

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.02, 1.0
# For the answer to a question that was asked just in time.
GRACE_S = 1.0
# How long to go on trying an address that has never answered.
STRANGER_S = 3.0
JOINED_BYTES = 1 << 18
BUSY_STATUSES = (429, 502, 503, 504)


class Body(NamedTuple):
    """`pieces` gives the bytes anew for each try. `headers` are whole lines."""

    size_bytes: int
    pieces: Callable[[], Iterable[bytes | memoryview]]
    headers: str = ""

    @staticmethod
    def of(content: bytes) -> Body:
        return Body(len(content), lambda: (content,))


NO_BODY = Body.of(b"")


def route(start: str, name: str, rest: str = "") -> str:
    if not name:
        raise ValueError("a name or an id cannot be empty")
    return start + quote(name, safe="") + rest


def header(name: str, value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError(f"the value for {name} may hold only printable ASCII characters")
    return f"{name}: {value}\r\n"


def deadline_after(timeout_s: float | None) -> float:
    return math.inf if timeout_s is None else time.monotonic() + timeout_s


def socket_timeout(deadline: float, grace_s: float = GRACE_S) -> float | None:
    return None if deadline == math.inf else max(deadline - time.monotonic(), 0) + grace_s


def read_json(connection: Connection) -> Any:
    text = connection.read_all()
    try:
        return json.loads(text.decode()) if connection.status != 204 else None
    except ValueError:
        raise Gibberish("the answer is not JSON") from None


class Transport:
    def __init__(self, url: str, token: str, ca_file: str | None, retry_s: float) -> None:
        self._idle: list[Connection] = []
        self._pid = os.getpid()
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("a gateway's URL has the form http://HOST:PORT or https://HOST:PORT")
        self.url = parts.geturl().rstrip("/")
        self._tls = ssl.create_default_context(cafile=ca_file) if parts.scheme == "https" else None
        self._address = parts.hostname, parts.port or (443 if self._tls else 80)
        self._prefix = quote(parts.path.rstrip("/"), safe="/%")
        self._headers = header("Host", parts.netloc)
        if token:
            self._headers += header("Authorization", f"Bearer {token}")
        self._retry_s = retry_s
        self._has_answered = False

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    __del__ = close

    def _take_idle(self) -> Connection | None:
        # A list's pop and append need no lock, and a lock would not survive a fork.
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def release(self, connection: Connection) -> None:
        if connection.is_reusable:
            self._idle.append(connection)
        else:
            connection.close()

    def _spell(self, method: str, path: str, body: Body, headers: str) -> Iterator[bytes | memoryview]:
        head = (
            f"{method} {self._prefix}{path} HTTP/1.1\r\n{self._headers}{headers}{body.headers}"
            f"Content-Length: {body.size_bytes}\r\n\r\n"
        ).encode()
        if body.size_bytes <= JOINED_BYTES:
            yield b"".join((head, *body.pieces()))
        else:
            yield head
            yield from body.pieces()

    def _refusal(self, connection: Connection) -> Error:
        try:
            problem = json.loads(connection.read_all())
            refusal = Refused(problem["code"], problem["detail"], problem.get("pointer"))
        except (ValueError, LookupError, TypeError):
            return Unreachable("unavailable", f"{self.url} answered with HTTP status {connection.status}")
        refusal.status = connection.status
        self._has_answered = True
        return refusal

    def request(
        self,
        method: str,
        path: str,
        body: Body = NO_BODY,
        *,
        read: Callable[[Connection], T],
        headers: str = "",
        deadline: float = math.inf,
        may_wait: bool = True,
    ) -> T:
        """Gives what `read` makes of the answer. If that is the connection, the caller releases it."""
        if self._pid != os.getpid():
            self.close()
            self._pid = os.getpid()
        failed_at, pause_s, may_have_acted = None, FIRST_PAUSE_S, False
        while True:
            connection = answer = None
            kept = self._take_idle()
            try:
                timeout_s = socket_timeout(deadline)
                connection = kept or Connection(*self._address, self._tls, timeout_s)
                connection.set_timeout(timeout_s)
                connection.ask(self._spell(method, path, body, headers))
                if 200 <= connection.status < 300:
                    answer = read(connection)
                    self._has_answered = True
                    return answer
                error, may_pass = self._refusal(connection), connection.status in BUSY_STATUSES
            except OSError as cause:
                error = Unreachable("unavailable", f"the request to {self.url} failed: {cause}")
                # An address that has never answered is more likely wrong than down. But a submission that
                # was sent may have made a job, which only sending it again finds.
                may_have_acted |= connection is not None and method == "POST"
                may_pass = (self._has_answered or may_have_acted) and not isinstance(cause, Gibberish)
                if kept and not isinstance(cause, socket.timeout):
                    # The gateway closes connections that lie idle.
                    self.close()
                    continue
            finally:
                if connection and connection is not answer:
                    self.release(connection)
            now = time.monotonic()
            failed_at = failed_at or now
            if may_pass and now >= deadline:
                raise TimeoutError(f"the time ran out: {error.detail}")
            patience_s = self._retry_s if self._has_answered else min(self._retry_s, STRANGER_S)
            if not (may_pass and may_wait) or now - failed_at >= patience_s:
                raise error
            time.sleep(min(pause_s, deadline - now))
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def json(
        self, method: str, path: str, body: Body = NO_BODY, headers: str = "", deadline: float = math.inf
    ) -> Any:
        return self.request(method, path, body, read=read_json, headers=headers, deadline=deadline)
