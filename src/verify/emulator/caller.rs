//! The caller's side of the calling convention: it passes arguments, takes results, and expects its registers back.

use fastrand::Rng;

use super::registers::{Registers, SGPRS, lanes_of};
use super::transfer::{flat_scratch, scratch_descriptor, scratch_of};
use super::wave::{Origin, Pause, Wave};
use super::{Conditions, Halt, Observed, Storage};
use crate::ops::{Bits, Env, Op, Operation, Type};
use crate::target::abi::{self, Extension, Field, Implicit, Interface, Location, Piece};
use crate::target::{File, Processor, Register, Space};
use crate::verify::dispatch::{Item, WorkItem};
use crate::verify::memory::{Address, CALLERS_FRAME};
use crate::verify::value::Shape;

/// The bytes between the caller's frame and the least stack pointer, which no code may touch.
const GUARD_BYTES: u32 = 256;

/// Calls a function in the lanes of one wave, with garbage wherever the convention allows it.
///
/// The arguments that go in SGPRs are the same for all `items`, of which there is at least one.
pub fn call<'a>(
    conditions: Conditions<'a>,
    interface: &Interface,
    result: &Shape,
    items: &[Item],
    rng: &mut Rng,
) -> Result<Observed<'a>, Halt> {
    let (processor, first) = (conditions.code.processor, items[0].at.in_lane(0));
    let result_bytes = if interface.result_pointer.is_some() { result.size.next_multiple_of(256) as u32 } else { 0 };
    // A result that is returned in memory lies just below the stack pointer.
    let result_at = CALLERS_FRAME.end as u32 + GUARD_BYTES + 256 * rng.u32(..4);
    let stack = result_at + result_bytes + if result_bytes == 0 { abi::STACK_ALIGN * rng.u32(..16) } else { 0 };
    let own = u64::from(if result_bytes == 0 { stack } else { result_at })..abi::MAX_STACK_BYTES.into();
    let mut storage = Storage::for_call(conditions, own, rng.u64(..));

    let mut entry = Registers::random(processor, rng);
    entry.set_mask(Register::EXEC, items.iter().map(|item| 1 << item.at.lane()).sum());
    if let Some(register) = processor.scratch_descriptor() {
        entry.write(register, 0, &scratch_descriptor(scratch_of(first)));
    }
    entry.set_mask(Register::FLAT_SCRATCH, flat_scratch(processor, first));
    entry.set_mask(abi::STACK_POINTER, u64::from(stack * processor.stack_scale()));
    for item in items {
        let mut passer = Passer { registers: &mut entry, storage: &mut storage, at: item.at, stack };
        passer.implicit(interface, conditions);
        passer.explicit(interface, &item.arguments)?;
        if let Some(register) = interface.result_pointer {
            entry.write(register, item.at.lane(), &Bits::new(32, result_at.into()));
        }
    }

    let origin = Origin::Call(entry.mask(abi::RETURN_ADDRESS));
    let mut wave = Wave::new(conditions, origin, first, entry.clone(), interface.mode, rng.fork())?;
    while wave.run(&mut storage)? == Pause::Barrier {}
    check_preserved(processor, &entry, &wave.registers)?;
    if wave.env.mode != interface.mode {
        return Err("the float mode is changed".into());
    }
    let result_of = |item: &Item| match interface.result_pointer {
        Some(_) => {
            let start = Address::of(Space::Stack, result_at.into(), item.at);
            let leaves = result.leaves.iter().map(|leaf| storage.load(start.plus(leaf.offset), leaf.width()));
            leaves.collect::<Result<Vec<_>, _>>().map(Bits::join)
        }
        None => Ok(in_registers(&interface.result, &wave.registers, item.at.lane())?),
    };
    let results = items.iter().map(result_of).collect::<Result<_, _>>()?;
    Ok(Observed { results, storage, cycles: vec![wave.timing.in_flight.cycles()] })
}

/// Puts one lane's arguments where the callee looks for them.
struct Passer<'p, 'a> {
    registers: &'p mut Registers,
    storage: &'p mut Storage<'a>,
    at: WorkItem,
    /// The stack pointer, in the lane's own bytes.
    stack: u32,
}

