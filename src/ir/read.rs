//! A module from a file as people have it: text or bitcode, or something else by mistake.

use std::path::Path;

use super::Module;
use crate::source::{ReadError, Source};
use crate::tools;

/// How bitcode starts, bare and in its wrapper.
const BITCODE: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// For what is not IR, or not AMDGPU's.
pub(crate) const CLANG_LINES: &str = "clang writes the IR that wavesat takes, from HIP or from OpenCL and C:
clang-22 -x hip --cuda-device-only --offload-arch=gfx942 -nogpulib -nogpuinc -O3 -S -emit-llvm k.hip -o k.ll
clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O3 -S -emit-llvm k.cl -o k.ll";

/// For what LLVM 22 has dropped. Its `opt` upgrades all of that in bitcode, and only some of it in text.
pub(crate) const UPGRADE_LINE: &str = "if this is from an older LLVM, upgrade it, with the `llvm-as` of that version:
llvm-as old.ll -o - | opt-22 -S -o new.ll";

impl Module {
    /// Reads and checks a file. See [`Module::from_bytes`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let name = path.as_ref().display().to_string();
        Self::from_bytes(&name, std::fs::read(path).map_err(|error| ReadError::Io(name.clone(), error))?)
    }

    /// Reads and checks text, or bitcode through the installed `llvm-dis`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let source = if BITCODE.iter().any(|magic| bytes.starts_with(magic)) {
            let text = tools::llvm("llvm-dis", &[], &bytes).map_err(|error| ReadError::Bitcode(name.into(), error))?;
            Source::from_bytes(format!("{name} (disassembled)"), text)
        } else {
            Source::from_bytes(name, bytes)
        };
        Ok(Self::parse(source?)?)
    }
}
