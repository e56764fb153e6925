; An operand can be a byte or a half of its register.

define i32 @byte_plus_half(i32 %a, i32 %b) {
  %shifted = lshr i32 %a, 16
  %byte = and i32 %shifted, 255
  %half = ashr i32 %b, 16
  %result = add i32 %byte, %half
  ret i32 %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_u32_sdwa v0, v0, sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:WORD_1
;> s_setpc_b64 s[30:31]

define float @upper_half(<2 x half> %a) {
  %upper = extractelement <2 x half> %a, i32 1
  %result = fpext half %upper to float
  ret float %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_cvt_f32_f16_sdwa v0, v0 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_1
;> s_setpc_b64 s[30:31]
