"""How CUDA jobs fail, and what only CPUs refuse."""

import pytest
from cuda_cases import ON_CPU, cuda_job, launch
from jobs import assert_failed, data, zeros

KERNELS = """namespace ns { template <class T> __global__ void fill(T *x) { x[threadIdx.x] = 7; } }
__global__ void __launch_bounds__(64) bounded(int *x) { *x = 1; }
"""

BEYOND_CPUS = """#include <cooperative_groups.h>
#include <mma.h>
#include <thrust/device_vector.h>
__device__ int lane() { int lane; asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane)); return lane; }
__global__ void plain(int *x) { *x = 7; }
__global__ void ptx(int *x) { *x = lane(); }
__global__ void textured(int *x) { *x = tex2D<float>(*x, 0, 0); }
__global__ void whole_grid(int *x) { cooperative_groups::this_grid().sync(); }
__global__ void parent(int *x) { plain<<<1, 1>>>(x); }
__global__ void library(int *x) { *x = thrust::plus<int>()(1, 2); }
__global__ void tensor(int *x) {
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums;
    nvcuda::wmma::fill_fragment(sums, 0);
}
void on_host(thrust::device_vector<int> &values) { values.clear(); }
"""

BROKEN = """__global__ void divergent(int *x) {
    if (threadIdx.x < 5) { x[0] = 1; __syncthreads(); }
    else { __syncthreads(); x[1] = 1; }
}
__global__ void deadlocked(int *x) { if (threadIdx.x < 5) __syncwarp(); __syncthreads(); }
__device__ __noinline__ int deepen(int *outer) {
    int frame[64];
    for (int i = 0; i < 64; i++) frame[i] = outer[i] + 1;
    return frame[0] ? deepen(frame) + frame[outer[1] % 64] : 0;
}
__global__ void bottomless(int *x) { __syncthreads(); *x = deepen(x); }
__global__ void plain(int *x) { *x = 7; }
__global__ void checks(int *x) { assert(threadIdx.x != 3); }
"""


def job(source, device, *steps):
    return cuda_job(source, device, *steps, buffers={"x": zeros("int32", 64)}, outputs=["x"])


@pytest.mark.parametrize(
    ("step", "code", "pointer", "words"),
    [
        (launch("bounde", 1, 1, "x"), "bad_argument", "/steps/0/kernel", ['did you mean "bounded"']),
        (launch("ns::fill", 1, 1, "x"), "bad_argument", "/steps/0/kernel", ["ns::fill"]),
        (launch("ns::fill<float>", 1, 1, "x"), "bad_argument", "/steps/0/args/0", ['"x"', "float32"]),
        (launch("bounded", 1, 65, "x"), "bad_launch", "/steps/0", ["__launch_bounds__", "64"]),
        (launch("bounded", [1, 65536], [1, 1], "x"), "bad_launch", "/steps/0", ["65535"]),
    ],
)
def test_mistake_is_named(gateway, cuda_device, step, code, pointer, words):
    assert_failed(gateway.finish(job(KERNELS, cuda_device, step)), code, pointer, *words)


@pytest.mark.parametrize(
    ("kernel", "feature"),
    [
        ("ptx", "inline PTX"),
        ("textured", "textures"),
        ("whole_grid", "grid wide sync"),
        ("parent", "dynamic parallelism"),
        ("tensor", "WMMA"),
        ("library", "<thrust/device_vector.h>"),
    ],
)
def test_what_cpus_lack_is_unsupported_and_named(gateway, kernel, feature):
    error = gateway.finish(job(BEYOND_CPUS, ON_CPU, launch(kernel, 1, 1, "x")))["error"]
    assert error["code"] == "unsupported" and feature in error["detail"], error


def test_kernel_runs_beside_others_that_cpus_cannot(gateway):
    assert data(gateway.run(job(BEYOND_CPUS, ON_CPU, launch("plain", 1, 1, "x"))), "x")[0] == 7


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        ("divergent", ["divergent barriers", ".cu:2", ".cu:3", "thread [5, 0, 0]"]),
        ("deadlocked", ["deadlock", "lanes 0xffffffff", ".cu:5"]),
        ("checks", ["`threadIdx.x != 3`", ".cu:13", "thread [3, 0, 0]"]),
        ("bottomless", ["overflowed its stack"]),
    ],
)
def test_broken_block_is_a_clear_fault_and_the_next_job_succeeds(gateway, kernel, words):
    error = gateway.finish(job(BROKEN, ON_CPU, launch(kernel, 4, 32, "x")))["error"]
    assert (error["code"], error["pointer"]) == ("kernel_fault", "/steps/0"), error
    assert all(word in error["detail"] for word in [kernel, *words]), error
    assert data(gateway.run(job(BROKEN, ON_CPU, launch("plain", 1, 1, "x"))), "x")[0] == 7


def test_shared_memory_without_any_barrier_is_warned_of(gateway):
    source = """__global__ void k(int *x)
        { __shared__ int s[32]; s[threadIdx.x] = x[0]; x[1] = s[x[2]]; }"""
    assert "warp lockstep" in gateway.run(job(source, ON_CPU, launch("k", 1, 32, "x")))["log"]


def test_c_globals_are_symbols_that_each_job_sees_afresh(gateway):
    steps = [{"symbol": "step", "from": "x"}, {"kernel": "add", "args": []}, {"symbol": "total", "to": "x"}]
    request = {
        "program": {"language": "c", "source": "int total = 40, step; void add(void) { total += step; }"},
        "buffers": {"x": {"dtype": "int32", "data": [2]}},
        "steps": steps,
        "outputs": ["x"],
        "device": ON_CPU,
    }
    assert [data(gateway.run(request), "x") for _ in range(3)] == [[42]] * 3
    result = gateway.finish(request | {"steps": [{"symbol": "totl", "to": "x"}, steps[1]]})
    assert_failed(result, "bad_argument", "/steps/0/symbol", 'did you mean "total"')
