//! The operands and results of an instruction, and whether an encoding takes them.

use super::syntax::{Atom, Number, Written};
use super::{Decoder, constant};
use crate::ops::Bits;
use crate::target::{Encoding, Family, File, Modifiers, Origin, Part, Port, Processor, Register, Source};
use crate::verify::memory::{PRIVATE_APERTURE, SHARED_APERTURE};

/// Where an operand comes from or a result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    Scc,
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
                Place::Lane | Place::Garbage => Origin::Inline,
            };
            Source { origin, modifiers: operand.modifiers }
        };
        self.operands.iter().map(source).collect()
    }

    pub fn has_masks_in_vcc(&self) -> bool {
        let places = self.results.iter().chain(self.operands.iter().map(|operand| &operand.place));
        let ports = self.instruction.results.iter().chain(&self.instruction.operands);
        ports.zip(places).all(|(port, place)| !port.is_bit() || place.register() == Some(Register::VCC))
    }

    /// Refuses operands that no assembler would take, since there is then no code to emulate.
    pub fn check_encoding(
        &self,
        encodings: &[Encoding],
        destination: Part,
        processor: &Processor,
    ) -> Result<(), String> {
        let instruction = self.instruction;
        let (sources, masks_in_vcc) = (self.sources(), self.has_masks_in_vcc());
        let takes = |&encoding: &Encoding| {
            (masks_in_vcc || !instruction.needs_vcc(encoding) || instruction.implicit.is_some())
                && processor.accepts(instruction, encoding, &sources, destination)
        };
        // `accepts` is for selection, and knows neither of these.
        let irregular = instruction.tied || instruction.literal.is_some();
        let encodable = irregular || encodings.iter().any(takes);
        encodable.then_some(()).ok_or_else(|| "has operands that its encoding does not take".to_owned())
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
        let place = if self.instruction.family.is_vector_alu() { Place::Register(Register::VCC) } else { Place::Scc };
        (port.is_bit() && (self.implied_vcc || place == Place::Scc)).then_some(place)
    }

    pub fn read_results(&mut self, file: File) -> Result<(), String> {
        for &port in &self.instruction.results {
            let place = match self.implied_bit(port) {
                Some(place) => place,
                None => Place::Register(plain_register(
                    self.next()?,
                    if port.is_bit() { File::Scalar } else { file },
                    size(port),
                )?),
            };
            self.results.push(place);
        }
        Ok(())
    }

    /// Reads all operands. The last is `supplied`, if there is one, and is then not written out.
    pub fn read_operands(&mut self, supplied: Option<Place>) -> Result<(), String> {
        let instruction = self.instruction;
        let tied = instruction.tied.then(|| self.results[0].clone());
        let last = supplied.or(instruction.implicit.map(Place::Register)).or(tied);
        for (at, &port) in instruction.operands.iter().enumerate() {
            let unwritten = last.clone().filter(|_| at + 1 == instruction.operands.len()).or(self.implied_bit(port));
            let operand = unwritten.map_or_else(|| self.operand(port), |place| Ok(place.into()))?;
            self.operands.push(operand);
        }
        Ok(())
    }

    /// Reads an operand that can only be VGPRs.
    pub fn read_vgprs(&mut self, port: Port) -> Result<(), String> {
        let register = plain_register(self.next()?, File::Vector, size(port))?;
        self.operands.push(Place::Register(register).into());
        Ok(())
    }

    pub fn operand(&mut self, port: Port) -> Result<Operand, String> {
        let (instruction, written) = (self.instruction, self.next()?);
        let Written { atom, modifiers } = written;
        let aperture = |base: u64| Place::Constant(Bits::new(64, base.into()), Origin::Sgpr(base));
        let number = |number| {
            let (bits, origin) = constant::read(number, instruction, port).ok_or("has a number that does not fit")?;
            Ok::<_, String>(Place::Constant(bits, origin))
        };
        let place = match atom {
            _ if port.is_bit() => Place::Register(plain_register(written, File::Scalar, 2)?),
            Atom::Register(register) if register.count != size(port) => {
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

/// How many registers hold a port. A lane mask takes two.
fn size(port: Port) -> u16 {
    if port.is_bit() { 2 } else { port.registers() }
}

pub fn plain_register(written: Written, file: File, count: u16) -> Result<Register, String> {
    match written.atom {
        Atom::Register(Register::SHARED_BASE | Register::PRIVATE_BASE) => {
            Err("has an aperture out of place".to_owned())
        }
        Atom::Register(it) if (it.file, it.count, written.modifiers) == (file, count, Modifiers::default()) => Ok(it),
        _ => {
            let kind = if file == File::Vector { "VGPR" } else { "SGPR" };
            Err(format!("has something else where it needs {count} {kind}{}", if count == 1 { "" } else { "s" }))
        }
    }
}
