/* Built into the first input of the parser `cubin`. */
__device__ void *kept;

template <class T> __global__ void kernel(T *out)
{
    kept = malloc(*out);
}

__device__ void (*pointer)(int *) = kernel<int>;
