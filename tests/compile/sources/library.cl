// OpenCL as people write it, to be linked with libclc.

kernel void lengths(global const float4 *restrict in, global float *restrict out, uint count) {
    size_t id = get_global_id(0);
    if (id < count) out[id] = clamp(floor(fabs(in[id].x)) + fmax(in[id].y, in[id].z), 0.0f, 100.0f);
}

kernel void histogram(global const uchar *restrict in, global uint *restrict bins) {
    local uint own[16];
    for (size_t bin = get_local_id(0); bin < 16; bin += get_local_size(0)) own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[rotate(in[get_global_id(0)], (uchar)3) % 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t bin = get_local_id(0); bin < 16; bin += get_local_size(0)) atomic_add(&bins[bin], own[bin]);
}
