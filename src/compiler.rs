//! Compiling a module: the stages in order, for each function.

use std::error::Error;
use std::fmt;

use rayon::prelude::*;

use crate::codegen::{self, OutOfRegisters};
use crate::ir::{Function, Linkage, Module, Refinement};
use crate::rules::RuleSet;
use crate::saturate::{Effort, Lifted, Statistics};
use crate::source::{Diagnostic, Fault, Source, Span};
use crate::target::{File, Processor};
use crate::verify::{Assembly, Verdict, Verifier};

/// How hard to search for cheap code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// The least that gives good code.
    O1,
    /// The best within the speed goal.
    #[default]
    O2,
    /// Searches further.
    O3,
}

impl OptLevel {
    /// The limits of the search.
    pub fn effort(self) -> Effort {
        match self {
            Self::O1 => Effort { nodes_per_node: 2, rounds: 0 },
            Self::O2 => Effort { nodes_per_node: 6, rounds: 2 },
            Self::O3 => Effort { nodes_per_node: 40, rounds: 8 },
        }
    }
}

/// A processor's name that is not in `isa/processors.isa`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown processor `{0}`; there are: {names}", names = processor_names())]
pub struct UnknownProcessor(pub String);

fn processor_names() -> String {
    Processor::all().iter().map(|processor| processor.name.as_str()).collect::<Vec<_>>().join(", ")
}

/// Compiles modules for one processor.
#[derive(Clone)]
pub struct Compiler {
    processor: &'static Processor,
    effort: Effort,
    refinements: bool,
}

/// The code of a module.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// The assembly, for `llvm-mc`.
    pub assembly: String,
    /// The functions in it, in the module's order.
    pub functions: Vec<CompiledFunction>,
}

/// What is known of one compiled function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompiledFunction {
    /// Its name.
    pub name: String,
    /// The modelled issue cycles of each of its instructions once.
    pub cycles: u32,
    /// The VGPRs that it needs.
    pub vgprs: u16,
    /// The size of its e-graph.
    pub statistics: Statistics,
    /// How it computes its loose operations, if [`Compiler::with_refinements`] asked for that.
    pub refinements: Vec<Refinement>,
}

/// What could not be compiled, and the code for the rest.
#[derive(Clone, Debug)]
pub struct CompileError {
    /// One error for each function or global, in the module's order.
    pub diagnostics: Vec<Diagnostic>,
    /// The functions that did compile.
    pub rest: Compiled,
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl Error for CompileError {}

impl Compiler {
    /// A compiler for the processor of this name, at `-O2`.
    pub fn new(processor: &str) -> Result<Self, UnknownProcessor> {
        let processor = Processor::named(processor).ok_or_else(|| UnknownProcessor(processor.to_owned()))?;
        Ok(Self { processor, effort: OptLevel::default().effort(), refinements: false })
    }

    /// Sets how hard to search.
    pub fn level(self, level: OptLevel) -> Self {
        self.effort(level.effort())
    }

    /// Sets the limits of the search directly.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Also reports the refinements, which [`Verifier::verify`] takes.
    pub fn with_refinements(self) -> Self {
        Self { refinements: true, ..self }
    }

    /// The processor.
    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// Compiles every function, in parallel on the current rayon pool.
    pub fn compile(&self, module: &Module) -> Result<Compiled, CompileError> {
        let functions = module.definitions().filter(|function| function.symbol.linkage != Linkage::AvailableExternally);
        self.compile_functions(module, &functions.collect::<Vec<_>>(), unsupported_globals(module))
    }

    /// Compiles one function of a module, whatever else the module holds.
    pub fn compile_one(&self, module: &Module, function: &Function) -> Result<Compiled, CompileError> {
        self.compile_functions(module, &[function], Vec::new())
    }

    /// Compiles each function that a module defines, and gives the verifier's verdict on the code.
    pub fn verify<'m>(&self, module: &'m Module, verifier: &Verifier) -> Vec<(&'m Function, Verdict)> {
        let compiler = self.clone().with_refinements();
        let judge = |function| -> Result<Verdict, Box<dyn Error>> {
            let Compiled { assembly, functions } = compiler.compile_one(module, function)?;
            let assembly = Assembly::parse(Source::new("<compiled>", assembly))?;
            Ok(verifier.verify(module, function, &assembly, Some(&functions[0].refinements)))
        };
        let verdict =
            |function| (function, judge(function).unwrap_or_else(|error| Verdict::CouldNotJudge(error.to_string())));
        module.definitions().collect::<Vec<_>>().into_par_iter().map(verdict).collect()
    }

