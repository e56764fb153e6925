; Every lane adds its own amount to one counter, and gets what the counter held before.

define amdgpu_kernel void @reserve(ptr addrspace(1) %counter, ptr addrspace(1) %amounts) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %amounts, i32 %lane
  %amount = load i32, ptr addrspace(1) %slot
  %start = atomicrmw add ptr addrspace(1) %counter, i32 %amount syncscope("agent") monotonic
  store i32 %start, ptr addrspace(1) %slot
  ret void
}
