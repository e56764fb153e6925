//! Runs IR for one lane, and tells which bits of the outcome the IR determines.

mod access;
mod arithmetic;
mod datum;
mod frame;
mod policy;
mod promises;
mod script;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

pub(super) use self::datum::Datum;
use self::frame::Frame;
pub(super) use self::policy::Policy;
use self::promises::Promise;
pub(super) use self::script::Script;
use super::memory::Contents;
use super::value::Shape;
use crate::intrinsics::{Expansion, Step};
use crate::ir::{ConstantId, ConstantKind, Function, InstId, Instruction, Meaning, Module, Refinement, Site, Type};
use crate::ops::{Bits, Env, FloatMode, Operation};
use crate::source::Span;

/// How loose operations are computed.
#[derive(Clone, Copy)]
pub(super) enum Choices<'a> {
    /// As the compiler says, by site; with the reference result where it says nothing.
    Stated(&'a HashMap<Site, &'a Refinement>),
    /// By a guess.
    Guessed(&'a Policy),
    /// `fmuladd` by a script, which leaves it no freedom, and the rest by a guess.
    Scripted(&'a Policy, &'a Script),
}

/// Why a call has no outcome.
#[derive(Debug)]
pub(super) enum Stop {
    /// Its behaviour is undefined, or depends on arbitrary bits.
    Undefined,
    /// It takes too many steps.
    TooLong,
    /// It reaches something that the interpreter does not know.
    Unsupported(String),
    /// A refinement is not one.
    BadRefinement(String),
}

/// What a call did.
pub(super) struct Outcome {
    pub result: Datum,
    /// The addresses of the bytes that it loaded.
    pub read: HashSet<u64>,
    /// The bytes that it stored.
    pub written: BTreeMap<u64, Datum>,
    /// With guessed choices: an instruction upstream of the outcome that could rightly have given another result.
    pub freedom: Option<InstId>,
    /// How many instructions it ran.
    pub steps: usize,
}

/// What is worked out once about an instruction.
struct Prepared {
    meaning: Option<Meaning>,
    expansion: Option<Expansion>,
    shape: Result<Shape, String>,
    promise: Promise,
}

/// A function, ready to be called.
pub(super) struct Interpreter<'m> {
    module: &'m Module,
    function: &'m Function,
    mode: FloatMode,
    instructions: Vec<Prepared>,
    /// The error names what is not supported.
    constants: HashMap<ConstantId, Result<Datum, String>>,
    parameters: Vec<Promise>,
    result: Promise,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module, function: &'m Function, mode: FloatMode) -> Self {
        let prepare = |instruction: &Instruction| Prepared {
            meaning: module.meaning(function, instruction),
            expansion: Expansion::of(module, function, instruction),
            shape: Shape::of(module, instruction.ty),
            promise: Promise::of_result(module, instruction),
        };
        let operands = function.instructions.iter().flat_map(|instruction| &instruction.operands);
        let constants: HashSet<ConstantId> = operands.filter_map(|operand| operand.as_constant()).collect();
        let parameters = function.parameters.iter();
        Self {
            module,
            function,
            mode,
            instructions: function.instructions.iter().map(prepare).collect(),
            constants: constants.into_iter().map(|id| (id, constant(module, id))).collect(),
            parameters: parameters.map(|it| Promise::of_attributes(module, it.ty, &it.attributes)).collect(),
            result: Promise::of_attributes(module, function.return_type, &function.return_attributes),
        }
    }

    /// Calls the function. Its stores are in the outcome, and do not reach `memory`.
    pub fn call(
        &self,
        arguments: &[Bits],
        memory: &dyn Contents,
        choices: Choices,
        perturbation: i8,
    ) -> Result<Outcome, Stop> {
        Frame::new(self, arguments, memory, choices, Env { perturbation, ..self.mode.into() })?.run()
    }

    /// Every operation that the function's instructions are or expand to.
    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        self.instructions.iter().flat_map(|Prepared { meaning, expansion, .. }| {
            let steps = expansion.iter().flat_map(|expansion| &expansion.steps);
            let applied =
                steps.filter_map(|step| if let Step::Apply(operation, _) = step { Some(*operation) } else { None });
            meaning.iter().map(|meaning| meaning.operation).chain(applied)
        })
    }

    /// An instruction's place and text, for messages.
    pub fn quote(&self, id: InstId) -> String {
        let Span { start, .. } = self.function[id].span;
        let line = 1 + self.module.source().text()[..start as usize].matches('\n').count();
        let words: Vec<&str> = self.module.text(self.function[id].span).split_whitespace().collect();
        format!("`{}` ({}:{line})", words.join(" "), self.module.source().name())
    }
}

fn constant(module: &Module, id: ConstantId) -> Result<Datum, String> {
    let ty = module[id].ty;
    let width = Shape::of(module, ty)?.width();
    let join = |parts: &mut dyn Iterator<Item = ConstantId>| {
        Ok(Datum::join(parts.map(|part| constant(module, part)).collect::<Result<Vec<_>, String>>()?))
    };
    match &module[id].kind {
        ConstantKind::Int(bits) | ConstantKind::Float(bits) => Ok(bits.clone().into()),
        ConstantKind::Zero => Ok(Bits::zero(width).into()),
        ConstantKind::Undef => Ok(Datum::undef(width)),
        ConstantKind::Poison => Ok(Datum::poison(width)),
        ConstantKind::Aggregate(members) => join(&mut members.iter().copied()),
        ConstantKind::Splat(lane) => join(&mut (0..module.types().lanes(ty)).map(|_| *lane)),
        ConstantKind::Bytes(bytes) => Ok(Bits::join(bytes.iter().map(|&byte| Bits::new(8, byte.into()))).into()),
        _ if matches!(module[ty], Type::Pointer(_)) => Err("the address of a global".to_owned()),
        _ => Err("a constant expression".to_owned()),
    }
}
