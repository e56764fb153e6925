//! Runs a function's IR and its assembly on the same inputs, and compares the results bit for bit.
//!
//! This is testing in an emulator: it is not proof, and no hardware is involved. The interpreter and the emulator
//! share the evaluator of [`ops`](crate::ops) and nothing of the compiler. `docs/verification.md` lists the checks.
//!
//! ```
//! use wavesat::verify::{Assembly, Verdict, Verifier};
//! use wavesat::{ir::Module, source::Source, target::Processor};
//!
//! let ir = "define i32 @twice(i32 %x) { %y = mul i32 %x, 2  ret i32 %y }";
//! let code = "twice:
//!     s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
//!     v_lshlrev_b32 v0, 1, v0
//!     s_setpc_b64 s[30:31]";
//! let module = Module::parse(Source::new("twice.ll", ir))?;
//! let assembly = Assembly::parse(Source::new("twice.s", code))?;
//! let function = module.function("twice").unwrap();
//!
//! let verifier = Verifier::new(Processor::named("gfx900").unwrap());
//! assert!(matches!(verifier.verify(&module, function, &assembly, None), Verdict::Agree { .. }));
//! assert_eq!(verifier.run(&module, function, &assembly, &["-21"])?.to_string(), "0xffffffd6 (-42)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod buffers;
mod calls;
mod comparison;
mod dispatch;
mod emulator;
mod explanation;
mod grid;
pub(crate) mod inputs;
mod interpreter;
mod launches;
mod memory;
mod reach;
mod refinement;
mod subject;
mod value;
mod verdict;
mod verifier;

pub use emulator::{Assembly, Measured};
pub use refinement::{Refined, refines};
pub use value::TypedBits;
pub use verdict::{Emulated, Launch, RunError, Verdict};
pub use verifier::Verifier;
