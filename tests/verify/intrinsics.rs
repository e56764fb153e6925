//! The meaning of each intrinsic.

use wavesat::intrinsics::Expansion;

use super::*;

const CALLS: &str = include_str!("fixtures/calls.txt");

/// A module with one function for each line of `calls.txt`.
fn functions(calls: &str) -> String {
    let function = |(at, line): (usize, &str)| {
        let [result, name, arguments @ ..] = &line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let is_constant = |it: &str| it.starts_with('i') && it.contains(' ');
        let operand = |(at, it): (usize, &&str)| if is_constant(it) { it.to_string() } else { format!("{it} %a{at}") };
        let operands: Vec<String> = arguments.iter().enumerate().map(operand).collect();
        let parameters: Vec<&str> = operands.iter().map(String::as_str).filter(|it| it.contains('%')).collect();
        format!(
            "define {result} @{name}.{at}({}) {{\n%r = call {result} @llvm.{name}({})\nret {result} %r\n}}\n",
            parameters.join(", "),
            operands.join(", ")
        )
    };
    calls.lines().enumerate().filter(|(_, line)| line.contains(" | ") && !line.starts_with(';')).map(function).collect()
}

/// The functions whose code from `llc` can be held against our meaning.
pub fn for_llc() -> String {
    functions(CALLS.split("\n\n").next().unwrap())
}

#[test]
fn each_has_one_meaning() {
    let module = module(&functions(CALLS));
    for function in module.definitions() {
        let call = &function.instructions[0];
        let (meaning, expansion) = (module.meaning(function, call), Expansion::of(&module, function, call));
        assert_ne!(meaning.is_some(), expansion.is_some(), "{}", function.name());
    }
}

/// Values from LLVM's language reference and constant folder, for what `llc`'s code cannot confirm.
#[test]
fn known_values() {
    for (ty, call, expected) in [
        ("i32", "amdgcn.s.wqm(i32 u0x80200051)", 0xf0f0_00ffu64),
        ("i32", "amdgcn.s.quadmask(i32 u0x80200051)", 0xa3),
        ("i64", "amdgcn.s.bitreplicate(i32 u0x80000005)", 0xc000_0000_0000_0033),
        ("i64", "amdgcn.qsad.pk.u16.u8(i64 u0x0807060504030201, i32 u0x01010101, i64 1)", 0x0012_000e_000a_0007),
        ("i64", "amdgcn.mqsad.pk.u16.u8(i64 u0x0807060504030201, i32 u0x00000100, i64 0)", 0x0004_0003_0002_0001),
        ("i32", "amdgcn.lerp(i32 u0xff010001, i32 u0xff020102, i32 u0x00000001)", 0xff01_0002),
        ("float", "amdgcn.cvt.off.f32.i4(i32 8)", 0xbf00_0000),
        ("float", "amdgcn.cubeid(float 1.0, float -3.0, float 2.0)", 0x4040_0000),
        ("<2 x half>", "amdgcn.cvt.pkrtz(float 65536.0, float 2051.0)", 0x6801_7bff),
        ("double", "amdgcn.trig.preop(double 1.0, i32 0)", 0x3fe4_5f30_6dc9_c882),
        ("double", "amdgcn.trig.preop(double 1.0, i32 1)", 0x3c94_a7f0_9d5f_47d4),
        ("double", "ldexp(double 1.0, i64 4294967296)", 0x7ff0 << 48),
        ("i16", "convert.to.fp16(double 1.5)", 0x3e00),
    ] {
        let ir = format!("define {ty} @f() {{ %r = call {ty} @llvm.{call}  ret {ty} %r }}");
        let code = |bits: u64| format!("v_mov_b32 v0, {}\nv_mov_b32 v1, {}", bits as u32, bits >> 32);
        assert_agrees(&verify_f(&ir, &code(expected), None), call);
        assert_differs(&verify_f(&ir, &code(expected ^ 1), None), "the IR gives", call);
    }
}
