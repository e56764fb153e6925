kernel void clip(global float *data, float most) {
    size_t at = get_global_id(0);
    data[at] = clamp(data[at], 0.0f, most);
}
