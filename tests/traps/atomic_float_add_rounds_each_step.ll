; Every lane atomically adds 1.0. Each addition rounds, so one addition of the lane count is not the same.
; verify: with any number of active lanes, 16777216.0 stays in @total.
@total = addrspace(1) global float 16777216.0

define void @atomic_float_add_rounds_each_step(ptr addrspace(3) inreg %p) {
  %r = atomicrmw fadd ptr addrspace(3) %p, float 1.0 monotonic
  %s = atomicrmw fadd ptr addrspace(1) @total, float 1.0 monotonic
  ret void
}
