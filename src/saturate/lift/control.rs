//! Lifting blocks, branches and returns.

use egg::Id;

use super::phis::{PhiAt, is_undefined};
use super::{Fields, Lifted};
use crate::ir::{self, BlockId, InstId};
use crate::ops::{Bits, Op};
use crate::rules::Graph;
use crate::saturate::forks::Test;
use crate::saturate::{Block, Place, Point};
use crate::source::Fault;
use crate::term::Builder;

impl Lifted<'_> {
    /// The blocks of the IR whose conditions the rules have made constant, each with where it goes.
    pub fn decided_branches(&self) -> Vec<(BlockId, BlockId)> {
        let (module, function, flow) = (self.module, self.function, &self.skeleton.flow);
        let decided = |(at, block): (usize, &Block)| {
            let (body, condition) = (flow.body(at)?, self.skeleton.uses[block.condition?][0][0].0);
            let (branch, bit) = (function.terminator(body), self.graph.as_constant(condition)?);
            matches!(branch.op, ir::Op::CondBr).then(|| (body, branch.labels[usize::from(bit.is_zero())]))
        };
        let decisions: Vec<_> = self.skeleton.blocks.iter().enumerate().filter_map(decided).collect();
        // Without some edges, another value might be taken for an undefined one, which `freeze` could show.
        let has = |test: &dyn Fn(&ir::Instruction) -> bool| function.instructions.iter().any(test);
        let is_fragile = !decisions.is_empty()
            && has(&|found| matches!(found.op, ir::Op::Freeze))
            && has(&|found| {
                matches!(found.op, ir::Op::Phi) && found.operands.iter().any(|&value| is_undefined(module, value))
            });
        if is_fragile { Vec::new() } else { decisions }
    }

    pub(super) fn lift_blocks(&mut self) -> Result<(), Fault> {
        // The phis of headers get their operands once every block is lifted.
        let mut phis: Vec<(InstId, Vec<PhiAt>)> = Vec::new();
        for block in 0..self.skeleton.blocks.len() {
            self.go_to_end_of(block);
            if block > 0 {
                self.order = Default::default();
            }
            if let Some(body) = self.skeleton.flow.body(block) {
                self.lift_body(body, &mut phis)?;
            }
            let source = self.skeleton.flow.blocks[block].source;
            let span = source.map_or(self.function.symbol.span, |source| self.function.terminator(source).span);
            self.lift_ending(block).map_err(|cause| span.fault(cause))?;
        }
        phis.into_iter().try_for_each(|(id, made)| {
            self.complete_phi(id, &made).map_err(|cause| self.function[id].span.fault(cause))
        })
    }

    pub(super) fn go_to_end_of(&mut self, block: usize) {
        self.point = Point { block: block as u32, step: self.skeleton.blocks[block].effects.len() as u32 };
    }

    fn lift_body(&mut self, body: BlockId, phis: &mut Vec<(InstId, Vec<PhiAt>)>) -> Result<(), Fault> {
        self.plan_accesses(body)?;
        for id in self.function[body].instructions() {
            let instruction = &self.function[id];
            self.graph.trace.iter_mut().for_each(|trace| trace.begin_instruction(id));
            match instruction.op {
                ir::Op::Phi => phis
                    .extend(self.lift_phi(id).map_err(|cause| instruction.span.fault(cause))?.map(|made| (id, made))),
                ir::Op::Ret | ir::Op::Unreachable | ir::Op::Br | ir::Op::CondBr | ir::Op::Switch => {}
                _ => self.lift_instruction(id)?,
            }
            self.node_counts.push((self.graph.graph.nodes().len(), id));
        }
        Ok(())
    }

    fn lift_ending(&mut self, block: usize) -> Result<(), String> {
        if let Some(test) = self.skeleton.flow.blocks[block].test.clone() {
            let condition = self.lift_test(&test)?;
            let place = if self.skeleton.routes.divergent[block] { Place::Mask } else { Place::Scc };
            let mut nodes = self.graph.nodes(condition);
            self.skeleton.blocks[block].sends_one = nodes.any(|(operation, operands)| {
                operation.op == Op::FirstActive && self.graph.class(operands[0]).earliest == Point::start_of(block)
            });
            drop(nodes);
            self.skeleton.blocks[block].condition = Some(self.new_use(condition, place));
        }
        if block + 1 < self.skeleton.blocks.len() {
            return Ok(());
        }
        let returned = |this: &Self, block: usize| {
            let exit = this.function.terminator(this.skeleton.flow.blocks[block].source?);
            exit.operands.first().copied()
        };
        let fields = match (self.skeleton.flow.blocks[block].source, returned(self, block)) {
            (_, Some(value)) => self.operand(value)?,
            (Some(_), None) => Fields::new(),
            (None, _) => self.join_values(self.function.return_type, returned, None)?,
        };
        self.lift_result(&fields)
    }

    fn lift_test(&mut self, test: &Test) -> Result<Id, String> {
        let value = self.single(test.value())?;
        Ok(match test {
            Test::Bit(_) => value,
            Test::Below(_, bound) => {
                let bound = self.graph.constant(bound.clone());
                self.apply(Op::Ult, value, &[value, bound])
            }
            Test::Among(_, runs) => {
                let within: Vec<Id> =
                    runs.iter().map(|(first, following)| self.is_within(value, first, *following)).collect();
                within.into_iter().reduce(|a, b| self.apply(Op::Or, a, &[a, b])).expect("a target has a case")
            }
        })
    }

    fn is_within(&mut self, value: Id, first: &Bits, following: u64) -> Id {
        if following == 0 {
            let first = self.graph.constant(first.clone());
            return self.apply(Op::Eq, value, &[value, first]);
        }
        let [back, most] =
            [first.neg(), Bits::new(first.width(), following.into())].map(|bits| self.graph.constant(bits));
        let distance = self.apply(Op::Add, value, &[value, back]);
        self.apply(Op::Ule, value, &[distance, most])
    }
}
