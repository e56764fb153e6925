; Inline constants are free, a literal takes four bytes and the short encoding, and the rest need a register.

define i32 @greatest_inline_integer(i32 %a) {
  %result = add i32 %a, 64
  ret i32 %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_u32_e32 v0, 64, v0
;> s_setpc_b64 s[30:31]

define i32 @literal(i32 %a) {
  %result = xor i32 %a, 65
  ret i32 %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_xor_b32_e32 v0, 0x41, v0
;> s_setpc_b64 s[30:31]

define double @inline_double(double %a) {
  %result = fadd double %a, 0.5
  ret double %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_f64 v[0:1], v[0:1], 0.5
;> s_setpc_b64 s[30:31]

; An instruction that has only the long encoding has no room for a literal.
define double @in_a_register(double %a) {
  %result = fmul double %a, 0.1
  ret double %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> s_mov_b32 s4, 0x9999999a
;> s_mov_b32 s5, 0x3fb99999
;> v_mul_f64 v[0:1], v[0:1], s[4:5]
;> s_setpc_b64 s[30:31]
