//! Lifting phis, and the values that are used after their loops.

use egg::Id;
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Fields, Lifted};
use crate::facts::Facts;
use crate::ir::{BlockId, ConstantKind, InstId, Module, TypeId, Value};
use crate::ops::{Bits, Op, Operation, Type};
use crate::saturate::divergence::Spread;
use crate::saturate::{Leaf, Origin, Phi, Place, Point};
use crate::term::Builder;

/// A phi of the skeleton: its block, its position there, and the field and bits of the value that it holds.
#[derive(Clone, Copy)]
pub struct PhiAt {
    block: usize,
    index: usize,
    field: usize,
    at: u32,
    width: u32,
    uniform: bool,
}

/// The bits of a value that each of its phis holds. A wide phi would need its registers in a row for no reason.
fn pieces(ty: Type) -> impl Iterator<Item = (u32, u32)> {
    let step = if ty.width() == 64 { 64 } else { 32 };
    (0..ty.bits()).step_by(step as usize).map(move |at| (at, (ty.bits() - at).min(step)))
}

pub fn is_undefined(module: &Module, value: Value) -> bool {
    value.as_constant().is_some_and(|id| matches!(module[id].kind, ConstantKind::Undef | ConstantKind::Poison))
}

impl<'a> Lifted<'a> {
    /// Returns the phis of the skeleton if they still lack their operands.
    pub(super) fn lift_phi(&mut self, id: InstId) -> Result<Option<Vec<PhiAt>>, String> {
        let (instruction, block, spread) =
            (&self.function[id], self.block(), self.divergence.of_value(Value::Instruction(id)));
        if self.skeleton.flow.blocks[block].header != Some(block) {
            self.values[id.index()] = self.join_values(instruction.ty, self.incoming(id), Some(spread))?;
            return Ok(None);
        }
        let mut made = Vec::new();
        for (field, ty) in self.module.fields(instruction.ty)?.into_iter().enumerate() {
            let piece = |(at, width)| {
                let (phi, class) = self.new_phi(block, spread, width);
                made.push(PhiAt { field, at, ..phi });
                class
            };
            let classes: Vec<Id> = pieces(ty).map(piece).collect();
            let class = self.graph.join(&classes);
            self.values[id.index()].push(class);
        }
        Ok(Some(made))
    }

    pub(super) fn complete_phi(&mut self, id: InstId, made: &[PhiAt]) -> Result<(), String> {
        let Some(first) = made.first() else { return Ok(()) };
        for (from, fields) in self.operands_at(first.block, self.incoming(id))? {
            for &phi in made {
                let class = fields.as_ref().map(|fields| self.graph.slice(fields[phi.field], phi.at, phi.width));
                self.add_incoming(phi, from, class);
            }
        }
        Ok(())
    }

