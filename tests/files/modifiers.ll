; Negations and absolute values cost nothing where an operand can carry them.

define float @on_operands(float %a, float %b, float %c) {
  %negated = fneg float %a
  %magnitude = call float @llvm.fabs.f32(float %b)
  %result = call float @llvm.fma.f32(float %negated, float %magnitude, float %c)
  ret float %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_fma_f32 v0, -v0, |v1|, v2
;> s_setpc_b64 s[30:31]

define double @both_on_a_pair(double %a, double %b) {
  %magnitude = call double @llvm.fabs.f64(double %b)
  %result = fsub double %a, %magnitude
  ret double %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_f64 v[0:1], v[0:1], -|v[2:3]|
;> s_setpc_b64 s[30:31]

; Nothing reads the value, so the sign takes an instruction.
define float @alone(float %a) {
  %result = fneg float %a
  ret float %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_xor_b32_e32 v0, 0x80000000, v0
;> s_setpc_b64 s[30:31]

; The maximum is wanted too, and need not be quiet first.
define { double, double } @clamp_beside_its_maximum(double %a) {
  %above = call double @llvm.maxnum.f64(double %a, double 0.0)
  %clamped = call double @llvm.minnum.f64(double %above, double 1.0)
  %first = insertvalue { double, double } poison, double %clamped, 0
  %both = insertvalue { double, double } %first, double %above, 1
  ret { double, double } %both
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_max_f64 v[2:3], v[0:1], 0
;> v_min_f64 v[0:1], v[2:3], 1.0
;> s_setpc_b64 s[30:31]
