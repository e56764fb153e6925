//! The operands and results of an instruction, and whether an encoding takes them.

use super::syntax::{Atom, Number, Written};
use super::{Decoder, constant};
use crate::ops::Bits;
use crate::target::{Encoding, Family, File, Modifiers, Origin, Part, Port, Register, Source};
use crate::verify::memory::{PRIVATE_APERTURE, SHARED_APERTURE};

/// How many VGPRs have halves that a short encoding can name.
const SHORT_HALVES: u16 = 128;

/// Where an operand comes from or a result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    Scc,
    /// `null`, as a result.
    Nowhere,
    Constant(Bits, Origin),
    /// The number of the lane that reads it.
    Lane,
    /// Something that the emulator does not model, such as a clock.
    Garbage,
}

impl Place {
    pub fn register(&self) -> Option<Register> {
        if let Self::Register(register) = *self { Some(register) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub place: Place,
    pub modifiers: Modifiers,
    /// What it is before it is converted to the float that the instruction takes.
    pub widened_from: Option<Port>,
}

impl From<Place> for Operand {
    fn from(place: Place) -> Self {
        Self { place, modifiers: Modifiers::default(), widened_from: None }
    }
}

impl<'t> Decoder<'t> {
    pub fn sources(&self) -> Vec<Source> {
        let source = |operand: &Operand| {
            let origin = match operand.place {
                Place::Register(Register { file: File::Vector, .. }) => Origin::Vgpr,
                Place::Register(Register { first, count, .. }) => {
                    Origin::Sgpr(u64::from(first) << 16 | u64::from(count))
                }
                Place::Scc => Origin::Scc,
                Place::Constant(_, origin) => origin,
                Place::Lane | Place::Garbage | Place::Nowhere => Origin::Inline,
            };
            Source { origin, modifiers: operand.modifiers }
        };
        self.operands.iter().map(source).collect()
    }

    /// Whether the lane masks are where an encoding has them.
    pub fn has_masks_for(&self, encoding: Encoding) -> bool {
        let places = self.results.iter().chain(self.operands.iter().map(|operand| &operand.place));
        let ports = self.instruction.results.iter().chain(&self.instruction.operands);
        let is_fixed =
            |(port, place): (&Port, &Place)| !port.is_bit() || place.register() == Some(self.processor.vcc());
        !self.processor.needs_vcc(self.instruction, encoding)
            || self.instruction.implicit.is_some()
            || self.form.writes_exec
            || ports.zip(places).all(is_fixed)
    }

    /// Refuses operands that no assembler would take, since there is then no code to emulate.
    pub fn check_encoding(&self, encodings: &[Encoding], destination: Part) -> Result<(), String> {
        let (processor, instruction) = (self.processor, self.instruction);
        let mut sources = self.sources();
        let names_halves = processor.names_halves(instruction);
        if names_halves || !self.read_halves.is_empty() {
            sources.iter_mut().for_each(|source| source.modifiers.part = Part::Whole);
        }
        let takes = |&encoding: &Encoding| {
            // Selection does without this short encoding, which differs from the long one in its reach.
            let is_narrowed = names_halves && encoding == Encoding::Short;
            let asked = if is_narrowed && instruction.literal.is_none() { Encoding::Long } else { encoding };
            self.has_masks_for(encoding)
                && (!is_narrowed || self.has_halves_in_short_reach())
                && processor.accepts(instruction, asked, &sources, destination)
        };
        encodings
            .iter()
            .any(takes)
            .then_some(())
            .ok_or_else(|| "has operands that its encoding does not take".to_owned())
    }

    fn has_halves_in_short_reach(&self) -> bool {
        let places = self.results.iter().chain(self.operands.iter().map(|operand| &operand.place));
        let ports = self.instruction.results.iter().chain(&self.instruction.operands);
        let vgprs = ports.zip(places).filter_map(|(port, place)| place.register().filter(|_| port.ty.bits() == 16));
        vgprs.into_iter().all(|register| register.file == File::Scalar || register.first < SHORT_HALVES)
    }

    /// How many registers hold a port.
    fn size(&self, port: Port) -> u16 {
        if port.is_bit() { self.processor.mask_words() } else { port.registers() }
    }

    fn is_null(&self, written: Written) -> bool {
        written.atom == Atom::Register(Register::NULL) && self.processor.has_feature("gfx10")
    }

    fn names_halves(&self) -> bool {
        self.instruction.family.runs_on_vector_alu() && self.processor.has_feature("named-halves")
    }

    pub fn next(&mut self) -> Result<Written<'t>, String> {
        self.written.next().ok_or_else(|| "has too few operands".to_owned())
    }

    pub fn immediate(&mut self, range: std::ops::Range<i64>) -> Result<i64, String> {
        match self.next()?.atom {
            Atom::Number(Number::Integer(value)) if range.contains(&value) => Ok(value),
            _ => Err(format!("needs a number below {}", range.end)),
        }
    }

    /// The place of a one-bit port that is not written out.
    fn implied_bit(&self, port: Port) -> Option<Place> {
        let place =
            if self.instruction.family.is_vector_alu() { Place::Register(self.processor.vcc()) } else { Place::Scc };
        (port.is_bit() && (self.implied_vcc || place == Place::Scc)).then_some(place)
    }

    pub fn read_results(&mut self, file: File) -> Result<(), String> {
        for &port in &self.instruction.results {
            let file = if port.is_bit() { File::Scalar } else { file };
            let place = match self.implied_bit(port) {
                _ if self.form.writes_exec => Place::Register(self.processor.exec()),
                Some(place) => place,
                None => match self.next()? {
                    written if file == File::Scalar && self.is_null(written) => Place::Nowhere,
                    Written { atom: Atom::Half(register, half), .. } if port.ty.bits() == 16 && self.names_halves() => {
                        self.result_half = Some(half);
                        Place::Register(register)
                    }
                    written => Place::Register(plain_register(written, file, self.size(port))?),
                },
            };
            self.results.push(place);
        }
        Ok(())
    }

    /// Reads all operands. The last is `supplied`, if there is one, and is then not written out.
    pub fn read_operands(&mut self, supplied: Option<Place>) -> Result<(), String> {
        let instruction = self.instruction;
        let tied = instruction.tied.then(|| self.results[0].clone());
        let last = supplied.or(self.processor.implicit(instruction).map(Place::Register)).or(tied);
        for (at, &port) in instruction.operands.iter().enumerate() {
            let unwritten = last.clone().filter(|_| at + 1 == instruction.operands.len()).or(self.implied_bit(port));
            let operand = unwritten.map_or_else(|| self.operand(port), |place| Ok(place.into()))?;
            self.operands.push(operand);
        }
        Ok(())
    }

    /// Reads an operand that can only be VGPRs.
    pub fn read_vgprs(&mut self, port: Port) -> Result<(), String> {
        let register = plain_register(self.next()?, File::Vector, self.size(port))?;
        self.operands.push(Place::Register(register).into());
        Ok(())
    }

    pub fn operand(&mut self, port: Port) -> Result<Operand, String> {
        let (instruction, written) = (self.instruction, self.next()?);
        let Written { atom, mut modifiers } = written;
        let aperture = |base: u64| Place::Constant(Bits::new(64, base.into()), Origin::Sgpr(base));
        let number = |number| {
            let (bits, origin) =
                constant::read(number, self.processor, instruction, port).ok_or("has a number that does not fit")?;
            Ok::<_, String>(Place::Constant(bits, origin))
        };
        let place = match atom {
            _ if self.is_null(written) => Place::Constant(Bits::zero(64), Origin::Inline),
            _ if port.is_bit() => Place::Register(plain_register(written, File::Scalar, self.size(port))?),
            Atom::Half(register, half) if self.names_halves() => {
                self.read_halves.push((register, half));
                modifiers.part = if half == 1 { Part::Half(1) } else { Part::Whole };
                Place::Register(register)
            }
            Atom::Half(..) => return Err("has half a register where it needs a whole one".to_owned()),
            Atom::Register(register) if register.count != self.size(port) => {
                return Err(format!("has `{register}` for an operand of {} bits", port.ty.bits()));
            }
            Atom::Register(Register::SHARED_BASE) => aperture(SHARED_APERTURE),
            Atom::Register(Register::PRIVATE_BASE) => aperture(PRIVATE_APERTURE),
            Atom::Register(register) => Place::Register(register),
            Atom::Name(name) => number(Number::Integer(self.scope.symbol(name)?))?,
            Atom::Expression(text) => number(Number::Integer(self.scope.evaluate(text)?))?,
            Atom::Number(written) => number(written)?,
        };
        if modifiers.changes_sign() && !instruction.takes_sign_modifiers(port) && instruction.family != Family::Mixed {
            return Err("has `neg` or `abs` on an operand that is not a float".to_owned());
        }
        Ok(match place {
            // The assembler changes the sign of a literal itself.
            Place::Constant(bits, origin @ Origin::Literal(_)) if modifiers.changes_sign() => {
                Place::Constant(modifiers.apply(&bits, port), origin).into()
            }
            place => Operand { modifiers, ..place.into() },
        })
    }
}

pub fn plain_register(written: Written, file: File, count: u16) -> Result<Register, String> {
    match written.atom {
        Atom::Register(Register::SHARED_BASE | Register::PRIVATE_BASE | Register::NULL) => {
            Err("has an aperture or `null` out of place".to_owned())
        }
        Atom::Register(it) if (it.file, it.count, written.modifiers) == (file, count, Modifiers::default()) => Ok(it),
        _ => {
            let kind = if file == File::Vector { "VGPR" } else { "SGPR" };
            Err(format!("has something else where it needs {count} {kind}{}", if count == 1 { "" } else { "s" }))
        }
    }
}
