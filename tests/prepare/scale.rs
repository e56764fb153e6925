//! Functions so long that a quadratic pass would not finish, or a recursive one would overflow the stack.

use super::*;

const LENGTH: usize = 30_000;

/// The instructions that are left of a body, which starts in `%b0` and ends in the block after the last step.
fn instructions_left(entry: impl Fn(usize) -> String, step: impl Fn(usize, usize) -> String, end: &str) -> usize {
    let entry: String = (0..=LENGTH).map(entry).collect();
    let steps: String = (0..LENGTH).map(|at| format!("b{at}:\n{}\n", step(at, at + 1))).collect();
    let module = module(&format!(
        "define i32 @f(i32 %x, i1 %c, ptr addrspace(1) %p) {{\n{entry}br label %b0\n{steps}b{LENGTH}:\n{end}\n}}"
    ));
    prepared(&module, &module.functions()[0]).function().instructions.len()
}

#[test]
fn many_variables_and_many_exits_need_no_phis() {
    let slot = |at| format!("%v{at} = alloca i32, addrspace(5)\n");
    let step = |at, next| {
        format!(
            "%old{at} = load i32, ptr addrspace(5) %v{at}
             %new{at} = xor i32 %old{at}, %x
             store i32 %new{at}, ptr addrspace(5) %v{next}
             br i1 %c, label %exit, label %b{next}"
        )
    };
    let end = format!("%r = load i32, ptr addrspace(5) %v{LENGTH}\nret i32 %r\nexit:\nret i32 0");
    assert_eq!(instructions_left(slot, step, &end), 2 * LENGTH + 2);
}

#[test]
fn a_long_chain_becomes_one_block() {
    let step = |at, next| {
        format!("br label %c{at}\nc{at}:\n%v{next} = phi i32 [%v{at}, %b{at}]\nbr i1 true, label %b{next}, label %b0")
    };
    let entry = |at| if at == 0 { "%v0 = add i32 %x, 1\n".to_owned() } else { String::new() };
    assert_eq!(instructions_left(entry, step, &format!("ret i32 %v{LENGTH}")), 2);
}

#[test]
fn a_long_walk_of_a_flat_pointer_stays_linear() {
    let entry =
        |at| if at == 0 { "%p0 = addrspacecast ptr addrspace(1) %p to ptr\n".to_owned() } else { String::new() };
    let step = |at, next| {
        format!("%p{next} = getelementptr i32, ptr %p{at}, i32 1\nstore i32 %x, ptr %p{next}\nbr label %b{next}")
    };
    assert_eq!(instructions_left(entry, step, &format!("%r = load i32, ptr %p{LENGTH}\nret i32 %r")), 2 * LENGTH + 1);
}

#[test]
fn a_loop_with_many_entries_is_not_copied() {
    let cases: String = (1..LENGTH).map(|at| format!("i32 {at}, label %b{at}\n")).collect();
    let entry = |at| if at == 0 { format!("switch i32 %x, label %on [{cases}]\non:\n") } else { String::new() };
    let step = |at, next| format!("store i32 {at}, ptr addrspace(1) %p\nbr label %b{next}");
    assert!(instructions_left(entry, step, "br i1 %c, label %b0, label %exit\nexit:\nret i32 0") < 5 * LENGTH);
}
