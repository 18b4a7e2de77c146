"""What the gateway keeps by name: datasets and functions."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, cast
from urllib.parse import urlencode

from numpy.typing import ArrayLike

from ._arrays import Array, as_array, npy_body, read_npy
from ._sources import load
from ._submission import encode, to_json
from ._transport import NO_BODY, Body, Transport, route


class _Store:
    _noun: str

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def _route(self, name: str, rest: str = "") -> str:
        return route(f"/{self._noun}/", name, rest)

    def _ask(self, method: str, name: str, rest: str = "", body: Body = NO_BODY) -> dict[str, Any]:
        return cast("dict[str, Any]", self._transport.json(method, self._route(name, rest), body))

    def info(self, name: str) -> dict[str, Any]:
        """Its description."""
        return self._ask("GET", name)

    def delete(self, name: str) -> None:
        """Jobs that were accepted with it are not affected."""
        self._ask("DELETE", name)

    def list(self) -> list[dict[str, Any]]:
        """The descriptions of all."""
        return list(self._transport.json("GET", f"/{self._noun}")[self._noun])


class Datasets(_Store):
    """Arrays that are uploaded once, and stay on the devices that use them as {"dataset": name}."""

    _noun = "datasets"

    def put(self, name: str, array: ArrayLike, *, dtype: str | None = None) -> dict[str, Any]:
        """Stores or replaces one. `dtype="bfloat16"` takes uint16 bit patterns for that."""
        query = f"?{urlencode({'dtype': dtype})}" if dtype else ""
        return self._ask("PUT", name, query, npy_body(as_array(array)))

    def get(self, name: str) -> Array:
        return self._transport.request("GET", self._route(name, "/data.npy"), read=read_npy)

    def pin(self, name: str, device: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Loads it on the devices that the selector matches, or on all, and keeps it from eviction."""
        return self._ask("PUT", name, "/pin", Body.of(to_json(device)) if device else NO_BODY)

    def unpin(self, name: str, device: Mapping[str, Any] | None = None) -> None:
        self._ask("DELETE", name, "/pin", Body.of(to_json(device)) if device else NO_BODY)


class Functions(_Store):
    """Jobs that are stored once, and then run as {"function": name}."""

    _noun = "functions"

    def put(self, name: str, job: Mapping[str, Any] | str | os.PathLike[str]) -> dict[str, Any]:
        """Stores or replaces one, from a job or a job file."""
        return self._ask("PUT", name, body=encode(job if isinstance(job, Mapping) else load(job)))
