; Each function says how many of some instructions are left. `load.1` is a load in address space 1.

@version = linkonce_odr hidden addrspace(4) constant i32 9000
@overridable = weak hidden addrspace(4) constant i32 9000
@table = internal addrspace(4) constant {i8, [3 x i16], i32} {i8 1, [3 x i16] [i16 2, i16 3, i16 4], i32 5}
@numbers = internal addrspace(4) constant [6 x i32] [i32 3, i32 1, i32 4, i32 1, i32 5, i32 9]

; left: br=0 call=0 load.4=0 phi=0
define i32 @other_processors(i32 %x) {
  %version = load i32, ptr addrspacecast (ptr addrspace(4) @version to ptr)
  %new = icmp sge i32 %version, 10000
  %lanes = call i32 @llvm.amdgcn.wavefrontsize()
  %narrow = icmp eq i32 %lanes, 32
  %odd = trunc i32 %x to i1
  %both = and i1 %narrow, %odd
  %either = select i1 %new, i1 true, i1 %both
  br i1 %either, label %never, label %done
never:
  %y = call i32 @llvm.amdgcn.mbcnt.lo(i32 %x, i32 0)
  br label %done
done:
  %r = phi i32 [%y, %never], [%x, %0]
  ret i32 %r
}

; left: load.4=1
define i32 @constants_that_may_differ() {
  %settled = load i32, ptr addrspace(4) getelementptr (i8, ptr addrspace(4) @table, i32 4)
  %open = load i32, ptr addrspace(4) @overridable
  %r = add i32 %settled, %open
  ret i32 %r
}

; left: switch=1 unreachable=0 br=2
define i32 @impossible_default(i32 %x) {
  %low = and i32 %x, 1
  switch i32 %low, label %doomed [i32 0, label %even  i32 1, label %odd  i32 2, label %doomed]
doomed:
  %unused = add i32 %x, 1
  br label %end
end:
  unreachable
even:
  br label %done
odd:
  br label %done
done:
  %r = phi i32 [3, %even], [%x, %odd]
  ret i32 %r
}

; A pointer to one alloca is kept in another, as clang does without optimization.
; left: alloca=0 store.1=1 store.0=0
define amdgpu_kernel void @unoptimized(ptr %out, i32 %x) {
  %out.slot = alloca ptr, addrspace(5)
  %pair = alloca {i32, float}, addrspace(5)
  %this.slot = alloca ptr, addrspace(5)
  %out.flat = addrspacecast ptr addrspace(5) %out.slot to ptr
  %pair.flat = addrspacecast ptr addrspace(5) %pair to ptr
  %this.flat = addrspacecast ptr addrspace(5) %this.slot to ptr
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %pair)
  store ptr %out, ptr %out.flat
  store ptr %pair.flat, ptr %this.flat
  %made = insertvalue {i32, float} {i32 0, float 2.0}, i32 %x, 0
  store {i32, float} %made, ptr %pair.flat
  %this = load ptr, ptr %this.flat
  %both = load i64, ptr %this, align 4
  %target = load ptr, ptr %out.flat
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr %target, i32 %id
  store i64 %both, ptr %own
  call void @llvm.lifetime.end.p5(ptr addrspace(5) %pair)
  ret void
}

; left: alloca=0 load.4=0
define i32 @indexed_copy_of_a_constant(i32 %x) {
  %copy = alloca [6 x i32], addrspace(5)
  call void @llvm.memcpy.p5.p4.i64(ptr addrspace(5) %copy, ptr addrspace(4) @numbers, i64 24, i1 false)
  %at = urem i32 %x, 6
  %element = getelementptr inbounds [6 x i32], ptr addrspace(5) %copy, i32 0, i32 %at
  store i32 %x, ptr addrspace(5) %element
  %third = getelementptr i32, ptr addrspace(5) %copy, i32 2
  %r = load i32, ptr addrspace(5) %third
  ret i32 %r
}

; left: alloca=0
define i16 @walked_by_a_pointer(i16 %x) {
entry:
  %array = alloca [5 x i16], addrspace(5)
  %end = getelementptr inbounds i16, ptr addrspace(5) %array, i32 5
  br label %loop
loop:
  %p = phi ptr addrspace(5) [%array, %entry], [%next, %loop]
  %value = phi i16 [%x, %entry], [%tripled, %loop]
  store i16 %value, ptr addrspace(5) %p
  %tripled = mul i16 %value, 3
  %next = getelementptr inbounds i16, ptr addrspace(5) %p, i32 1
  %more = icmp ne ptr addrspace(5) %next, %end
  br i1 %more, label %loop, label %done
done:
  %fourth = getelementptr i16, ptr addrspace(5) %array, i32 3
  %r = load i16, ptr addrspace(5) %fourth
  ret i16 %r
}

