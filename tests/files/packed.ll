; Two 16-bit lanes go through one instruction, whose operands can be negated and shuffled for free.

define <2 x half> @swapped_and_negated(<2 x half> %a, <2 x half> %b, <2 x half> %c) {
  %swapped = shufflevector <2 x half> %a, <2 x half> poison, <2 x i32> <i32 1, i32 0>
  %negated = fneg <2 x half> %c
  %result = call <2 x half> @llvm.fma.v2f16(<2 x half> %swapped, <2 x half> %b, <2 x half> %negated)
  ret <2 x half> %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_pk_fma_f16 v0, v1, v0, v2 op_sel:[0,1,0] op_sel_hi:[1,0,1] neg_lo:[0,0,1] neg_hi:[0,0,1]
;> s_setpc_b64 s[30:31]

define <4 x i16> @split_in_pairs(<4 x i16> %a, <4 x i16> %b) {
  %result = add <4 x i16> %a, %b
  ret <4 x i16> %result
}
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_pk_add_u16 v0, v0, v2
;> v_pk_add_u16 v1, v1, v3
;> s_setpc_b64 s[30:31]
