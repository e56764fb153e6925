//! Assembly text, as `llvm-mc` reads it.

use std::fmt::{self, Display, Formatter, Write};

use super::Listing;
use super::code::{Action, Argument, Op};
use crate::saturate::ValueId;
use crate::target::{Encoding, Family, Instruction, Modifiers, Part, Register, abi};

/// The text of a function's body.
pub struct Assembly<'a> {
    /// A number that keeps its labels apart from those of the others.
    pub number: usize,
    /// Its instructions.
    pub listing: &'a Listing,
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.listing.ops.iter().try_for_each(|op| writeln!(f, "{}", Line { op, function: self.number }))
    }
}

impl Listing {
    /// Each line of assembly, with the value of the plan that it computes.
    pub fn lines(&self) -> impl Iterator<Item = (String, Option<ValueId>)> {
        self.ops.iter().map(|op| (Line { op, function: 0 }.to_string(), op.value.map(|value| value as ValueId)))
    }
}

impl Display for Argument<Register> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Inline(inline) => inline.fmt(f),
            Self::Literal(bits) => write!(f, "{bits:#x}"),
        }
    }
}

struct Line<'a> {
    op: &'a Op<Register>,
    function: usize,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (op, function) = (self.op, self.function);
        if let Some(instruction) = op.action.instruction() {
            f.write_char('\t')?;
            f.write_str(&instruction.mnemonic)?;
        }
        match op.action {
            Action::Compute { instruction, encoding, destination } => {
                computation(f, op, instruction, encoding, destination)
            }
            Action::Memory { offset, .. } => {
                for register in op.results.iter().copied().chain(op.reads()) {
                    write!(f, " {register},")?;
                }
                if offset == 0 { f.write_str(" off") } else { write!(f, " off offset:{offset}") }
            }
            Action::Label(label) => write!(f, ".LBB{function}_{label}:"),
            Action::Jump { label, .. } => write!(f, " .LBB{function}_{label}"),
            Action::Wait(None) => f.write_str(" vmcnt(0) expcnt(0) lgkmcnt(0)"),
            Action::Wait(Some(count)) => write!(f, " vmcnt({count})"),
            Action::Idle(states) => write!(f, " {}", states - 1),
            Action::Return => write!(f, " {}", abi::RETURN_ADDRESS),
            Action::Enter | Action::Copy => unreachable!("allocation leaves none"),
        }
    }
}

fn computation(
    f: &mut Formatter,
    op: &Op<Register>,
    instruction: &Instruction,
    encoding: Encoding,
    destination: Part,
) -> fmt::Result {
    f.write_str(match encoding {
        Encoding::Short => "_e32",
        Encoding::Long if instruction.family.has_short_encoding() => "_e64",
        Encoding::Sdwa => "_sdwa",
        _ => "",
    })?;
    let unwritten = usize::from(instruction.implicit.is_some()) + usize::from(destination != Part::Whole);
    let operands = &op.operands[..op.operands.len() - unwritten];
    let mut separator = " ";
    for result in &op.results {
        f.write_str(std::mem::replace(&mut separator, ", "))?;
        result.fmt(f)?;
    }
    for (operand, modifiers) in operands {
        f.write_str(std::mem::replace(&mut separator, ", "))?;
        match *modifiers {
            _ if encoding == Encoding::Packed => operand.fmt(f),
            Modifiers { sext: true, .. } => write!(f, "sext({operand})"),
            Modifiers { neg, abs: true, .. } => write!(f, "{}|{operand}|", if neg { "-" } else { "" }),
            Modifiers { neg: true, .. } => write!(f, "-{operand}"),
            _ => operand.fmt(f),
        }?;
    }

    // A list with a bit for each operand, left out where all have the usual one.
    let mut list = |name: &str, usual: bool, extra: &str, bit: fn(&Modifiers) -> bool| {
        if operands.iter().all(|(_, modifiers)| bit(modifiers) == usual) {
            return Ok(());
        }
        let bits: Vec<&str> = operands.iter().map(|(_, modifiers)| if bit(modifiers) { "1" } else { "0" }).collect();
        write!(f, " {name}:[{}{extra}]", bits.join(","))
    };
    let clamp = if instruction.clamp { " clamp" } else { "" };
    match encoding {
        Encoding::Long => {
            list("op_sel", false, ",0", |modifiers| modifiers.part == Part::Half(1))?;
            f.write_str(clamp)
        }
        Encoding::Packed => {
            list("op_sel", false, "", |modifiers| modifiers.part == Part::Half(1))?;
            list("op_sel_hi", true, "", |modifiers| !modifiers.upper_from_low)?;
            list("neg_lo", false, "", |modifiers| modifiers.neg)?;
            list("neg_hi", false, "", |modifiers| modifiers.neg_upper)?;
            f.write_str(clamp)
        }
        Encoding::Sdwa => {
            f.write_str(clamp)?;
            if instruction.family != Family::Vopc {
                let unused = if destination == Part::Whole { "PAD" } else { "PRESERVE" };
                write!(f, " dst_sel:{} dst_unused:UNUSED_{unused}", Selector(destination))?;
            }
            let mut sources = operands.iter().take(2).enumerate();
            sources.try_for_each(|(at, (_, modifiers))| write!(f, " src{at}_sel:{}", Selector(modifiers.part)))
        }
        Encoding::Plain | Encoding::Short => Ok(()),
    }
}

struct Selector(Part);

impl Display for Selector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Part::Whole => f.write_str("DWORD"),
            Part::Byte(index) => write!(f, "BYTE_{index}"),
            Part::Half(index) => write!(f, "WORD_{index}"),
        }
    }
}
