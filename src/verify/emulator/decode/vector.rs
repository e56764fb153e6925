//! The encodings of vector instructions, and their modifiers.

use super::operands::{Operand, Place};
use super::{Action, Decoder};
use crate::ops::Type;
use crate::target::{Encoding, Family, File, Modifiers, Origin, Part, Port, Register};
use crate::verify::emulator::output::{Clamp, Placement, Rest};

const PARTS: [(&str, Part); 7] = [
    ("DWORD", Part::Whole),
    ("WORD_0", Part::Half(0)),
    ("WORD_1", Part::Half(1)),
    ("BYTE_0", Part::Byte(0)),
    ("BYTE_1", Part::Byte(1)),
    ("BYTE_2", Part::Byte(2)),
    ("BYTE_3", Part::Byte(3)),
];
const RESTS: [(&str, Rest); 3] =
    [("UNUSED_PAD", Rest::Zeros), ("UNUSED_SEXT", Rest::Sign), ("UNUSED_PRESERVE", Rest::Kept)];

impl Decoder<'_> {
    pub fn vector(&mut self) -> Result<Action, String> {
        let (processor, instruction, stated) = (self.processor, self.instruction, self.form.encoding);
        self.read_results(File::Vector)?;
        self.read_operands(None)?;
        if let Some(dpp) = self.read_dpp()? {
            let is_long = stated == Some(Encoding::Long) && processor.has_feature("long-dpp");
            let placement = self.read_halves()?;
            let encodable = (is_long || stated.is_none() && self.has_masks_for(Encoding::Dpp(dpp)))
                && processor.accepts_dpp(instruction, &self.sources());
            return encodable
                .then_some(Action::Dpp(dpp, placement))
                .ok_or_else(|| "has no DPP form with these operands".to_owned());
        }
        let selects_parts = self.options.names().any(|name| name.starts_with("src") || name.starts_with("dst"))
            || self.operands.iter().any(|operand| operand.modifiers.sext);
        let encodings: &[Encoding] = match (stated, processor.family(instruction)) {
            (None | Some(Encoding::Long), Family::Vop3p) => &[Encoding::Packed],
            (None | Some(Encoding::Long), Family::Vop3) => &[Encoding::Long],
            (_, Family::Vop3 | Family::Vop3p) => &[],
            (None, _) if selects_parts => &[Encoding::Sdwa],
            (None, _) => &[Encoding::Short, Encoding::Long],
            (Some(_), _) => stated.as_slice(),
        };
        let placement = match encodings {
            [Encoding::Sdwa] => self.read_sdwa()?,
            [Encoding::Packed] => self.read_packed()?,
            _ => self.read_halves()?,
        };
        let clamp = self.options.flag("clamp").then(|| Clamp::of(instruction).ok_or("has a `clamp` that is not known"));
        // The hardware ignores output modifiers in IEEE mode, in which every function runs.
        self.options.integer("mul", 1..5)?;
        self.options.integer("div", 1..3)?;
        let part = if encodings == [Encoding::Sdwa] { placement.part } else { Part::Whole };
        self.check_encoding(encodings, part)?;
        Ok(Action::Vector(placement, clamp.transpose()?))
    }

    fn read_sdwa(&mut self) -> Result<Placement, String> {
        for (operand, name) in self.operands.iter_mut().zip(["src0_sel", "src1_sel"]) {
            operand.modifiers.part = self.options.word(name, &PARTS)?.unwrap_or_default();
        }
        let part = self.options.word("dst_sel", &PARTS)?.unwrap_or_default();
        Ok(Placement { part, rest: self.options.word("dst_unused", &RESTS)?.unwrap_or(Rest::Kept) })
    }

    fn read_packed(&mut self) -> Result<Placement, String> {
        if self.operands.iter().any(|operand| operand.modifiers != Modifiers::default()) {
            return Err("has an operand modifier that no packed instruction takes".to_owned());
        }
        let (low, high) = (self.options.bits("op_sel")?.unwrap_or(0), self.options.bits("op_sel_hi")?.unwrap_or(!0));
        let (neg, neg_upper) = (self.options.bits("neg_lo")?.unwrap_or(0), self.options.bits("neg_hi")?.unwrap_or(0));
        for (at, Operand { modifiers, .. }) in self.operands.iter_mut().enumerate() {
            let is_set = |mask: u8| mask >> at & 1 == 1;
            modifiers.part = if is_set(low) { Part::Half(1) } else { Part::Whole };
            (modifiers.upper_from_low, modifiers.neg, modifiers.neg_upper) =
                (!is_set(high), is_set(neg), is_set(neg_upper));
        }
        Ok(Placement::WHOLE)
    }

    /// The halves that `op_sel` or the registers' names pick. The bit after those of the operands is the destination's.
    fn read_halves(&mut self) -> Result<Placement, String> {
        let (processor, instruction) = (self.processor, self.instruction);
        let mask = if processor.has_op_sel(instruction) { self.options.bits("op_sel")?.unwrap_or(0) } else { 0 };
        let written = instruction.operands.iter().filter(|port| !port.is_bit()).count();
        let half = self.result_half.unwrap_or(mask >> written & 1);
        for (at, operand) in self.operands.iter_mut().enumerate() {
            let is_tied = instruction.tied && at + 1 == written;
            if if is_tied { half == 1 } else { at < written && mask >> at & 1 == 1 } {
                operand.modifiers.part = Part::Half(1);
            }
        }
        Ok(match instruction.results[0].ty.bits() {
            16 if processor.keeps_high_half(instruction) => Placement { part: Part::Half(half), rest: Rest::Kept },
            _ => Placement::WHOLE,
        })
    }

    /// A move to, from or between AGPRs.
    pub fn accumulator_move(&mut self) -> Result<Action, String> {
        self.read_results(File::Vector)?;
        self.read_operands(None)?;
        let is_agpr = |place: &Place| place.register().is_some_and(Register::is_accumulator);
        let wanted = ["write", "read"].map(|other| !self.instruction.name.contains(other));
        let found = [is_agpr(&self.operands[0].place), is_agpr(&self.results[0])];
        let is_literal = matches!(self.operands[0].place, Place::Constant(_, Origin::Literal(_)));
        (found == wanted && !is_literal)
            .then_some(Action::Vector(Placement::WHOLE, None))
            .ok_or_else(|| "has operands that its encoding does not take".to_owned())
    }

    /// `v_mad_mix`, whose `op_sel_hi` says which operands are halves.
    pub fn mixed(&mut self) -> Result<Action, String> {
        let instruction = self.instruction;
        self.read_results(File::Vector)?;
        let (upper, narrow) = (self.options.bits("op_sel")?.unwrap_or(0), self.options.bits("op_sel_hi")?.unwrap_or(0));
        for (at, &port) in instruction.operands.iter().enumerate() {
            let half = (narrow >> at & 1 == 1).then_some(Port { ty: Type::scalar(16), float: true });
            let mut operand = self.operand(half.unwrap_or(port))?;
            if half.is_some() {
                (operand.widened_from, operand.modifiers.part) =
                    (half, Part::Half(upper >> at & 1 | u8::from(operand.modifiers.part != Part::Whole)));
            }
            self.operands.push(operand);
        }
        let placement = instruction.half.map_or(Placement::WHOLE, |part| Placement { part, rest: Rest::Kept });
        Ok(Action::Vector(placement, Clamp::of(instruction).filter(|_| self.options.flag("clamp"))))
    }

    pub fn count_lanes(&mut self) -> Result<Action, String> {
        self.read_results(File::Vector)?;
        self.read_operands(Some(Place::Lane))?;
        self.check_encoding(&[Encoding::Long], Part::Whole)?;
        Ok(Action::Vector(Placement::WHOLE, None))
    }
}
