; The same rules, with a different winner on each processor.

; on: gfx600 gfx900
define double @floor(double %a) {
  %whole = call double @llvm.floor.f64(double %a)
  ret double %whole
}

; on: gfx803 gfx900
define <2 x i16> @add_pairs(<2 x i16> %a, <2 x i16> %b) {
  %sum = add <2 x i16> %a, %b
  ret <2 x i16> %sum
}

; on: gfx900 gfx906
define i32 @dot_of_bytes(i32 %a, i32 %b, i32 %so_far) {
  %a.bytes = bitcast i32 %a to <4 x i8>
  %b.bytes = bitcast i32 %b to <4 x i8>
  %a.wide = sext <4 x i8> %a.bytes to <4 x i32>
  %b.wide = sext <4 x i8> %b.bytes to <4 x i32>
  %products = mul <4 x i32> %a.wide, %b.wide
  %dot = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %products)
  %sum = add i32 %dot, %so_far
  ret i32 %sum
}

; on: gfx900 gfx1030
define i32 @scan(ptr addrspace(3) inreg %counter, i32 %amount) {
  %before = atomicrmw add ptr addrspace(3) %counter, i32 %amount syncscope("workgroup") monotonic
  ret i32 %before
}

; on: gfx906 gfx90a gfx1100
define <2 x float> @scale_pair(<2 x float> %a, float %factor, <2 x float> %b) {
  %one = insertelement <2 x float> poison, float %factor, i32 0
  %both = shufflevector <2 x float> %one, <2 x float> poison, <2 x i32> zeroinitializer
  %result = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %both, <2 x float> %b)
  ret <2 x float> %result
}
