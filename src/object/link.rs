//! From assembly to a code object, through the LLVM that is installed.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::target::Target;

/// Why there is no code object.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// A tool is not on `PATH`.
    #[error(
        "a code object needs `{0}-22` or `{0}` on PATH; install LLVM 22 with lld \
         (on Debian: `apt-get install llvm-22 lld-22`), or write assembly"
    )]
    Missing(&'static str),
    /// A tool ran and failed.
    #[error("`{tool}` failed:\n{complaint}")]
    Failed {
        /// Its name.
        tool: String,
        /// What it printed.
        complaint: String,
    },
    /// The files between the tools could not be made.
    #[error("cannot make a code object: {0}")]
    Io(#[from] io::Error),
}

/// Assembles and links a file into the shared object that ROCm loads.
pub fn link(assembly: &str, target: Target) -> Result<Vec<u8>, LinkError> {
    let directory = tempfile::tempdir()?;
    let (path, mcpu) = (directory.path(), format!("-mcpu={}", target.processor.name));
    let mattr = format!("-mattr={}", target.features());
    std::fs::write(path.join("code.s"), assembly)?;
    run(path, "llvm-mc", &["-triple=amdgcn-amd-amdhsa", &mcpu, &mattr, "-filetype=obj", "code.s", "-o", "code.o"])?;
    run(path, "ld.lld", &["-shared", "code.o", "-o", "code.hsaco"])?;
    Ok(std::fs::read(path.join("code.hsaco"))?)
}

fn run(directory: &Path, name: &'static str, arguments: &[&str]) -> Result<(), LinkError> {
    for tool in [format!("{name}-22"), name.to_owned()] {
        let output = match Command::new(&tool).args(arguments).current_dir(directory).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            output => output?,
        };
        let complaint = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        return if output.status.success() { Ok(()) } else { Err(LinkError::Failed { tool, complaint }) };
    }
    Err(LinkError::Missing(name))
}
