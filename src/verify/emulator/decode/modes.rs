//! The instructions that set modes, wait, or tell something outside the wave.

use super::syntax::{Atom, Number};
use super::{Action, Decoder, INDEXED, Place};
use crate::target::{File, Register};
use crate::verify::emulator::waits::Counts;

/// The code with which `s_trap` asks only for a debugger.
const DEBUG_TRAP: i64 = 3;
/// The fields of `s_waitcnt_depctr`, each with its first bit and its greatest value.
pub const DEPENDENCY_FIELDS: [(&str, u16, u16); 7] = [
    ("depctr_sa_sdst", 0, 1),
    ("depctr_va_vcc", 1, 1),
    ("depctr_vm_vsrc", 2, 7),
    ("depctr_hold_cnt", 7, 1),
    ("depctr_va_ssrc", 8, 1),
    ("depctr_va_sdst", 9, 7),
    ("depctr_va_vdst", 12, 15),
];

impl Decoder<'_> {
    pub fn signal(&mut self) -> Result<Action, String> {
        let is_spelled_out = self.instruction.implicit.is_some() && self.options.flag("sendmsg");
        let code = if is_spelled_out { 0 } else { self.immediate(0..1 << 16)? };
        self.operands.extend(self.instruction.implicit.map(|register| Place::Register(register).into()));
        Ok(if self.instruction.name == "s_trap" && code != DEBUG_TRAP { Action::Trap } else { Action::Unseen })
    }

    /// A message whose answer may be anything.
    pub fn question(&mut self) -> Result<Action, String> {
        self.read_results(File::Scalar)?;
        if !self.options.flag("sendmsg") {
            self.immediate(0..1 << 8)?;
        }
        self.operands.extend([Place::Garbage.into(), Place::Garbage.into()]);
        Ok(Action::Scalar)
    }

    pub fn wait(&mut self) -> Result<Action, String> {
        let processor = self.processor;
        Ok(Action::Wait(match self.written.len() {
            _ if self.instruction.name == "s_waitcnt_vscnt" => match self.next()?.atom {
                Atom::Register(Register::NULL) => Counts::of_stores(processor, self.immediate(0..64)? as u16),
                _ => return Err("needs `null` before its count".to_owned()),
            },
            0 => Counts::read(processor, &mut self.options)?,
            _ => Counts::unpack(processor, self.immediate(0..1 << 16)? as u16),
        }))
    }

    pub fn hint(&mut self) -> Result<Action, String> {
        if self.written.len() > 0 {
            return Ok(Action::Hint(self.immediate(0..1 << 16)? as u16));
        }
        let mut fields = u16::MAX;
        for (name, at, most) in DEPENDENCY_FIELDS {
            let value = self.options.integer(name, 0..i64::from(most) + 1)?.map_or(most, |value| value as u16);
            fields &= !(most << at) | value << at;
        }
        // The delays of `s_delay_alu` spare the hardware a stall, and are not needed for the right result.
        ["instid0", "instskip", "instid1"].into_iter().for_each(|name| _ = self.options.take(name));
        Ok(Action::Hint(fields))
    }

    pub fn set_index(&mut self) -> Result<Action, String> {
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

    pub fn set_mode(&mut self) -> Result<Action, String> {
        let field = self.options.take("hwreg");
        let half = match field.as_deref() {
            Some([Atom::Name("HW_REG_FLAT_SCR_LO")]) => Some(0),
            Some([Atom::Name("HW_REG_FLAT_SCR_HI")]) => Some(1),
            _ => None,
        };
        match half.filter(|_| !self.instruction.results.is_empty() && self.processor.has_feature("gfx10")) {
            Some(half) => {
                self.results.push(Place::Register(Register::scalar(Register::FLAT_SCRATCH.first + half, 1)));
                self.read_operands(None).map(|()| Action::Scalar)
            }
            None => (self.denormal_mode(field.as_deref()))
                .ok_or_else(|| "sets something other than whether subnormals are flushed".to_owned()),
        }
    }

    /// Bits 4 and 5 of the mode are for f32, and the next two for the rest. Both set keeps subnormals; neither flushes.
    fn denormal_mode(&mut self, field: Option<&[Atom]>) -> Option<Action> {
        let value = self.immediate(0..1 << 32).ok()?;
        let bits = match field {
            None if self.instruction.name == "s_denorm_mode" => (4, 4),
            Some(
                &[
                    Atom::Name("HW_REG_MODE"),
                    Atom::Number(Number::Integer(first)),
                    Atom::Number(Number::Integer(count)),
                ],
            ) => (first, count),
            _ => return None,
        };
        let flushes = |bits: i64| [Some(true), None, None, Some(false)][bits as usize & 3];
        Some(Action::SetMode(match bits {
            (4, 2) => [Some(flushes(value)?), None],
            (6, 2) => [None, Some(flushes(value)?)],
            (4, 4) => [Some(flushes(value)?), Some(flushes(value >> 2)?)],
            _ => return None,
        }))
    }
}
