//! From the text of an instruction to its entry in `isa/`, with every operand in place.

use smallvec::SmallVec;

use super::assembly::split_name;
use super::constant;
use super::output::{Clamp, Placement, Rest};
use super::syntax::{Atom, Line, Number, Options, Written};
use super::waits::Counts;
use crate::ops::{Bits, Op};
use crate::target::{
    Access, Encoding, Family, File, Instruction, Isa, Modifiers, Origin, Part, Port, Processor, Register, Source,
    Space, abi,
};

const SUFFIXES: [(&str, Encoding); 3] =
    [("_e32", Encoding::Short), ("_e64", Encoding::Long), ("_sdwa", Encoding::Sdwa)];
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

/// Where an operand comes from or a result goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    Scc,
    Constant(Bits, Origin),
}

impl Place {
    fn register(&self) -> Option<Register> {
        if let Self::Register(register) = *self { Some(register) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub place: Place,
    pub modifiers: Modifiers,
}

/// An address in global memory.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    /// Two VGPRs, or with a base, one that holds an unsigned offset.
    pub lanes: Register,
    pub base: Option<Register>,
    pub offset: i64,
}

/// A word of the stack, at the same place in every lane's frame.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub pointer: Register,
    pub offset: u32,
}

/// What an instruction does with its meaning.
#[derive(Clone, Debug)]
pub enum Action {
    Vector(Placement, Option<Clamp>),
    Scalar,
    SaveExec,
    FirstLane,
    ReadLane,
    WriteLane,
    Swap,
    /// Whether f32, and whether f16 and f64, are flushed from here on, where that is set.
    SetMode([Option<bool>; 2]),
    Branch(String),
    Return,
    Load(Address),
    Store(Address),
    Reload(Slot),
    Spill(Slot),
    Wait(Counts),
    /// So many wait states.
    Nop(u32),
}

#[derive(Clone, Debug)]
pub struct Decoded {
    /// The entry, and the registers that it touches.
    pub access: Access,
    pub action: Action,
    /// One for each of the entry's; none for a load.
    pub operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    /// One for each of the entry's; none for a branch.
    pub results: SmallVec<[Place; 2]>,
}

impl Decoded {
    /// The error completes a sentence about the instruction.
    pub fn new(text: &str, processor: &Processor) -> Result<Self, String> {
        let unknown = || format!("is not an instruction that is known for {}", processor.name);
        let (mnemonic, rest) = split_name(text).ok_or_else(unknown)?;
        let suffixed = SUFFIXES.iter().find_map(|&(suffix, it)| Some((mnemonic.strip_suffix(suffix)?, Some(it))));
        let (name, encoding) = suffixed.unwrap_or((mnemonic, None));
        let is_meant = |found: &&Instruction| found.mnemonic == name && processor.has(found);
        let instruction = Isa::get().named(name).filter(is_meant).ok_or_else(unknown)?;
        let Line { operands: written, mut options } = Line::parse(rest)?;
        let instruction = Isa::get().clamped(instruction).filter(|_| options.flag("clamp")).unwrap_or(instruction);

        // The assembler takes a short encoding with its VCC left out.
        let ports = instruction.results.iter().chain(&instruction.operands);
        let implied_vcc = instruction.family.has_short_encoding()
            && encoding != Some(Encoding::Long)
            && written.len() == ports.filter(|port| !port.is_bit()).count();
        let mut decoder = Decoder {
            instruction,
            written: written.into_iter(),
            options,
            implied_vcc,
            operands: SmallVec::new(),
            results: SmallVec::new(),
        };
        let action = decoder.action(encoding, processor)?;
        decoder.finish(action)
    }
}

struct Decoder<'t> {
    instruction: &'static Instruction,
    written: std::vec::IntoIter<Written<'t>>,
    options: Options<'t>,
    implied_vcc: bool,
    operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    results: SmallVec<[Place; 2]>,
}

