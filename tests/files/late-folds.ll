; Folds that are possible only after legalization, and that change what is selected.

; The IR has nothing to fold. Once the sum is split into words, its low half adds 0: that sum is its operand, its
; carry is 0, and the high half is a plain sum. llc 22 keeps a v_add_co_u32 of 0 and a v_addc_co_u32.
define i64 @segment_address(i64 %base, i32 %segment) {
  %wide = zext i32 %segment to i64
  %offset = shl i64 %wide, 32
  %address = add i64 %base, %offset
  ret i64 %address
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_u32_e32 v1, v1, v2
;> s_setpc_b64 s[30:31]

; The same carry folds away. Only then does a plain sum feed the shift, and the two become one instruction.
; llc 22 emits four.
define i32 @scaled_high_word(i64 %a, i64 %b) {
  %top = and i64 %a, -4294967296
  %sum = add i64 %top, %b
  %shifted = lshr i64 %sum, 32
  %high = trunc i64 %shifted to i32
  %scaled = shl i32 %high, 2
  ret i32 %scaled
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_lshl_u32 v0, v1, v3, 2
;> s_setpc_b64 s[30:31]
