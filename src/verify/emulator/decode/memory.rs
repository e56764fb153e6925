//! The addresses and data of memory instructions.

use super::Decoder;
use super::operands::plain_register;
use super::syntax::{Atom, Number, Written};
use crate::target::{Family, File, Register, Space};

/// The parts of an address. The instruction's space says how they add up.
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    pub space: Space,
    /// The VGPRs with each lane's address, or its unsigned offset from `base`.
    pub lanes: Option<Register>,
    /// The SGPRs with an address, or with the descriptor of the stack.
    pub base: Option<Register>,
    /// The SGPR with an offset for the whole wave.
    pub wave_offset: Option<Register>,
    /// In bytes. The second is that of the second place of a pair.
    pub offsets: [i64; 2],
}

impl Addressing {
    pub fn registers(self) -> impl Iterator<Item = Register> {
        [self.lanes, self.base, self.wave_offset].into_iter().flatten()
    }
}

/// The registers of an operand that may be `off`.
fn unless_off(written: Written, file: File, count: u16) -> Result<Option<Register>, String> {
    (written.atom != Atom::Name("off")).then(|| plain_register(written, file, count)).transpose()
}

impl Decoder<'_> {
    pub fn memory(&mut self) -> Result<Addressing, String> {
        let (processor, instruction) = (self.processor, self.instruction);
        let space = instruction.space.ok_or("reaches no known memory")?;
        if instruction.family == Family::Load || instruction.returns {
            self.read_results(if space == Space::Scalar { File::Scalar } else { File::Vector })?;
        }
        let mut addressing = Addressing { space, lanes: None, base: None, wave_offset: None, offsets: [0; 2] };
        match space {
            Space::Global | Space::Flat | Space::Local => {
                let lanes = self.next()?;
                self.read_data()?;
                if space == Space::Global {
                    addressing.base = unless_off(self.next()?, File::Scalar, 2)?;
                }
                let is_narrow = space == Space::Local || addressing.base.is_some();
                addressing.lanes = Some(plain_register(lanes, File::Vector, if is_narrow { 1 } else { 2 })?);
            }
            Space::Scratch => {
                addressing.lanes = unless_off(self.next()?, File::Vector, 1)?;
                self.read_data()?;
                addressing.base = unless_off(self.next()?, File::Scalar, 1)?;
                if addressing.lanes.is_some() == addressing.base.is_some()
                    && !processor.has_feature("architected-scratch")
                {
                    return Err("needs a VGPR or an SGPR for its address, and not both".to_owned());
                }
            }
            Space::Stack => {
                self.read_data()?;
                addressing.lanes = unless_off(self.next()?, File::Vector, 1)?;
                if addressing.lanes.is_some() != self.options.flag("offen") {
                    return Err("needs `offen` with a VGPR for its address, and only then".to_owned());
                }
                addressing.base = Some(plain_register(self.next()?, File::Scalar, 4)?);
                addressing.wave_offset = match self.next()? {
                    Written { atom: Atom::Number(Number::Integer(0)), .. } => None,
                    written => Some(plain_register(written, File::Scalar, 1)?),
                };
            }
            Space::Scalar => {
                addressing.base = Some(plain_register(self.next()?, File::Scalar, 2)?);
                match self.written.as_slice().first().map(|written| written.atom) {
                    // Before gfx8 it counts words.
                    Some(Atom::Number(_)) if !processor.has_feature("gfx8") => {
                        addressing.offsets[0] = 4 * self.immediate(0..processor.offsets(space).end / 4)?;
                    }
                    Some(Atom::Register(Register::NULL)) => _ = self.next()?,
                    Some(Atom::Number(_)) => addressing.offsets[0] = self.immediate(processor.offsets(space))?,
                    Some(_) => addressing.wave_offset = Some(plain_register(self.next()?, File::Scalar, 1)?),
                    None => {}
                }
            }
        }
        match instruction.pair_stride {
            Some(stride) => {
                for (offset, name) in addressing.offsets.iter_mut().zip(["offset0", "offset1"]) {
                    *offset = self.options.integer(name, 0..256)?.unwrap_or(0) * i64::from(stride);
                }
            }
            None => addressing.offsets[0] += self.options.integer("offset", processor.offsets(space))?.unwrap_or(0),
        }
        if space != Space::Local {
            self.skip_cache_bits();
        }
        Ok(addressing)
    }

    /// Caches are not modelled.
    pub fn skip_cache_bits(&mut self) {
        let bits: &[&str] = match () {
            () if self.processor.has_feature("scope-bits") && self.instruction.space != Some(Space::Scalar) => {
                &["sc0", "sc1", "nt"]
            }
            () if self.processor.has_feature("gfx10") => &["glc", "slc", "dlc"],
            () => &["glc", "slc"],
        };
        bits.iter().for_each(|bit| _ = self.options.flag(bit));
    }

    /// The operands that are not in memory.
    fn read_data(&mut self) -> Result<(), String> {
        let instruction = self.instruction;
        let in_memory = usize::from(instruction.family != Family::Store);
        instruction.operands[in_memory..].iter().try_for_each(|&port| self.read_vgprs(port))
    }
}