impl Passer<'_, '_> {
    fn implicit(&mut self, interface: &Interface, conditions: Conditions) {
        for &implicit in &interface.implicit {
            let (register, lane) = (implicit.register(), self.at.lane());
            let Some(value) = conditions.dispatch.implicit(implicit, self.at) else { continue };
            let value = match implicit {
                Implicit::WorkItemId(axis) => {
                    let others = self.registers.read(register, lane).low_u64() & 0x3fff_ffff & !(0x3ff << (10 * axis));
                    others | value << (10 * axis)
                }
                _ => value,
            };
            self.registers.write(register, lane, &Bits::new(64, value.into()));
        }
    }

    fn explicit(&mut self, interface: &Interface, arguments: &[Bits]) -> Result<(), Halt> {
        let lane = self.at.lane();
        let on_stack = |offset: u32| Address::of(Space::Stack, (self.stack + offset).into(), self.at);
        for ((fields, copy), argument) in interface.parameters.iter().zip(&interface.by_value).zip(arguments) {
            for at in copy.iter().flat_map(|copy| 0..copy.size) {
                let byte =
                    self.storage.load(Address::of(Space::Stack, argument.low_u64(), self.at).plus(at.into()), 8)?;
                self.storage.store(on_stack(copy.map_or(0, |copy| copy.offset) + at), &byte)?;
            }
            for (at, piece) in pieces(fields) {
                let bits = argument.slice(at, piece.width);
                match piece.location {
                    Location::Register(register) => {
                        let garbage = self.registers.read(register, lane);
                        self.registers.write(register, lane, &extended(&bits, piece, &garbage));
                    }
                    Location::Stack(offset) => {
                        let garbage = self.storage.load(on_stack(offset), 32)?;
                        self.storage.store(on_stack(offset), &extended(&bits, piece, &garbage))?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn in_registers(result: &[Field], registers: &Registers, lane: usize) -> Result<Bits, String> {
    let read = |(_, piece): (u32, &Piece)| {
        let register = piece.location.register().expect("a result is not on the stack");
        let whole = registers.read(register, lane);
        let bits = match piece.extension {
            // `llc` leaves more precision there.
            Extension::Float => return Ok(converted(Op::Fptrunc, &whole, 16)),
            Extension::Upper => return Ok(whole.slice(16, 16)),
            _ => whole.zext(piece.width),
        };
        if extended(&bits, piece, &whole) == whole {
            return Ok(bits);
        }
        let attribute = if piece.extension == Extension::Zero { "zeroext" } else { "signext" };
        Err(format!("the result is `{attribute}` from {} bits, but {register} holds {whole}", piece.width))
    };
    Ok(Bits::join(pieces(result).map(read).collect::<Result<Vec<_>, _>>()?))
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
        Extension::Float => converted(Op::Fpext, bits, 32),
        Extension::Upper => Bits::zero(16).concat(bits),
        Extension::Unspecified => bits.concat(&rest.slice(piece.width, 32 - piece.width)),
    }
}

fn converted(op: Op, bits: &Bits, width: u32) -> Bits {
    Operation::new(op, Type::scalar(width)).eval(std::slice::from_ref(bits), &Env::default())
}

fn check_preserved(processor: &Processor, entry: &Registers, exit: &Registers) -> Result<(), String> {
    let exec = entry.exec();
    if exit.exec() != exec {
        return Err(format!("EXEC was {exec:#x} at the call and is {:#x} at the return", exit.exec()));
    }
    let sgprs = (0..SGPRS).map(|number| Register::scalar(number, 1));
    for register in sgprs.chain((0..entry.vgprs.len() as u16).map(|number| Register::vector(number, 1))) {
        let number = usize::from(register.first);
        let preserved = match register.first.checked_sub(Register::FIRST_AGPR) {
            Some(agpr) => agpr >= abi::FIRST_PRESERVED_AGPR,
            None => processor.preserves(register.file, register.first),
        };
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
