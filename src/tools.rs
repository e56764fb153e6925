//! Running the programs of an installed LLVM. Compiling needs none of them.

use std::io::{self, Seek, Write};
use std::process::Command;

/// Why a program gave no output.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// It is not on `PATH`.
    #[error(
        "this needs `{0}-22` or `{0}` on PATH; install LLVM 22 with lld (on Debian: `apt-get install llvm-22 lld-22`)"
    )]
    Missing(&'static str),
    /// It could not be started.
    #[error("cannot run `{0}`: {1}")]
    Io(String, io::Error),
    /// It ran and failed, with this complaint.
    #[error("`{0}` failed: {1}")]
    Failed(String, String),
}

/// What a program prints for some input.
pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, ToolError> {
    let name = command.get_program().to_string_lossy().into_owned();
    // A file, since a pipe would need a thread to fill it.
    let mut with_input = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        command.stdin(file).output()
    };
    match with_input() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(ToolError::Failed(name, String::from_utf8_lossy(&output.stderr).trim_end().to_owned())),
        Err(error) => Err(ToolError::Io(name, error)),
    }
}

/// The same for a tool of LLVM 22, under its name with or without the version.
pub(crate) fn llvm(name: &'static str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, ToolError> {
    let outcomes = [&format!("{name}-22"), name].map(Command::new).into_iter();
    let is_absent = |error: &ToolError| matches!(error, ToolError::Io(_, it) if it.kind() == io::ErrorKind::NotFound);
    outcomes
        .map(|mut command| run(command.args(arguments), input))
        .find(|outcome| !outcome.as_ref().is_err_and(is_absent))
        .unwrap_or(Err(ToolError::Missing(name)))
}
