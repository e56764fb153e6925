//! Code on physical registers: copies become moves or nothing, and encodings shrink where masks landed in VCC.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Usage;
use super::code::{Action, Argument, Bank, Code, Issue, Op, Virtual, integer};
use super::frame::Frame;
use crate::ir::GlobalId;
use crate::saturate::Finish;
use crate::target::{
    CostModel, Encoding, Family, File, Isa, Issued, Origin, Processor, Register, Source, Space, in_loops,
};

/// A function's finished instructions.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(super) processor: &'static Processor,
    pub(super) ops: Vec<Op<Register>>,
    pub(super) usage: Usage,
    /// The globals that it names, as the assembly spells them.
    pub(super) names: HashMap<GlobalId, String>,
}

impl Listing {
    /// The price of every instruction once. A wait state costs as much as an `s_nop` that passes one.
    pub fn cost(&self, model: &dyn CostModel) -> u32 {
        self.price(model, |_| false).try_into().unwrap_or(u32::MAX)
    }

    /// The same, with more weight for what is in a loop.
    pub fn weighted_cost(&self, model: &dyn CostModel) -> u64 {
        let label = |(at, op): (usize, &Op<Register>)| {
            if let Action::Label(label) = op.action { Some((label, at)) } else { None }
        };
        let labels: HashMap<usize, usize> = self.ops.iter().enumerate().filter_map(label).collect();
        let looping = in_loops(self.ops.len(), |at| {
            let action = self.ops[at].action;
            let target = if let Action::Jump { label, .. } = action { labels.get(&label).copied() } else { None };
            target.into_iter().chain(action.falls_through().then_some(at + 1))
        });
        self.price(model, |at| looping[at])
    }

    fn price(&self, model: &dyn CostModel, is_in_loop: impl Fn(usize) -> bool) -> u64 {
        let price = |(at, op): (usize, &Op<Register>)| {
            let instruction = op.action.instruction()?;
            let turns =
                if let Action::Idle(states) = op.action { states } else { u32::from(op.issue != Issue::Second) };
            let encoding = if let Action::Compute { encoding, .. } = op.action { Some(encoding) } else { None };
            let has_literal =
                op.operands.iter().any(|(it, _)| matches!(it, Argument::Literal(_) | Argument::Distance { .. }));
            let bytes = if model.per_byte() > 0 { self.processor.bytes(instruction, encoding, has_literal) } else { 0 };
            Some(Issued { instruction, bytes, turns, in_loop: is_in_loop(at) }.price(model, self.processor))
        };
        self.ops.iter().enumerate().filter_map(price).sum()
    }

    /// How many waves of it a SIMD holds.
    pub fn occupancy(&self) -> u32 {
        let (usage, processor) = (&self.usage, self.processor);
        let sgprs = usage.sgprs + processor.named_sgprs(usage.vcc, usage.flat_scratch);
        processor.occupancy(processor.vector_registers(usage.vgprs, usage.agprs), sgprs)
    }

    /// What it needs.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }
}

/// The physical registers of a virtual one. `firsts` has the first register of each tuple.
pub fn physical(code: &Code, firsts: &[u16], register: Virtual) -> Option<Register> {
    let tuple = code.tuples[register.tuple as usize];
    let (file, first) = match tuple.bank {
        Bank::Fixed(fixed) | Bank::Reserved(fixed) => (fixed.file, fixed.first),
        bank => (bank.file()?, firsts[register.tuple as usize]),
    };
    Some(Register { file, first: first + (register.first - tuple.units.first) as u16, count: register.count })
}

