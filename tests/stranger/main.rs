//! wavesat as a new user meets it: their files, their shell and the manual.

mod failures;
mod findings;
mod header;
mod inputs;
mod manual;
mod outputs;
mod readers;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use wavesat::{Compiler, Module, Source};

const SUM: &str = "define i32 @sum(i32 %a, i32 %b) {\n  %sum = add i32 %a, %b\n  ret i32 %sum\n}\n";
const HIP: &str = "-x hip --cuda-device-only -nogpulib -nogpuinc";

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap_or_else(|error| panic!("{}", error.render()))
}

/// A directory with `sum.ll` to run bash in. `wavesat` is on the `PATH`, and `$PROJECT` is the checkout.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        let shell = Self(TempDir::new().unwrap());
        shell.write("sum.ll", SUM);
        shell
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// What a script prints, on both streams. It must exit with this status.
    #[track_caller]
    fn exits(&self, status: i32, script: &str) -> String {
        let binaries = Path::new(env!("CARGO_BIN_EXE_wavesat")).parent().unwrap().display();
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", &format!("exec 2>&1; PATH={binaries}:$PATH\n{script}")]);
        for name in ["RUST_LOG", "RUST_BACKTRACE", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "MAKEFLAGS"] {
            bash.env_remove(name);
        }
        let output = bash.env("PROJECT", in_project("")).current_dir(&self.0).stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        assert_eq!(output.status.code(), Some(status), "{script}\n{printed}");
        printed
    }

    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.exits(0, script)
    }
}

#[track_caller]
fn assert_says(printed: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(printed.contains(word), "no {word:?} in\n{printed}"));
}
