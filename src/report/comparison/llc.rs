//! Running the `llc` that is installed.

use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use hashbrown::HashMap;

use super::contestant::Made;
use crate::ir::{Function, Module};
use crate::target::Target;
use crate::tools;

/// One of `llc`'s instruction selectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// The default.
    SelectionDag,
    /// It falls back on the other where it cannot go on.
    GlobalIsel,
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::SelectionDag { "SelectionDAG" } else { "GlobalISel" })
    }
}

/// An `llc` that runs.
#[derive(Clone, Debug)]
pub struct Llc(PathBuf);

impl Llc {
    /// `llc-22` from `PATH`, or else an `llc` of that version.
    pub fn find() -> Option<Self> {
        let is_22 = |llc: &Self| llc.version().is_ok_and(|text| text.contains("version 22."));
        ["llc-22", "llc"].map(|name| Self(name.into())).into_iter().find(is_22)
    }

    /// This program, of any version.
    pub fn at(path: PathBuf) -> Result<Self, String> {
        let llc = Self(path);
        llc.version().map(|_| llc)
    }

    fn version(&self) -> Result<String, String> {
        run(Command::new(&self.0).arg("--version"), "")
    }

    /// One function that `llc` fails on takes the module with it, so the functions are then halved until it is alone.
    pub(super) fn compile(
        &self,
        module: &Module,
        functions: &[&Function],
        selector: Selector,
        target: Target,
    ) -> Vec<Made> {
        let text = retargeted(module.source().text(), &target.processor.name);
        let (mut files, mut pending) = (Vec::new(), vec![(functions, Ok(text.clone()))]);
        while let Some((part, ir)) = pending.pop() {
            let start = Instant::now();
            let outcome = ir.and_then(|ir| run(&mut self.command(selector, target), &ir));
            let time = start.elapsed();
            let error = match outcome {
                Ok(text) => {
                    files.push(Made { text, time, errors: HashMap::new() });
                    continue;
                }
                Err(error) => error,
            };
            let halves = <[_; 2]>::from(part.split_at(part.len() / 2));
            match (part.len() > 1).then(|| halves.map(|half| self.extract(&text, half))) {
                Some(both @ [Ok(_), Ok(_)]) => pending.extend(halves.into_iter().zip(both)),
                _ => {
                    let errors = part.iter().map(|function| (function.name().to_owned(), error.clone())).collect();
                    files.push(Made { text: String::new(), time, errors });
                }
            }
        }
        files
    }

    fn command(&self, selector: Selector, target: Target) -> Command {
        let mut command = Command::new(&self.0);
        // Its default way to combine the lanes of an atomic is a loop, which a static count would flatter.
        command.args(["-O3", "-mtriple=amdgcn-amd-amdhsa", "-amdgpu-atomic-optimizer-strategy=DPP", "-o", "-"]);
        command.args([format!("-mcpu={}", target.processor.name), format!("-mattr={}", target.features())]);
        if selector == Selector::GlobalIsel {
            command.args(["-global-isel", "-global-isel-abort=0"]);
        }
        command
    }

    /// Some functions and the variables, through the `llvm-extract` beside `llc`.
    fn extract(&self, text: &str, functions: &[&Function]) -> Result<String, String> {
        let name = self.0.file_name().unwrap_or_default().to_string_lossy().replacen("llc", "llvm-extract", 1);
        let names = functions.iter().map(|function| format!("--func={}", function.name()));
        run(Command::new(self.0.with_file_name(name)).args(["-S", "--keep-const-init", "-o", "-"]).args(names), text)
    }
}

/// `llc` lets a function's `target-cpu` win over `-mcpu`.
fn retargeted(text: &str, processor: &str) -> String {
    const KEY: &str = "\"target-cpu\"=\"";
    let mut parts = text.split(KEY);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| all + KEY + processor + &part[part.find('"').unwrap_or(0)..])
}

/// What a program prints, or the first line of its complaint.
fn run(command: &mut Command, input: &str) -> Result<String, String> {
    match tools::run(command, input.as_bytes()) {
        Ok(output) => Ok(String::from_utf8_lossy(&output).into_owned()),
        Err(error) => Err(error.to_string().lines().take(1).collect()),
    }
}
