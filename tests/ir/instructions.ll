; Every instruction, other than those for exceptions.
target triple = "amdgcn-amd-amdhsa"

@lds = internal addrspace(3) global [64 x i32] poison

define i32 @integers(i32 %a, i32 inreg %b) {
  %add = add nuw nsw i32 %a, %b
  %sub = sub nsw i32 %add, 1
  %mul = mul i32 %sub, -3
  %udiv = udiv exact i32 %mul, %b
  %sdiv = sdiv i32 %udiv, %b
  %urem = urem i32 %sdiv, %b
  %srem = srem i32 %urem, %b
  %shl = shl nuw i32 %srem, 2
  %lshr = lshr exact i32 %shl, 1
  %ashr = ashr i32 %lshr, 1
  %and = and i32 %ashr, 255
  %or = or disjoint i32 %and, 256
  %xor = xor i32 %or, %a
  %less = icmp samesign ult i32 %xor, %b
  %frozen = freeze i1 %less
  %chosen = select i1 %frozen, i32 %xor, i32 poison
  %count = call range(i32 0, 33) i32 @llvm.ctlz.i32(i32 %chosen, i1 false)
  ret i32 %count
}

define float @floats(float nofpclass(nan) %x, <2 x half> %v) #0 {
  %neg = fneg nnan float %x
  %add = fadd fast float %neg, 1.0
  %sub = fsub nsz arcp float %add, 0x3FF8000000000000
  %mul = fmul contract float %sub, %x
  %div = fdiv afn float %mul, %x, !fpmath !0
  %rem = frem reassoc ninf float %div, %x
  %lanes = fcmp nnan olt <2 x half> %v, splat (half 0xH3800)
  %picked = select nsz <2 x i1> %lanes, <2 x half> %v, <2 x half> zeroinitializer
  %exponent = tail call i32 @llvm.amdgcn.frexp.exp.i32.f32(float %rem)
  %scaled = call nnan float @llvm.ldexp.f32.i32(float %rem, i32 %exponent)
  ret float %scaled
}

define ptr @casts(i64 %n, ptr addrspace(3) %p) {
  %1 = trunc nuw i64 %n to i16
  %2 = zext nneg i16 %1 to i32
  %3 = sext i32 %2 to i64
  %4 = uitofp nneg i64 %3 to double
  %5 = fptrunc contract double %4 to half
  %6 = fpext half %5 to float
  %7 = fptosi float %6 to i32
  %8 = sitofp i32 %7 to bfloat
  %9 = fptoui bfloat %8 to i64
  %10 = bitcast i64 %9 to <2 x float>
  %11 = ptrtoint ptr addrspace(3) %p to i32
  %12 = ptrtoaddr ptr null to i64
  %13 = inttoptr i32 %11 to ptr addrspace(3)
  %14 = addrspacecast ptr addrspace(3) %13 to ptr
  ret ptr %14
}

define { i8, [2 x i32] } @aggregates(<4 x i32> %v, { i8, [2 x i32] } %s) {
  %lane = extractelement <4 x i32> %v, i64 3
  %with = insertelement <4 x i32> %v, i32 %lane, i8 0
  %mixed = shufflevector <4 x i32> %v, <4 x i32> %with, <3 x i32> <i32 7, i32 poison, i32 0>
  %member = extractvalue { i8, [2 x i32] } %s, 1, 0
  %changed = insertvalue { i8, [2 x i32] } %s, i32 %member, 1, 1, !note !1
  ret { i8, [2 x i32] } %changed
}

define amdgpu_kernel void @memory(ptr addrspace(1) noalias %p, <2 x i64> %offsets, i32 %n) {
  %slot = alloca { i8, double }, align 16, addrspace(5)
  %slots = alloca i16, i32 %n, addrspace(5)
  %field = getelementptr inbounds { i8, double }, ptr addrspace(5) %slot, i32 0, i32 1
  %spread = getelementptr nusw nuw i32, ptr addrspace(1) %p, <2 x i64> %offsets
  %plain = load <3 x i32>, ptr addrspace(1) %p
  %bounded = load volatile i32, ptr addrspace(3) @lds, align 2, !range !1
  %seen = load atomic i32, ptr addrspace(1) %p syncscope("agent") acquire, align 4
  store double 0.0, ptr addrspace(5) %field
  store atomic volatile i32 %seen, ptr addrspace(1) %p release, align 4
  %old = atomicrmw volatile uinc_wrap ptr addrspace(1) %p, i64 1 syncscope("workgroup") monotonic
  %sum = atomicrmw fadd ptr addrspace(1) %p, <2 x half> zeroinitializer seq_cst, align 4
  %pair = cmpxchg weak ptr addrspace(1) %p, i32 %seen, i32 %n acq_rel monotonic, align 8
  fence syncscope("wavefront") seq_cst
  ret void
}

define i32 @control(i32 %n, ptr %address) {
entry:
  switch i32 %n, label %loop [
    i32 0, label %"the end"
    i32 1, label %"the end"
    i32 2, label %computed
  ]
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, %n
  br i1 %again, label %loop, label %"the end"
computed:
  indirectbr ptr %address, [label %assembly]
assembly:
  callbr void asm sideeffect "", "!i"() to label %never [label %never]
never:
  unreachable
dead:
  %self = add i32 %self, 1
  br label %dead
"the end":
  %result = phi i32 [ 5, %entry ], [ %next, %loop ], [ 5, %entry ]
  ret i32 %result
  uselistorder i32 %n, { 1, 0 }
}

define i32 @calls(ptr %f, ...) {
  %argument = va_arg ptr %f, i32
  %a = notail call fastcc zeroext i16 %f(i32 inreg %argument) nounwind #0 [ "tag"(i32 1, ptr %f), "empty"() ]
  %b = call { i32, i32 } asm "; two", "=v,=s,v,~{memory}"(i16 %a)
  %c = call float @llvm.experimental.constrained.fadd.f32(float 1.0, float 2.0, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %d = musttail call i32 (ptr, ...) @calls(ptr %f, ...)
  ret i32 %d
}

declare i32 @llvm.ctlz.i32(i32, i1 immarg)
declare i32 @llvm.amdgcn.frexp.exp.i32.f32(float)

attributes #0 = { convergent "denormal-fp-math-f32"="preserve-sign,preserve-sign" }

!0 = !{float 2.5}
!1 = !{i32 0, i32 10, i32 20, i32 30}
