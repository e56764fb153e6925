//! The state of a wave beyond its registers: the float mode and the stack.

use super::*;

const IDENTITY: &str = "define i32 @f(i32 %a, i32 %b) { ret i32 %a }";

#[test]
fn the_float_mode_takes_effect_and_must_be_put_back() {
    let ir = "define float @f(float %a) { %r = fmul float %a, 0.5  ret float %r }";
    let [flush, keep] = [0, 3].map(|bits| format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {bits}"));
    let halve = "v_mul_f32 v0, 0.5, v0";
    let verdict = |lines: &[&str]| verify_f(ir, &lines.join("\n"), Some(&[]));
    assert_agrees(&verdict(&[&flush, "s_nop 1", &keep, halve]), "put back first");
    assert_differs(&verdict(&[&flush, halve, "s_nop 0", &keep]), "the IR gives", "flushed");
    assert_differs(&verdict(&[halve, &flush]), "float mode", "not put back");
    assert_not_judged(&verdict(&[&keep.replace("4, 2", "0, 2")]), "subnormals", "the rounding mode");
}

#[test]
fn spills_come_back() {
    let spill = "buffer_store_dword v0, off, s[0:3], s32 offset:4\nv_mov_b32 v0, 0";
    let verdict = |reload: &str| verify_f(IDENTITY, &format!("{spill}\n{reload}"), None);
    assert_agrees(&verdict("buffer_load_dword v0, off, s[0:3], s32 offset:4\ns_waitcnt 0"), "the same slot");
    assert_differs(&verdict("buffer_load_dword v0, off, s[0:3], s32\ns_waitcnt 0"), "the IR gives", "another slot");
    assert_differs(&verdict("buffer_load_dword v0, off, s[0:3], s32 offset:4"), "before a wait", "no wait");
    assert_differs(&verdict("s_sub_u32 s4, s32, 256\nbuffer_store_dword v0, off, s[0:3], s4"), "frame", "below");
}

#[test]
fn single_lanes_are_written_whatever_exec_holds() {
    let borrow = "v_readlane_b32 s4, v40, 0\nv_writelane_b32 v40, s30, 0";
    assert_agrees(&verify_f(IDENTITY, &format!("{borrow}\nv_writelane_b32 v40, s4, 0"), None), "put back");
    assert_differs(&verify_f(IDENTITY, borrow, None), "v40", "kept");
}

#[test]
fn a_swap_exchanges() {
    assert_differs(&verify_f(IDENTITY, "v_swap_b32 v0, v1", None), "the IR gives", "once");
    assert_agrees(&verify_f(IDENTITY, "v_swap_b32 v0, v1\nv_mov_b32 v0, v1", None), "and back");
}

#[test]
fn waits_are_checked_on_paths_that_no_input_takes() {
    let with = |wait: &str| {
        let rarely = format!("buffer_load_dword v1, off, s[0:3], s32\n{wait}\n.Lskip: v_mov_b32 v1, 0");
        verify_f(IDENTITY, &format!("v_cmp_eq_u32 vcc, 0x13579bdf, v1\ns_cbranch_vccz .Lskip\n{rarely}"), None)
    };
    assert_agrees(&with("s_waitcnt vmcnt(0)"), "with the wait");
    assert_not_judged(&with(""), "on a path that no input took, `v_mov_b32 v1, 0`", "without it");
}

#[test]
fn a_clause_may_not_overwrite_what_it_reads() {
    let run = "buffer_store_dword v1, off, s[0:3], s32\nbuffer_load_dword v1, off, s[0:3], s32 offset:4";
    let with =
        |gap| verify_f(IDENTITY, &format!("{run}\n{gap}\nbuffer_load_dword v2, off, s[0:3], s32\ns_waitcnt 0"), None);
    assert_agrees(&with("s_nop 0"), "broken up");
    assert_differs(&with(""), "replayed-clause", "in one run");
}

#[test]
fn m0_makes_a_scalar_copy_relative() {
    let ir = "define i32 @f(<2 x i32> inreg %pair, i32 inreg %index) {
        %bit = and i32 %index, 1
        %x = extractelement <2 x i32> %pair, i32 %bit
        ret i32 %x
    }";
    let with =
        |gap| verify_f(ir, &format!("s_and_b32 m0, s18, 1\n{gap}\ns_movrels_b32 s4, s16\nv_mov_b32 v0, s4"), None);
    assert_agrees(&with("s_nop 0"), "after a wait state");
    assert_differs(&with(""), "unnamed-m0", "at once");
}
