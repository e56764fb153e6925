// Hot functions, and callers that put them where a missing wait state or a wrong constraint shows.

#define HOT extern "C" __attribute__((device, noinline, used))
#define CALLER extern "C" __attribute__((device, used))

typedef unsigned long long u64;
typedef unsigned u32x4 __attribute__((ext_vector_type(4)));
#define GLOBAL __attribute__((address_space(1)))

#ifdef HEADER
#include HEADER
#else
HOT unsigned mix(unsigned a, unsigned b) { return (a * 64 + b) ^ (a >> 3) ^ (b << 7); }
HOT u64 product(u64 a, u64 b) { return a * b + (a >> 7); }
HOT signed char narrow(signed char a, unsigned char b, bool pick) { return (a >> 2) + b / 3 + pick; }
HOT float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
HOT float doubled(float x) { return x + x; }
HOT int neighbour(int x) { return __builtin_amdgcn_update_dpp(0, x, 0xb1, 15, 15, true); }
HOT unsigned exchange(unsigned *p, unsigned x) { unsigned old = *p; *p = x; return old + 1; }
#ifndef NO_DOT
HOT unsigned dot(unsigned a, unsigned b) { return __builtin_amdgcn_udot4(a, b, 0, false); }
#endif
#endif

CALLER unsigned one_value_twice(unsigned a) { return mix(a, a) + a; }
CALLER u64 pairs(u64 a, u64 b) { return product(product(a, a), b) - a; }
CALLER int bytes(int a, int b) { return narrow(a, b, a < b); }
CALLER float after_reciprocal(float x) { return doubled(__builtin_amdgcn_rcpf(x)); }
CALLER float before_sum(float x, float y) { return reciprocal(x) + y; }
CALLER int into_dpp(int a, int b) { return neighbour(a + b); }
CALLER int out_to_dpp(int a, int b) { return __builtin_amdgcn_update_dpp(0, (int)mix(a, b), 0xb1, 15, 15, true); }
CALLER int out_to_scalar(int a, int b) { return __builtin_amdgcn_readfirstlane(mix(a, b)); }
CALLER unsigned after_store(GLOBAL u32x4 *p, u32x4 v, unsigned a) { *p = v; return mix(a, a); }
CALLER unsigned through_memory(GLOBAL unsigned *p, unsigned x) { *p = x; return exchange((unsigned *)p, x * x) + *p; }
#ifndef NO_DOT
CALLER unsigned after_dot(unsigned a, unsigned b) { return mix(__builtin_amdgcn_udot4(a, b, 0, false), b); }
CALLER unsigned before_xor(unsigned a, unsigned b) { return dot(a, b) ^ b; }
#endif
