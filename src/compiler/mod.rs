//! Compiling a module: the stages in order, for each function.

mod attempts;
mod contain;
mod header;
mod stages;
mod verdicts;

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::codegen::{self, Listing, Usage};
use crate::ir::{
    CLANG_LINES, DataLayout, Draft, Function, Global, GlobalId, Linkage, Module, Refinement, UPGRADE_LINE,
    has_known_signature,
};
use crate::object::{self, Object, Written};
use crate::rules::{Rule, RuleSet};
use crate::saturate::{Account, Effort, Lifted, Plan, Settings, Statistics};
use crate::source::{Diagnostic, Fault, Span};
use crate::target::{CostModel, Isa, IssueCycles, LocalMemory, Processor, Target, TargetError};
use attempts::Attempt;
use contain::contain;
use stages::Stages;
pub use stages::Strategies;

/// Fewer instructions take about a tenth of a second, to which a second thread would add a sixth in CPU time.
const WORTH_THREADS: usize = 5000;

/// How hard to search for cheap code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    /// The least that gives good code.
    O1,
    /// The best within the speed goal.
    #[default]
    O2,
    /// Searches further and extracts exactly. Where a lower level gives cheaper code all the same, that is kept.
    O3,
}

impl OptLevel {
    /// The limits of the search.
    pub fn effort(self) -> Effort {
        match self {
            Self::O1 => Effort { nodes_per_node: 2, rounds: 0, polishes: false },
            Self::O2 => Effort { nodes_per_node: 6, rounds: 2, polishes: true },
            Self::O3 => Effort { nodes_per_node: 40, rounds: 8, polishes: true },
        }
    }
}

/// Compiles modules for one processor.
#[derive(Clone)]
pub struct Compiler {
    target: Target,
    effort: Effort,
    rules: RuleSet,
    cost_model: Arc<dyn CostModel>,
    refinements: bool,
    contention: Option<u32>,
    exact_steps: u32,
    /// Whether the lower levels are tried too.
    tries_levels: bool,
    phased: bool,
    reorders_float_atomics: bool,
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
    /// The price of each of its instructions once: modelled issue cycles, unless the cost model says otherwise.
    pub cost: u32,
    /// The registers and the stack that it needs, without those of its callees.
    pub usage: Usage,
    /// How many waves of it a SIMD holds, going by those registers.
    pub occupancy: u32,
    /// How long it took to compile.
    pub time: Duration,
    /// The size of its e-graph.
    pub statistics: Statistics,
    /// How it computes its loose operations, if [`Compiler::with_refinements`] asked for that.
    pub refinements: Vec<Refinement>,
}

/// What could not be compiled, and the code for the rest.
#[derive(Clone, Debug)]
pub struct CompileError<Output = Compiled> {
    /// One error for each function or global, in the module's order.
    pub diagnostics: Vec<Diagnostic>,
    /// The functions that did compile.
    pub rest: Output,
}

impl<Output> fmt::Display for CompileError<Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl<Output: fmt::Debug> Error for CompileError<Output> {}

impl Compiler {
    /// The [`exact_steps`](Self::exact_steps) of `-O3`.
    pub const EXACT_STEPS: u32 = 500;

    /// A compiler for the processor of this name, at `-O2`. See [`Target::named`].
    pub fn new(processor: &str) -> Result<Self, TargetError> {
        Target::named(processor).map(Self::for_target)
    }

    /// A compiler for a processor in some modes, such as those that [a module asks for](Target::of).
    pub fn for_target(target: Target) -> Self {
        let (effort, rules) = (OptLevel::default().effort(), RuleSet::built_in().clone());
        Self {
            target,
            effort,
            rules,
            cost_model: Arc::new(IssueCycles),
            refinements: false,
            contention: None,
            exact_steps: 0,
            tries_levels: false,
            phased: false,
            reorders_float_atomics: false,
        }
    }

    /// Sets how hard to search.
    pub fn level(self, level: OptLevel) -> Self {
        let is_highest = level == OptLevel::O3;
        Self {
            tries_levels: is_highest,
            ..self.effort(level.effort()).exact_steps(if is_highest { Self::EXACT_STEPS } else { 0 })
        }
    }

