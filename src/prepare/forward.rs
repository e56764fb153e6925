//! A load of what an earlier load or store has already given is replaced by that value.
//!
//! What is known of memory passes from a block to the successors that have no other predecessor.

use std::collections::VecDeque;
use std::rc::Rc;

use smallvec::SmallVec;

use super::build::store_size;
use super::dead::has_effect;
use super::transfers::may_overlap;
use crate::ir::{
    CastOp, ConstantKind, Draft, Function, Global, InstId, Instruction, Module, Op, Outcome, Type, TypeId, Value,
};
use crate::target::space;

/// How many values in memory are remembered at a time, which keeps the pass linear.
const WINDOW: usize = 64;

/// The most variable indices of an address that are compared.
const MAX_INDICES: usize = 4;

/// Gives whether any load was replaced.
pub fn forward_loads(draft: &mut Draft) -> bool {
    let (module, function, cfg) = (draft.module(), draft.function(), draft.cfg());
    let count = function.instructions.len();
    let mut pass = Pass { module, function, addresses: vec![None; count], replacements: vec![None; count] };
    let mut at_start: Vec<Option<Rc<Memory>>> = vec![None; function.blocks.len()];
    for &block in cfg.reverse_postorder() {
        let mut memory = at_start[block.index()].take().map(Rc::unwrap_or_clone).unwrap_or_default();
        function[block].instructions().for_each(|id| pass.visit(id, &mut memory));
        let memory = Rc::new(memory);
        for next in cfg.successors(block).iter().filter(|&&next| cfg.predecessors(next).len() == 1) {
            at_start[next.index()] = Some(memory.clone());
        }
    }
    let replacements = pass.replacements;
    let found = replacements.iter().any(Option::is_some);
    if found {
        draft.edit(|editor| {
            editor.rewrite(|editor, id| match replacements[id.index()] {
                Some(value) => Outcome::Replace(editor.reinterpret(value, editor.function[id].ty)),
                None => Outcome::Keep,
            });
        });
    }
    found
}

/// A pointer, plus indices times strides, plus a constant.
#[derive(Clone)]
struct Address {
    base: Value,
    scaled: SmallVec<[(Value, u64); 2]>,
    constant: i64,
}

#[derive(Clone)]
struct Location {
    address: Address,
    space: u32,
    size: u64,
}

/// Locations with their values, the oldest first.
type Memory = VecDeque<(Location, Value)>;

struct Pass<'a> {
    module: &'a Module,
    function: &'a Function,
    addresses: Vec<Option<Address>>,
    replacements: Vec<Option<Value>>,
}