impl<'t> Decoder<'t> {
    fn action(&mut self, encoding: Option<Encoding>, processor: &Processor) -> Result<Action, String> {
        let instruction = self.instruction;
        if instruction.family.is_vector_alu() {
            return self.vector(encoding, processor);
        }
        let is_plain = matches!(instruction.space, Some(Space::Global | Space::Stack)) && instruction.half.is_none();
        Ok(match instruction.family {
            Family::Load | Family::Store if !is_plain => return Err("is not emulated".to_owned()),
            Family::Nop => Action::Nop(self.immediate(0..16)? as u32 + 1),
            Family::Wait if self.written.len() > 0 => Action::Wait(Counts::unpack(self.immediate(0..1 << 16)? as u16)),
            Family::Wait => Action::Wait(Counts::read(&mut self.options)?),
            Family::SetMode => {
                self.denormal_mode().ok_or("sets something other than whether subnormals are flushed")?
            }
            Family::Load if instruction.space == Some(Space::Stack) => {
                self.read_results(File::Vector)?;
                Action::Reload(self.slot()?)
            }
            Family::Store if instruction.space == Some(Space::Stack) => {
                self.read_vgpr_operand()?;
                Action::Spill(self.slot()?)
            }
            Family::Swap => {
                self.read_results(File::Vector)?;
                self.read_vgpr_operand().map(|()| Action::Swap)?
            }
            Family::ReadLane => {
                self.read_results(File::Scalar)?;
                self.read_operands().map(|()| Action::ReadLane)?
            }
            Family::WriteLane => {
                self.read_results(File::Vector)?;
                self.read_operands().map(|()| Action::WriteLane)?
            }
            Family::Load => {
                self.read_results(File::Vector)?;
                let lanes = self.next()?;
                Action::Load(self.address(lanes)?)
            }
            Family::Store => {
                let lanes = self.next()?;
                self.read_vgpr_operand()?;
                Action::Store(self.address(lanes)?)
            }
            Family::FirstLane => {
                self.read_results(File::Scalar)?;
                self.read_vgpr_operand().map(|()| Action::FirstLane)?
            }
            Family::Branch => {
                self.read_operands()?;
                let Atom::Name(label) = self.next()?.atom else { return Err("needs a label".to_owned()) };
                Action::Branch(label.to_owned())
            }
            family if !matches!(family, Family::Salu | Family::SaveExec | Family::Return) => {
                return Err("is not emulated".to_owned());
            }
            family => {
                self.read_results(File::Scalar)?;
                self.read_operands()?;
                self.check_encoding(&[Encoding::Plain], Part::Whole, processor)?;
                match family {
                    Family::SaveExec => Action::SaveExec,
                    Family::Return => Action::Return,
                    _ => Action::Scalar,
                }
            }
        })
    }

    fn vector(&mut self, stated: Option<Encoding>, processor: &Processor) -> Result<Action, String> {
        let instruction = self.instruction;
        self.read_results(File::Vector)?;
        self.read_operands()?;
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

    /// Refuses operands that no assembler would take, since there is then no code to emulate.
    fn check_encoding(&self, encodings: &[Encoding], destination: Part, processor: &Processor) -> Result<(), String> {
        let instruction = self.instruction;
        let source = |operand: &Operand| {
            let origin = match operand.place {
                Place::Register(Register { file: File::Vector, .. }) => Origin::Vgpr,
                Place::Register(Register { first, count, .. }) => {
                    Origin::Sgpr(u64::from(first) << 16 | u64::from(count))
                }
                Place::Scc => Origin::Scc,
                Place::Constant(_, origin) => origin,
            };
            Source { origin, modifiers: operand.modifiers }
        };
        let sources: Vec<Source> = self.operands.iter().map(source).collect();
        let places = self.results.iter().chain(self.operands.iter().map(|operand| &operand.place));
        let ports = instruction.results.iter().chain(&instruction.operands);
        let masks_in_vcc =
            ports.zip(places).all(|(port, place)| !port.is_bit() || place.register() == Some(Register::VCC));
        let takes = |&encoding: &Encoding| {
            (masks_in_vcc || !instruction.needs_vcc(encoding) || instruction.implicit.is_some())
                && processor.accepts(instruction, encoding, &sources, destination)
        };
        // `accepts` is for selection, and knows neither of these.
        let irregular = instruction.tied || instruction.literal.is_some();
        let encodable = irregular || encodings.iter().any(takes);
        encodable.then_some(()).ok_or_else(|| "has operands that its encoding does not take".to_owned())
    }

    fn next(&mut self) -> Result<Written<'t>, String> {
        self.written.next().ok_or_else(|| "has too few operands".to_owned())
    }

