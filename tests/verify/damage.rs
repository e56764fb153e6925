//! Right code agrees, and no longer does once it is damaged.

use super::*;

const WRONG_RESULT: &str = "the IR gives";

/// The function, a piece of its code, what replaces that, and words of the verdict.
const DAMAGE: &[(&str, &str, &str, &str)] = &[
    // Swapped operands.
    ("affine", "v0, v2, v1", "v0, v1, v2", WRONG_RESULT),
    ("uniform", "s4, s16, s17", "s4, s17, s16", WRONG_RESULT),
    ("crossed", "op_sel:[1,0] op_sel_hi:[0,0]", "op_sel:[0,0] op_sel_hi:[1,0]", WRONG_RESULT),
    // A changed constant, even by one ulp, or a changed modifier.
    ("affine", "0x3e8", "0x3e9", WRONG_RESULT),
    ("threshold", "0x449a5000", "0x449a5001", WRONG_RESULT),
    ("threshold", "v_cmp_lt_f32", "v_cmp_nge_f32", WRONG_RESULT),
    ("crossed", "op_sel_hi:[0,0]", "op_sel_hi:[0,1]", WRONG_RESULT),
    ("replace_byte", "UNUSED_PRESERVE", "UNUSED_PAD", WRONG_RESULT),
    ("subtract_to_zero", " clamp", "", WRONG_RESULT),
    ("store_if_odd", "offset:12", "offset:14", "the IR leaves"),
    // A dropped instruction, which leaves garbage.
    ("affine", "s_movk_i32 s4, 0x3e8", "", WRONG_RESULT),
    ("search", "v_mov_b32 v3, 0", "", WRONG_RESULT),
    ("search", "v_addc_co_u32 v1, vcc, 0, v1, vcc", "", WRONG_RESULT),
    ("add_wide", "v_addc_co_u32_e32 v1, vcc, v1, v3, vcc", "v_add_u32 v1, v1, v3", WRONG_RESULT),
    // The sign of a NaN that arithmetic made is not known, and a NaN that is moved keeps its bits.
    ("square_magnitude", "v_and_b32 v0, 0x7fffffff, v0", "", "apart from the bits 0x3fffff"),
    ("threshold", "v_cndmask_b32_e64 v0, v0, -v1", "v_mul_f32 v1, -1.0, v1\nv_cndmask_b32 v0, v0, v1", WRONG_RESULT),
    // The calling convention.
    ("affine", "s4", "s34", "callee-saved register s34"),
    ("affine", "v2", "v40", "callee-saved register v40"),
    ("affine", "s4", "s30", "does not go to the return address"),
    (
        "search",
        "v_mov_b32 v3, 0",
        "s_mov_b64 exec, -1\nv_mov_b32 v3, 0\ns_mov_b64 exec, s[4:5]",
        "v3 is changed in a lane",
    ),
    ("store_if_odd", "s_or_b64 exec, exec, s[4:5]", "", "EXEC was"),
    ("halve", "v_bfe_u32 v0, v0, 1, 7", "v_lshrrev_b32 v0, 1, v0", "`zeroext`"),
    ("halve", "1, 7", "1, 8", WRONG_RESULT),
    ("affine", "s_setpc_b64 s[30:31]", "", "falls off the end"),
    // Waits.
    ("affine", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)", "", "the caller's loads"),
    ("search", "s_waitcnt vmcnt(0)\n", "\n", "reads v4 before a wait"),
    ("two_loads", "vmcnt(1)", "vmcnt(2)", "reads v1 before a wait"),
    ("two_loads", "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(1)\nv_mov_b32 v2, 0", "overwrites v2"),
    ("two_loads", "s_setpc", "global_load_dword v1, v0, s[16:17]\ns_setpc", "returns with v1"),
    // Hazards.
    ("divide", "s_nop 2", "s_nop 1", "lacks 1 of the 4 wait states of the `division-flag` hazard"),
    (
        "two_loads",
        "v_mov_b32 v0, 0",
        "v_mov_b32 v0, s16\nv_readfirstlane_b32 s16, v0\nv_mov_b32 v0, 0",
        "scalar-address",
    ),
    // Memory and loops.
    ("store_if_odd", "global_store_short", "global_store_dword", "where the IR stores nothing"),
    ("affine", "s_setpc_b64 s[30:31]", ".Lagain: s_branch .Lagain", "has not returned"),
];

#[test]
fn right_code_agrees() {
    let (module, assembly) = (module(CORRECT_IR), assembly(CORRECT_CODE));
    for function in module.definitions() {
        assert_agrees(&verifier().verify(&module, function, &assembly, None), function.name());
        assert_agrees(&verifier().seed(1).verify(&module, function, &assembly, Some(&[])), function.name());
    }
}

#[test]
fn damaged_code_differs() {
    let module = module(CORRECT_IR);
    for &(name, piece, replacement, words) in DAMAGE {
        let code = CORRECT_CODE.split("\n\n").find(|code| code.contains(&format!("\n{name}:"))).unwrap();
        assert!(code.contains(piece), "{name} has no `{piece}`");
        let damaged = assembly(&code.replace(piece, replacement));
        let verdict = verifier().verify(&module, module.function(name).unwrap(), &damaged, None);
        assert_differs(&verdict, words, &format!("{name} with `{replacement}` for `{piece}`"));
    }
}

#[test]
fn a_verdict_is_one_line_that_says_where_and_repeats() {
    let ir = "define i1 @f(i8 zeroext %x) { %r = icmp ult i8 %x, 100  ret i1 %r }";
    let verdict = |body| verify_f(ir, body, None).to_string();
    let wrong = "v_cmp_ge_u32 vcc, 100, v0\nv_cndmask_b32 v0, 0, 1, vcc";
    assert_eq!(
        verdict(wrong),
        "differ in the emulator: for %x = 0x64 (100), the IR gives 0x0 (false) and the assembly 0x1 (true)"
    );
    assert_eq!(
        verdict("global_load_dword v0, v[2:3], off").split_once(" 0x").unwrap().0,
        "differ in the emulator: `global_load_dword v0, v[2:3], off` (test.s:3) reaches"
    );
    let right = wrong.replace("ge", "gt");
    assert_eq!(verify_f(ir, &right, None), verify_f(ir, &right, None));
}
