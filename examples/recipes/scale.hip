// With ROCm, include <hip/hip_runtime.h> in place of this line.
#define __global__ __attribute__((global))

extern "C" __global__ void scale(float *data, float factor) {
    unsigned at = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
    data[at] *= factor;
}
