//! Quotients and remainders that take a shorter way than the general one.

use super::*;

const OPERATIONS: [&str; 4] = ["udiv", "urem", "sdiv", "srem"];

#[test]
fn a_constant_divisor_needs_no_reciprocal() {
    for (ty, mask) in [("i16", -1), ("i32", 0xffff), ("i32", 0x7f_ffff), ("i32", -1), ("i64", -1), ("i128", -1)] {
        let function = |(op, by): (&str, i32)| {
            format!(
                "define {ty} @{op}{by}({ty} %a) {{ %m = and {ty} %a, {mask}  %r = {op} {ty} %m, {by}  ret {ty} %r }}\n"
            )
        };
        let cases = OPERATIONS.iter().flat_map(|&op| [3, 7, 10, 255, 1000, 32749].map(|by| (op, by)));
        let code = verified(&module(&cases.map(function).collect::<String>())).assembly;
        assert!(!code.contains("v_rcp"), "{code}");
    }
}

#[test]
fn operands_of_few_bits_agree() {
    for ty in ["i32", "i64", "i128"] {
        let function = |(op, bits): (&str, u32)| {
            let extension = if op.starts_with('s') { "sext" } else { "zext" };
            format!(
                "define {ty} @{op}{bits}(i{bits} %a, i{bits} %b) {{
                 %x = {extension} i{bits} %a to {ty}  %y = {extension} i{bits} %b to {ty}  %r = {op} {ty} %x, %y  ret {ty} %r }}\n"
            )
        };
        let cases = OPERATIONS.iter().flat_map(|&op| [8, 16, 23, 24, 25].map(|bits| (op, bits)));
        verified(&module(&cases.map(function).collect::<String>()));
    }
}
