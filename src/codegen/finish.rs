//! Code on physical registers: copies become moves or nothing, and encodings shrink where masks landed in VCC.

use smallvec::SmallVec;

use super::code::{Action, Argument, Bank, Code, Op, Virtual};
use crate::target::{Encoding, File, Instruction, Isa, Origin, Processor, Register, Source};

/// A function's finished instructions.
#[derive(Clone, Debug)]
pub struct Listing {
    pub(super) ops: Vec<Op<Register>>,
}

impl Listing {
    /// The price of every instruction once. A wait state costs as much as an `s_nop` that passes one.
    pub fn cost(&self, price: impl Fn(&Instruction) -> u32) -> u32 {
        let times = |op: &Op<Register>| if let Action::Idle(states) = op.action { states } else { 1 };
        let costs = self.ops.iter().map(|op| op.action.instruction().map_or(0, &price).saturating_mul(times(op)));
        costs.fold(0, u32::saturating_add)
    }

    /// How many registers of a file it needs, counting from 0 to the highest numbered one that it touches.
    pub fn registers(&self, file: File) -> u16 {
        let touched = self.ops.iter().flat_map(|op| op.reads().chain(op.results.iter().copied()));
        let numbered = touched.filter(|register| register.file == file && register.first < Register::VCC.first);
        numbered.map(|register| register.numbers().end).max().unwrap_or(0)
    }
}

/// The ops in order. `firsts` has the first register of each tuple. SCC is left out, as in the assembly.
pub fn with_registers(code: &Code, firsts: &[u16], processor: &Processor) -> Vec<Op<Register>> {
    let physical = |register: Virtual| {
        let tuple = code.tuples[register.tuple as usize];
        let (file, first) = match tuple.bank {
            Bank::Fixed(fixed) => (fixed.file, fixed.first),
            bank => (bank.file()?, firsts[register.tuple as usize]),
        };
        Some(Register { file, first: first + (register.first - tuple.units.first) as u16, count: register.count })
    };
    let finish = |op: &Op<Virtual>| {
        let operands = op.operands.iter().filter_map(|&(operand, modifiers)| match operand {
            Argument::Register(register) => Some((Argument::Register(physical(register)?), modifiers)),
            Argument::Inline(inline) => Some((Argument::Inline(inline), modifiers)),
            Argument::Literal(bits) => Some((Argument::Literal(bits), modifiers)),
        });
        let results = op.results.iter().copied().filter_map(physical).collect();
        let mut op = Op { action: op.action, results, operands: operands.collect(), value: op.value };
        match op.action {
            Action::Enter => return None,
            Action::Copy => return Some(Op { value: op.value, ..as_move(op.results[0], op.reads().next()?)? }),
            _ => shrink(&mut op, processor),
        }
        Some(op)
    };
    code.blocks.iter().flat_map(|block| &block.ops).filter_map(finish).collect()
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

fn shrink(op: &mut Op<Register>, processor: &Processor) {
    let Action::Compute { instruction, encoding: Encoding::Long, destination } = op.action else { return };
    let operands = op.operands.iter().map(|&(operand, _)| operand).zip(&instruction.operands);
    let results = op.results.iter().copied().map(Argument::Register).zip(&instruction.results);
    let in_vcc =
        operands.chain(results).all(|(found, port)| !port.is_bit() || found == Argument::Register(Register::VCC));
    if !in_vcc || !instruction.needs_vcc(Encoding::Short) {
        return;
    }
    let source = |&(operand, modifiers): &(Argument<Register>, _)| {
        let origin = match operand {
            Argument::Register(Register { file: File::Vector, .. }) => Origin::Vgpr,
            Argument::Register(register) => Origin::Sgpr(register.first.into()),
            Argument::Inline(_) => Origin::Inline,
            Argument::Literal(bits) => Origin::Literal(bits),
        };
        Source { origin, modifiers }
    };
    let sources: SmallVec<[Source; 4]> = op.operands.iter().map(source).collect();
    if let Some(encoded) = processor.encode(instruction, &sources, destination, true) {
        op.action =
            Action::Compute { instruction: &Isa::get()[encoded.instruction], encoding: encoded.encoding, destination };
        if encoded.swapped {
            op.operands.swap(0, 1);
        }
    }
}
