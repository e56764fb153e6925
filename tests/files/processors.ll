; The same rules, with a different winner on each processor.

; on: gfx600 gfx900
define double @floor(double %a) {
  %whole = call double @llvm.floor.f64(double %a)
  ret double %whole
}
;> gfx600:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_and_b32_e32 v2, 0x80000000, v1
;> v_bfe_u32 v3, v1, 20, 11
;> v_add_i32_e32 v3, vcc, 0xfffffc01, v3
;> s_mov_b32 s4, 0
;> s_mov_b32 s5, 0xfff00000
;> v_ashr_i64 v[4:5], s[4:5], v3
;> v_and_b32_e32 v5, v1, v5
;> v_cmp_lt_i32_e32 vcc, 51, v3
;> v_cndmask_b32_e32 v5, v5, v1, vcc
;> v_ashrrev_i32_e32 v3, 31, v3
;> v_bfi_b32 v5, v3, v2, v5
;> v_and_b32_e32 v2, v0, v4
;> v_cndmask_b32_e32 v2, v2, v0, vcc
;> v_and_b32_e32 v3, v2, v3
;> v_xor_b32_e32 v4, v2, v3
;> v_max_f64 v[2:3], v[4:5], v[4:5]
;> v_cmp_lt_f64_e32 vcc, v[0:1], v[2:3]
;> v_add_f64 v[0:1], v[4:5], -1.0
;> v_cndmask_b32_e32 v0, v4, v0, vcc
;> v_cndmask_b32_e32 v1, v3, v1, vcc
;> s_setpc_b64 s[30:31]
;> gfx900:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_floor_f64_e32 v[0:1], v[0:1]
;> s_setpc_b64 s[30:31]

