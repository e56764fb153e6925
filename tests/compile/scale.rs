//! Long and deep functions. No stage may recurse on their size, so they compile on a test thread's small stack.

use super::*;

fn check(body: &str, last: &str) -> Compiled {
    let module = module(&format!("define i32 @f(i32 %v0, i32 %k) {{\n{body}ret i32 {last}\n}}"));
    let compiled = compiler().compile(&module).unwrap();
    agreement(verifier().waves(1), &module, &compiled, &compiled.assembly).unwrap();
    compiled
}

#[test]
fn a_long_chain_needs_few_registers() {
    let step = |at: usize| format!("%v{} = {} i32 %v{at}, %k\n", at + 1, ["mul", "xor", "sub"][at % 3]);
    let compiled = check(&(0..100_000).map(step).collect::<String>(), "%v100000");
    assert!(compiled.functions[0].usage.vgprs <= 4, "{:?}", compiled.functions);
}

#[test]
fn the_low_words_of_a_long_sum_do_not_run_ahead() {
    let step = |at: usize| format!("%v{} = add i64 %v{at}, %{}\n", at + 1, ["j", "k"][at % 2]);
    let body: String = (0..3000).map(step).collect();
    let module = module(&format!("define i64 @f(i64 %v0, i64 %j, i64 %k) {{\n{body}ret i64 %v3000\n}}"));
    for name in ["gfx900", "gfx942", "gfx1100"] {
        let compiled = Compiler::new(name).unwrap().compile(&module).unwrap();
        assert!(!compiled.assembly.contains("v_writelane"), "{name}");
    }
}

/// As a tree this would have 2^2000 leaves.
#[test]
fn shared_values_are_computed_once() {
    let step = |at| format!("%s{at} = lshr i32 %v{at}, 3\n%v{} = sub i32 %s{at}, %v{at}\n", at + 1);
    let compiled = check(&(0..2000).map(step).collect::<String>(), "%v2000");
    assert!(instructions(&compiled.assembly).count() <= 2 * 2000 + 2);
}

#[test]
fn a_long_row_of_branches_needs_few_registers() {
    let step = |at| {
        format!(
            "%c{at} = icmp ult i32 %v{at}, %k
             br i1 %c{at}, label %t{at}, label %j{next}
             t{at}:
             %w{at} = mul i32 %v{at}, %k
             br label %j{next}
             j{next}:
             %v{next} = phi i32 [ %w{at}, %t{at} ], [ %v{at}, %j{at} ]\n",
            next = at + 1
        )
    };
    let compiled = check(&format!("j0:\n{}", (0..1000).map(step).collect::<String>()), "%v1000");
    assert!(compiled.functions[0].usage.vgprs <= 4, "{:?}", compiled.functions);
}