    /// What a phi takes from each block.
    fn incoming(&self, id: InstId) -> impl Fn(&Self, usize) -> Option<Value> + use<'a> {
        let by_source: HashMap<BlockId, Value> =
            self.function[id].incoming().map(|(value, from)| (from, value)).collect();
        move |this: &Self, from| by_source.get(&this.skeleton.flow.blocks[from].source?).copied()
    }

    /// The value from each predecessor of a block, unless it is undefined.
    fn operands_at(
        &mut self,
        block: usize,
        value_from: impl Fn(&Self, usize) -> Option<Value>,
    ) -> Result<Vec<(usize, Option<Fields>)>, String> {
        let (here, module) = (self.point, self.module);
        let is_defined = |&value: &Value| !is_undefined(module, value);
        let predecessors = self.skeleton.flow.blocks[block].predecessors.clone();
        let operand = |from| {
            self.go_to_end_of(from);
            Ok((from, value_from(self, from).filter(is_defined).map(|value| self.operand(value)).transpose()?))
        };
        let operands = predecessors.into_iter().map(operand).collect();
        self.point = here;
        operands
    }

    /// A value that depends on the way into the current block, which no back edge leads to.
    pub(super) fn join_values(
        &mut self,
        ty: TypeId,
        value_from: impl Fn(&Self, usize) -> Option<Value>,
        spread: Option<Spread>,
    ) -> Result<Fields, String> {
        let (types, operands) = (self.module.fields(ty)?, self.operands_at(self.block(), value_from)?);
        let field = |(field, ty): (usize, Type)| {
            let piece = |(at, width)| {
                let piece_of = |(from, fields): &(usize, Option<Fields>)| {
                    (*from, fields.as_ref().map(|fields| self.graph.slice(fields[field], at, width)))
                };
                let incoming: SmallVec<[_; 4]> = operands.iter().map(piece_of).collect();
                self.join_classes(self.block(), &incoming, spread.unwrap_or(Spread::Divergent), width)
            };
            let classes: SmallVec<[Id; 4]> = pieces(ty).map(piece).collect();
            self.graph.join(&classes)
        };
        Ok(types.into_iter().enumerate().map(field).collect())
    }

    fn join_classes(&mut self, block: usize, incoming: &[(usize, Option<Id>)], spread: Spread, width: u32) -> Id {
        let mut classes = incoming.iter().filter_map(|&(_, class)| Some(self.graph.graph.find(class?)));
        let Some(first) = classes.next() else { return self.graph.constant(Bits::zero(width)) };
        let exists = self.skeleton.flow.is_available(self.graph.class(first).earliest, Point::start_of(block));
        if exists && classes.all(|class| class == first) {
            return first;
        }
        let (phi, value) = self.new_phi(block, spread, width);
        incoming.iter().for_each(|&(from, class)| self.add_incoming(phi, from, class));
        let facts = incoming
            .iter()
            .map(|&(_, class)| class.map_or(Facts::unknown(width), |class| self.graph.class(class).facts));
        let (select, mode) = (Operation::new(Op::Select, Type::scalar(width)), self.graph.graph.analysis.mode);
        let either = facts.reduce(|a, b| Facts::of(select, &[Facts::unknown(1), a, b], mode));
        either.inspect(|facts| self.graph.assume(value, facts));
        value
    }

    /// A phi with no operands yet, and its value. It takes whole registers, so a bit is 0 or 1 in it, not a lane mask.
    fn new_phi(&mut self, block: usize, spread: Spread, width: u32) -> (PhiAt, Id) {
        let in_sgprs = spread == Spread::Scalar || spread == Spread::Broadcast && width == 1;
        let (place, point) = (if in_sgprs { Place::Sgpr } else { Place::Vgpr }, Point::start_of(block));
        let leaf = Leaf { place, width: width.next_multiple_of(32), point, origin: Origin::Skeleton };
        let (leaf, registers) = self.new_leaf(leaf, spread != Spread::Divergent);
        let phis = &mut self.skeleton.blocks[block].phis;
        phis.push(Phi { leaf, incoming: Vec::new() });
        let phi = PhiAt { block, index: phis.len() - 1, field: 0, at: 0, width, uniform: spread != Spread::Divergent };
        if width == 1 {
            self.graph.assume(registers, &Facts::in_range(&Bits::zero(32), &Bits::new(32, 2)));
        }
        (phi, self.graph.slice(registers, 0, width))
    }

    fn add_incoming(&mut self, phi: PhiAt, from: usize, class: Option<Id>) {
        let leaf = self.skeleton.blocks[phi.block].phis[phi.index].leaf;
        let place = self.skeleton.leaves[leaf as usize].place;
        // What is left in a register is not a bit, nor the same in all lanes.
        let needs_value = phi.width == 1 || place == Place::Vgpr && phi.uniform;
        let class = class.or_else(|| needs_value.then(|| self.number(phi.width, 0)));
        let class = class.map(|class| if phi.width == 1 { self.resize(Op::Zext, class, 32) } else { class });
        let value = class.map(|class| self.new_use(class, place));
        self.skeleton.blocks[phi.block].phis[phi.index].incoming.push((from, value));
    }

    /// An instruction's result in a block that it dominates. Past the end of its loop, that is a phi.
    pub(super) fn result_in(&mut self, id: InstId, block: usize) -> Fields {
        let (flow, fields) = (&self.skeleton.flow, self.values[id.index()].clone());
        let made = flow.position(self.function[id].block).expect("a definition dominates its reachable uses");
        if flow.stays_in_loop(made, block) {
            return fields;
        }
        let ancestors = std::iter::successors(Some(block), |&block| flow.blocks[block].parent);
        let landing = ancestors.take_while(|&ancestor| ancestor > made).last().unwrap_or(block);
        if let Some(known) = self.escaped.get(&(id, landing)) {
            return known.clone();
        }
        let spread = match self.skeleton.routes.leaves_divergent_loop(flow, made, landing) {
            true => Spread::Divergent,
            false => self.divergence.of_value(Value::Instruction(id)),
        };
        let types = self.module.fields(self.function[id].ty).unwrap_or_default();
        let escape = |(class, ty): (Id, Type)| {
            let piece = |(at, width)| {
                let piece = self.graph.slice(class, at, width);
                self.join_classes(landing, &[(made, Some(piece))], spread, width)
            };
            let classes: SmallVec<[Id; 4]> = pieces(ty).map(piece).collect();
            self.graph.join(&classes)
        };
        let escaped: Fields = fields.into_iter().zip(types).map(escape).collect();
        self.escaped.insert((id, landing), escaped.clone());
        escaped
    }
}