; on: gfx803 gfx900
define <2 x i16> @add_pairs(<2 x i16> %a, <2 x i16> %b) {
  %sum = add <2 x i16> %a, %b
  ret <2 x i16> %sum
}
;> gfx803:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_add_u16_sdwa v0, v0, v1 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:DWORD src1_sel:DWORD
;> v_add_u16_sdwa v0, v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1 src1_sel:WORD_1
;> s_setpc_b64 s[30:31]
;> gfx900:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_pk_add_u16 v0, v0, v1
;> s_setpc_b64 s[30:31]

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
;> gfx900:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_mul_i32_i24_sdwa v3, sext(v0), sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_0 src1_sel:BYTE_0
;> v_mul_i32_i24_sdwa v4, sext(v0), sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_1 src1_sel:BYTE_1
;> v_mul_i32_i24_sdwa v5, sext(v0), sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:BYTE_2
;> v_mul_i32_i24_sdwa v0, sext(v0), sext(v1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_3 src1_sel:BYTE_3
;> v_add_u32_e32 v0, v4, v0
;> v_add3_u32 v0, v3, v5, v0
;> v_add_u32_e32 v0, v2, v0
;> s_setpc_b64 s[30:31]
;> gfx906:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_dot4_i32_i8 v0, v0, v1, v2
;> s_setpc_b64 s[30:31]

; on: gfx900 gfx1030
define i32 @scan(ptr addrspace(3) inreg %counter, i32 %amount) {
  %before = atomicrmw add ptr addrspace(3) %counter, i32 %amount syncscope("workgroup") monotonic
  ret i32 %before
}
;> gfx900:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> s_or_saveexec_b64 vcc, -1
;> buffer_store_dword v1, off, s[0:3], s32
;> buffer_store_dword v2, off, s[0:3], s32 offset:4
;> s_mov_b64 exec, vcc
;> s_or_saveexec_b64 s[4:5], -1
;> v_cndmask_b32_e64 v1, 0, v0, s[4:5]
;> s_nop 1
;> v_add_u32_dpp v2, v1, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> s_nop 1
;> v_add_u32_dpp v2, v2, v2 row_shr:2 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> s_nop 1
;> v_add_u32_dpp v2, v2, v2 row_shr:4 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> s_nop 1
;> v_add_u32_dpp v2, v2, v2 row_shr:8 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> s_nop 1
;> v_add_u32_dpp v2, v2, v2 row_bcast:15 row_mask:0xa bank_mask:0xf
;> s_nop 1
;> v_add_u32_dpp v2, v2, v2 row_bcast:31 row_mask:0xc bank_mask:0xf
;> v_sub_u32_e32 v1, v2, v1
;> v_readlane_b32 s6, v2, 63
;> s_mov_b64 exec, s[4:5]
;> v_mov_b32_e32 v0, v1
;> s_ff1_i32_b64 s4, exec
;> s_lshl_b64 s[4:5], 1, s4
;> s_and_saveexec_b64 vcc, s[4:5]
;> v_mov_b32_e32 v3, s16
;> v_mov_b32_e32 v4, s6
;> ds_add_rtn_u32 v3, v3, v4
;> s_mov_b64 exec, vcc
;> s_waitcnt lgkmcnt(0)
;> v_readfirstlane_b32 s4, v3
;> v_add_u32_e32 v0, s4, v0
;> s_or_saveexec_b64 vcc, -1
;> buffer_load_dword v1, off, s[0:3], s32
;> buffer_load_dword v2, off, s[0:3], s32 offset:4
;> s_mov_b64 exec, vcc
;> s_waitcnt vmcnt(0)
;> s_setpc_b64 s[30:31]
;> gfx1030:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> s_or_saveexec_b32 vcc_lo, -1
;> buffer_store_dword v1, off, s[0:3], s32
;> buffer_store_dword v2, off, s[0:3], s32 offset:4
;> buffer_store_dword v3, off, s[0:3], s32 offset:8
;> s_mov_b32 exec_lo, vcc_lo
;> s_or_saveexec_b32 s4, -1
;> v_cndmask_b32_e64 v1, 0, v0, s4
;> v_add_nc_u32_dpp v2, v1, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> v_add_nc_u32_dpp v2, v2, v2 row_shr:2 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> v_add_nc_u32_dpp v2, v2, v2 row_shr:4 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> v_add_nc_u32_dpp v3, v2, v2 row_shr:8 row_mask:0xf bank_mask:0xf bound_ctrl:1
;> v_permlanex16_b32 v2, v3, -1, -1 op_sel:[1,0]
;> v_add_nc_u32_dpp v3, v2, v3 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;> v_sub_nc_u32_e32 v1, v3, v1
;> v_readlane_b32 s5, v3, 31
;> s_mov_b32 exec_lo, s4
;> v_mov_b32_e32 v0, v1
;> s_ff1_i32_b32 s4, exec_lo
;> s_lshl_b32 s4, 1, s4
;> s_and_saveexec_b32 vcc_lo, s4
;> v_mov_b32_e32 v4, s16
;> v_mov_b32_e32 v5, s5
;> ds_add_rtn_u32 v4, v4, v5
;> s_mov_b32 exec_lo, vcc_lo
;> s_waitcnt lgkmcnt(0)
;> v_readfirstlane_b32 s4, v4
;> v_add_nc_u32_e32 v0, s4, v0
;> s_or_saveexec_b32 vcc_lo, -1
;> buffer_load_dword v1, off, s[0:3], s32
;> buffer_load_dword v2, off, s[0:3], s32 offset:4
;> buffer_load_dword v3, off, s[0:3], s32 offset:8
;> s_mov_b32 exec_lo, vcc_lo
;> s_waitcnt vmcnt(0)
;> s_setpc_b64 s[30:31]

; on: gfx906 gfx90a gfx1100
define <2 x float> @scale_pair(<2 x float> %a, float %factor, <2 x float> %b) {
  %one = insertelement <2 x float> poison, float %factor, i32 0
  %both = shufflevector <2 x float> %one, <2 x float> poison, <2 x i32> zeroinitializer
  %result = call <2 x float> @llvm.fma.v2f32(<2 x float> %a, <2 x float> %both, <2 x float> %b)
  ret <2 x float> %result
}
;> gfx906:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_fma_f32 v0, v0, v2, v3
;> v_fma_f32 v1, v1, v2, v4
;> s_setpc_b64 s[30:31]
;> gfx90a:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_mov_b32_e32 v6, v3
;> v_mov_b32_e32 v7, v4
;> v_pk_fma_f32 v[0:1], v[0:1], v[2:3], v[6:7] op_sel_hi:[1,0,1]
;> s_setpc_b64 s[30:31]
;> gfx1100:
;> s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
;> v_fma_f32 v0, v0, v2, v3
;> v_fma_f32 v1, v1, v2, v4
;> s_setpc_b64 s[30:31]