    fn compile_functions(
        &self,
        module: &Module,
        functions: &[&Function],
        mut faults: Vec<Fault>,
    ) -> Result<Compiled, CompileError> {
        let foreign = foreign_target(module);
        let functions = if foreign.is_some() { &[] } else { functions };
        let results: Vec<_> =
            functions.par_iter().enumerate().map(|(at, function)| self.function(module, function, at)).collect();
        let mut compiled = Compiled { assembly: codegen::file_header(module, self.processor), functions: Vec::new() };
        for (function, result) in functions.iter().zip(results) {
            match result {
                Ok((text, summary)) => {
                    compiled.assembly.push_str(&text);
                    compiled.functions.push(summary);
                }
                Err(Fault { span, message }) => faults.push(not_compiled(span, &message, function.name())),
            }
        }
        compiled.assembly.push_str(codegen::file_trailer());
        faults = foreign.map_or(faults, |fault| vec![fault]);
        faults.sort_by_key(|fault| fault.span.start);
        match faults.is_empty() {
            true => Ok(compiled),
            false => Err(CompileError { diagnostics: module.source().diagnose_all(faults), rest: compiled }),
        }
    }

    /// The fault names what is not supported.
    fn function(
        &self,
        module: &Module,
        function: &Function,
        number: usize,
    ) -> Result<(String, CompiledFunction), Fault> {
        let (name, span) = (function.name(), function.symbol.span);
        if name.contains(char::is_control) || name.starts_with(".L") {
            return Err(span.fault("a name with a control character or a leading `.L`"));
        }
        if function.symbol.section.is_some() || function.prefix.or(function.prologue).is_some() {
            return Err(span.fault("a `section`, `prefix` or `prologue`"));
        }
        let mut lifted = Lifted::new(module, function, RuleSet::built_in(), self.processor, self.effort)?;
        let statistics = lifted.saturate();
        let plan = lifted.extract()?;
        let listing = codegen::generate(&lifted.skeleton, &plan, self.processor).map_err(|OutOfRegisters(file)| {
            span.fault(format!("spilling {}", if file == File::Vector { "VGPRs" } else { "SGPRs" }))
        })?;
        let (cycles, vgprs) = (listing.cycles(self.processor), listing.registers(File::Vector));
        log::debug!("@{name}: {cycles} cycles, {vgprs} VGPRs, {statistics:?}");
        let refinements = if self.refinements { lifted.refinements(&plan) } else { Vec::new() };
        let summary = CompiledFunction { name: name.to_owned(), cycles, vgprs, statistics, refinements };
        Ok((codegen::Assembly { function, number, listing: &listing }.to_string(), summary))
    }
}

fn not_compiled(span: Span, construct: &str, name: &str) -> Fault {
    span.fault(format!("cannot compile `@{}`: {construct} is not supported yet", name.escape_debug()))
}

fn foreign_target(module: &Module) -> Option<Fault> {
    let triple = module.triple().filter(|triple| !matches!(triple.split('-').next(), Some("amdgcn" | "")))?;
    Some(module.triple_span()?.fault(format!("this module is for {triple:?}, not for \"amdgcn-amd-amdhsa\"")))
}

/// What a module defines for others besides functions. Leaving it out silently would change the program.
fn unsupported_globals(module: &Module) -> Vec<Fault> {
    let variables =
        module.variables().iter().filter(|variable| variable.initializer.is_some()).map(|variable| &variable.symbol);
    let exported = variables.filter(|symbol| {
        let is_note = matches!(&*symbol.name, "llvm.used" | "llvm.compiler.used");
        !symbol.linkage.is_local() && symbol.linkage != Linkage::AvailableExternally && !is_note
    });
    let aliases = module.aliases().iter().map(|alias| not_compiled(alias.symbol.span, "an alias", &alias.symbol.name));
    let assembly = module.assembly().first().map(|_| Span::default().fault("`module asm` is not supported yet"));
    exported
        .map(|symbol| not_compiled(symbol.span, "a global variable", &symbol.name))
        .chain(aliases)
        .chain(assembly)
        .collect()
}
