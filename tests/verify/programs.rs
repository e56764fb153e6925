//! `llc`'s code for kernels, calls and memory agrees, and no longer does once it is damaged.

use super::*;

const WRONG_RESULT: &str = "the IR gives";
const WRONG_MEMORY: &str = "the IR leaves";

/// The function, the first piece of text after its label that is replaced, what replaces it, and words of the verdict.
const DAMAGE: &[(&str, &str, &str, &str)] = &[
    // Waits, barriers and hazards.
    ("reverse", "s_waitcnt lgkmcnt(0)", "", "reads s2 before a wait"),
    ("reverse", "s_waitcnt lgkmcnt(0)", "s_waitcnt lgkmcnt(1)", "reads s2 before a wait"),
    ("reverse", "s_waitcnt lgkmcnt(0)\n\ts_barrier", "s_barrier", "before a wait for `ds_write_b32`"),
    ("reverse", "s_barrier", "", WRONG_MEMORY),
    ("anywhere", "vmcnt(0) lgkmcnt(0)", "vmcnt(0)", "reads v3 before a wait"),
    ("caller", "vmcnt(6)", "vmcnt(7)", "reads v3 before a wait"),
    ("caller", "s_nop 0", "s_load_dword s20, s[8:9], 0\ns_load_dword s8, s[8:9], 0", "replayed-scalar-clause"),
    // What the descriptor and the metadata say.
    ("reverse", "next_free_vgpr 5", "next_free_vgpr 4", "uses v4"),
    ("reverse", "next_free_sgpr 15", "next_free_sgpr 14", "uses s14"),
    ("reverse", "reserve_vcc 1", "reserve_vcc 0", "uses vcc"),
    ("reverse", ".vgpr_count:     5", ".vgpr_count: 4", "uses v4"),
    ("caller", "next_free_sgpr 33", "next_free_sgpr 32", "uses s32"),
    ("reverse", "group_segment_fixed_size 1024", "group_segment_fixed_size 512", "but the metadata has 1024"),
    ("reverse", "user_sgpr_queue_ptr 1", "user_sgpr_queue_ptr 0", "in no buffer"),
    ("reverse", "workgroup_id_x 1", "workgroup_id_x 0", "the assembly"),
    ("reverse", "hidden_group_size_x", "hidden_none", "reaches"),
    ("reverse", "global_buffer", "by_value", "is not a `global_buffer` of 8 bytes"),
    ("reverse", "max_flat_workgroup_size: 256", "max_flat_workgroup_size: 128", "does not allow"),
    ("arguments", "workitem_id 2", "workitem_id 0", "the assembly"),
    ("arguments", "0x14", "0x10", WRONG_MEMORY),
    // LDS and the stack.
    ("reverse", "ds_write_b32 v4, v3", "ds_write_b32 v4, v3 offset:1024", "past the end of the work-group's LDS"),
    ("dynamic_local", "0x400", "0", WRONG_MEMORY),
    ("caller", "s_add_u32 s0, s0, s17", "s_add_u32 s0, s0, 0", "not that of the wave's scratch memory"),
    ("caller", "0x2800", "0x2700", "not aligned to 16 bytes"),
    ("flat_stack", "flat_scratch_lo, s12", "flat_scratch_lo, s13", "`flat_scratch` is not the wave's"),
    ("flat_stack", "src_private_base", "src_shared_base", "LDS"),
    ("anywhere", "flat_store_dword v[0:1], v2", "global_store_dword v[0:1], v2, off", "in no buffer"),
    // Data and relocations.
    ("tables", ".Lprimes@rel32@lo+4", ".Lprimes@rel32@lo+6", WRONG_RESULT),
    ("tables", ".Lprimes@rel32@hi+12", "0", "in no buffer"),
    ("tables", "greeting@gotpcrel32@hi", "greeting@rel32@hi", "reaches"),
    ("tables", ".short\t17", ".short 18", WRONG_RESULT),
    ("tables", "\\377", "\\376", WRONG_RESULT),
    ("ticket", ".data\n", ".section .rodata\n", "may only be read"),
    ("through_table", ".quad\ttwice", ".quad negated", WRONG_RESULT),
    // Calls.
    ("tail", "twice@rel32@lo+4", "twice@rel32@lo+8", "does not go to"),
    ("caller", "s32 offset:8", "s32 offset:12", WRONG_MEMORY),
    ("caller", "v_or3_b32 v31", "v_or3_b32 v30", "the assembly"),
    ("checked", "s_trap 2", "", "the IR traps and the assembly does not"),
    ("checked", "0x3e9", "0x3e8", "traps, where the IR does not"),
    // Operands.
    ("mixed", "op_sel:[0,1,0]", "op_sel:[0,0,0]", WRONG_RESULT),
    ("indexed", "gpr_idx(DST)", "gpr_idx(SRC0)", WRONG_RESULT),
];

