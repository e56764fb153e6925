//! The `wavesat` command, run as a user runs it.

use std::fs::{File, write};
use std::process::Command;

use tempfile::TempDir;

use super::*;

const SUM: &str = "define i32 @sum(i32 %a, i32 %b) {\n  %sum = add i32 %a, %b\n  ret i32 %sum\n}\n";
const SHADER: &str = "define amdgpu_ps void @shader() {\n  ret void\n}\n";
const ATOMIC: &str = "define i32 @count(ptr addrspace(1) inreg %p, i32 %x) {
  %old = atomicrmw add ptr addrspace(1) %p, i32 %x monotonic
  ret i32 %old
}";

/// A directory of small inputs to run the command in. Standard input is `sum.ll`.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        let code = |line| format!("sum:\ns_waitcnt 0\n{line}\ns_setpc_b64 s[30:31]\n");
        for (name, text) in [
            ("sum.ll", SUM.to_owned()),
            ("mixed.ll", format!("{SHADER}{SUM}")),
            ("broken.ll", SUM.replace("%a, %b", "%a, %c")),
            ("atomic.ll", ATOMIC.to_owned()),
            ("empty.ll", String::new()),
            ("right.s", code("v_add_u32 v0, v1, v0")),
            ("wrong.s", code("v_sub_u32 v0, v0, v1")),
            ("unknown.s", code("v_unheard_of v0, v0, v1")),
        ] {
            write(sandbox.path(name), text).unwrap();
        }
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs the command and returns its standard output. Only a run that fails may write to standard error,
    /// or `rules check`, whose summary goes there.
    #[track_caller]
    fn check(&self, arguments: &str, status: i32, words: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavesat"));
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("RUST_LOG");
        let output = command.stdin(File::open(self.path("sum.ll")).unwrap()).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let shown = format!("wavesat {arguments}\n{out}{errors}");
        assert_eq!(output.status.code(), Some(status), "{shown}");
        assert!(out.contains(words) || errors.contains(words), "no {words:?} in {shown}");
        assert!(status != 0 || errors.is_empty() || arguments.starts_with("rules check"), "{shown}");
        out
    }
}

#[test]
fn each_outcome_has_its_status_and_its_words() {
    let sandbox = Sandbox::new();
    for (arguments, status, words) in [
        ("--version", 0, env!("CARGO_PKG_VERSION")),
        ("", 2, "Usage"),
        ("compile sum.ll -O4", 2, "1..=3"),
        ("compile sum.ll -j0", 2, "--jobs"),
        ("compile empty.ll", 0, ".amdgcn_target"),
        ("compile absent.ll", 1, "cannot read absent.ll"),
        ("compile broken.ll", 1, "broken.ll:2:22"),
        ("compile mixed.ll", 1, "cannot compile `@shader`"),
        ("compile sum.ll -o absent/sum.s", 1, "cannot write absent/sum.s"),
        ("compile sum.ll -mcpu=gfx1", 1, "unknown processor `gfx1`; there are: gfx"),
        ("verify sum.ll", 0, "1 agree, 0 differ, 0 could not be judged (emulated"),
        ("verify sum.ll --asm right.s --waves 2 --seed 7", 0, "@sum: agree"),
        ("verify sum.ll --asm wrong.s --asm right.s", 0, "1 agree"),
        ("verify sum.ll --baseline right.s", 0, "1.000 times the baseline's emulated cycles"),
        ("run sum.ll sum 1 2 --cycles", 0, "emulated cycles of a wave: 1"),
        ("run sum.ll sum 1 2 --groups 2,x", 2, "`x` is not a count"),
        ("verify sum.ll --asm wrong.s", 1, "@sum: differ"),
        ("verify mixed.ll --asm wrong.s", 1, "0 agree, 1 differ, 1 could not"),
        ("verify sum.ll --asm unknown.s", 2, "v_unheard_of"),
        ("verify sum.ll --asm absent.s", 2, "cannot read absent.s"),
        ("verify mixed.ll", 2, "1 agree, 0 differ, 1 could not"),
        ("verify broken.ll", 2, "broken.ll:2:22"),
        ("verify empty.ll", 2, "0 agree"),
        ("run sum.ll sum 0x10 -3", 0, "0x0000000d (13)"),
        ("run mixed.ll sum 1 2", 0, "0x00000003"),
        ("run sum.ll sum 5 3 --asm wrong.s", 0, "0x00000002"),
        ("run sum.ll sum 1", 1, "takes 2 arguments"),
        ("run sum.ll sum 1 two", 1, "argument 2, `two`"),
        ("run sum.ll sun 1 2", 1, "did you mean `sum`"),
    ] {
        sandbox.check(arguments, status, words);
    }
}

#[test]
fn the_strategies_of_an_atomic_are_shown_and_can_be_forced() {
    let sandbox = Sandbox::new();
    let explanation = sandbox.check("explain atomic.ll --contention 777", 0, "over  plain (777)");
    assert!(["take  wave/dpp (", "over  wave/loop ("].iter().all(|name| explanation.contains(name)), "{explanation}");
    sandbox.check("verify atomic.ll --waves 2", 0, "at most 1 lane in");
    sandbox.check("verify atomic.ll --waves 2 --contention 0", 0, "at most 64 lanes in");
    sandbox.check("compile atomic.ll", 0, "row_shr");
    assert!(
        !sandbox.check("compile atomic.ll --without wave/dpp --contention 100000", 0, "v_readlane").contains("row_")
    );
}

#[test]
fn every_spelling_gives_the_code_of_the_library() {
    let (sandbox, expected) = (Sandbox::new(), verified(&module(SUM)).assembly);
    for arguments in ["sum.ll", "-", "- -o -", "sum.ll --mcpu gfx900", "-mcpu=gfx900 sum.ll", "sum.ll -O2 --keep-going"]
    {
        assert_eq!(sandbox.check(&format!("compile {arguments}"), 0, "sum:"), expected);
    }
    assert_eq!(sandbox.check("compile sum.ll -o sum.s", 0, ""), "");
    assert_eq!(read(sandbox.path("sum.s")), expected);
}

#[test]
fn a_failed_run_leaves_an_older_output_alone() {
    let sandbox = Sandbox::new();
    write(sandbox.path("out.s"), "older").unwrap();
    for input in ["mixed.ll", "broken.ll", "broken.ll --keep-going", "absent.ll"] {
        sandbox.check(&format!("compile {input} -o out.s"), 1, "error");
        assert_eq!(read(sandbox.path("out.s")), "older", "after {input}");
    }
}

#[test]
fn keep_going_writes_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.check("compile mixed.ll --keep-going -o out.s", 1, "`@shader`");
    assert!(!read(sandbox.path("out.s")).contains("shader:"));
    sandbox.check("verify sum.ll --asm out.s", 0, "1 agree");
}

/// Each run is a process of its own, with other seeds in its hash tables.
#[test]
fn the_output_is_the_same_for_any_number_of_jobs() {
    let sandbox = Sandbox::new();
    let text: String = (0..60).map(generated::program).collect();
    assert!(text.matches(" = ").count() > 6000, "a small module is compiled on one thread");
    write(sandbox.path("many.ll"), text).unwrap();
    let [one, rest @ ..] = [1, 1, 2, 7].map(|jobs| sandbox.check(&format!("compile many.ll -j{jobs}"), 0, "seed59:"));
    assert!(rest.iter().all(|other| *other == one));
}
