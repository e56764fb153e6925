//! The encodings of vector instructions, and their modifiers.

use super::operands::{Operand, Place};
use super::{Action, Decoder};
use crate::ops::Type;
use crate::target::{Encoding, Family, File, Modifiers, Part, Port, Processor};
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
    pub fn vector(&mut self, stated: Option<Encoding>, processor: &Processor) -> Result<Action, String> {
        let instruction = self.instruction;
        self.read_results(File::Vector)?;
        self.read_operands(None)?;
        if let Some(dpp) = self.read_dpp()? {
            let encodable =
                stated.is_none() && self.has_masks_in_vcc() && processor.accepts_dpp(instruction, &self.sources());
            return encodable
                .then_some(Action::Dpp(dpp))
                .ok_or_else(|| "has no DPP form with these operands".to_owned());
        }
        let selects_parts = self.options.names().any(|name| name.starts_with("src") || name.starts_with("dst"))
            || self.operands.iter().any(|operand| operand.modifiers.sext);
        let encodings: &[Encoding] = match (stated, instruction.family) {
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
            _ if instruction.op_sel => self.read_op_sel()?,
            _ => Placement::WHOLE,
        };
        let clamp = self.options.flag("clamp").then(|| Clamp::of(instruction).ok_or("has a `clamp` that is not known"));
        // The hardware ignores output modifiers in IEEE mode, in which every function runs.
        self.options.integer("mul", 1..5)?;
        self.options.integer("div", 1..3)?;
        let part = if encodings == [Encoding::Sdwa] { placement.part } else { Part::Whole };
        self.check_encoding(encodings, part, processor)?;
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

    /// The bit after those of the operands picks the half of the destination.
    fn read_op_sel(&mut self) -> Result<Placement, String> {
        let mask = self.options.bits("op_sel")?.unwrap_or(0);
        for (at, operand) in self.operands.iter_mut().enumerate() {
            operand.modifiers.part = if mask >> at & 1 == 1 { Part::Half(1) } else { Part::Whole };
        }
        Ok(match self.instruction.results[0].ty.bits() {
            16 => Placement { part: Part::Half(mask >> self.operands.len() & 1), rest: Rest::Kept },
            _ => Placement::WHOLE,
        })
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
                (operand.widened_from, operand.modifiers.part) = (half, Part::Half(upper >> at & 1));
            }
            self.operands.push(operand);
        }
        let placement = instruction.half.map_or(Placement::WHOLE, |part| Placement { part, rest: Rest::Kept });
        Ok(Action::Vector(placement, Clamp::of(instruction).filter(|_| self.options.flag("clamp"))))
    }

    pub fn count_lanes(&mut self, processor: &Processor) -> Result<Action, String> {
        self.read_results(File::Vector)?;
        self.read_operands(Some(Place::Lane))?;
        self.check_encoding(&[Encoding::Long], Part::Whole, processor)?;
        Ok(Action::Vector(Placement::WHOLE, None))
    }
}
