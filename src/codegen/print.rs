//! Assembly text, as `llvm-mc` reads it.

use std::fmt::{self, Display, Formatter, Write};

use super::Listing;
use super::code::{Action, Argument, Op};
use crate::saturate::{Access, Addressing, ScalarAddress, ValueId};
use crate::target::{Encoding, Family, Instruction, Modifiers, Part, Register, Space, Swizzle, abi};

/// The text of a function's body.
pub struct Assembly<'a> {
    /// A number that keeps its labels apart from those of the others.
    pub number: usize,
    /// Its instructions.
    pub listing: &'a Listing,
}

impl Display for Assembly<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.listing
            .ops
            .iter()
            .try_for_each(|op| writeln!(f, "{}", Line { op, function: self.number, listing: self.listing }))
    }
}

impl Listing {
    /// Each line of assembly, with the value of the plan that it computes.
    pub fn lines(&self) -> impl Iterator<Item = (String, Option<ValueId>)> {
        self.ops
            .iter()
            .map(|op| (Line { op, function: 0, listing: self }.to_string(), op.value.map(|value| value as ValueId)))
    }
}

impl Display for Argument<Register> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Inline(inline) => inline.fmt(f),
            Self::Literal(bits) => write!(f, "{bits:#x}"),
            // The symbol's name comes before this. The addends count from the end of `s_getpc_b64`.
            Self::Distance { table, upper, .. } => {
                write!(f, "@{}rel32@{}", if *table { "gotpc" } else { "" }, if *upper { "hi+12" } else { "lo+4" })
            }
        }
    }
}

struct Line<'a> {
    op: &'a Op<Register>,
    function: usize,
    listing: &'a Listing,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (op, function) = (self.op, self.function);
        if let Some(instruction) = op.action.instruction() {
            f.write_char('\t')?;
            f.write_str(&instruction.mnemonic)?;
        }
        match op.action {
            Action::Compute { instruction, encoding, destination } => match op.operands[..] {
                [(word, _), (distance @ Argument::Distance { global, .. }, _)] => {
                    write!(f, " {word}, {word}, {}{distance}", self.listing.names[&global])
                }
                [(source, _), (Argument::Literal(pattern), _)] if instruction.family == Family::Permute => {
                    write!(f, " {}, {source} {}", op.results[0], Swizzle(pattern as u16))
                }
                _ => computation(f, op, instruction, encoding, destination),
            },
            Action::Memory(access, addressing) => memory(f, op, access, addressing),
            Action::Label(label) => write!(f, ".LBB{function}_{label}:"),
            Action::Jump { label, .. } => write!(f, " .LBB{function}_{label}"),
            Action::Call(_) => write!(f, " {}, {}", abi::RETURN_ADDRESS, op.operands[0].0),
            Action::Wait([None, None]) => f.write_str(" vmcnt(0) expcnt(0) lgkmcnt(0)"),
            Action::Wait(counts) => {
                let mut named = ["vmcnt", "lgkmcnt"].into_iter().zip(counts);
                named.try_for_each(|(name, count)| count.map_or(Ok(()), |count| write!(f, " {name}({count})")))
            }
            Action::Idle(states) => write!(f, " {}", states - 1),
            Action::Return => write!(f, " {}", abi::RETURN_ADDRESS),
            Action::End => Ok(()),
            Action::Define | Action::Copy | Action::Locate(..) | Action::Drain(_) => unreachable!("none is left"),
        }
    }
}

fn memory(f: &mut Formatter, op: &Op<Register>, access: Access, addressing: Addressing) -> fmt::Result {
    let (instruction, mut operands) = (access.instruction, op.reads());
    let vector = addressing.vector.then(|| operands.next()).flatten();
    let scalar = (addressing.scalar != ScalarAddress::None).then(|| operands.next()).flatten();
    let (result, [offset, second]) = (op.results.first().copied(), addressing.offsets);
    let mut separator = " ";
    let mut item = |register: Option<Register>, absent: &str| match register {
        Some(register) => write!(f, "{}{register}", std::mem::replace(&mut separator, ", ")),
        None if absent.is_empty() => Ok(()),
        None => write!(f, "{}{absent}", std::mem::replace(&mut separator, ", ")),
    };
    match instruction.space {
        Some(Space::Stack) => {
            item(result.or(operands.next()), "")?;
            item(vector, "off")?;
            item(Some(abi::SCRATCH_DESCRIPTOR), "")?;
            item(scalar, "0")?;
            f.write_str(if addressing.vector { " offen" } else { "" })?;
        }
        Some(Space::Scalar) => {
            [result, scalar, operands.next()].into_iter().try_for_each(|register| item(register, ""))?;
            match addressing.scalar {
                ScalarAddress::Base => return write!(f, ", {offset:#x}"),
                _ => return write!(f, " offset:{offset:#x}"),
            }
        }
        space => {
            [result, vector].into_iter().chain(operands.map(Some)).try_for_each(|register| item(register, ""))?;
            item(scalar, if space == Some(Space::Global) { "off" } else { "" })?;
        }
    }
    match instruction.pair_stride.map(|stride| stride as i32) {
        Some(stride) => write!(f, " offset0:{} offset1:{}", offset / stride, second / stride)?,
        None if offset != 0 => write!(f, " offset:{offset}")?,
        None => {}
    }
    write!(f, "{}", access.bits)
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
        Encoding::Dpp(_) => "_dpp",
        _ => "",
    })?;
    let unwritten = usize::from(instruction.implicit.is_some()) + usize::from(op.keeps_destination());
    let operands = &op.operands[..op.operands.len() - unwritten];
    let mut separator = " ";
    for result in op.results.iter().take(if instruction.family == Family::SaveExec { 1 } else { 2 }) {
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
        Encoding::Dpp(dpp) => write!(f, " {dpp}"),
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
