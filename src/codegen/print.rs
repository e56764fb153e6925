//! Assembly text, as `llvm-mc` reads it.

use std::fmt::{self, Display, Formatter, Write};

use super::Listing;
use super::code::{Action, Argument, Issue, Op};
use crate::saturate::{Access, Addressing, Finish, ScalarAddress, ValueId};
use crate::target::{
    Encoding, Family, File, Instruction, Modifiers, Part, Port, Processor, Register, Space, Swizzle, abi,
};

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
            .issued()
            .try_for_each(|ops| writeln!(f, "{}", Line { ops, function: self.number, listing: self.listing }))
    }
}

impl Listing {
    /// Each line of assembly, with the value of the plan that it computes.
    pub fn lines(&self) -> impl Iterator<Item = (String, Option<ValueId>)> {
        let line = |ops| Line { ops, function: 0, listing: self }.to_string();
        self.issued().map(move |ops| (line(ops), ops[0].value.map(|value| value as ValueId)))
    }

    /// Each op alone, but for the two of a dual instruction.
    fn issued(&self) -> impl Iterator<Item = &[Op<Register>]> {
        self.ops.chunk_by(|_, next| next.issue == Issue::Second)
    }
}

impl Display for Argument<Register> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(register) => register.fmt(f),
            Self::Inline(inline) => inline.fmt(f),
            Self::Literal(bits) => write!(f, "{bits:#x}"),
            // The symbol's name comes before this. The addends count from the end of `s_getpc_b64`.
            Self::Distance { table, upper, skipped, .. } => {
                let (word, addend) = if *upper { ("hi", 12) } else { ("lo", 4) };
                write!(f, "@{}rel32@{word}+{}", if *table { "gotpc" } else { "" }, addend + skipped)
            }
        }
    }
}

struct Line<'a> {
    ops: &'a [Op<Register>],
    function: usize,
    listing: &'a Listing,
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (op, function, processor) = (&self.ops[0], self.function, self.listing.processor);
        if let [_, second] = self.ops {
            return write!(f, "\t{} :: {}", Half(op, processor), Half(second, processor));
        }
        if let Some(instruction) = op.action.instruction() {
            f.write_char('\t')?;
            f.write_str(processor.mnemonic(instruction))?;
        }
        match op.action {
            Action::Compute { instruction, encoding, destination } => match op.operands[..] {
                [(word, _), (distance @ Argument::Distance { global, .. }, _)] => {
                    write!(f, " {word}, {word}, {}{distance}", self.listing.names[&global])
                }
                [(source, _), (Argument::Literal(pattern), _)] if instruction.family == Family::Permute => {
                    write!(f, " {}, {source} {}", op.results[0], Swizzle(pattern as u16))
                }
                [(value, _)] if instruction.family == Family::SetMode => {
                    let half = if op.results[0].first == Register::FLAT_SCRATCH.first { "LO" } else { "HI" };
                    write!(f, " hwreg(HW_REG_FLAT_SCR_{half}), {value}")
                }
                [(Argument::Literal(field), _)] if instruction.family == Family::GetMode => {
                    write!(f, " {}, hwreg({}, {}, {})", op.results[0], field & 63, field >> 6 & 31, (field >> 11) + 1)
                }
                _ => computation(f, op, processor, instruction, encoding, destination),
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
            Action::WaitForStores => f.write_str(" null, 0x0"),
            Action::Idle(states) => write!(f, " {}", states - 1),
            Action::Return => write!(f, " {}", abi::RETURN_ADDRESS),
            Action::End => Ok(()),
            Action::Define | Action::Copy | Action::Locate(..) | Action::Drain(_) => unreachable!("none is left"),
        }
    }
}

/// One half of a dual instruction, which names neither VCC nor a tied operand.
struct Half<'a>(&'a Op<Register>, &'a Processor);

