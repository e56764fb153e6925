; `wavesat fold` leaves one multiplication.

define float @scaled(float %x, i32 %n) {
  %none = and i32 %n, 0
  %index = call i32 @llvm.umax.i32(i32 %none, i32 1)
  %root = call float @llvm.sqrt.f32(float 9.0)
  %far = icmp ugt i32 %index, 1
  %scale = select i1 %far, float %x, float %root
  %result = fmul float %x, %scale
  ret float %result
}
