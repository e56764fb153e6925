//! What is not compiled is refused by name and place, and spoils nothing else.

use super::*;

/// A module, and its one error. Every module also gets a function that does compile.
const CASES: &[(&str, &str)] = &[
    (
        "declare void @g()\ndefine void @f() {\n  call void @g()\n  ret void\n}",
        "3:3: cannot compile `@f`: a call of `@g`",
    ),
    ("define void @f(ptr %g) {\n  call void %g()\n  ret void\n}", "2:3: cannot compile `@f`: an indirect call"),
    (
        "define ptr addrspace(5) @f() {\n  %p = alloca i32, addrspace(5)\n  ret ptr addrspace(5) %p\n}",
        "2:3: cannot compile `@f`: `alloca`",
    ),
    (
        "define void @f(<31 x i32> %a,\n  i32 %b) { ret void }",
        "1:13: cannot compile `@f`: an argument or a result that is passed on the stack",
    ),
    (
        "define amdgpu_kernel void @f() { ret void }",
        "1:27: cannot compile `@f`: the `amdgpu_kernel` calling convention",
    ),
    ("@g = thread_local addrspace(1) global i32 0", "1:1: cannot compile `@g`: `thread_local`"),
    (
        "@g = external addrspace(1) global i32\ndefine i32 @f() {\n  %v = load i32, ptr addrspace(1) @g\n  ret i32 %v\n}",
        "3:3: cannot compile `@f`: the address of a global",
    ),
    (
        "define i32 @f(ptr addrspace(3) %p) {\n  %v = load i32, ptr addrspace(3) %p\n  ret i32 %v\n}",
        "2:3: cannot compile `@f`: a `load` in address space 3",
    ),
    (
        "define void @f(ptr addrspace(1) %p) {\n  store volatile i32 0, ptr addrspace(1) %p\n  ret void\n}",
        "2:3: cannot compile `@f`: a volatile or atomic `store`",
    ),
];

#[test]
fn each_refusal_has_a_name_and_a_place() {
    for (text, expected) in CASES {
        let error =
            compiler().compile(&module(&format!("{text}\ndefine void @fine() {{ ret void }}"))).expect_err(text);
        assert!(error.to_string().starts_with(&format!("test.ll:{expected}")), "{error}\nin\n{text}");
        assert_eq!(error.diagnostics.len(), 1, "{error}");
        assert_eq!(error.rest.functions.iter().map(|function| &function.name).collect::<Vec<_>>(), ["fine"]);
    }
}

#[test]
fn nothing_of_another_target_is_compiled() {
    let module = module("target triple = \"x86_64-pc-linux-gnu\"\ndefine void @f() { ret void }");
    let error = compiler().compile(&module).unwrap_err();
    assert!(error.to_string().starts_with("test.ll:1:17: this module is for \"x86_64-pc-linux-gnu\""), "{error}");
    assert!(error.rest.functions.is_empty());
}

#[test]
fn too_many_live_values_are_refused() {
    let text = "define void @f(ptr addrspace(1) %p) {
                  %v = load <64 x i32>, ptr addrspace(1) %p
                  store i32 0, ptr addrspace(1) %p
                  store <64 x i32> %v, ptr addrspace(1) %p
                  ret void
                }";
    let error = compiler().compile(&module(text)).unwrap_err().to_string();
    assert!(error.starts_with("test.ll:1:13: cannot compile `@f`: spilling VGPRs"), "{error}");
}
