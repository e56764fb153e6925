//! The files of `examples/`: each is right, and takes the path through the compiler that it is there to show.

use std::collections::BTreeSet;

use wavesat::OptLevel;

use super::*;

/// The instructions of an example, each as its mnemonic and its operands.
fn code_of(example: &str) -> Vec<(String, Vec<String>)> {
    let compiled = verified(&module(&read(in_project("examples").join(example))));
    let split = |line: &str| {
        let mut words = line.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned);
        (words.next().unwrap(), words.collect())
    };
    instructions(&compiled.assembly).map(split).collect()
}

#[track_caller]
fn assert_in_order(example: &str, prefixes: &[&str]) {
    let code = code_of(example);
    let mut rest = code.iter();
    for prefix in prefixes {
        assert!(rest.any(|(mnemonic, _)| mnemonic.starts_with(prefix)), "no `{prefix}` in its place in {code:?}");
    }
}

#[test]
fn every_example_agrees_at_every_level() {
    for path in ir_files("examples") {
        let module = module(&read(&path));
        for level in [OptLevel::O1, OptLevel::O2, OptLevel::O3] {
            for (_, verdict) in compiler().level(level).verify(&module, &verifier()) {
                assert!(matches!(verdict, Verdict::Agree { .. }), "{path:?} at {level:?}: {verdict}");
            }
        }
    }
}

#[test]
fn a_long_division_uses_pairs_and_carries() {
    assert_in_order("divide.ll", &["v_rcp", "v_mad_u64_u32", "v_addc_co_u32"]);
}

#[test]
fn uniform_work_goes_to_the_scalar_unit() {
    assert_in_order("uniform.ll", &["s_mul_i32", "v_"]);
}

/// The emulator does not check the constant bus.
#[test]
fn a_vector_instruction_reads_one_scalar_register() {
    let vector = code_of("uniform.ll").into_iter().filter(|(mnemonic, _)| mnemonic.starts_with("v_"));
    let scalars = |(_, operands): (_, Vec<String>)| {
        operands.iter().skip(1).filter(|operand| operand.starts_with('s')).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(vector.map(scalars).max(), Some(1));
}

#[test]
fn a_search_loads_and_waits_in_a_masked_loop() {
    assert_in_order("search.ll", &[".LBB", "global_load_dword", "s_waitcnt", "s_cbranch_execnz"]);
}

#[test]
fn a_name_with_quotes_and_backslashes_can_be_verified() {
    let compiled = verified(&module(r#"define i32 @"a\22b\5C\22"(i32 %x) { ret i32 %x }"#));
    assert_eq!(compiled.functions[0].name, r#"a"b\""#);
}

#[test]
fn a_negated_product_keeps_the_nan_of_the_product() {
    let compiled = verified(&module(
        "define { float, float } @f(float %a, float %b) {
           %product = fmul float %a, %b
           %negated = fneg float %product
           %one = insertvalue { float, float } poison, float %product, 0
           %both = insertvalue { float, float } %one, float %negated, 1
           ret { float, float } %both
         }",
    ));
    assert_eq!(compiled.assembly.matches("v_mul_f32").count(), 1, "{}", compiled.assembly);
}

/// Rules fold the test of one of these bits back into the bit, so only a copy from its register makes it a lane mask.
#[test]
fn a_bit_of_a_chosen_constant_can_be_a_condition() {
    let (ones, far) = (format!("u0x1{}", "f".repeat(37)), format!("u0x2{}1", "0".repeat(102)));
    verified(&module(&format!(
        "define <2 x i118> @f(i1 %pick) {{
           %x = select i1 %pick, <2 x i512> splat (i512 {ones}), <2 x i512> <i512 18, i512 {far}>
           %rotated = call <2 x i512> @llvm.fshl.v2i512(<2 x i512> %x, <2 x i512> %x, <2 x i512> %x)
           %order = call <2 x i118> @llvm.scmp.v2i118.v2i512(<2 x i512> %x, <2 x i512> %rotated)
           ret <2 x i118> %order
         }}"
    )));
}
