//! Folding from IR to IR, for any target.
//!
//! An instruction is replaced only by a constant, or by a value upstream of it whose poison it already carries. No
//! term is ever printed, since a class knows nothing of poison. Dead code goes, and all other text stays as it was.
//!
//! ```
//! use wavesat::{Module, Source};
//!
//! let text = "define i32 @f(i32 %x) {
//!   %ones = call i32 @llvm.ctpop.i32(i32 8)
//!   %product = mul i32 %x, %ones
//!   ret i32 %product
//! }";
//! let folded = wavesat::fold::fold(&Module::parse(Source::new("f.ll", text))?);
//! assert_eq!(folded, "define i32 @f(i32 %x) {\n  ret i32 %x\n}");
//! # Ok::<(), wavesat::Diagnostic>(())
//! ```

mod choices;
mod classes;
mod edit;
mod liveness;
mod poison;
mod spelling;
mod walk;

use self::edit::Editor;
use self::walk::Findings;
use crate::intrinsics::Evaluator;
use crate::ir::Module;

/// The text of a module, folded.
pub fn fold(module: &Module) -> String {
    let (mut evaluator, mut editor) = (Evaluator::new(module), Editor::new(module));
    for function in module.definitions() {
        let findings = Findings::of(module, function, &mut evaluator);
        editor.function(&findings, &liveness::live_instructions(&findings));
    }
    editor.finish()
}
