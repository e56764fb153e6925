//! From the text of an instruction to its entry in `isa/`, with every operand in place.

mod constant;
mod lanes;
mod memory;
mod operands;
pub mod syntax;
mod vector;

use smallvec::SmallVec;

pub use self::lanes::Permutation;
pub use self::memory::Addressing;
pub use self::operands::{Operand, Place};
use self::syntax::{Atom, Line, Number, Options, Written};
use super::assembly::Scope;
use super::assembly::text::split_name;
use super::output::{Clamp, Placement};
use super::waits::Counts;
use crate::ops::{Bits, Op};
use crate::target::{Access, Dpp, Encoding, Family, File, Instruction, Isa, Origin, Part, Processor, Register};

const SUFFIXES: [(&str, Encoding); 3] =
    [("_e32", Encoding::Short), ("_e64", Encoding::Long), ("_sdwa", Encoding::Sdwa)];
const DPP_SUFFIX: &str = "_dpp";
/// What `s_set_gpr_idx_on` can make relative, by the bits of its mask.
const INDEXED: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];
/// The code with which `s_trap` asks only for a debugger.
const DEBUG_TRAP: i64 = 3;

/// What an instruction does with its meaning.
#[derive(Clone, Debug)]
pub enum Action {
    Vector(Placement, Option<Clamp>),
    Dpp(Dpp),
    Permute(Permutation),
    Scalar,
    SaveExec,
    FirstLane,
    ReadLane,
    WriteLane,
    Swap,
    /// Whether f32, and whether f16 and f64, are flushed from here on, where that is set.
    SetMode([Option<bool>; 2]),
    /// Which operands of the vector instructions that follow are relative to its own: a mask of [`INDEXED`].
    SetIndex(u8),
    /// A scalar copy with M0 added to the registers that a mask of [`INDEXED`] names.
    Relative(u8),
    Branch(String),
    /// To the address in its operand.
    Jump,
    Call,
    End,
    Trap,
    Barrier,
    Memory(Addressing),
    Wait(Counts),
    /// So many wait states.
    Nop(u32),
    /// Nothing that can be seen in registers or memory.
    Unseen,
}

#[derive(Clone, Debug)]
pub struct Decoded {
    /// The entry, and the registers that it touches.
    pub access: Access,
    pub action: Action,
    /// One for each of the entry's but those that are in memory.
    pub operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    /// One for each of the entry's; none for a branch, or for an atomic that returns nothing.
    pub results: SmallVec<[Place; 2]>,
}

impl Decoded {
    /// Decodes an instruction whose literal would be at the scope's place, and after which comes the address `next`.
    /// The error completes a sentence about the instruction.
    pub fn new(text: &str, processor: &Processor, scope: Scope, next: u64) -> Result<Self, String> {
        let unknown = || format!("is not an instruction that is known for {}", processor.name);
        let (mnemonic, rest) = split_name(text).ok_or_else(unknown)?;
        let suffixed = SUFFIXES.iter().find_map(|&(suffix, it)| Some((mnemonic.strip_suffix(suffix)?, Some(it))));
        let (name, encoding) = suffixed.unwrap_or((mnemonic.strip_suffix(DPP_SUFFIX).unwrap_or(mnemonic), None));
        let is_meant = |found: &&Instruction| found.mnemonic == name && processor.has(found);
        let instruction = Isa::get().named(name).filter(is_meant).ok_or_else(unknown)?;
        let Line { operands: written, mut options } = Line::parse(rest)?;
        let instruction = Isa::get().clamped(instruction).filter(|_| options.flag("clamp")).unwrap_or(instruction);
        let returning = Isa::get().returning(instruction).filter(|twin| twin.mnemonic == name && options.flag("glc"));
        let instruction = returning.unwrap_or(instruction);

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
            scope,
            operands: SmallVec::new(),
            results: SmallVec::new(),
        };
        let action = decoder.action(encoding, processor, next)?;
        if mnemonic.ends_with(DPP_SUFFIX) && !matches!(action, Action::Dpp(_)) {
            return Err("has no DPP control".to_owned());
        }
        decoder.finish(action)
    }
}

struct Decoder<'t> {
    instruction: &'static Instruction,
    written: std::vec::IntoIter<Written<'t>>,
    options: Options<'t>,
    implied_vcc: bool,
    scope: Scope<'t>,
    operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    results: SmallVec<[Place; 2]>,
}

