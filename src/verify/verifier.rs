//! The entry points: verify a function, or call it once.

use fastrand::Rng;

use rayon::prelude::*;

use super::comparison::Comparison;
use super::emulator::{Assembly, Call, Routine};
use super::memory::Zeros;
use super::value::{Shape, TypedBits};
use super::{RunError, Verdict};
use crate::ir::{Function, Module, Refinement};
use crate::ops::Bits;
use crate::target::Processor;
use crate::target::abi::Interface;

/// The most instructions of a single call.
const RUN_STEP_LIMIT: usize = 20_000_000;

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

    /// Sets how many waves each function is tested on. A wave has up to 64 inputs.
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
    /// are `None`, and the choices are guessed.
    pub fn verify(
        &self,
        module: &Module,
        function: &Function,
        assembly: &Assembly,
        refinements: Option<&[Refinement]>,
    ) -> Verdict {
        match Subject::new(module, function, assembly, self.processor) {
            _ if function.is_declaration() => Verdict::CouldNotJudge("the IR only declares the function".to_owned()),
            Ok(subject) => Comparison::new(&subject, refinements).run(self.waves, self.seed),
            Err(reason) => Verdict::CouldNotJudge(reason),
        }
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
        let (expected, found) = (function.parameters.len(), arguments.len());
        if found != expected {
            return Err(RunError::ArgumentCount { function: function.name().to_owned(), expected, found });
        }
        let subject = Subject::new(module, function, assembly, self.processor).map_err(RunError::Unsupported)?;
        let parse = |(at, (shape, text)): (usize, (&Shape, &str))| {
            shape.parse(text).map_err(|cause| RunError::Argument { position: at + 1, text: text.to_owned(), cause })
        };
        let typed = subject.parameters.iter().zip(arguments.iter().map(AsRef::as_ref));
        let arguments: Vec<Bits> = typed.enumerate().map(parse).collect::<Result<_, _>>()?;
        let call = Call {
            interface: &subject.interface,
            lanes: vec![(0, &arguments)],
            memory: &Zeros,
            varies_nans: false,
            perturbation: 0,
            step_limit: RUN_STEP_LIMIT,
        };
        let mut returned = call.run(&subject.routine, &mut Rng::with_seed(self.seed)).map_err(RunError::Violation)?;
        Ok(subject.result.typed(returned.results.remove(0)))
    }
}

/// A function with its code.
pub(super) struct Subject<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub interface: Interface,
    pub parameters: Vec<Shape>,
    pub result: Shape,
    pub routine: Routine<'a>,
}

impl<'a> Subject<'a> {
    /// The error says what is not supported.
    fn new(
        module: &'a Module,
        function: &'a Function,
        assembly: &'a Assembly,
        processor: &'static Processor,
    ) -> Result<Self, String> {
        let unsupported = |what| format!("{what} is not supported");
        let shape = |ty| Shape::of(module, ty).map_err(unsupported);
        let interface = Interface::of(module, function).map_err(|fault| unsupported(fault.message))?;
        if interface.stack_bytes > 0 || interface.result_pointer.is_some() {
            return Err(unsupported("an argument or a result that is passed on the stack".to_owned()));
        }
        Ok(Self {
            module,
            function,
            interface,
            parameters: function.parameters.iter().map(|parameter| shape(parameter.ty)).collect::<Result<_, _>>()?,
            result: shape(function.return_type)?,
            routine: Routine::new(assembly, function.name(), processor)?,
        })
    }
}