    /// Sets the limits of the search directly.
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, tries_levels: false, ..self }
    }

    /// Sets the steps that exact extraction may take for each node of its problem. With 0 the heuristic alone is used.
    pub fn exact_steps(self, exact_steps: u32) -> Self {
        Self { exact_steps, ..self }
    }

    /// Runs the rules as fold, legalize, lower and select in turn, with an extraction after each. This is for comparison.
    pub fn phased(self, phased: bool) -> Self {
        Self { phased, ..self }
    }

    /// The compiler whose single search gives this one's code for a function. They differ only at `-O3`.
    pub fn narrowed(&self, module: &Module, function: &Function) -> Self {
        let winner = self.tries_levels.then(|| self.cheapest(module, function, 0));
        winner
            .and_then(Result::ok)
            .map_or_else(|| self.clone(), |attempt| Self { tries_levels: false, ..attempt.compiler.into_owned() })
    }

    /// Sets the rules, in place of the built-in ones.
    pub fn rules(self, rules: RuleSet) -> Self {
        Self { rules, ..self }
    }

    /// Sets what instructions cost, in place of [`IssueCycles`].
    pub fn cost_model(self, model: impl CostModel + 'static) -> Self {
        Self { cost_model: Arc::new(model), ..self }
    }

    /// Sets what it costs for all lanes of a wave to do an atomic on one address, over the price for one lane. Lanes are
    /// combined where that costs no more. The default is the price of an atomic for each lane but the first.
    pub fn contention(self, contention: u32) -> Self {
        Self { contention: Some(contention), ..self }
    }

    fn price_of_contention(&self) -> u32 {
        let (processor, atomic) = (self.processor(), Isa::get().required("flat_atomic_add"));
        self.contention.unwrap_or_else(|| self.cost_model.price(processor, atomic).saturating_mul(processor.lanes - 1))
    }

    /// Lets the lanes of atomic `fadd` and `fsub` be combined too, which changes the rounding.
    pub fn reordering_float_atomics(self, reorders_float_atomics: bool) -> Self {
        Self { reorders_float_atomics, ..self }
    }

    /// Also reports the refinements, which [`Verifier::verify`](crate::Verifier::verify) takes.
    pub fn with_refinements(self) -> Self {
        Self { refinements: true, ..self }
    }

    /// The processor.
    pub fn processor(&self) -> &'static Processor {
        self.target.processor
    }

    /// The processor and its modes.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Refuses a function whose `target-features` the target does not meet. Compiling does so too.
    pub fn check_features(&self, module: &Module, function: &Function) -> Result<(), Diagnostic> {
        self.admit(function).map_err(|fault| module.source().diagnose(fault))
    }

    fn admit(&self, function: &Function) -> Result<(), Fault> {
        self.target.check(function).map_err(|fault| cannot_compile(fault.span, &fault.message, function.name()))
    }

    /// The rules.
    pub fn rule_set(&self) -> &RuleSet {
        &self.rules
    }

    /// The price of each of a function's instructions once.
    pub fn cost(&self, listing: &Listing) -> u32 {
        listing.cost(&*self.cost_model)
    }

    /// Rewrites a function's IR into what [`Compiler::saturate`] takes: see [`prepare`](crate::prepare).
    pub fn prepare<'m>(&self, module: &'m Module, function: &'m Function) -> Result<Draft<'m>, Diagnostic> {
        self.alone(module, function, |stages| stages.settle(|prepared, _, _| Ok(prepared.clone())))
    }

    /// The ways to do each atomic on one address and each reduction of a function, and what they cost.
    pub fn strategies(&self, module: &Module, function: &Function) -> Result<Vec<Strategies>, Diagnostic> {
        self.alone(module, function, |stages| stages.strategies())
    }

    fn alone<'m, T>(
        &self,
        module: &'m Module,
        function: &'m Function,
        run: impl FnOnce(Stages<'_, 'm>) -> Result<T, Fault>,
    ) -> Result<T, Diagnostic> {
        foreign_target(module).map_or(Ok(()), |fault| Err(module.source().diagnose(fault)))?;
        self.check_features(module, function)?;
        let stages = Stages::new(self, module, function);
        run(stages).map_err(|fault| diagnose(module, function, fault))
    }

    /// Lifts a function and applies the rules, so that the e-graph can be looked at before code is extracted.
    /// This is one search: at `-O3`, [`Compiler::narrowed`] tells which one gives the code.
    pub fn saturate<'a>(&'a self, prepared: &'a Draft) -> Result<Saturated<'a>, Diagnostic> {
        Saturated::diagnosed(prepared, self.settings())
    }

    /// The same, keeping what [`Saturated::account`] needs, and the misses of a `watch`ed rule.
    pub fn saturate_traced<'a>(
        &'a self,
        prepared: &'a Draft,
        watch: Option<&'a Rule>,
    ) -> Result<Saturated<'a>, Diagnostic> {
        Saturated::diagnosed(prepared, Settings { trace: true, watch, ..self.settings() })
    }

    fn settings(&self) -> Settings<'_> {
        Settings {
            rules: &self.rules,
            cost_model: &*self.cost_model,
            exact_steps: self.exact_steps,
            phased: self.phased,
            ..Settings::new(self.processor(), self.effort)
        }
    }

    /// Compiles every function, in parallel on the current rayon pool.
    pub fn compile(&self, module: &Module) -> Result<Compiled, CompileError> {
        self.compile_globals(module, &object::everything(module))
    }

    /// Compiles one function of a module and then all that it needs, whatever else the module holds.
    pub fn compile_one(&self, module: &Module, function: &Function) -> Result<Compiled, CompileError> {
        self.compile_globals(module, &object::needed_by(module, function.symbol.id))
    }

    /// The code of one function. A panic in it spoils no other.
    fn function(&self, module: &Module, function: &Function, number: usize) -> Result<Attempt<'_>, Fault> {
        self.admit(function)?;
        let attempt = contain(|| self.cheapest(module, function, number));
        let attempt = attempt.map_err(|cause| cannot_compile(function.symbol.span, &cause, function.name()))?;
        attempt.map_err(|Fault { span, message }| {
            let called = function.instructions.iter().find(|it| it.span == span).and_then(|it| module.intrinsic(it));
            let fault = not_compiled(span, &message, function.name());
            if called.is_none_or(has_known_signature) { fault } else { fault.with_help(UPGRADE_LINE) }
        })
    }

    fn compile_globals(&self, module: &Module, globals: &[GlobalId]) -> Result<Compiled, CompileError> {
        let failure = |mut faults: Vec<Fault>, rest| {
            faults.sort_by_key(|fault| fault.span.start);
            CompileError { diagnostics: module.source().diagnose_all(faults), rest }
        };
        let version = foreign_target(module).map_or_else(|| object::version(module), Err);
        let version = version.map_err(|fault| failure(vec![fault], Compiled::default()))?;
        let local_memory = &module.derived(LocalMemory::of);
        let definition = |&id: &GlobalId| match module.global(id) {
            Global::Function(function) if is_ours(function) => Some(function),
            _ => None,
        };
        let functions: Vec<&Function> = globals.iter().filter_map(definition).collect();
        let size: usize = functions.iter().map(|function| function.instructions.len()).sum();
        let is_quick = size < WORTH_THREADS && self.exact_steps == 0;
        let results: Vec<_> = functions
            .par_iter()
            .with_min_len(if is_quick { usize::MAX } else { 1 })
            .enumerate()
            .map(|(at, function)| {
                let (start, attempt) = (Instant::now(), self.function(module, function, at)?);
                Ok((attempt.code, CompiledFunction { time: start.elapsed(), ..attempt.summary }))
            })
            .collect();

        let (mut code, mut summaries, mut faults) = (HashMap::new(), Vec::new(), HashMap::new());
        for (function, result) in functions.iter().zip(results) {
            let id = function.symbol.id;
            match result {
                Ok((text, summary)) => {
                    code.insert(id, text);
                    summaries.push((id, summary));
                }
                Err(fault) => _ = faults.insert(id, fault),
            }
        }
        let object = Object { module, target: self.target, version, local_memory, globals, code: &code };
        let Written { assembly, left_out } = object.write();
        for (id, Fault { span, message }) in left_out {
            faults.entry(id).or_insert_with(|| cannot_compile(span, &message, &module.global(id).symbol().name));
        }
        let functions = summaries.into_iter().filter(|(id, _)| !faults.contains_key(id)).map(|(_, summary)| summary);
        let compiled = Compiled { assembly, functions: functions.collect() };
        let faults: Vec<Fault> = globals.iter().filter_map(|id| faults.remove(id)).collect();
        if faults.is_empty() { Ok(compiled) } else { Err(failure(faults, compiled)) }
    }
}

