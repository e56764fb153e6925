//! Lifting blocks, branches and phis.

use std::collections::BTreeMap;

use egg::Id;

use super::{Fields, Lifted};
use crate::ir::{self, InstId, Instruction, Value};
use crate::ops::{Bits, Op};
use crate::saturate::divergence::divergent_instructions;
use crate::saturate::{Edge, Phi, Place, Point};
use crate::source::Fault;
use crate::term::Builder;

/// A phi of the skeleton: its block, and its position there.
type PhiAt = (usize, usize);

impl Lifted<'_> {
    pub(super) fn lift_blocks(&mut self) -> Result<(), Fault> {
        let function = self.function;
        let has_loops = self.skeleton.flow.blocks.iter().any(|block| block.loop_end.is_some());
        let divergent = has_loops.then(|| divergent_instructions(function, &self.interface, &self.skeleton.flow));
        // Phis get their operands once every block is lifted.
        let mut phis: Vec<(&Instruction, Vec<PhiAt>)> = Vec::new();
        let mut returns: Vec<(usize, Fields)> = Vec::new();
        for block in 0..self.skeleton.blocks.len() {
            self.point = Point::start_of(block);
            let Some(source) = self.skeleton.flow.blocks[block].source else {
                self.lift_joined_returns(&returns);
                break;
            };
            for id in function[source].instructions() {
                let instruction = &function[id];
                self.graph.trace.iter_mut().for_each(|trace| trace.begin_instruction(id));
                let lifted = match instruction.op {
                    ir::Op::Phi => {
                        let uniform = divergent.as_ref().is_some_and(|divergent| !divergent[id.index()]);
                        self.lift_phi(id, uniform).map(|made| phis.push((instruction, made)))
                    }
                    ir::Op::Ret | ir::Op::Unreachable => self.lift_exit(instruction, &mut returns),
                    ir::Op::Br | ir::Op::CondBr | ir::Op::Switch => self.lift_branch(instruction),
                    _ => Ok(self.lift_instruction(id)?),
                };
                lifted.map_err(|cause| instruction.span.fault(cause))?;
                self.node_counts.push((self.graph.graph.nodes().len(), id));
            }
        }
        for (instruction, made) in phis {
            let incoming =
                instruction.incoming().filter_map(|(value, from)| Some((self.skeleton.flow.position(from)?, value)));
            for (from, value) in incoming.collect::<BTreeMap<usize, Value>>() {
                self.point = Point::start_of(from);
                let fields = self.operand(value).map_err(|cause| instruction.span.fault(cause))?;
                made.iter().zip(fields).for_each(|(&phi, class)| self.add_incoming(phi, from, class));
            }
        }
        Ok(())
    }

    fn lift_phi(&mut self, id: InstId, uniform: bool) -> Result<Vec<PhiAt>, String> {
        let (instruction, block) = (&self.function[id], self.block());
        let flow = &self.skeleton.flow;
        if let [only] = flow.blocks[block].predecessors[..]
            && let Some((value, _)) = instruction.incoming().find(|&(_, from)| flow.position(from) == Some(only))
        {
            self.values[id.index()] = self.operand(value)?;
            return Ok(Vec::new());
        }
        let place = if uniform { Place::Sgpr } else { Place::Vgpr };
        let fields = self.module.fields(instruction.ty)?;
        let (made, classes) = fields.iter().map(|ty| self.new_phi(block, place, ty.bits())).unzip();
        self.values[id.index()] = classes;
        Ok(made)
    }

    /// A phi with no operands yet, and its value. It takes whole registers, so a bit is not a lane mask in it.
    fn new_phi(&mut self, block: usize, place: Place, width: u32) -> (PhiAt, Id) {
        let (leaf, registers) = self.new_leaf(place, width.next_multiple_of(32), Point::start_of(block), None);
        let phis = &mut self.skeleton.blocks[block].phis;
        phis.push(Phi { leaf, incoming: Vec::new() });
        ((block, phis.len() - 1), self.graph.slice(registers, 0, width))
    }

    fn add_incoming(&mut self, (block, at): PhiAt, from: usize, class: Id) {
        let place = self.skeleton.leaves[self.skeleton.blocks[block].phis[at].leaf as usize].place;
        let value = self.new_use(class, place);
        self.skeleton.blocks[block].phis[at].incoming.push((from, value));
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
        let escape = |class: Id| {
            if self.skeleton.flow.is_available(self.graph.class(class).earliest, Point::start_of(landing)) {
                return class;
            }
            let (phi, value) = self.new_phi(landing, Place::Vgpr, self.graph.width(class));
            self.add_incoming(phi, made, class);
            value
        };
        let escaped: Fields = fields.into_iter().map(escape).collect();
        self.escaped.insert((id, landing), escaped.clone());
        escaped
    }

    fn lift_exit(&mut self, exit: &Instruction, returns: &mut Vec<(usize, Fields)>) -> Result<(), String> {
        let (block, last) = (self.block(), self.skeleton.blocks.len() - 1);
        let fields = match exit.operands.first() {
            Some(&value) => self.operand(value)?,
            None => {
                self.interface.result.iter().map(|field| self.graph.constant(Bits::zero(field.ty.bits()))).collect()
            }
        };
        if block == last {
            self.lift_result(&fields);
        } else {
            self.skeleton.blocks[block].edges.push(Edge { target: last, condition: None });
            returns.push((block, fields));
        }
        Ok(())
    }

    fn lift_joined_returns(&mut self, returns: &[(usize, Fields)]) {
        let Some((_, first)) = returns.first() else { return };
        let join = |field: usize| {
            let (phi, value) = self.new_phi(self.block(), Place::Vgpr, self.graph.width(first[field]));
            returns.iter().for_each(|(from, fields)| self.add_incoming(phi, *from, fields[field]));
            value
        };
        let fields: Fields = (0..first.len()).map(join).collect();
        self.lift_result(&fields);
    }

    fn lift_branch(&mut self, branch: &Instruction) -> Result<(), String> {
        let targets: Vec<usize> =
            branch.labels.iter().filter_map(|&label| self.skeleton.flow.position(label)).collect();
        // The edge that is taken when no condition holds, and the condition of each other edge.
        let (default, mut conditions) = (targets[usize::from(matches!(branch.op, ir::Op::CondBr))], BTreeMap::new());
        match branch.op {
            ir::Op::CondBr if targets[0] != default => {
                conditions.insert(targets[0], self.single(branch.operands[0])?);
            }
            ir::Op::Switch => {
                let value = self.single(branch.operands[0])?;
                for (&case, &target) in branch.operands.iter().zip(&targets).filter(|&(_, &target)| target != default) {
                    let case = self.single(case)?;
                    let equal = self.apply(Op::Eq, value, &[value, case]);
                    let either =
                        conditions.get(&target).map_or(equal, |&other| self.apply(Op::Or, equal, &[equal, other]));
                    conditions.insert(target, either);
                }
            }
            _ => {}
        }
        let any = conditions.values().copied().reduce(|a, b| self.apply(Op::Or, a, &[a, b]));
        let taken = conditions.into_iter().map(|(target, condition)| (target, Some(condition), true));
        for (target, condition, when_set) in taken.chain([(default, any, false)]) {
            let condition = condition.map(|condition| (self.new_use(condition, Place::Mask), when_set));
            let block = self.block();
            self.skeleton.blocks[block].edges.push(Edge { target, condition });
        }
        Ok(())
    }
}