; left: alloca=0
define i16 @walked_by_a_flat_pointer(i16 %x) {
entry:
  %private = alloca [5 x i16], addrspace(5)
  %array = addrspacecast ptr addrspace(5) %private to ptr
  %end = getelementptr inbounds i16, ptr %array, i32 5
  br label %loop
loop:
  %p = phi ptr [%array, %entry], [%next, %loop]
  %value = phi i16 [%x, %entry], [%tripled, %loop]
  store i16 %value, ptr %p
  %tripled = mul i16 %value, 3
  %next = getelementptr inbounds i16, ptr %p, i32 1
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  %fourth = getelementptr i16, ptr %array, i32 3
  %r = load i16, ptr %fourth
  ret i16 %r
}

; left: alloca=4
define i32 @not_promoted(i32 %x, i1 %c) {
  %volatile = alloca i32, addrspace(5)
  %large = alloca [64 x i32], addrspace(5)
  %one = alloca i32, addrspace(5)
  %other = alloca i32, addrspace(5)
  store volatile i32 %x, ptr addrspace(5) %volatile
  call void @llvm.memset.p5.i32(ptr addrspace(5) %large, i8 7, i32 256, i1 false)
  store i32 1, ptr addrspace(5) %one
  %at = and i32 %x, 63
  %element = getelementptr i32, ptr addrspace(5) %large, i32 %at
  %chosen = select i1 %c, ptr addrspace(5) %one, ptr addrspace(5) %other
  %a = load i32, ptr addrspace(5) %element
  store i32 %a, ptr addrspace(5) %chosen
  %r = load i32, ptr addrspace(5) %one
  ret i32 %r
}

; left: load.1=1 load.0=1
define i32 @spaces(ptr addrspace(1) %global, ptr %flat, i1 %c) {
  %cast = addrspacecast ptr addrspace(1) %global to ptr
  %constant = getelementptr i32, ptr addrspacecast (ptr addrspace(4) @numbers to ptr), i32 2
  %known = select i1 %c, ptr %cast, ptr %constant
  %unknown = select i1 %c, ptr %flat, ptr %cast
  %a = load i32, ptr %known
  %b = load i32, ptr %unknown
  %r = xor i32 %a, %b
  ret i32 %r
}

; left: load.1=2
define i32 @forwarded(ptr addrspace(1) noalias %p, ptr addrspace(1) %q, ptr addrspace(3) %local, float %x) {
  %second = getelementptr i8, ptr addrspace(1) %p, i64 4
  %straddling = getelementptr i8, ptr addrspace(1) %p, i64 3
  %a = load i32, ptr addrspace(1) %p
  store float %x, ptr addrspace(1) %second
  store i32 %a, ptr addrspace(1) %q
  store i32 %a, ptr addrspace(3) %local
  %b = load i32, ptr addrspace(1) %p
  %c = load i32, ptr addrspace(1) %second
  store i8 0, ptr addrspace(1) %straddling
  %d = load i32, ptr addrspace(1) %p
  %bc = add i32 %b, %c
  %r = xor i32 %bc, %d
  ret i32 %r
}

; left: load.1=4
define i32 @not_forwarded(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %a = load i32, ptr addrspace(1) %p
  store i32 1, ptr addrspace(1) %q
  %b = load i32, ptr addrspace(1) %p
  fence syncscope("workgroup") acquire
  %c = load i32, ptr addrspace(1) %p, !range !{i32 0, i32 -1}
  %d = load i32, ptr addrspace(1) %p
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %r = xor i32 %ab, %cd
  ret i32 %r
}

; left: load.1=3 store.1=3
define void @aggregate(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  %whole = load {i8, {}, [2 x <2 x i16>]}, ptr addrspace(1) %from
  store {i8, {}, [2 x <2 x i16>]} %whole, ptr addrspace(1) %to
  ret void
}

; left: alloca=0
define i64 @private_atomics(i64 %x) {
  %slot = alloca i64, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  store atomic i64 %x, ptr %flat release, align 8
  atomicrmw udec_wrap ptr %flat, i64 100 seq_cst
  cmpxchg ptr %flat, i64 100, i64 7 acquire monotonic
  %r = load atomic i64, ptr %flat acquire, align 8
  ret i64 %r
}

; left: call=1 atomicrmw.0=2 store.5=1
define i64 @wide_flat_atomics(ptr %p, i64 %x) {
  %a = atomicrmw add ptr %p, i64 %x monotonic
  %r = atomicrmw add ptr %p, i64 %a monotonic, !noalias.addrspace !{i32 5, i32 6}
  ret i64 %r
}

; left: atomicrmw.3=1 cmpxchg.3=0
define i8 @bitwise_byte(ptr addrspace(3) %p, i8 %x) {
  %r = atomicrmw and ptr addrspace(3) %p, i8 %x monotonic
  ret i8 %r
}