/// A function whose e-graph is complete.
pub struct Saturated<'a> {
    /// The skeleton and the e-graph.
    pub lifted: Lifted<'a>,
    /// The size of the e-graph, and why it grew no further.
    pub statistics: Statistics,
    module: &'a Module,
    function: &'a Function,
}

impl<'a> Saturated<'a> {
    fn new(prepared: &'a Draft, mut lifted: Lifted<'a>) -> Self {
        Self { statistics: lifted.saturate(), lifted, module: prepared.module(), function: prepared.function() }
    }

    fn diagnosed(prepared: &'a Draft, settings: Settings<'a>) -> Result<Self, Diagnostic> {
        let (module, function) = (prepared.module(), prepared.function());
        let lifted = Lifted::new(module, function, module.derived(LocalMemory::of), settings);
        Ok(Self::new(prepared, lifted.map_err(|fault| diagnose(module, function, fault))?))
    }

    /// Chooses the cheapest legal instructions.
    pub fn extract(&self) -> Result<Plan, Diagnostic> {
        self.lifted.extract().map_err(|fault| diagnose(self.module, self.function, fault))
    }

    /// Chooses as [`Saturated::extract`] does, and says why: see [`Lifted::account`].
    pub fn account(&self, with_losers: bool) -> Result<Account<'a>, Diagnostic> {
        self.lifted.account(with_losers).map_err(|fault| diagnose(self.module, self.function, fault))
    }

    /// Orders a plan's instructions and gives them registers.
    pub fn generate(&self, plan: &Plan) -> Result<Listing, Diagnostic> {
        self.listing(plan).map_err(|fault| diagnose(self.module, self.function, fault))
    }

    fn listing(&self, plan: &Plan) -> Result<Listing, Fault> {
        if let Some(looped) = plan.combinings.iter().find(|combining| combining.needs_loop) {
            return Err(looped.span.fault("a loop over the lanes that `Compiler::prepare` did not make"));
        }
        let listing = codegen::generate(self.module, &self.lifted.skeleton, plan, self.lifted.settings());
        listing.map_err(|shortage| self.function.symbol.span.fault(shortage.to_string()))
    }
}

fn diagnose(module: &Module, function: &Function, fault: Fault) -> Diagnostic {
    module.source().diagnose(not_compiled(fault.span, &fault.message, function.name()))
}

fn not_compiled(span: Span, construct: &str, name: &str) -> Fault {
    cannot_compile(span, &format!("{construct} is not supported yet"), name)
}

fn cannot_compile(span: Span, cause: &str, name: &str) -> Fault {
    span.fault(format!("cannot compile `@{}`: {cause}", name.escape_debug()))
}

/// Whether the code of a function belongs in this module's file.
fn is_ours(function: &Function) -> bool {
    !function.is_declaration() && function.symbol.linkage != Linkage::AvailableExternally
}

fn foreign_target(module: &Module) -> Option<Fault> {
    let fault = match module.triple().zip(module.triple_span()) {
        None if *module.data_layout() != DataLayout::default() => {
            Span::default().fault("this module has no `target triple`, and its data layout is not AMDGPU's")
        }
        Some((triple, span)) if !matches!(triple.split('-').next(), Some("amdgcn" | "")) => {
            span.fault(format!("this module is for {triple:?}, not for \"amdgcn-amd-amdhsa\""))
        }
        _ => return None,
    };
    Some(fault.with_help(CLANG_LINES))
}
