// Three kernels as people write them, with the few definitions that HIP's headers would give.

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(n) __attribute__((amdgpu_flat_work_group_size(n, n)))

constexpr int WARP = 64, BLOCK = 128;

static __device__ inline unsigned thread() { return __builtin_amdgcn_workitem_id_x(); }
static __device__ inline unsigned block() { return __builtin_amdgcn_workgroup_id_x(); }

static __device__ inline void __syncthreads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <class T> static __device__ inline T __shfl_xor(T value, int mask) {
    int lane = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0));
    return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute((lane ^ mask) << 2, __builtin_bit_cast(int, value)));
}

template <class T, class Combine> static __device__ T across_warp(T value, Combine combine) {
    for (int mask = WARP / 2; mask > 0; mask /= 2) value = combine(value, __shfl_xor(value, mask));
    return value;
}

template <class T, class Combine> static __device__ T across_block(T value, Combine combine) {
    __shared__ T partial[BLOCK / WARP];
    value = across_warp(value, combine);
    if (thread() % WARP == 0) partial[thread() / WARP] = value;
    __syncthreads();
    return combine(partial[0], partial[1]);
}

extern "C" __global__ __launch_bounds__(BLOCK) void reduce(const int *__restrict in, unsigned *__restrict total,
                                                           unsigned char count) {
    unsigned sum = 0;
    for (unsigned at = thread(); at < count; at += BLOCK) sum += in[block() * count + at];
    sum = across_block(sum, [](unsigned a, unsigned b) { return a + b; });
    if (thread() == 0) __hip_atomic_fetch_add(total, sum, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

struct Weights { _Float16 scale; unsigned char nibbles[16]; };
struct Activations { _Float16 scale; signed char bytes[32]; };

// A warp takes each row.
extern "C" __global__ __launch_bounds__(WARP) void matvec(const Weights *__restrict matrix,
                                                          const Activations *__restrict vector,
                                                          float *__restrict out, unsigned char columns) {
    float sum = 0;
    for (unsigned column = thread(); column < columns; column += WARP) {
        const Weights &w = matrix[block() * columns + column];
        const Activations &x = vector[column];
        int dot = 0;
        for (int at = 0; at < 16; at++)
            dot += ((w.nibbles[at] & 15) - 8) * x.bytes[at] + ((w.nibbles[at] >> 4) - 8) * x.bytes[at + 16];
        sum += (float)w.scale * (float)x.scale * dot;
    }
    sum = across_warp(sum, [](float a, float b) { return a + b; });
    if (thread() == 0) out[block()] = sum;
}

extern "C" __global__ __launch_bounds__(BLOCK) void softmax(const float *__restrict in, float *__restrict out) {
    float x = in[block() * BLOCK + thread()];
    float greatest = across_block(x, [](float a, float b) { return __builtin_fmaxf(a, b); });
    float power = __builtin_expf(x - greatest);
    out[block() * BLOCK + thread()] = power / across_block(power, [](float a, float b) { return a + b; });
}