impl Display for Half<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (&Self(op, processor), instruction) = (self, self.0.action.instruction().expect("it computes"));
        write!(f, "{} {}", processor.dual_mnemonic(instruction), op.results[0])?;
        let named = if instruction.literal.is_some() { 3 } else { 2 };
        op.operands.iter().take(named).try_for_each(|(operand, _)| write!(f, ", {operand}"))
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
                _ if offset == 0 => return Ok(()),
                _ => return write!(f, " offset:{offset:#x}"),
            }
        }
        Some(Space::Scratch) => {
            item(result, "")?;
            item(vector, "off")?;
            item(operands.next(), "")?;
            item(scalar, "off")?;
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
    processor: &Processor,
    instruction: &Instruction,
    encoding: Encoding,
    destination: Part,
) -> fmt::Result {
    f.write_str(processor.suffix(instruction, encoding))?;
    let half = |operand: Argument<Register>, port: Option<&Port>, part| match (operand, port) {
        (Argument::Register(Register { file: File::Vector, .. }), Some(&port)) => {
            processor.half_suffix(instruction, port, part)
        }
        _ => "",
    };
    let unwritten = match instruction.family {
        Family::Swap => op.operands.len(),
        _ => usize::from(instruction.implicit.is_some()) + usize::from(op.keeps_destination()),
    };
    let operands = &op.operands[..op.operands.len() - unwritten];
    let mut separator = " ";
    for (at, &result) in op.results.iter().take(if instruction.family == Family::SaveExec { 1 } else { 2 }).enumerate()
    {
        f.write_str(std::mem::replace(&mut separator, ", "))?;
        result.fmt(f)?;
        f.write_str(half(Argument::Register(result), instruction.results.get(at), destination))?;
    }
    for (at, &(operand, modifiers)) in operands.iter().enumerate() {
        f.write_str(std::mem::replace(&mut separator, ", "))?;
        // A minus before a number would be read as a part of it.
        let is_number = !matches!(operand, Argument::Register(_));
        let (open, close) = match modifiers {
            _ if encoding == Encoding::Packed => ("", ""),
            Modifiers { sext: true, .. } => ("sext(", ")"),
            Modifiers { neg, abs: true, .. } => (if neg { "-|" } else { "|" }, "|"),
            Modifiers { neg: true, .. } => {
                if is_number {
                    ("neg(", ")")
                } else {
                    ("-", "")
                }
            }
            _ => ("", ""),
        };
        f.write_str(open)?;
        operand.fmt(f)?;
        f.write_str(half(operand, instruction.operands.get(at), modifiers.part))?;
        f.write_str(close)?;
    }

    // A list with a bit for each operand, left out where all have the usual one.
    let mut list = |name: &str, usual: bool, extra: &str, bit: fn(&Modifiers) -> bool| {
        if operands.iter().all(|(_, modifiers)| bit(modifiers) == usual) {
            return Ok(());
        }
        let bits: Vec<&str> = operands.iter().map(|(_, modifiers)| if bit(modifiers) { "1" } else { "0" }).collect();
        write!(f, " {name}:[{}{extra}]", bits.join(","))
    };
    let fixed = processor.fixed_option(instruction).map_or(String::new(), |option| format!(" {option}"));
    let clamp = if instruction.clamp || op.finish == Finish::Clamp { " clamp" } else { "" };
    match encoding {
        Encoding::Long => {
            list("op_sel", false, ",0", |modifiers| modifiers.part == Part::Half(1))?;
            write!(f, "{fixed}{clamp}")
        }
        Encoding::Packed => {
            list("op_sel", false, "", |modifiers| modifiers.part == Part::Half(1))?;
            list("op_sel_hi", true, "", |modifiers| !modifiers.upper_from_low)?;
            list("neg_lo", false, "", |modifiers| modifiers.neg)?;
            list("neg_hi", false, "", |modifiers| modifiers.neg_upper)?;
            write!(f, "{fixed}{clamp}")
        }
        Encoding::Sdwa => {
            f.write_str(clamp)?;
            if instruction.family != Family::Vopc {
                let unused = match op.finish {
                    Finish::Sign => "SEXT",
                    _ if op.keeps_destination() => "PRESERVE",
                    _ => "PAD",
                };
                write!(f, " dst_sel:{} dst_unused:UNUSED_{unused}", Selector(destination))?;
            }
            let mut sources = operands.iter().take(2).enumerate();
            sources.try_for_each(|(at, (_, modifiers))| write!(f, " src{at}_sel:{}", Selector(modifiers.part)))
        }
        Encoding::Dpp(dpp) => write!(f, " {dpp}"),
        // With no old value, a lane whose source is inactive reads it all the same.
        Encoding::Plain
            if instruction.family == Family::PermuteRows && operands.len() == 3 && !op.keeps_destination() =>
        {
            f.write_str(" op_sel:[1,0]")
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
