//! What is worked out once about a function.

use hashbrown::{HashMap, HashSet};

use super::datum::Datum;
use super::globals::Globals;
use super::lanes::Crossing;
use super::order::Order;
use super::promises::Promise;
use super::{Stop, quote};
use crate::intrinsics::{Expansion, Step};
use crate::ir::{ConstantId, Function, Fusion, InstId, Instruction, Meaning, Module, Op, Refinement, Site};
use crate::ops::Operation;
use crate::verify::value::Shape;

/// An instruction at which a work-item waits, since what it does depends on others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Barrier,
    Atomic,
    Crossing(Crossing),
}

impl Meeting {
    fn of(module: &Module, instruction: &Instruction) -> Option<Self> {
        match module.intrinsic(instruction) {
            Some("amdgcn.s.barrier") => Some(Self::Barrier),
            Some(name) => Crossing::named(name).map(Self::Crossing),
            None => instruction.op.access()?.ordering.map(|_| Self::Atomic),
        }
    }
}

pub struct Prepared {
    pub id: InstId,
    pub meaning: Option<Meaning>,
    pub expansion: Option<Expansion>,
    pub meeting: Option<Meeting>,
    /// That of the result, or of what a store stores.
    shape: Result<Shape, String>,
    pub promise: Promise,
}

impl Prepared {
    pub fn shape(&self) -> Result<&Shape, Stop> {
        self.shape.as_ref().map_err(|what| Stop::Unsupported(what.clone()))
    }
}

pub struct Body<'m> {
    pub module: &'m Module,
    pub function: &'m Function,
    pub instructions: Vec<Prepared>,
    /// The error names what is not supported.
    pub constants: HashMap<ConstantId, Result<Datum, String>>,
    pub parameters: Vec<Promise>,
    pub result: Promise,
    pub order: Order,
    /// See [`Fusion::needed_products`].
    pub needed_products: HashSet<InstId>,
    /// What the compiler says of the loose operations; without that they are guessed at.
    pub refinements: Option<HashMap<Site, &'m Refinement>>,
}

impl<'m> Body<'m> {
    pub fn new(
        module: &'m Module,
        function: &'m Function,
        globals: &Globals,
        refinements: Option<&'m [Refinement]>,
    ) -> Self {
        let prepare = |id: InstId| {
            let instruction = &function[id];
            let stored =
                matches!(instruction.op, Op::Store(_)).then(|| module.type_of(function, instruction.operands[0]));
            Prepared {
                id,
                meaning: module.meaning(function, instruction),
                expansion: Expansion::of(module, function, instruction),
                meeting: Meeting::of(module, instruction),
                shape: Shape::of(module, stored.unwrap_or(instruction.ty)),
                promise: Promise::of_result(module, instruction),
            }
        };
        let operands = function.instructions.iter().flat_map(|instruction| &instruction.operands);
        let constants: HashSet<ConstantId> = operands.filter_map(|operand| operand.as_constant()).collect();
        let parameters = function.parameters.iter();
        Self {
            module,
            function,
            instructions: function.instruction_ids().map(prepare).collect(),
            constants: constants.into_iter().map(|id| (id, globals.constant(id))).collect(),
            parameters: parameters.map(|it| Promise::of_attributes(module, it.ty, &it.attributes)).collect(),
            result: Promise::of_attributes(module, function.return_type, &function.return_attributes),
            order: Order::new(function),
            needed_products: Fusion::needed_products(function),
            refinements: refinements.map(|all| all.iter().map(|it| (it.site, it)).collect()),
        }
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

    pub fn quote(&self, id: InstId) -> String {
        quote(self.module, self.function[id].span)
    }
}
