//! Tests of `wavesat fold`.

mod against_opt;
mod calls;
mod cases;
mod refinement;
mod rounding;
mod text;

use std::path::{Path, PathBuf};
use std::process::Command;

use wavesat::{Module, Source};

#[track_caller]
fn module(text: &str) -> Module {
    Module::parse(Source::new("test.ll", text)).unwrap_or_else(|error| panic!("{}", error.render()))
}

/// The folded text, which the reader must accept.
#[track_caller]
fn folded(text: &str) -> String {
    let folded = wavesat::fold::fold(&module(text));
    module(&folded);
    folded
}

/// What `opt-22` makes of a module, or what it says against it.
fn opt(pass: &str, text: &str) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let output = Command::new("opt-22").args(["-S", &format!("-passes={pass}")]).arg(file.path()).output();
    let output = output.expect("opt-22 should be on PATH: scripts/check installs it");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// The IR files of the project's tests and examples, or of the folders that `WAVESAT_CORPUS` lists as `PATH` would.
fn corpus() -> Vec<(PathBuf, String)> {
    let own = ["tests", "examples"].map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let folders =
        std::env::var_os("WAVESAT_CORPUS").map_or(own.into(), |it| Vec::from_iter(std::env::split_paths(&it)));
    let entries = folders.iter().flat_map(|folder| walkdir::WalkDir::new(folder).sort_by_file_name());
    let paths =
        entries.map(|entry| entry.unwrap().into_path()).filter(|it| it.extension().is_some_and(|it| it == "ll"));
    let files: Vec<_> = paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect();
    assert!(!files.is_empty(), "no IR in {folders:?}");
    files
}

/// The number in an environment variable.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(40)].join("\n"));
}
