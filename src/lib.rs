//! A code generator for AMD GPUs. It lifts LLVM IR into an e-graph where folds, legalizations, lowerings and
//! instruction selection are all rules, and extracts the cheapest legal instructions under a cost model.
//!
//! ```
//! use wavesat::{Compiler, Module, Source};
//!
//! let text = "define i32 @index(i32 %row, i32 %column) {
//!               %start = mul i32 %row, 64
//!               %index = add i32 %start, %column
//!               ret i32 %index
//!             }";
//! let module = Module::parse(Source::new("index.ll", text))?;
//! let compiled = Compiler::new("gfx900")?.compile(&module)?;
//! assert!(compiled.assembly.contains("v_lshl_add_u32 v0, v0, 6, v1"));
//!
//! // Run the IR and the assembly on the same inputs, in an emulator.
//! use wavesat::{Assembly, Processor, Verdict, Verifier};
//!
//! let assembly = Assembly::parse(Source::new("index.s", compiled.assembly))?;
//! let verifier = Verifier::new(Processor::named("gfx900").unwrap());
//! let function = module.function("index").unwrap();
//! assert!(matches!(verifier.verify(&module, function, &assembly, None), Verdict::Agree { .. }));
//! assert_eq!(verifier.run(&module, function, &assembly, &["2", "5"])?.bits().low_u64(), 133);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The items at the top level are all that everyday use needs. The modules are the stages, and each imports only from
//! those before it: [`tools`], [`source`], [`ops`], [`term`], [`ir`], [`target`], [`intrinsics`], [`facts`], [`rules`],
//! [`prepare`], [`saturate`], [`fold`], [`codegen`], [`object`], [`hip`], [`report`].
//! [`verify`] uses none after [`intrinsics`]. [`fuzz`] tests them all.

pub mod codegen;
mod compiler;
pub mod facts;
pub mod fold;
pub mod fuzz;
pub mod hip;
pub mod intrinsics;
pub mod ir;
pub mod object;
pub mod ops;
pub mod prepare;
pub mod report;
pub mod rules;
pub mod saturate;
pub mod source;
pub mod target;
pub mod term;
pub mod tools;
pub mod verify;

pub use compiler::{CompileError, Compiled, CompiledFunction, Compiler, OptLevel, Saturated, Strategies};
pub use ir::Module;
pub use rules::RuleSet;
pub use source::{Diagnostic, ReadError, Source};
pub use target::{CostModel, Prices, Processor, Target, TargetError};
pub use verify::{Assembly, Verdict, Verifier};

/// The Rust examples of the manual run as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/rules.md")]
struct Manual;
