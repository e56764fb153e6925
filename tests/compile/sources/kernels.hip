// HIP that needs no headers.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))

__device__ unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }
__device__ unsigned global_id() { return __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + thread(); }

__device__ unsigned calls;

template <class T> __global__ void total(const T *__restrict in, T *__restrict sum) {
    __hip_atomic_fetch_add(sum, in[global_id()], __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    __hip_atomic_fetch_add(&calls, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
template __global__ void total(const unsigned *, unsigned *);
template __global__ void total(const unsigned long *, unsigned long *);

struct Block { _Float16 scale; unsigned char nibbles[6]; };

extern "C" __global__ void unpack(const Block *__restrict blocks, float *__restrict out) {
    extern __shared__ int staged[];
    Block block = blocks[global_id()];
    int sum = 0;
    for (unsigned char pair : block.nibbles) sum += (pair & 15) * (pair >> 4) - 8;
    staged[thread()] = sum;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    out[global_id()] = (float)block.scale * staged[thread() / 2];
}
