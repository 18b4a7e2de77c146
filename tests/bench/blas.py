"""One gemm on resident matrices, as a whole job, beside the library called directly on the same values."""

import contextlib
import ctypes
import mmap
import multiprocessing
import os
import statistics
import time
from ctypes import byref, c_float, c_size_t, c_void_p

import numpy as np
from blas_cases import from_bits, to_bits
from harness import BUILD
from measure import Figure, cluster, interleave, run_job
from wire import Wire

N_ROUNDS, CALLS_PER_ROUND, N_CHECKED = 10, 3, 8
MAX_RATIO = 1 / 0.97


def library_of(name):
    """An adapter's handle also finds the symbols of the library that it links."""
    return ctypes.CDLL(BUILD / f"lib/quern/blas-{name}.so")


def address(array):
    return c_void_p(array.ctypes.data)


def timed(function):
    def times_ms():
        marks = [time.perf_counter()]
        for _ in range(CALLS_PER_ROUND):
            function()
            marks.append(time.perf_counter())
        return list(np.diff(marks) * 1e3)

    return times_ms


def in_huge_pages(array):
    """As a job's buffers are. NumPy's own memory is not even aligned to a cache line."""
    pages = mmap.mmap(-1, array.nbytes, mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_HUGEPAGE)
    pages.write(array.tobytes())
    return np.frombuffer(pages, array.dtype).reshape(array.shape)


def serve_openblas(pipe, a, b):
    row_major, no_transpose = 101, 111
    library, n = library_of("openblas"), len(a)
    a, b, c = map(in_huge_pages, (a, b, np.zeros_like(a)))
    library.openblas_get_config.restype = ctypes.c_char_p
    print(library.openblas_get_config().decode(), flush=True)
    inputs = row_major, no_transpose, no_transpose, n, n, n, c_float(1), address(a), n, address(b), n
    times_ms = timed(lambda: library.cblas_sgemm(*inputs, c_float(0), address(c), n))
    while request := pipe.recv():
        pipe.send(times_ms() if request == "times" else c[0, :N_CHECKED])


@contextlib.contextmanager
def openblas(a, b, _dtype):
    """Yields a function that times some products, and one that gives the first few results. They run in a
    new process, since NumPy may have loaded the library here before its kernels were chosen."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=serve_openblas, args=(theirs, a, b), daemon=True
    )
    process.start()
    theirs.close()

    def ask(request):
        ours.send(request)
        return ours.recv()

    yield lambda: ask("times"), lambda: ask("results")
    ours.send(None)
    process.join()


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

    yield timed(multiply), first_results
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


def compare(gateway, device, backend, direct, dtype, n):
    values = np.random.default_rng(0).random((n, n), np.float32) * 2 - 1
    a = to_bits(values, dtype)
    b = a[::-1].copy()
    for name, array in (("a", a), ("b", b)):
        gateway.put(name, array.tobytes(), f"?dtype={dtype}&shape={n},{n}")
    job, results = gemm_job(device, backend, dtype, n), []
    with (
        direct(a, b, dtype) as (time_direct, first_results),
        Wire(gateway.url) as wire,
    ):
        contenders = {
            "job": timed(lambda: results.append(run_job(wire, job))),
            "direct": time_direct,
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


def adopt_openblas_kernels(gateway):
    """Has the direct calls use the kernels that a worker chooses for this CPU."""
    source = """#include <stdio.h>
                #include <stdlib.h>
                void tell(void) { if (getenv("OPENBLAS_CORETYPE")) puts(getenv("OPENBLAS_CORETYPE")); }"""
    job = {
        "device": {"backend": "host"},
        "program": {"language": "c", "source": source},
        "buffers": {"x": {"dtype": "float32", "shape": [1]}},
        "steps": [{"blas": "scal", "args": {"X": "x"}}, {"kernel": "tell"}],
    }
    if chosen := gateway.run(job)["log"].strip():
        os.environ["OPENBLAS_CORETYPE"] = chosen


def measure():
    # A single node has every core and device, as the direct calls do.
    with cluster(1) as gateway:
        devices = gateway.get("/devices")["devices"]
        cpu = next(device for device in devices if "host" in device["backends"])
        adopt_openblas_kernels(gateway)
        for n in (2048, 4096):
            yield compare(gateway, cpu, "host", openblas, "float32", n)
        if gpu := next((device for device in devices if "cuda" in device["backends"]), None):
            for dtype, n in (("float32", 8192), ("float32", 16384), ("bfloat16", 16384)):
                yield compare(gateway, gpu, "cuda", cublas, dtype, n)
