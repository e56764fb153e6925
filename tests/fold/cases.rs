//! The cases of `cases.txt`.

use wavesat::verify::{Refined, refines};

use crate::{assert_none, folded, module, opt};

const GLOBALS: &str = "@words = constant [3 x i16] [i16 1, i16 2, i16 3]
@alias = alias i16, getelementptr (i16, ptr @words, i64 1)
@pointer = constant ptr @words
@variable = global i16 1
@weak = weak constant i16 1
@outside = externally_initialized constant i16 1
@absent = extern_weak global i16
";

/// Each case as it is written, as a function, and as the function that it must become.
fn cases() -> impl Iterator<Item = (&'static str, String, String)> {
    let lines = include_str!("cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    lines.map(|line| {
        let [head, body, ty, result] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (parameters, attributes) = head.split_once(')').unwrap_or((head, ""));
        let function = |body: &str, result: &str| {
            let body: String = body.split_terminator("; ").map(|instruction| format!("  {instruction}\n")).collect();
            format!("define {ty} @f({parameters}){attributes} {{\n{body}  ret {ty} {result}\n}}\n")
        };
        (line, function(body, "%r"), if result == "stays" { function(body, "%r") } else { function("", result) })
    })
}

#[test]
fn each_case_folds_to_what_it_says_and_is_refined_by_that() {
    let fault = |(line, before, after): (&str, String, String)| {
        let (before, after) = (GLOBALS.to_owned() + &before, GLOBALS.to_owned() + &after);
        let found = folded(&before);
        let (old, new) = (module(&before), module(&found));
        match refines(&old, &new, "f", 64) {
            _ if found != after => Some(format!("{line}\ngives\n{}", &found[GLOBALS.len()..])),
            Refined::No(difference) => Some(format!("{line}\n{difference}")),
            _ => None,
        }
    };
    assert_none(&Vec::from_iter(cases().filter_map(fault)));
}

#[test]
#[ignore = "needs LLVM 22"]
fn opt_accepts_both_sides_of_each_case() {
    let functions = cases().flat_map(|(_, before, after)| [before, after]);
    let functions: String = functions.enumerate().map(|(at, text)| text.replace("@f(", &format!("@f{at}("))).collect();
    opt("verify", &(GLOBALS.to_owned() + &functions)).unwrap();
}

#[test]
fn memory_and_bitcasts_follow_the_byte_order() {
    let result = |layout: &str, instruction: &str| {
        let text = folded(&format!("{layout}\n{GLOBALS}define i32 @f() {{\n %r = {instruction}\n ret i32 %r\n}}"));
        text.rsplit_once("ret i32 ").unwrap().1.trim_end_matches(['\n', '}']).to_owned()
    };
    for instruction in ["load i32, ptr @words", "bitcast <2 x i16> <i16 1, i16 2> to i32"] {
        assert_eq!(result("target datalayout = \"e\"", instruction), 0x0002_0001.to_string());
        assert_eq!(result("target datalayout = \"E\"", instruction), 0x0001_0002.to_string());
        assert_eq!(result("target triple = \"powerpc64\"", instruction), "%r");
    }
}
