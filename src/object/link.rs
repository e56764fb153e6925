//! From assembly to a code object, through the LLVM that is installed.

use crate::target::Target;
use crate::tools::{ToolError, llvm};

/// Assembles and links a file into the shared object that ROCm loads.
pub fn link(assembly: &str, target: Target) -> Result<Vec<u8>, ToolError> {
    let (mcpu, mattr) = (format!("-mcpu={}", target.processor.name), format!("-mattr={}", target.features()));
    let object = llvm("llvm-mc", &["-triple=amdgcn-amd-amdhsa", &mcpu, &mattr, "-filetype=obj"], assembly.as_bytes())?;
    llvm("ld.lld", &["-shared", "/dev/stdin", "-o", "-"], &object)
}
