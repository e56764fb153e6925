//! The caller's side of the calling convention: it passes arguments, takes results, and expects its registers back.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Routine;
use super::registers::{Registers, SGPRS, VGPRS, lanes_of};
use super::stack::Stack;
use super::wave::Wave;
use crate::ops::Bits;
use crate::target::abi::{self, Extension, Field, Interface, Piece};
use crate::target::{File, Register};
use crate::verify::memory::Contents;

/// One call by a whole wave.
pub struct Call<'a> {
    pub interface: &'a Interface,
    /// Each active lane with its arguments. Those that go in SGPRs are the same for all.
    pub lanes: Vec<(usize, &'a [Bits])>,
    pub memory: &'a dyn Contents,
    /// Whether the NaNs that arithmetic makes have a random sign and payload.
    pub varies_nans: bool,
    /// How approximate instructions err: see [`Env::perturbation`](crate::ops::Env::perturbation).
    pub perturbation: i8,
    pub step_limit: usize,
}

/// What a call did.
pub struct Returned {
    /// The result of each active lane.
    pub results: Vec<Bits>,
    /// The bytes that were stored.
    pub written: BTreeMap<u64, u8>,
}

impl Call<'_> {
    /// Runs the call with garbage wherever the convention allows it. The error tells of the rule that the code broke.
    pub fn run(&self, routine: &Routine, rng: &mut Rng) -> Result<Returned, String> {
        let mut entry = Registers::random(rng);
        entry.set_mask(Register::EXEC, self.lanes.iter().map(|(lane, _)| 1 << lane).sum());
        for &(lane, arguments) in &self.lanes {
            for (fields, argument) in self.interface.parameters.iter().zip(arguments) {
                for (at, piece) in pieces(fields) {
                    let garbage = entry.read(register(piece), lane);
                    entry.write(register(piece), lane, &extended(&argument.slice(at, piece.width), piece, &garbage));
                }
            }
        }
        let mut wave = Wave {
            registers: entry.clone(),
            written: BTreeMap::new(),
            memory: self.memory,
            stack: Stack::new(entry.read(abi::STACK_POINTER, 0).low_u64() as u32, rng.fork()),
            perturbation: self.perturbation,
            env: self.interface.mode.into(),
            nans: self.varies_nans.then(|| rng.fork()),
        };
        wave.run(routine, entry.mask(abi::RETURN_ADDRESS), self.step_limit)?;
        check_preserved(&entry, &wave.registers)?;
        if wave.env.mode != self.interface.mode {
            return Err("the float mode is changed".to_owned());
        }
        let results = self.lanes.iter().map(|&(lane, _)| self.result(&wave.registers, lane));
        Ok(Returned { results: results.collect::<Result<_, _>>()?, written: wave.written })
    }

    fn result(&self, registers: &Registers, lane: usize) -> Result<Bits, String> {
        let read = |(_, piece): (u32, &Piece)| {
            let whole = registers.read(register(piece), lane);
            let bits = whole.zext(piece.width);
            if extended(&bits, piece, &whole) == whole {
                return Ok(bits);
            }
            let attribute = if piece.extension == Extension::Zero { "zeroext" } else { "signext" };
            Err(format!("the result is `{attribute}` from {} bits, but {} holds {whole}", piece.width, register(piece)))
        };
        Ok(Bits::join(pieces(&self.interface.result).map(read).collect::<Result<Vec<_>, _>>()?))
    }
}

fn register(piece: &Piece) -> Register {
    piece.location.register().expect("the stack is refused")
}

/// Each piece of a value, with its first bit in the whole.
fn pieces(fields: &[Field]) -> impl Iterator<Item = (u32, &Piece)> {
    fields.iter().flat_map(|field| &field.pieces).scan(0, |at, piece| {
        *at += piece.width;
        Some((*at - piece.width, piece))
    })
}

/// The register that holds a piece, with the upper bits of `rest` where they are unspecified.
fn extended(bits: &Bits, piece: &Piece, rest: &Bits) -> Bits {
    match piece.extension {
        Extension::Zero => bits.zext(32),
        Extension::Sign => bits.sext(32),
        Extension::Unspecified => bits.concat(&rest.slice(piece.width, 32 - piece.width)),
    }
}

fn check_preserved(entry: &Registers, exit: &Registers) -> Result<(), String> {
    let exec = entry.mask(Register::EXEC);
    if exit.mask(Register::EXEC) != exec {
        return Err(format!("EXEC was {exec:#x} at the call and is {:#x} at the return", exit.mask(Register::EXEC)));
    }
    let sgprs = (0..SGPRS).map(|number| Register::scalar(number, 1));
    for register in sgprs.chain((0..VGPRS).map(|number| Register::vector(number, 1))) {
        let (number, preserved) = (usize::from(register.first), abi::is_preserved(register.file, register.first));
        let changed = match register.file {
            File::Scalar => preserved && entry.sgprs[number] != exit.sgprs[number],
            File::Vector if preserved => entry.vgprs[number] != exit.vgprs[number],
            // The caller's other branch may keep a value there.
            File::Vector if lanes_of(!exec).any(|lane| entry.vgprs[number][lane] != exit.vgprs[number][lane]) => {
                return Err(format!("{register} is changed in a lane that was inactive at the call"));
            }
            File::Vector => false,
        };
        if changed {
            return Err(format!("the callee-saved register {register} is changed"));
        }
    }
    Ok(())
}
