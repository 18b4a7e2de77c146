"""One gemm on resident matrices, as a whole job, beside the library called directly on the same values."""

import contextlib
import ctypes
import statistics
import time
from ctypes import byref, c_float, c_size_t, c_void_p

import numpy as np
from blas_cases import from_bits, to_bits
from harness import BUILD
from measure import Figure, cluster, interleave, run_job

N_ROUNDS, CALLS_PER_ROUND, N_CHECKED = 10, 3, 8
MAX_RATIO = 1 / 0.95


def library_of(name):
    """An adapter's handle also finds the symbols of the library that it links."""
    return ctypes.CDLL(BUILD / f"lib/quern/blas-{name}.so")


def address(array):
    return c_void_p(array.ctypes.data)


@contextlib.contextmanager
def openblas(a, b, _dtype):
    """Yields a function that multiplies, and one that gives the first few results."""
    row_major, no_transpose = 101, 111
    sgemm, n, c = library_of("openblas").cblas_sgemm, len(a), np.zeros_like(a)
    arguments = row_major, no_transpose, no_transpose, n, n, n, c_float(1), address(a), n, address(b), n
    yield lambda: sgemm(*arguments, c_float(0), address(c), n), lambda: c[0, :N_CHECKED]


@contextlib.contextmanager
def cublas(a, b, dtype):
    library, n = library_of("cublas"), len(a)

    def call(name, *arguments):
        status = getattr(library, name)(*arguments)
        assert status == 0, f"{name} gave {status}"

    context, handle, on_a, on_b, on_c = (c_void_p() for _ in range(5))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cublasCreate_v2", byref(handle))
    for pointer, array in ((on_a, a), (on_b, b), (on_c, a)):
        call("cuMemAlloc_v2", byref(pointer), c_size_t(array.nbytes))
        call("cuMemcpyHtoD_v2", pointer, address(array), c_size_t(array.nbytes))
    kind, compute_32f, default_algorithm = {"float32": 0, "bfloat16": 14}[dtype], 68, -1

    def multiply():
        # By columns, the product of the transposes in the other order.
        inputs = byref(c_float(1)), on_b, kind, n, on_a, kind, n
        result = byref(c_float(0)), on_c, kind, n
        call("cublasGemmEx", handle, 0, 0, n, n, n, *inputs, *result, compute_32f, default_algorithm)
        call("cuCtxSynchronize")

    def first_results():
        first = np.zeros(N_CHECKED, a.dtype)
        call("cuMemcpyDtoH_v2", address(first), on_c, c_size_t(first.nbytes))
        return first

    yield multiply, first_results
    call("cublasDestroy_v2", handle)
    call("cuDevicePrimaryCtxRelease_v2", 0)


def gemm_job(device, backend, dtype, n):
    return {
        "device": {"id": device["id"], "backend": backend},
        "buffers": {
            "a": {"dataset": "a"},
            "b": {"dataset": "b"},
            "c": {"dtype": dtype, "shape": [n, n]},
            "first": {"dtype": dtype, "shape": [N_CHECKED]},
        },
        "steps": [
            {"blas": "gemm", "args": {"A": "a", "B": "b", "C": "c"}},
            {"copy": "c", "to": "first", "count": N_CHECKED},
        ],
        "outputs": ["first"],
    }


def timed(function):
    def times_ms():
        marks = [time.perf_counter()]
        for _ in range(CALLS_PER_ROUND):
            function()
            marks.append(time.perf_counter())
        return list(np.diff(marks) * 1e3)

    return times_ms


def compare(gateway, device, backend, direct, dtype, n):
    values = np.random.default_rng(0).random((n, n), np.float32) * 2 - 1
    a = to_bits(values, dtype)
    b = a[::-1].copy()
    for name, array in (("a", a), ("b", b)):
        gateway.put(name, array.tobytes(), f"?dtype={dtype}&shape={n},{n}")
    job, results = gemm_job(device, backend, dtype, n), []
    with (
        direct(a, b, dtype) as (multiply, first_results),
        contextlib.closing(gateway.connect()) as connection,
    ):
        contenders = {
            "job": timed(lambda: results.append(run_job(connection, job))),
            "direct": timed(multiply),
        }
        times_ms = interleave(contenders, N_ROUNDS)
        results.append(from_bits(first_results(), dtype))

    expected = from_bits(a[0], dtype) @ from_bits(b[:, :N_CHECKED], dtype)
    for result in results:
        np.testing.assert_allclose(result, expected, rtol=2.0**-8 if dtype == "bfloat16" else 0, atol=0.01)
    last = gateway.run(job)
    assert last["staged"]["network_bytes"] == last["staged"]["to_device_bytes"] == 0, last["staged"]
    job_ms, direct_ms = (statistics.median(times_ms[name]) for name in ("job", "direct"))
    print(f"{dtype}, order {n}: {2e-9 * n**3 / job_ms:.3g} TFLOP/s as a job; one job's {last['timing']}")
    baseline = {"host": "OpenBLAS", "cuda": "cuBLAS"}[backend]
    return Figure(f"{dtype} gemm of order {n}, {device['id']}", job_ms, baseline, direct_ms, MAX_RATIO)


def measure():
    # A single node has every core and device, as the direct calls do.
    with cluster(1) as gateway:
        devices = gateway.get("/devices")["devices"]
        cpu = next(device for device in devices if "host" in device["backends"])
        yield compare(gateway, cpu, "host", openblas, "float32", 2048)
        if gpu := next((device for device in devices if "cuda" in device["backends"]), None):
            yield compare(gateway, gpu, "cuda", cublas, "float32", 8192)
            yield compare(gateway, gpu, "cuda", cublas, "bfloat16", 16384)
