//! Compiling a module's functions into a header.

use rayon::prelude::*;

use super::{CompileError, Compiler, foreign_target, is_ours};
use crate::hip::Header;
use crate::ir::Module;

impl Compiler {
    /// A HIP header with each function that can be inline assembly. Kernels are passed over.
    #[allow(clippy::result_large_err, reason = "the error holds the rest of the header, so it is hardly larger")]
    pub fn header(&self, module: &Module) -> Result<Header, CompileError<Header>> {
        let (mut header, mut faults) = (Header::new(self.processor()), Vec::from_iter(foreign_target(module)));
        let wanted = module.definitions().filter(|it| faults.is_empty() && is_ours(it) && !it.is_kernel());
        let functions = Vec::from_iter(wanted);
        let attempts: Vec<_> = functions.par_iter().map(|it| self.function(module, it, 0)).collect();
        for (function, attempt) in functions.into_iter().zip(attempts) {
            match attempt {
                Ok(attempt) => header.add(module, function, &attempt.listing),
                Err(fault) => faults.push(fault),
            }
        }
        faults.sort_by_key(|fault| fault.span.start);
        let diagnostics = module.source().diagnose_all(faults);
        if diagnostics.is_empty() { Ok(header) } else { Err(CompileError { diagnostics, rest: header }) }
    }
}
