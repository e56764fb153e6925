; Every lane atomically subtracts its own value. A scan over the wave must add the values, not subtract them.
; verify: lanes with 1.0, 2.0 and 4.0 leave 9.0 of 16.0, and in lane order return 16.0, 15.0 and 13.0.
define float @atomic_float_subtract_per_lane(ptr addrspace(3) inreg %p, float %x) {
  %r = atomicrmw fsub ptr addrspace(3) %p, float %x monotonic
  ret float %r
}
