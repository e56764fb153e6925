//! Editing the text: names, control flow, metadata, line ends, the command, and long inputs.

use std::fmt::Write;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use wavesat::Compiler;
use wavesat::verify::{Refined, refines};

use crate::{folded, module, opt};

/// Modules in which a line that starts with `-` goes, and one with `+` comes.
const EDITS: &[&str] = &[
    // Unnamed values and blocks keep their numbers.
    r#"
 declare i32 @g(i32)
 define i32 @f(i32, i1 %"a b") {
-  %2 = add i32 %0, 0 ; goes with its comment
-  call i32 @g(i32 %2)
+  %3 = call i32 @g(i32 %0)
-  %c = and i1 %"a b", true
-  br i1 %c, label %4, label %6
+  br i1 %"a b", label %4, label %6
-  %5 = or i32 %3, 0
-  ret i32 %5
+4:   ret i32 %3
 6:
   ret i32 0
 }"#,
    // Phis collapse, round a loop too, and branches stay. Unreachable code only has its operands renamed.
    r#"
 define i32 @f(i32 %x, i1 %c) {
 entry:
   br label %loop
 loop:
-  %i = phi i32 [ %x, %entry ], [ %next, %loop ]
-  %unused = phi i32 [ 0, %entry ], [ %count, %loop ]
-  %count = add i32 %unused, 1
-  %next = mul i32 %i, 1
-  %again = icmp ne i32 %next, %i
-  br i1 %again, label %loop, label %done
+  br i1 false, label %loop, label %done
 nowhere:
-  %self = add i32 %self, %next
+  %self = add i32 %self, %x
   ret i32 %self
 done:
-  ret i32 %next
+  ret i32 %x
 }"#,
    // A phi of poison and a value from one branch stays, since the value does not dominate it.
    r#"
 define i32 @f(i32 %x, i1 %c) {
 entry:
   br i1 %c, label %then, label %done
 then:
   %y = add i32 %x, 1
   br label %done
 done:
   %r = phi i32 [ poison, %entry ], [ %y, %then ]
   ret i32 %r
 }"#,
    // Effects stay, and so does a `musttail` call. The order of uses no longer fits.
    r#"
 declare i32 @g(ptr)
 define i32 @f(ptr %p) {
-  %dead = load i32, ptr %p
   %kept = load volatile i32, ptr %p
   %unknown = call i32 @g(ptr %p)
   %r = musttail call i32 @g(ptr %p)
   ret i32 %r
-  uselistorder ptr %p, { 1, 0, 3, 2 }
 }"#,
    // Debug records follow their values.
    r#"
 define i32 @f(i32 %x) !dbg !3 {
-  %three = add i32 1, 2, !dbg !5
-    #dbg_value(i32 %three, !4, !DIExpression(), !5)
+    #dbg_value(i32 3, !4, !DIExpression(), !5)
-  %same = xor i32 %x, 0
-  %dead = mul i32 %x, %x
-    #dbg_value(!DIArgList(i32 %same, i32 %dead), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !5)
+    #dbg_value(!DIArgList(i32 %x, i32 poison), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !5)
-  ret i32 %three, !dbg !5
+  ret i32 3, !dbg !5
 }
 !llvm.dbg.cu = !{!1}
 !llvm.module.flags = !{!0}
 !0 = !{i32 2, !"Debug Info Version", i32 3}
 !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2)
 !2 = !DIFile(filename: "f.c", directory: "")
 !3 = distinct !DISubprogram(name: "f", unit: !1, spFlags: DISPFlagDefinition)
 !4 = !DILocalVariable(name: "v", scope: !3)
 !5 = !DILocation(line: 1, scope: !3)"#,
];

/// The text before and after.
fn sides(edit: &str) -> [String; 2] {
    ['+', '-'].map(|other| {
        let lines = edit.lines().skip(1).filter(|line| !line.starts_with(other));
        lines.map(|line| format!("{}\n", &line[1..])).collect()
    })
}

#[test]
fn only_what_is_folded_changes() {
    for [before, after] in EDITS.iter().map(|edit| sides(edit)) {
        assert_eq!(folded(&before), after);
        let [before, after] = [before, after].map(|text| text.replace('\n', "\r\n"));
        assert_eq!(folded(&format!("\u{feff}{before}")), after);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn opt_accepts_both_sides_of_each_edit() {
    for text in EDITS.iter().flat_map(|edit| sides(edit)) {
        opt("verify", &text).unwrap();
    }
}

fn command(text: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Command::new(env!("CARGO_BIN_EXE_wavesat")).args(["fold", "-"]).stdin(file.reopen().unwrap()).output().unwrap()
}

#[test]
fn the_command_prints_the_module_or_the_place_of_an_error() {
    let output = command("define i8 @f() { %r = add i8 1, 2 ret i8 %r }");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"define i8 @f() {  ret i8 3 }"[..]));

    let output = command("define i32 @f() {\n  %r = call i32 @llvm.x86.sse.cvtss2si(float 1.0)\n  ret i32 %r\n}");
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && output.stdout.is_empty());
    assert!(message.contains("has no signature") && message.contains("<stdin>:2:17"), "{message}");
}

#[test]
fn the_compiler_and_the_interpreter_fold_the_same_constants() {
    for (call, result) in [
        ("i32 @llvm.amdgcn.perm(i32 305419896, i32 0, i32 67438087)", "0x78563412"),
        ("i32 @llvm.x86.sse2.cvttsd2si(<2 x double> splat (double 1000.5))", "0x3e8"),
        ("i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 1000, i32 0)", "0x3e8"),
    ] {
        let text = format!("define i32 @f() {{\n  %r = call {call}\n  ret i32 %r\n}}");
        let (old, new) = (module(&text), module(&folded(&text)));
        let assembly = Compiler::new("gfx900").unwrap().compile(&old).unwrap().assembly;
        assert!(assembly.contains(&format!("v_mov_b32_e32 v0, {result}")), "{assembly}");
        let verdict = refines(&old, &new, "f", 1);
        assert_eq!(verdict, Refined::Yes);
    }
}

#[test]
fn time_grows_with_the_length_of_a_function() {
    let time = |count: usize| {
        let mut text = "define i32 @f(i32 %v0, i32 %y) {\nb0:\n".to_owned();
        for (at, next) in (0..count).zip(1..) {
            writeln!(text, "%a{at} = add i32 %v{at}, 3\n%m{at} = xor i32 %a{at}, %y\nbr label %b{next}\nb{next}:")
                .unwrap();
            writeln!(text, "%p{at} = phi i32 [ %m{at}, %b{at} ]\n%v{next} = xor i32 %p{at}, %y").unwrap();
        }
        let module = module(&format!("{text}ret i32 %v{count}\n}}"));
        let run = |_| {
            let start = Instant::now();
            assert!(!wavesat::fold::fold(&module).contains("xor"));
            start.elapsed()
        };
        (0..3).map(run).min().unwrap()
    };
    let (short, long) = (time(1_000), time(16_000));
    assert!(long < 80 * short + Duration::from_millis(200), "{short:?} and {long:?}");
}
