"""A warm 16-element CUDA job on the GPU, beside the same kernel launched by CuPy in a Dask task."""

import functools

import cupy
import saxpy
from measure import Figure, cluster, medians, need_gpu
from peers import running_dask
from wire import Wire

N_ROUNDS, N_CALLS = 10, 100


@functools.cache
def kernel():
    return cupy.RawKernel(saxpy.PROGRAMS["CUDA"][0]["source"], "saxpy")


def with_cupy(a, x, y):
    x, y = cupy.asarray(x, "float32"), cupy.asarray(y, "float32")
    kernel()((1,), (len(x),), (cupy.int32(len(x)), cupy.float32(a), x, y))
    return y.tolist()


def measure():
    with cluster(1) as gateway, Wire(gateway.url) as wire:
        need_gpu(gateway)
        with running_dask() as (dask_name, dask):
            dask.run(with_cupy, *saxpy.case(0)[0])
            calls = {
                "ours": saxpy.over(wire, "CUDA", "gpu"),
                "dask": lambda *arguments: dask.submit(with_cupy, *arguments).result(),
            }
            ms = medians(
                {name: functools.partial(saxpy.time_calls, call, N_CALLS) for name, call in calls.items()},
                N_ROUNDS,
            )
    yield Figure("Tiny job, CUDA on the GPU", ms["ours"], f"{dask_name} with CuPy", ms["dask"], 1 / 20)
