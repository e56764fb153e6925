//! What is not compiled is refused by name and place, and spoils nothing else.

use super::*;

/// A module, and its one error. Every module also gets a function that does compile.
const CASES: &[(&str, &str)] = &[
    ("define amdgpu_ps void @f() { ret void }", "1:23: cannot compile `@f`: the `amdgpu_ps` calling convention"),
    ("define void @f(i32 %a, ...) { ret void }", "1:13: cannot compile `@f`: a variable number of arguments"),
    (
        "define ptr addrspace(5) @f(i32 %n) {\n  %p = alloca i32, i32 %n, addrspace(5)\n  ret ptr addrspace(5) %p\n}",
        "2:3: cannot compile `@f`: a dynamic `alloca`",
    ),
    (
        "define ptr addrspace(5) @f() {\n  %p = alloca [40000 x i32], addrspace(5)\n  ret ptr addrspace(5) %p\n}",
        "2:3: cannot compile `@f`: a frame of more than 131056 bytes",
    ),
    (
        "define void @f() {\n  call void asm sideeffect \"s_nop 0\", \"\"()\n  ret void\n}",
        "2:3: cannot compile `@f`: inline assembly that holds an instruction",
    ),
    (
        "define <64 x i256> @f(<64 x i256> %a) {\n  %q = udiv <64 x i256> %a, %a\n  ret <64 x i256> %q\n}",
        "2:3: cannot compile `@f`: `udiv` on `<64 x i256>`, which would take too much code",
    ),
    ("@g = thread_local addrspace(1) global i32 0", "1:1: cannot compile `@g`: `thread_local`"),
    (
        "define i32 @f(ptr addrspace(2) %p) {\n  %v = load i32, ptr addrspace(2) %p\n  ret i32 %v\n}",
        "2:3: cannot compile `@f`: GDS",
    ),
    (
        "define i32 @f(ptr addrspace(7) %p) {\n  %v = load i32, ptr addrspace(7) %p\n  ret i32 %v\n}",
        "2:3: cannot compile `@f`: a buffer resource",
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
