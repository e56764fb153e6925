//! Branches whose way is known become jumps, and what is constant for the processor or the module becomes a number.
//!
//! Integer arithmetic is evaluated to learn that, but left in place for the rules to fold.

use smallvec::SmallVec;

use super::blocks::keep_edges;
use super::build::store_size;
use crate::intrinsics::{self, Address, Evaluator};
use crate::ir::{
    BinaryOp, BlockId, CastOp, ConstantKind, Draft, Function, Input, InstId, Instruction, Module, Op, Outcome, Type,
    TypeId, Value,
};
use crate::ops::{Bits, Env};
use crate::target::Processor;

/// The most bytes of one load that become a constant.
const WIDEST_LOAD: u64 = 64;

#[derive(Clone, PartialEq)]
enum Known {
    Number(Bits),
    /// It is this other value.
    Same(Value),
    /// It points into a global.
    Within(Address),
}

pub fn fold(draft: &mut Draft, processor: &Processor) {
    let Folder { known, taken, .. } = Folder::run(draft, processor);
    let function = draft.function();
    let is_replaced = |id: InstId, op: &Op| match known[id.index()] {
        Some(Known::Number(_)) => matches!(op, Op::Phi | Op::Select | Op::Load(_) | Op::Call(_)),
        Some(Known::Same(_)) => true,
        _ => false,
    };
    let has_work = draft.cfg().reverse_postorder().len() < function.blocks.len()
        || taken.iter().any(Option::is_some)
        || function.instruction_ids().any(|id| is_replaced(id, &function[id].op));
    if !has_work {
        return;
    }
    draft.edit(|editor| {
        editor.rewrite(|editor, id| {
            let Instruction { ref op, ty, block, .. } = editor.function[id];
            match (&known[id.index()], taken[block.index()]) {
                (Some(Known::Number(bits)), _) if is_replaced(id, op) => {
                    Outcome::Replace(editor.bits(ty, bits.clone()))
                }
                (&Some(Known::Same(value)), _) => Outcome::Replace(value),
                (_, Some(target)) if op.is_terminator() => {
                    keep_edges(editor.instruction(id), |other| other == target);
                    Outcome::Keep
                }
                _ => Outcome::Keep,
            }
        });
    });
}

struct Folder<'a> {
    module: &'a Module,
    function: &'a Function,
    lanes: u32,
    known: Vec<Option<Known>>,
    /// The only target that each block's conditional branch can take.
    taken: Vec<Option<BlockId>>,
    /// Whether each block can run, once it has been visited.
    runs: Vec<Option<bool>>,
    /// Whether a visited block leads to the current one. If not, its phis have only values that are yet to be visited.
    is_entered: bool,
}

impl<'a> Folder<'a> {
    fn run(draft: &'a Draft, processor: &Processor) -> Self {
        let (module, function, cfg) = (draft.module(), draft.function(), draft.cfg());
        let (known, taken) = (vec![None; function.instructions.len()], vec![None; function.blocks.len()]);
        let runs = function.block_ids().map(|block| (!cfg.is_reachable(block)).then_some(false)).collect();
        let mut folder = Self { module, function, lanes: processor.lanes, known, taken, runs, is_entered: false };
        for &block in cfg.reverse_postorder() {
            let enters = |&source: &BlockId| !cfg.dominates(block, source) && folder.may_pass(source, block);
            let runs = block == BlockId::ENTRY || cfg.predecessors(block).iter().any(enters);
            let has_entered = |source: &BlockId| folder.runs[source.index()].is_some() && enters(source);
            folder.is_entered = cfg.predecessors(block).iter().any(has_entered);
            if runs {
                for id in function[block].instructions() {
                    folder.known[id.index()] = folder.evaluate(id);
                }
                folder.taken[block.index()] = folder.only_target(function.terminator(block));
            }
            folder.runs[block.index()] = Some(runs);
        }
        folder
    }

    fn may_pass(&self, source: BlockId, target: BlockId) -> bool {
        self.runs[source.index()] != Some(false) && self.taken[source.index()].is_none_or(|taken| taken == target)
    }

    fn only_target(&self, end: &Instruction) -> Option<BlockId> {
        let (&first, rest) = end.labels.split_first().filter(|(_, rest)| !rest.is_empty())?;
        if rest.iter().all(|&target| target == first) {
            return Some(first);
        }
        let tested = self.number(end.operands[0])?;
        let is_met = |&(&case, _): &(&Value, _)| self.module.scalar_bits(case) == Some(&tested);
        Some(match end.op {
            Op::CondBr => end.labels[usize::from(tested.is_zero())],
            _ => end.operands[1..].iter().zip(rest).find(is_met).map_or(first, |(_, &target)| target),
        })
    }