impl Pass<'_> {
    fn visit(&mut self, id: InstId, memory: &mut Memory) {
        let instruction = &self.function[id];
        let is_plain = instruction.op.access().is_some_and(|access| !access.volatile && access.ordering.is_none());
        let (location, value) = match instruction.op {
            Op::Load(_) if is_plain => {
                let location = self.location(instruction.operands[0], instruction.ty);
                let gives_it = |(known, value): &&(Location, Value)| {
                    self.distance(known, &location) == Some(0) && self.is_same_bits(*value, instruction.ty)
                };
                self.replacements[id.index()] = memory.iter().rfind(gives_it).map(|&(_, value)| value);
                if self.replacements[id.index()].is_some() || may_add_poison(instruction) {
                    return;
                }
                (location, Value::Instruction(id))
            }
            Op::Store(_) if is_plain => {
                let value = instruction.operands[0];
                let location = self.location(instruction.operands[1], self.module.type_of(self.function, value));
                memory.retain(|(known, _)| !self.may_change(&location, known));
                (location, value)
            }
            _ => {
                self.addresses[id.index()] = self.derived_address(instruction);
                let is_barrier =
                    instruction.op.access().is_some() || has_effect(self.module, self.function, instruction);
                if is_barrier && !instruction.op.is_terminator() {
                    memory.retain(|(known, _)| known.space == space::CONSTANT);
                }
                return;
            }
        };
        if memory.len() == WINDOW {
            memory.pop_front();
        }
        memory.push_back((location, value));
    }

    fn is_same_bits(&self, value: Value, ty: TypeId) -> bool {
        let known = self.module.type_of(self.function, value);
        let width = |ty| self.module.shape(ty).ok().map(|shape| shape.bits()).filter(|bits| bits.is_multiple_of(8));
        known == ty || width(known).is_some() && width(known) == width(ty)
    }

    /// An earlier value that has the same type and bits.
    fn canonical(&self, value: Value) -> Value {
        let Value::Instruction(id) = value else { return value };
        let has_its_type = |&earlier: &Value| self.module.type_of(self.function, earlier) == self.function[id].ty;
        self.replacements[id.index()].filter(has_its_type).unwrap_or(value)
    }

    fn address(&self, pointer: Value) -> Address {
        let pointer = self.canonical(pointer);
        let derived = if let Value::Instruction(id) = pointer { self.addresses[id.index()].clone() } else { None };
        derived.unwrap_or(Address { base: pointer, scaled: SmallVec::new(), constant: 0 })
    }

    fn derived_address(&self, instruction: &Instruction) -> Option<Address> {
        match instruction.op {
            _ if !matches!(self.module[instruction.ty], Type::Pointer(_)) => None,
            Op::GetElementPtr(ty) => {
                let indices = instruction.operands[1..].iter().map(|&index| self.canonical(index));
                let (mut address, offset) = (self.address(instruction.operands[0]), self.module.offset(ty, indices)?);
                address.scaled.extend(offset.scaled);
                address.constant = address.constant.wrapping_add(offset.constant);
                (address.scaled.len() <= MAX_INDICES).then_some(address)
            }
            Op::Cast(CastOp::AddrSpaceCast) if self.module.is_plain_space_cast(self.function, instruction) => {
                Some(self.address(instruction.operands[0]))
            }
            _ => None,
        }
    }

    fn location(&self, pointer: Value, ty: TypeId) -> Location {
        let space = self.module.types().address_space(self.module.type_of(self.function, pointer));
        Location {
            address: self.address(pointer),
            space: space.unwrap_or(space::FLAT),
            size: store_size(self.module, ty),
        }
    }

    /// How many bytes after `from` the other starts, if that is always the same.
    fn distance(&self, from: &Location, to: &Location) -> Option<i64> {
        let (start, end) = (&from.address, &to.address);
        (start.base == end.base && start.scaled == end.scaled).then(|| {
            let unused = 64u32.saturating_sub(self.module.data_layout().index_width(from.space));
            end.constant.wrapping_sub(start.constant) << unused >> unused
        })
    }

    fn may_change(&self, written: &Location, known: &Location) -> bool {
        if known.space == space::CONSTANT || !may_overlap(written.space, known.space) {
            return false;
        }
        if let Some(distance) = self.distance(written, known) {
            return -(known.size as i64) < distance && distance < written.size as i64;
        }
        let (one, other) = (written.address.base, known.address.base);
        let is_apart = |one, other| match (self.is_own_object(one), other) {
            // A plain argument may point at a global, but at nothing else that the function has for itself.
            (true, Value::Argument(_)) if !matches!(one, Value::Constant(_)) => true,
            (is_own, _) => is_own && self.is_own_object(other),
        };
        one == other || !is_apart(one, other) && !is_apart(other, one)
    }

    /// Whether a pointer is the start of an object that no other such pointer reaches.
    fn is_own_object(&self, pointer: Value) -> bool {
        match pointer {
            Value::Argument(at) => self.function.parameters[at as usize].attributes.has("noalias"),
            Value::Instruction(id) => matches!(self.function[id].op, Op::Alloca { .. }),
            Value::Constant(id) => match self.module[id].kind {
                // Dynamic local variables share one address, and pinned ones may.
                ConstantKind::Global(id) => matches!(self.module.global(id), Global::Variable(variable)
                    if variable.initializer.is_some()
                        && store_size(self.module, variable.ty) > 0
                        && variable.symbol.attachments.get("absolute_symbol").is_none()),
                _ => false,
            },
        }
    }
}

/// Whether a load's annotations can make poison of a value that another load gives as it is.
fn may_add_poison(load: &Instruction) -> bool {
    let has = |kind| load.attachments.get(kind).is_some();
    !has("noundef") && ["range", "nonnull", "align", "nofpclass"].into_iter().any(has)
}
