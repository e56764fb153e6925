// OpenCL that needs no library.

typedef struct { float scale; int shift; char bytes[6]; } Settings;

__attribute__((noinline)) int collatz(uint n) {
    int steps = 0;
    for (n = n % 16 + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}

kernel void steps(global int *data, Settings settings) {
    uint id = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
    data[id] = collatz(data[id]) + settings.shift + settings.bytes[id % 6];
}

constant uchar weights[5] = {1, 4, 6, 4, 1};

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void blur(global const uchar4 *restrict in, global uint *restrict out) {
    local uint row[64];
    uint id = __builtin_amdgcn_workitem_id_x(), at = __builtin_amdgcn_workgroup_id_x() * 64 + id, sum = 0;
    row[id] = in[at].x + in[at].w;
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
    for (int tap = 0; tap < 5; tap++) sum += weights[tap] * row[(id + tap) % 64];
    out[at] = sum;
}
