//! Assembly text: what is understood, what is refused, and that nothing panics.

use proptest::prelude::*;

use super::*;

const IDENTITY: &str = "define i32 @f(i32 %a) { ret i32 %a }";

#[test]
fn comments_directives_and_other_functions_are_passed_over() {
    let text = r#"
        # A comment.
        .amdgcn_target "amdgcn-amd-amdhsa--gfx900"
        .type "a; b",@function
    "a; b": s_waitcnt 0 /* one
        more */
        .p2align 2
        s_branch .Lend // over data
        .long 0
    .Lend: s_setpc_b64 s[30:31] ; it's done
    other: v_unknown v0
        .amdgpu_metadata
    other: "
        .end_amdgpu_metadata"#;
    let module = module(&IDENTITY.replace("@f", r#"@"a; b""#));
    assert_agrees(&verifier().verify(&module, &module.functions()[0], &assembly(text), None), "a quoted name");
}

#[test]
fn a_malformed_file_gets_its_line() {
    for (text, expected) in [
        ("f:\n  f:", "test.s:2:3: the label `f` is already defined"),
        ("\n/* open", "test.s:2:1: expected `*/` after this"),
        (".ident \"open\n\"", "test.s:1:8: this string is never closed"),
        (".rept 2\n.endr", "test.s:1:1: `.rept` is not supported; expand it first, with `llvm-mc`"),
    ] {
        assert_eq!(Assembly::parse(Source::new("test.s", text)).unwrap_err().to_string(), expected);
    }
}

#[test]
fn what_is_not_understood_is_not_judged() {
    for (line, words) in [
        ("v_unknown v0", "`v_unknown v0` (test.s:3) is not an instruction"),
        (".long 0xbf800000", "is not an instruction"),
        ("mask_and s[0:1], vcc, vcc", "is not an instruction"),
        ("v_mov_b32 v1, v0 row_xmask:1", "`row_xmask`"),
        ("v_mov_b32_dpp v1, v0", "no DPP control"),
        ("v_add_u32_dpp v1, v0, s4 row_shr:1", "no DPP form"),
        ("ds_read_b32 v1, v0 gds", "too many"),
        ("buffer_load_dwordx2 v[1:2], off, s[0:3], s32", "is not an instruction"),
        ("s_add_u32 s4, s4, nowhere@rel32@lo+4", "the symbol `nowhere`"),
        ("s_mov_b32 s4, loop\n.set loop, loop+1", "nests too deeply"),
        ("v_mov_b32 v1", "too few"),
        ("v_mov_b32 v1, v0, v0", "too many"),
        ("v_mov_b32 v256, v0", "cannot be read"),
        ("v_mov_b32 s4, v0", "1 VGPR"),
        ("v_mov_b32 v1, 0x100000000", "does not fit"),
        ("s_mov_b64 s[5:6], 0", "cannot have s[5:6]"),
        ("v_add_u32 v1, -v0, v0", "not a float"),
        ("v_add_f32 v1, s4, s5", "encoding"),
        ("v_fma_f32 v1, v0, v0, 1.5", "encoding"),
        ("v_cmp_eq_u32_e32 s[4:5], v0, v0", "encoding"),
        ("s_cbranch_scc1 nowhere", "no label"),
    ] {
        assert_not_judged(&verify_f(IDENTITY, line, None), words, line);
    }
    let module = module(IDENTITY);
    let verdict = verifier().verify(&module, &module.functions()[0], &assembly(""), None);
    assert_not_judged(&verdict, "does not define `f`", "an empty file");
    let calling = "declare void @g()  define void @f() { call void @g()  ret void }";
    assert_not_judged(&verify_f(calling, "", None), "`call void @g()` (test.ll:1)", "a call");
}

#[test]
fn numbers_are_read_by_the_type_of_their_operand() {
    let module = module("define i64 @f() { ret i64 0 }");
    for (body, expected) in [
        ("v_add_f32 v0, 1, v1", 1),
        ("v_add_f32 v0, neg(1.5), v1", 0xbfc0_0000),
        ("v_add_u32 v0, 1.0, v1", 0x3f80_0000),
        ("v_add_u32 v0, 010, v1", 8),
        ("v_add_f16 v0, 0.15915494, v1", 0x3118),
        ("v_add_u16 v0, -1, v1", 0xffff),
        ("v_add_u16 v0, 1.0, v1", 0),
        ("v_pk_add_f16 v0, 1.0, v1", 0x3c00),
        ("v_pk_add_u16 v0, -2, v1", 0xffff_fffe),
        ("v_floor_f64 v[0:1], 0x40590000", 0x4059 << 48),
        ("v_floor_f64 v[0:1], -1e+2", 0xc059 << 48),
        ("v_lshlrev_b64 v[0:1], 0, -2", u64::MAX - 1),
        ("s_mov_b64 s[4:5], 0xffffff00\nv_lshlrev_b64 v[0:1], 0, s[4:5]", 0xffff_ff00),
        ("s_movk_i32 s4, 0xff00\nv_mov_b32 v0, s4", 0xffff_ff00),
        ("v_mov_b32_sdwa v0, -2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", 0xffff_fe00),
        ("v_mov_b32 v0, (1+2&6)*max(2, k)\n.set k, 1<<3", 24),
        ("v_add_f32 v0, 4.0, v1 clamp", 0x3f80_0000),
        ("v_add_f32 v0, 1.0, v1 mul:2", 0x3f80_0000),
    ] {
        let code = code_of_f(&format!("v_mov_b32 v1, 0\n{body}"));
        let result = verifier().run(&module, &module.functions()[0], &code, &[""; 0]);
        assert_eq!(result.map(|it| it.bits().low_u64()), Ok(expected), "{body}");
    }
}

/// A line with any mnemonic, and operands and options that are each well formed or nearly so.
fn instruction() -> impl Strategy<Value = String> {
    let mnemonics: Vec<&str> = wavesat::target::Isa::get().instructions().iter().map(|it| &*it.name).collect();
    let register = r"v[01]|v255|s4|v\[0:[0-3]\]|s\[4:5\]|s\[0:[37]\]|vcc|exec(_hi)?|m0|src_shared_base";
    let operand = format!(r"({register}|{register}|off|f|-?[01](\.5)?|0xffff|-\|v0\||sext\(v0\)|-v\[0:1\])");
    let option = r"clamp|op_sel(_hi)?:\[[01],1,1,1\]|(dst|src0|src1)_sel:(BYTE_3|WORD_1)|offset:-?8|vmcnt\(1\)|glc|offen|row_shr:1|gpr_idx\(DST\)";
    let rest = format!("(_e32|_e64|_sdwa)? {operand}(, {operand}){{0,4}}( ({option}))?");
    (prop::sample::select(mnemonics), prop::string::string_regex(&rest).unwrap()).prop_map(|(a, b)| format!("{a}{b}"))
}

fn survives(text: &str) {
    let module = module(IDENTITY);
    if let Ok(assembly) =
        Assembly::parse(Source::new("test.s", format!("f: s_waitcnt 0\n{text}\ns_setpc_b64 s[30:31]")))
    {
        verifier().waves(1).verify(&module, &module.functions()[0], &assembly, None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_instruction_panics(line in instruction()) {
        survives(&line);
    }

    #[test]
    fn no_text_panics(text in r#"(v_add_f32 |s_nop |\.set |\.data\n|\.zero |\.asciz |\.comm |\.p2align |f@rel32|[vs]\[?|0x|[-+|()\[\]:,;."\\/*# \n0-9eé]|\PC){0,16}"#) {
        survives(&text);
    }
}