    fn immediate(&mut self, range: std::ops::Range<i64>) -> Result<i64, String> {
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

    fn read_results(&mut self, file: File) -> Result<(), String> {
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

    fn read_operands(&mut self) -> Result<(), String> {
        let instruction = self.instruction;
        for (at, &port) in instruction.operands.iter().enumerate() {
            let unwritten =
                instruction.implicit.map(Place::Register).or(instruction.tied.then(|| self.results[0].clone()));
            let operand = match unwritten.filter(|_| at + 1 == instruction.operands.len()).or(self.implied_bit(port)) {
                Some(place) => Operand { place, modifiers: Modifiers::default() },
                None => operand(self.next()?, instruction, port)?,
            };
            self.operands.push(operand);
        }
        Ok(())
    }

    fn read_vgpr_operand(&mut self) -> Result<(), String> {
        let register = plain_register(self.next()?, File::Vector, size(self.instruction.operands[0]))?;
        self.operands.push(Operand { place: Place::Register(register), modifiers: Modifiers::default() });
        Ok(())
    }

    fn address(&mut self, lanes: Written) -> Result<Address, String> {
        let base = Some(self.next()?).filter(|base| base.atom != Atom::Name("off"));
        let base = base.map(|base| plain_register(base, File::Scalar, 2)).transpose()?;
        // What these say about caches makes no difference to one wave.
        _ = (self.options.flag("glc"), self.options.flag("slc"));
        Ok(Address {
            lanes: plain_register(lanes, File::Vector, if base.is_some() { 1 } else { 2 })?,
            base,
            offset: self.options.integer("offset", -4096..4096)?.unwrap_or(0),
        })
    }

    fn slot(&mut self) -> Result<Slot, String> {
        if self.next()?.atom != Atom::Name("off") || self.next()?.atom != Atom::Register(abi::SCRATCH_DESCRIPTOR) {
            return Err("reaches something other than a fixed place on the stack".to_owned());
        }
        let pointer = plain_register(self.next()?, File::Scalar, 1)?;
        Ok(Slot { pointer, offset: self.options.integer("offset", 0..4096)?.unwrap_or(0) as u32 })
    }

    /// Bits 4 and 5 of the mode are for f32, and the next two for the rest. Both set keeps subnormals; neither flushes.
    fn denormal_mode(&mut self) -> Option<Action> {
        let (field, value) = (self.options.take("hwreg")?, self.immediate(0..1 << 32).ok()?);
        let [Atom::Name("HW_REG_MODE"), Atom::Number(Number::Integer(first)), Atom::Number(Number::Integer(count))] =
            field[..]
        else {
            return None;
        };
        let flushes = |bits: i64| [Some(true), None, None, Some(false)][bits as usize & 3];
        Some(Action::SetMode(match (first, count) {
            (4, 2) => [Some(flushes(value)?), None],
            (6, 2) => [None, Some(flushes(value)?)],
            (4, 4) => [Some(flushes(value)?), Some(flushes(value >> 2)?)],
            _ => return None,
        }))
    }

    fn finish(self, action: Action) -> Result<Decoded, String> {
        let Self { instruction, written, options, operands, results, .. } = self;
        if let Some(name) = options.names().next() {
            return Err(format!("has the option `{name}`, which is not known there"));
        }
        if written.len() > 0 {
            return Err("has too many operands".to_owned());
        }
        let mut access = Access::new(instruction, [], []);
        match action {
            Action::Load(address) | Action::Store(address) => {
                access.reads.extend([address.lanes].into_iter().chain(address.base));
            }
            Action::Reload(slot) | Action::Spill(slot) => access.reads.extend([abi::SCRATCH_DESCRIPTOR, slot.pointer]),
            _ => {}
        }
        access.reads.extend(operands.iter().filter_map(|operand| operand.place.register()));
        access.writes.extend(results.iter().filter_map(Place::register));
        if matches!(action, Action::Swap) {
            access.reads.push(access.writes[0]);
            access.writes.push(access.reads[0]);
        }
        Ok(Decoded { access, action, operands, results })
    }
}

/// How many registers hold a port. A lane mask takes two.
fn size(port: Port) -> u16 {
    if port.is_bit() { 2 } else { port.registers() }
}

fn plain_register(written: Written, file: File, count: u16) -> Result<Register, String> {
    match written.atom {
        Atom::Register(it) if (it.file, it.count, written.modifiers) == (file, count, Modifiers::default()) => Ok(it),
        _ => {
            let kind = if file == File::Vector { "VGPR" } else { "SGPR" };
            Err(format!("has something else where it needs {count} {kind}{}", if count == 1 { "" } else { "s" }))
        }
    }
}

fn operand(written: Written, instruction: &Instruction, port: Port) -> Result<Operand, String> {
    let Written { atom, modifiers } = written;
    let place = match atom {
        _ if port.is_bit() => Place::Register(plain_register(written, File::Scalar, 2)?),
        Atom::Register(register) if register.count == size(port) => Place::Register(register),
        Atom::Register(register) => return Err(format!("has `{register}` for an operand of {} bits", port.ty.bits())),
        Atom::Name(name) => return Err(format!("has the operand `{name}`, which is not known")),
        Atom::Number(number) => {
            let (bits, origin) = constant::read(number, instruction, port).ok_or("has a number that does not fit")?;
            Place::Constant(bits, origin)
        }
    };
    if modifiers.changes_sign() && !instruction.takes_sign_modifiers(port) {
        return Err("has `neg` or `abs` on an operand that is not a float".to_owned());
    }
    Ok(match place {
        // The assembler changes the sign of a literal itself.
        Place::Constant(bits, origin @ Origin::Literal(_)) if modifiers.changes_sign() => {
            Operand { place: Place::Constant(modifiers.apply(&bits, port), origin), modifiers: Modifiers::default() }
        }
        place => Operand { place, modifiers },
    })
}
