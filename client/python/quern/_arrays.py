"""NumPy arrays to and from the forms in which they travel."""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._http import Connection
from ._transport import Body

Array = NDArray[Any]

PIECE_BYTES = 1 << 20
NPY_PREFIX = struct.Struct("<6sBBH")

_SIZES = {"b": (1,), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8), "f": (2, 4, 8), "c": (8, 16)}
# NumPy takes microseconds to work out a dtype's name.
DTYPE_NAMES = {
    dtype: dtype.name
    for kind, sizes in _SIZES.items()
    for dtype in (np.dtype(f"<{kind}{size}") for size in sizes)
}


def as_array(value: ArrayLike) -> Array:
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError("an array's mask cannot be sent: send array.filled(value)")
    return np.asarray(value)


def wire_dtype(array: Array) -> np.dtype[Any]:
    dtype = array.dtype if array.dtype in DTYPE_NAMES else array.dtype.newbyteorder("<")
    if dtype not in DTYPE_NAMES:
        raise TypeError(
            f"an array of {array.dtype} cannot be sent: it needs a bool, integer, float or complex dtype of "
            "up to double precision, or else send array.view('uint8')"
        )
    return dtype


def _memory(array: Array) -> memoryview:
    """Of an array that is contiguous."""
    return array.reshape(-1).view(np.uint8).data


def raw_pieces(array: Array) -> Iterator[bytes | memoryview]:
    """Its elements, row-major and little-endian: its own memory if they lie so, else a piece at a time."""
    dtype = wire_dtype(array)
    if array.flags.c_contiguous and array.dtype == dtype:
        memory = _memory(array)
        return (memory[at : at + PIECE_BYTES] for at in range(0, len(memory), PIECE_BYTES))
    runs: Any = np.nditer(
        array,
        ["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[dtype],
        order="C",
        casting="equiv",
        buffersize=PIECE_BYTES // dtype.itemsize,
    )
    return (run.tobytes() for run in runs)


def npy_body(array: Array) -> Body:
    head = io.BytesIO()
    layout = {"descr": wire_dtype(array).str, "fortran_order": False, "shape": array.shape}
    np.lib.format.write_array_header_1_0(head, layout)

    def pieces() -> Iterator[bytes | memoryview]:
        yield head.getvalue()
        yield from raw_pieces(array)

    return Body(head.tell() + array.nbytes, pieces)


def read_npy(connection: Connection) -> Array:
    """Receives it straight into the array's memory."""
    prefix = bytearray(NPY_PREFIX.size)
    connection.read_into(memoryview(prefix))
    description = bytearray(NPY_PREFIX.unpack(prefix)[-1])
    connection.read_into(memoryview(description))
    head = io.BytesIO(prefix + description)
    np.lib.format.read_magic(head)
    shape, _, dtype = np.lib.format.read_array_header_1_0(head)
    array = np.empty(shape, dtype)
    connection.read_into(_memory(array))
    return array


def from_inline(output: Mapping[str, Any]) -> Array | None:
    """The array from a small output's `data`, unless that cannot give the very bits of its .npy file."""
    name = output["dtype"]
    if "data" not in output or name == "bfloat16":
        return None
    if name.startswith("complex"):
        array = np.array(output["data"], np.finfo(name).dtype).reshape(-1).view(name)
    else:
        array = np.array(output["data"], name)
    has_nan = array.dtype.kind in "fc" and np.count_nonzero(array != array)
    return None if has_nan else array.reshape(output["shape"])
