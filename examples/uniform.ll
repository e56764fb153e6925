; `inreg` arguments are the same in all lanes, so the scalar unit multiplies them once for the wave.
; A vector instruction reads only one scalar register, which rules out a plain `v_xad_u32` for the last two steps.

define i32 @uniform(i32 inreg %row, i32 inreg %pitch, i32 %column) {
  %start = mul i32 %row, %pitch
  %swizzled = xor i32 %column, %row
  %index = add i32 %swizzled, %start
  ret i32 %index
}
