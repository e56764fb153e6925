//! The entry points: verify a function, or call it once.

use fastrand::Rng;
use rayon::prelude::*;

use super::comparison::Comparison;
use super::dispatch::{Dispatch, Item, WorkItem};
use super::emulator::{Assembly, Conditions, Halt};
use super::inputs::Sampler;
use super::interpreter::Interpreter;
use super::memory::{Region, Zeros};
use super::subject::{Entry, Subject};
use super::value::{Shape, TypedBits};
use super::{Emulated, Launch, RunError, Verdict};
use crate::ir::{Function, Module, Refinement};
use crate::ops::Bits;
use crate::target::Processor;

/// The most instructions of a wave in a single call or launch.
const RUN_STEP_LIMIT: usize = 20_000_000;
/// The most work-groups of a single launch.
const MAX_GROUPS: u32 = 1 << 16;

/// Tests assembly against IR in an emulator. The same settings give the same verdict on every run.
#[derive(Clone, Copy, Debug)]
pub struct Verifier {
    processor: &'static Processor,
    waves: u32,
    seed: u64,
}

impl Verifier {
    /// How many waves a function is tested on, unless [`Verifier::waves`] says otherwise.
    pub const DEFAULT_WAVES: u32 = 16;

    /// A verifier for code that runs on this processor.
    pub fn new(processor: &'static Processor) -> Self {
        Self { processor, waves: Self::DEFAULT_WAVES, seed: 0 }
    }

    /// Sets how many waves each function is tested on, and how many launches each kernel. A wave has up to 64 inputs.
    pub fn waves(self, count: u32) -> Self {
        Self { waves: count, ..self }
    }

    /// Sets the seed of the inputs and of the garbage in registers.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Compares a function with the code of its name in `assembly`.
    ///
    /// For our own code, `refinements` are what the compiler chose for the loose operations. For anyone else's they
    /// are `None`, and the choices are guessed, as they always are in its callees.
    pub fn verify(
        &self,
        module: &Module,
        function: &Function,
        assembly: &Assembly,
        refinements: Option<&[Refinement]>,
    ) -> Verdict {
        self.verify_with(module, function, assembly, |it| refinements.filter(|_| it.symbol.id == function.symbol.id))
    }

    /// The same with the refinements of each function that is reached, or `None` for one whose code is not ours.
    pub fn verify_with<'a>(
        &self,
        module: &'a Module,
        function: &'a Function,
        assembly: &'a Assembly,
        refinements: impl Fn(&Function) -> Option<&'a [Refinement]>,
    ) -> Verdict {
        let (subject, globals) = match Subject::new(module, function, assembly, self.processor) {
            Ok(both) => both,
            Err(reason) => return Verdict::CouldNotJudge(reason),
        };
        if let Some(variable) = globals.misaligned() {
            return Verdict::Differ(format!("`@{}` is not aligned as the IR says", variable.symbol.name));
        }
        let callees = subject.reach.candidates.iter().filter_map(|callee| globals.address(callee.symbol.id)).collect();
        let sampler = Sampler::new(module, &subject.reach, callees);
        let interpreter = Interpreter::new(module, &subject.reach, globals, subject.mode, &refinements);
        Comparison::new(&subject, &interpreter, &sampler).run(self.waves, self.seed)
    }

    /// The verdict on each function that a module defines, for anyone's assembly. They run in parallel.
    pub fn verify_all<'m>(&self, module: &'m Module, assembly: &Assembly) -> Vec<(&'m Function, Verdict)> {
        let functions: Vec<&Function> = module.definitions().collect();
        functions.into_par_iter().map(|function| (function, self.verify(module, function, assembly, None))).collect()
    }

    /// Emulates one call of a function's code in one lane. The IR gives only the types.
    ///
    /// An argument is a number or a `0x` bit pattern; a vector, struct or array is one pattern with element 0 lowest.
    /// Memory holds zeros.
    pub fn run(
        &self,
        module: &Module,
        function: &Function,
        assembly: &Assembly,
        arguments: &[impl AsRef<str>],
    ) -> Result<TypedBits, RunError> {
        self.emulate(module, function, assembly, arguments, Launch::default()).map(|emulated| emulated.result)
    }

    /// The same with all that is seen of it. A kernel is launched on the grid of `launch`.
    pub fn emulate(
        &self,
        module: &Module,
        function: &Function,
        assembly: &Assembly,
        arguments: &[impl AsRef<str>],
        launch: Launch,
    ) -> Result<Emulated, RunError> {
        let (expected, found) = (function.parameters.len(), arguments.len());
        if found != expected {
            return Err(RunError::ArgumentCount { function: function.name().to_owned(), expected, found });
        }
        let (subject, _) = Subject::new(module, function, assembly, self.processor).map_err(RunError::Unsupported)?;
        let parse = |(at, (shape, text)): (usize, (&Shape, &str))| {
            shape.parse(text).map_err(|cause| RunError::Argument { position: at + 1, text: text.to_owned(), cause })
        };
        let typed = subject.parameters.iter().zip(arguments.iter().map(AsRef::as_ref));
        let item = Item {
            at: WorkItem { lanes: self.processor.lanes, ..WorkItem::ANY },
            arguments: typed.enumerate().map(parse).collect::<Result<_, _>>()?,
        };
        let conditions = Conditions {
            code: &subject.code,
            dispatch: &dispatch(&subject, launch).map_err(RunError::Launch)?,
            memory: &Zeros,
            varies_nans: false,
            perturbation: 0,
            records: false,
            step_limit: RUN_STEP_LIMIT,
        };
        let observed =
            subject.emulate(conditions, &[item], &mut Rng::with_seed(self.seed)).map_err(|halt| match halt {
                Halt::Broke(cause) | Halt::Trapped(cause) => RunError::Violation(cause),
                Halt::Unknown(cause) => RunError::Unsupported(cause),
            })?;
        let global = observed.storage.written.iter().filter(|(address, _)| address.region == Region::Global);
        Ok(Emulated {
            result: subject.result.typed(Bits::join(observed.results)),
            stored: global.map(|(address, &byte)| (address.offset, byte)).collect(),
            cycles: observed.cycles.iter().sum::<u64>().div_ceil(observed.cycles.len() as u64),
        })
    }
}

/// The dispatch of a single call or launch. The error says what is wrong with the grid.
fn dispatch(subject: &Subject, Launch { groups, group_size }: Launch) -> Result<Dispatch, String> {
    if matches!(subject.entry, Entry::Call(_)) && (groups.is_some() || group_size.is_some()) {
        return Err("only a kernel has work-groups".to_owned());
    }
    let (counts @ [x, y, z], size) = (groups.unwrap_or([1; 3]), group_size.unwrap_or(subject.grids.least()));
    if !(1..=MAX_GROUPS).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return Err(format!("there must be 1 to {MAX_GROUPS} work-groups"));
    }
    if group_size.is_some() && !subject.grids.allows(size) {
        return Err(format!("the kernel does not allow work-groups of {}x{}x{}", size[0], size[1], size[2]));
    }
    let mut dispatch = Dispatch::new(size, counts).on(subject.processor);
    dispatch.groups = (0..x * y * z).map(|at| [at % x, at / x % y, at / (x * y)]).collect();
    subject.furnish(&mut dispatch);
    Ok(dispatch)
}