    fn lookup(&self, value: Value) -> Known {
        let found = match value {
            Value::Instruction(id) => self.known[id.index()].clone().filter(|it| !matches!(it, Known::Within(..))),
            _ => self.module.scalar_bits(value).cloned().map(Known::Number),
        };
        found.unwrap_or(Known::Same(value))
    }

    fn number(&self, value: Value) -> Option<Bits> {
        if let Known::Number(bits) = self.lookup(value) { Some(bits) } else { None }
    }

    fn evaluate(&self, id: InstId) -> Option<Known> {
        let (instruction, module) = (&self.function[id], self.module);
        let operands = &instruction.operands;
        match &instruction.op {
            Op::Phi => {
                let passing = instruction.incoming().filter(|&(_, source)| self.may_pass(source, instruction.block));
                let mut values = passing.map(|(value, _)| self.lookup(value));
                let is_itself = |value: &Known| *value == Known::Same(Value::Instruction(id));
                let first = values.find(|value| !is_itself(value))?;
                (self.is_entered && values.all(|value| value == first || is_itself(&value))).then_some(first)
            }
            Op::Select if module.type_of(self.function, operands[0]) == TypeId::I1 => match self.number(operands[0]) {
                Some(condition) => Some(self.lookup(operands[if condition.is_zero() { 2 } else { 1 }])),
                None => self
                    .number(operands[1])
                    .filter(|bits| self.number(operands[2]).as_ref() == Some(bits))
                    .map(Known::Number),
            },
            Op::Call(_) => match module.intrinsic(instruction)? {
                "amdgcn.wavefrontsize" => Some(Known::Number(Bits::new(32, self.lanes.into()))),
                "launder.invariant.group" | "strip.invariant.group" => Some(self.lookup(operands[1])),
                "expect" => self.number(operands[1]).map(Known::Number),
                _ => None,
            },
            Op::Cast(CastOp::AddrSpaceCast) => self.place(operands[0]).map(Known::Within),
            Op::GetElementPtr(ty) if matches!(module[instruction.ty], Type::Pointer(_)) => {
                let Address { base, offset: start } = self.place(operands[0])?;
                let offset = module.offset(*ty, operands[1..].iter().copied())?;
                let add = |sum: i64, &(index, stride): &(Value, u64)| {
                    sum.checked_add(i64::try_from(self.number(index)?.to_i128()?).ok()?.checked_mul(stride as i64)?)
                };
                let offset = offset.scaled.iter().try_fold(start.checked_add(offset.constant)?, add)?;
                Some(Known::Within(Address { base, offset }))
            }
            Op::Load(access) if !access.volatile && access.ordering.is_none() => {
                self.load(instruction).map(Known::Number)
            }
            Op::Binary(_) | Op::ICmp(_) | Op::Cast(_) => self.arithmetic(instruction).map(Known::Number),
            _ => None,
        }
    }

    fn arithmetic(&self, instruction: &Instruction) -> Option<Bits> {
        let is_integer =
            |value: &Value| matches!(self.module[self.module.type_of(self.function, *value)], Type::Int(_));
        if !matches!(self.module[instruction.ty], Type::Int(_)) || !instruction.operands.iter().all(is_integer) {
            return None;
        }
        let numbers: SmallVec<[Bits; 2]> =
            instruction.operands.iter().filter_map(|&value| self.number(value)).collect();
        if numbers.len() < instruction.operands.len() {
            return numbers.into_iter().find(|bits| match instruction.op {
                Op::Binary(BinaryOp::And) => bits.is_zero(),
                Op::Binary(BinaryOp::Or) => bits.not().is_zero(),
                _ => false,
            });
        }
        let meaning = self.module.meaning(self.function, instruction).filter(|it| !it.operation.op.is_loose())?;
        let input = |input: &Input| match input {
            Input::Value(value) => self.number(*value),
            Input::Constant(bits) => Some(bits.clone()),
        };
        let inputs: Vec<Bits> = meaning.inputs.iter().map(input).collect::<Option<_>>()?;
        Some(meaning.operation.eval(&inputs, &Env::default()))
    }

    /// Where a pointer into a global points.
    fn place(&self, pointer: Value) -> Option<Address> {
        match pointer {
            Value::Constant(base) => {
                matches!(self.module[base].kind, ConstantKind::Global(_)).then_some(Address { base, offset: 0 })
            }
            Value::Instruction(id) if let Some(Known::Within(address)) = self.known[id.index()] => Some(address),
            _ => None,
        }
    }

    fn load(&self, load: &Instruction) -> Option<Bits> {
        let (address, module) = (self.place(load.operands[0])?, self.module);
        module.shape(load.ty).ok()?;
        if store_size(module, load.ty) > WIDEST_LOAD || module.types().address_space(load.ty).is_some() {
            return None;
        }
        Evaluator::new(module).load(&intrinsics::Known::Address(address), load.ty)?.fields(module, load.ty)?.pop()
    }
}
