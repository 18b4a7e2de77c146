"""The service's problems, as exceptions."""

from __future__ import annotations


class Error(Exception):
    """Has the service's `code` and `detail`, and the JSON `pointer` of the field at fault, if one is."""

    __module__ = "quern"

    def __init__(self, code: str, detail: str, pointer: str | None = None) -> None:
        super().__init__(code, detail, pointer)
        self.code, self.detail, self.pointer = code, detail, pointer

    def __str__(self) -> str:
        # Editors find a compiler's "file:line:" only at the start of a line.
        separator = "\n" if self.code == "compile_error" else " "
        place = f" at {self.pointer}" if self.pointer else ""
        return f"{self.code}{place}:{separator}{self.detail}"


class Refused(Error):
    """The gateway answered with this HTTP `status`, and did not do what was asked."""

    __module__ = "quern"
    status: int


class Unreachable(Error):
    """The gateway gave no whole answer, so it may or may not have done what was asked."""

    __module__ = "quern"
