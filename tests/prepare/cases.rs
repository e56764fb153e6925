//! Functions written for one pass each.

use wavesat::ir::{Instruction, RmwOp};

use super::*;

const CASES: &str = include_str!("cases.ll");

#[test]
fn each_case_has_the_instructions_that_it_says() {
    let module = module(CASES);
    let expectations: Vec<&str> = CASES.lines().filter_map(|line| line.strip_prefix("; left: ")).collect();
    assert_eq!(expectations.len(), module.definitions().count());
    for (function, expected) in module.definitions().zip(expectations) {
        let draft = prepared(&module, function);
        let (module, function) = (draft.module(), draft.function());
        let kind = |instruction: &Instruction| {
            let pointer = instruction.pointer_operand().map(|at| module.type_of(function, instruction.operands[at]));
            let space = pointer.and_then(|ty| module.types().address_space(ty));
            format!("{}{}", instruction.op.name(), space.map_or(String::new(), |space| format!(".{space}")))
        };
        let kinds: Vec<String> = function.instructions.iter().map(kind).collect();
        for (name, count) in expected.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            let found = kinds.iter().filter(|kind| *kind == name).count();
            assert_eq!(found.to_string(), count, "{name} in @{}: {kinds:?}", function.name());
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_cases_keep_their_meaning() {
    check_against_llc(CASES);
}

fn atomics() -> String {
    let mut functions = Vec::new();
    for (space, align) in [(0, ""), (1, ""), (3, ""), (1, ", align 8")] {
        let pointer = format!("ptr addrspace({space}) %p");
        for op in RmwOp::ALL {
            let types =
                if op.is_float() { ["half", "float", "double", "<2 x half>"] } else { ["i8", "i16", "i32", "i64"] };
            functions.extend(types.map(|ty| {
                format!(
                    "{ty} @f({pointer}, {ty} %v) {{ %r = atomicrmw {} {pointer}, {ty} %v seq_cst{align} ret {ty} %r }}",
                    op.name()
                )
            }));
        }
        // With so few values the exchange often succeeds.
        functions.extend(["i8", "i16", "i64"].map(|ty| {
            format!(
                "{{{ty}, i1}} @f({pointer}, {ty} %v, i1 %c) {{
                   %old = load {ty}, {pointer}
                   %expected = select i1 %c, {ty} %old, {ty} 1
                   %r = cmpxchg {pointer}, {ty} %expected, {ty} %v acq_rel acquire{align}
                   ret {{{ty}, i1}} %r
                 }}"
            )
        }));
    }
    functions
        .iter()
        .enumerate()
        .map(|(at, text)| format!("define {}\n", text.replacen("@f", &format!("@f{at}"), 1)))
        .collect()
}

#[test]
fn every_atomic_becomes_what_the_hardware_has() {
    let module = module(&atomics());
    module.definitions().for_each(|function| drop(prepared(&module, function)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_atomic_keeps_its_meaning() {
    check_against_llc(&atomics());
}

#[test]
fn compiled_code_agrees_with_the_original() {
    check_compiled(CASES);
    check_compiled(&atomics());
}

#[test]
fn a_function_that_needs_nothing_is_not_copied() {
    let module = module(&std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/search.ll")).unwrap());
    let function = module.definitions().next().unwrap();
    assert!(std::ptr::eq(prepared(&module, function).function(), function));
}

#[test]
fn refinements_name_the_instructions_of_the_original() {
    let text = "define float @f(float %x, float %y) {
                  %unused = fadd float %x, %y
                  %slot = alloca float, addrspace(5)
                  store float %y, ptr addrspace(5) %slot
                  %z = load float, ptr addrspace(5) %slot
                  %r = fdiv afn float %x, %z
                  ret float %r
                }";
    let compiled = Compiler::new("gfx900").unwrap().with_refinements().compile(&module(text)).unwrap();
    assert_eq!(compiled.functions[0].refinements.iter().map(|it| it.site.0.index()).collect::<Vec<_>>(), [4]);
}

#[test]
fn what_no_pass_can_rewrite_is_named_with_its_place() {
    for (line, expected) in [
        ("atomicrmw add ptr %p, i128 1 monotonic", "an atomic access of 16 bytes"),
        ("%r = load atomic i32, ptr %p acquire, align 2", "an atomic access of 4 bytes that are aligned to 2"),
        ("atomicrmw add ptr addrspace(4) null, i32 1 monotonic", "an atomic write to constant memory"),
        ("store [4000000000 x i8] zeroinitializer, ptr %p", "an aggregate value of more than"),
        ("indirectbr ptr %p, []", "`indirectbr`"),
    ] {
        let module = module(&format!("define void @f(ptr %p) {{\n{line}\nret void\n}}"));
        let error = Compiler::new("gfx900").unwrap().prepare(&module, &module.functions()[0]).unwrap_err();
        assert!(error.to_string().starts_with(&format!("test.ll:2:1: cannot compile `@f`: {expected}")), "{error}");
    }
}
