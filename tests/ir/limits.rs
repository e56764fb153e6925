//! Input that is very deep, very wide or very long.

use wavesat::ir::limits::{INTEGER_WIDTH, LANES, NESTING};
use wavesat::ir::{BlockId, Cfg};

use crate::{read, try_read};

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let message = try_read(text).err().map(|error| error.message).unwrap_or_default();
    assert!(message.contains(cause) && message.len() < 200, "`{message}` does not say `{cause}`");
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

#[test]
fn nesting_is_read_up_to_the_limit() {
    let shapes = [
        ("@g = external global ", "[1 x ", "i8", "]"),
        ("@g = external global ", "{", "i8", "}"),
        ("@g = external global ", "void (", "i8", ")*"),
        ("@g = external global ", "target(\"t\", ", "i8", ")"),
        ("@g = global i8 ", "xor (i8 1, i8 ", "1", ")"),
        ("@g = global ptr ", "getelementptr (i8, ptr ", "null", ")"),
        ("!0 = ", "!{", "null", "}"),
        ("!0 = ", "!DILocation(scope: ", "null", ")"),
        ("^0 = gv: ", "(", "0", ")"),
    ];
    for (start, open, core, close) in shapes {
        let nest = |depth: u32| [start, &open.repeat(depth as usize), core, &close.repeat(depth as usize)].concat();
        read(&nest(NESTING));
        assert_refused(&nest(NESTING + 1), "nests deeper");
        assert_refused(&nest(100_000), "nests deeper");
    }
}

#[test]
fn named_types_cannot_get_round_the_limits() {
    let count = 10_000;
    let downward = lines(count, |at, next| format!("%t{at} = type {{ %t{next} }}"));
    assert_refused(&format!("{downward}%t{count} = type {{}}"), "nests deeper");
    let upward = lines(count, |at, next| format!("%t{next} = type {{ %t{at} }}"));
    assert_refused(&format!("%t0 = type {{}}\n{upward}"), "nests deeper");
    let doubling = lines(100, |at, next| format!("%t{next} = type {{ %t{at}, %t{at} }}"));
    assert_refused(&format!("%t0 = type {{ i8 }}\n{doubling}"), "larger than the limit");
    let aliases = lines(100, |at, next| format!("%t{next} = type [1 x {{ %t{at}, %t{at} }}]"));
    assert_refused(&format!("%t0 = type i8\n{aliases}"), "an alias may stand for");
}

#[test]
fn sizes_are_read_up_to_their_limits() {
    read(&format!("@g = global i{INTEGER_WIDTH} -1\n@h = global <{LANES} x double> splat (double 1.0)"));
    assert_refused(&format!("@g = global i{} 0", INTEGER_WIDTH + 1), "an integer type has");
    assert_refused(&format!("@g = global <{} x i8> undef", LANES + 1), "a vector has");
    assert_refused(&format!("@g = global <{LANES} x i{INTEGER_WIDTH}> undef"), "a vector has");
    assert_refused("@g = global [18446744073709551615 x i64] undef", "larger than the limit");
    assert_refused(&format!("@g = global i8 {}", "9".repeat(1_000_000)), "too long");
    assert_refused(&format!("declare void @f(i8 {})", "a".repeat(1_000_000)), "unknown attribute");
}

#[test]
fn long_comments_need_no_stack() {
    let text = format!("{}/*{}*/ declare void @f()", "; line\n".repeat(300_000), "* ".repeat(300_000));
    assert_eq!(read(&text).functions().len(), 1);
}

#[test]
fn a_long_chain_of_blocks_and_values_needs_no_stack() {
    let count = 100_000;
    let chain = lines(count, |at, next| {
        format!("b{at}: %v{next} = add i32 %v{at}, {at} br i1 %c, label %b{next}, label %b{}", at / 2)
    });
    let module = read(&format!("define i32 @f(i32 %v0, i1 %c) {{ br label %b0 {chain} b{count}: ret i32 %v{count} }}"));
    let cfg = Cfg::new(&module.functions()[0]);
    assert_eq!(cfg.immediate_dominator(BlockId::new(count + 1)), Some(BlockId::new(count)));
}