impl Decoder<'_> {
    fn action(&mut self, encoding: Option<Encoding>, processor: &Processor, next: u64) -> Result<Action, String> {
        let instruction = self.instruction;
        let next = Place::Constant(Bits::new(64, next.into()), Origin::Inline);
        let scalar = |decoder: &mut Self, supplied, action| {
            decoder.read_results(File::Scalar)?;
            decoder.read_operands(supplied)?;
            decoder.check_encoding(&[Encoding::Plain], Part::Whole, processor).map(|()| action)
        };
        match instruction.family {
            Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p => {
                self.vector(encoding, processor)
            }
            Family::Mixed => self.mixed(),
            Family::PermuteRows | Family::AccumulatorMove | Family::Hint => Err("is not emulated".to_owned()),
            Family::CountLanes => self.count_lanes(processor),
            Family::Load | Family::Store | Family::Atomic => self.memory().map(Action::Memory),
            Family::Permute => self.permute(),
            Family::Salu | Family::MaskLogic => scalar(self, None, Action::Scalar),
            Family::RelativeSource => scalar(self, None, Action::Relative(0b0001)),
            Family::RelativeDestination => scalar(self, None, Action::Relative(0b1000)),
            Family::SaveExec => scalar(self, None, Action::SaveExec),
            Family::Return => scalar(self, None, Action::Jump),
            Family::Call => scalar(self, Some(next), Action::Call),
            Family::GetPc => scalar(self, Some(next), Action::Scalar),
            Family::Clock => scalar(self, Some(Place::Garbage), Action::Scalar),
            Family::GetMode => {
                self.options.take("hwreg").ok_or("needs `hwreg(…)`")?;
                scalar(self, Some(Place::Garbage), Action::Scalar)
            }
            Family::SetMode => self
                .denormal_mode()
                .ok_or_else(|| "sets something other than whether subnormals are flushed".to_owned()),
            Family::SetIndex => self.set_index(),
            Family::End => Ok(Action::End),
            Family::Barrier => Ok(Action::Barrier),
            Family::Cache => Ok(Action::Unseen),
            Family::Signal => self.signal(),
            Family::Nop => Ok(Action::Nop(self.immediate(0..16)? as u32 + 1)),
            Family::Wait if self.written.len() > 0 => {
                Ok(Action::Wait(Counts::unpack(self.immediate(0..1 << 16)? as u16)))
            }
            Family::Wait => Counts::read(&mut self.options).map(Action::Wait),
            Family::Swap => {
                self.read_results(File::Vector)?;
                self.read_vgprs(instruction.operands[0]).map(|()| Action::Swap)
            }
            Family::ReadLane => {
                self.read_results(File::Scalar)?;
                self.read_operands(None).map(|()| Action::ReadLane)
            }
            Family::WriteLane => {
                self.read_results(File::Vector)?;
                self.read_operands(None).map(|()| Action::WriteLane)
            }
            Family::FirstLane => {
                self.read_results(File::Scalar)?;
                self.read_vgprs(instruction.operands[0]).map(|()| Action::FirstLane)
            }
            Family::Branch => {
                self.read_operands(None)?;
                let Atom::Name(label) = self.next()?.atom else { return Err("needs a label".to_owned()) };
                Ok(Action::Branch(label.to_owned()))
            }
        }
    }

    fn signal(&mut self) -> Result<Action, String> {
        let is_spelled_out = self.instruction.implicit.is_some() && self.options.flag("sendmsg");
        let code = if is_spelled_out { 0 } else { self.immediate(0..1 << 16)? };
        self.operands.extend(self.instruction.implicit.map(|register| Place::Register(register).into()));
        Ok(if self.instruction.mnemonic == "s_trap" && code != DEBUG_TRAP { Action::Trap } else { Action::Unseen })
    }

    fn set_index(&mut self) -> Result<Action, String> {
        if self.instruction.operands.is_empty() {
            return Ok(Action::SetIndex(0));
        }
        self.read_operands(None)?;
        self.results.push(Place::Register(Register::M0));
        let bit = |atom: Atom| INDEXED.iter().position(|name| atom == Atom::Name(name)).map(|at| 1 << at);
        let named = self
            .options
            .take("gpr_idx")
            .and_then(|names| names.into_iter().try_fold(0, |mask, it| Some(mask | bit(it)?)));
        named.map(Action::SetIndex).ok_or_else(|| "needs `gpr_idx(…)`".to_owned())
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
        Ok(Decoded::assemble(instruction, action, operands, results))
    }
}

impl Decoded {
    fn assemble(
        instruction: &'static Instruction,
        action: Action,
        operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
        results: SmallVec<[Place; 2]>,
    ) -> Self {
        let mut access = Access::new(instruction, [], results.iter().filter_map(Place::register));
        if let Action::Memory(addressing) = &action {
            access.reads.extend(addressing.registers());
        }
        access.reads.extend(operands.iter().filter_map(|operand| operand.place.register()));
        match action {
            Action::Swap => {
                access.reads.push(access.writes[0]);
                access.writes.push(access.reads[0]);
            }
            Action::Dpp(_) => access.dpp = true,
            Action::ReadLane | Action::WriteLane => access.lane_select = operands[1].place.register(),
            _ => {}
        }
        Self { access, action, operands, results }
    }

    /// The instruction with `index` added to the registers of a file that a mask of [`INDEXED`] names.
    pub fn indexed(&self, indexed_file: File, mask: u8, index: u16) -> Self {
        let Self { mut operands, mut results, action, .. } = self.clone();
        let sources = operands.iter_mut().map(|operand| &mut operand.place).take(3).zip(0..);
        for (place, bit) in sources.chain(results.iter_mut().zip([3])) {
            if let Place::Register(Register { file, first, .. }) = place
                && *file == indexed_file
                && mask >> bit & 1 == 1
            {
                *first += index;
            }
        }
        Self::assemble(self.access.instruction, action, operands, results)
    }
}
