// A kernel as HIP, and virtual calls and exceptions as C++.
#ifdef __HIP__
struct Weights {
    float values[9];
};

extern "C" __attribute__((global)) void entry(float *sum, Weights weights, int count) {
    __attribute__((shared)) float partial[64];
    int lane = __builtin_amdgcn_workitem_id_x();
    partial[lane] = 0;
    for (int i = lane; i < count; i += 64)
        partial[lane] += weights.values[i % 9];
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __atomic_fetch_add(sum, partial[__builtin_amdgcn_ds_bpermute(4, lane)], __ATOMIC_RELAXED);
}
#else
struct Shape {
    virtual ~Shape();
    virtual long double area() const = 0;
};

template <int Side> struct Square : virtual Shape {
    long double area() const override { return Side * 1.5L; }
};

void draw(const Shape &, ...);

extern "C" int entry(int count) {
    static Square<3> first;
    try {
        Square<4> second;
        draw(count ? static_cast<Shape &>(first) : second, "shape", count);
    } catch (int code) {
        return code;
    } catch (...) {
        throw;
    }
    return 0;
}
#endif