/// The ops in order, with the frame's code around them. SCC is left out, as in the assembly.
pub fn with_registers(code: &Code, firsts: &[u16], frame: &Frame, processor: &Processor) -> Vec<Op<Register>> {
    let physical = |register: Virtual| physical(code, firsts, register);
    let mut ops = Vec::with_capacity(code.blocks.iter().map(|block| block.ops.len()).sum());
    frame.enter(&mut ops);
    let is_local = |op: &Op<Virtual>| op.action.instruction().is_some_and(|found| found.space == Some(Space::Local));
    let lifts_limit = processor.has_feature("m0-limits-lds") && code.ops().any(is_local);
    let lift_limit = || lifts_limit.then(|| Op::scalar("s_mov_b32", &[Register::M0], &[integer(-1)]));
    ops.extend(lift_limit());
    for given in code.ops() {
        let operands = given.operands.iter().filter_map(|&(operand, modifiers)| match operand {
            Argument::Register(register) => Some((Argument::Register(physical(register)?), modifiers)),
            Argument::Inline(inline) => Some((Argument::Inline(inline), modifiers)),
            Argument::Literal(bits) => Some((Argument::Literal(bits), modifiers)),
            Argument::Distance { .. } => None,
        });
        let results = given.results.iter().copied().filter_map(physical).collect();
        let mut op = Op {
            action: given.action,
            results,
            operands: operands.collect(),
            value: given.value,
            effect: None,
            whole_wave: false,
            issue: Issue::Alone,
            finish: given.finish,
        };
        match op.action {
            Action::Define => {}
            Action::Copy => {
                let slot = |register: Virtual| firsts[register.tuple as usize];
                match (op.results.first().copied(), op.reads().next()) {
                    (Some(to), Some(from)) => {
                        ops.extend(as_move(to, from).map(|moved| Op { value: op.value, ..moved }))
                    }
                    (Some(to), None) => {
                        given.reads().for_each(|from| frame.spill(Family::Load, to, slot(from), &mut ops))
                    }
                    (None, from) => from
                        .into_iter()
                        .for_each(|from| frame.spill(Family::Store, from, slot(given.results[0]), &mut ops)),
                }
            }
            Action::Locate(global, table) => {
                ops.push(Op::scalar("s_getpc_b64", &op.results, &[]));
                for (name, upper) in [("s_add_u32", false), ("s_addc_u32", true)] {
                    let word = Register::scalar(op.results[0].first + u16::from(upper), 1);
                    ops.push(Op::scalar(
                        name,
                        &[word],
                        &[Argument::Register(word), Argument::Distance { global, table, upper, skipped: 0 }],
                    ));
                }
            }
            Action::Return => {
                frame.leave(&mut ops);
                ops.push(op);
            }
            _ => {
                let loses_limit = matches!(op.action, Action::Call(_)) || op.reads().any(|read| read == Register::M0);
                shrink(&mut op, processor);
                ops.push(op);
                ops.extend(loses_limit.then(lift_limit).flatten());
            }
        }
    }
    ops
}

fn as_move(to: Register, from: Register) -> Option<Op<Register>> {
    let (name, encoding) = match (to.file, to.count) {
        _ if to == from => return None,
        (File::Vector, _) => ("v_mov_b32", Encoding::Short),
        (File::Scalar, 1) => ("s_mov_b32", Encoding::Plain),
        (File::Scalar, _) => ("s_mov_b64", Encoding::Plain),
    };
    Some(Op::compute(name, encoding, &[to], &[Argument::Register(from)]))
}

/// The operands of an op, as far as legality goes.
pub(super) fn sources(op: &Op<Register>) -> SmallVec<[Source; 4]> {
    let source = |&(operand, modifiers): &(Argument<Register>, _)| {
        let origin = match operand {
            Argument::Register(Register { file: File::Vector, .. }) => Origin::Vgpr,
            Argument::Register(register) => Origin::Sgpr(register.first.into()),
            Argument::Inline(_) => Origin::Inline,
            Argument::Literal(bits) => Origin::Literal(bits),
            Argument::Distance { .. } => Origin::Literal(0),
        };
        Source { origin, modifiers }
    };
    op.operands.iter().map(source).collect()
}

fn shrink(op: &mut Op<Register>, processor: &Processor) {
    let Action::Compute { instruction, encoding: Encoding::Long, destination } = op.action else { return };
    let operands = op.operands.iter().map(|&(operand, _)| operand).zip(&instruction.operands);
    let results = op.results.iter().copied().map(Argument::Register).zip(&instruction.results);
    let in_vcc =
        operands.chain(results).all(|(found, port)| !port.is_bit() || found == Argument::Register(processor.vcc()));
    let accumulating =
        processor.accumulating(instruction).filter(|_| op.operands[2].0 == Argument::Register(op.results[0]));
    if op.finish == Finish::Clamp || accumulating.is_none() && !(in_vcc && instruction.needs_vcc(Encoding::Short)) {
        return;
    }
    let sources = sources(op);
    let encoded = processor.encode(accumulating.unwrap_or(instruction), &sources, destination, true);
    if let Some(encoded) = encoded.filter(|encoded| encoded.encoding == Encoding::Short) {
        op.action =
            Action::Compute { instruction: &Isa::get()[encoded.instruction], encoding: encoded.encoding, destination };
        if encoded.swapped {
            op.operands.swap(0, 1);
        }
    }
}