fn verify_named(name: &str, code: &Assembly) -> Verdict {
    let module = module(PROGRAMS_IR);
    verifier().verify(&module, module.function(name).unwrap(), code, None)
}

#[test]
fn right_code_agrees() {
    let module = module(PROGRAMS_IR);
    for (function, verdict) in verifier().verify_all(&module, &assembly(PROGRAMS_CODE)) {
        assert_agrees(&verdict, function.name());
    }
}

#[test]
fn damaged_code_differs() {
    for &(name, piece, replacement, words) in DAMAGE {
        let (before, code) = PROGRAMS_CODE.split_at(PROGRAMS_CODE.find(&format!("\n{name}:")).unwrap());
        assert!(code.contains(piece), "{name} has no `{piece}`");
        let damaged = assembly(&format!("{before}{}", code.replacen(piece, replacement, 1)));
        assert_differs(&verify_named(name, &damaged), words, &format!("{name} with `{replacement}` for `{piece}`"));
    }
}

#[test]
fn a_fixed_stack_must_be_large_enough() {
    let fixed = PROGRAMS_CODE.replace("dynamic_stack 1", "dynamic_stack 0").replace("stack: true", "stack: false");
    assert_agrees(&verify_named("caller", &assembly(&fixed)), "as it is");
    let higher = assembly(&fixed.replace("s32, 0x2800", "s32, 0x3000"));
    assert_differs(&verify_named("caller", &higher), "past the end of the scratch memory", "higher up");
}

#[test]
fn a_later_file_replaces_functions_and_keeps_its_own_labels() {
    let linked = |shift: u32| {
        let callee = format!(
            ".globl twice\ntwice: s_waitcnt 0\ns_branch .LBB15_2\n.LBB15_2: v_lshlrev_b32 v0, {shift}, v0\ns_setpc_b64 s[30:31]"
        );
        Assembly::link([Source::new("caller.s", PROGRAMS_CODE), Source::new("callee.s", callee)]).unwrap()
    };
    for caller in ["tail", "through_table"] {
        assert_agrees(&verify_named(caller, &linked(1)), caller);
        assert_differs(&verify_named(caller, &linked(2)), WRONG_RESULT, caller);
    }
}

#[test]
fn a_kernel_needs_its_descriptor_and_its_metadata() {
    for (piece, words) in [(".amdhsa_kernel reverse", "no `.amdhsa_kernel`"), ("reverse.kd", "no metadata")] {
        let code = assembly(&PROGRAMS_CODE.replace(piece, &piece.replace("reverse", "other")));
        assert_not_judged(&verify_named("reverse", &code), words, piece);
    }
}

#[test]
fn refinements_are_replayed_in_callees() {
    let module = module(
        "define float @g(float %a, float %b) { %r = call float @llvm.fmuladd(float %a, float %b, float %a)  ret float %r }
         define float @f(float %a, float %b) { %r = call float @g(float %a, float %b)  ret float %r }",
    );
    let verdict = |body: &str| {
        let code = format!("f: s_waitcnt 0\n{body}\ns_setpc_b64 s[30:31]");
        let f = module.function("f").unwrap();
        verifier().verify_with(&module, f, &assembly(&code), |_| Some(&[]))
    };
    let verdicts = ["v_fma_f32 v0, v0, v1, v0", "v_mul_f32 v1, v0, v1\nv_add_f32 v0, v0, v1"].map(verdict);
    // Only the reference result will do, where for other code either would.
    assert_agrees(&verdicts[0], "fused");
    assert_differs(&verdicts[1], WRONG_RESULT, "not fused");
}
