//! A wave at work, one instruction after another.

use std::collections::BTreeMap;

use fastrand::Rng;
use smallvec::SmallVec;

use super::Routine;
use super::decode::{Action, Address, Decoded, Operand, Place, Slot};
use super::output::{Clamp, Placement};
use super::registers::Registers;
use super::stack::Stack;
use super::waits::InFlight;
use crate::ops::{Bits, Env, Op};
use crate::target::{HazardWindow, Modifiers, Port, Register};
use crate::verify::memory::Contents;

pub struct Wave<'a> {
    pub registers: Registers,
    /// The bytes that it has stored.
    pub written: BTreeMap<u64, u8>,
    pub memory: &'a dyn Contents,
    pub stack: Stack,
    pub env: Env,
    /// The [`Env::perturbation`] of all but the trusted instructions.
    pub perturbation: i8,
    /// The source of the sign and payload of each NaN that arithmetic makes; without one they are zero.
    pub nans: Option<Rng>,
}

/// Where execution goes after an instruction.
enum Flow {
    Next,
    Jump,
    /// To this address.
    Leave(u64),
}

impl Wave<'_> {
    /// Runs until the code leaves for `return_address`. The error tells of the rule that it broke.
    pub fn run(&mut self, routine: &Routine, return_address: u64, step_limit: usize) -> Result<(), String> {
        let (mut hazards, mut in_flight) = (HazardWindow::new(routine.processor), InFlight::default());
        let mut at = 0;
        for _ in 0..step_limit {
            let step = routine.step(at).ok_or("execution falls off the end of the function")?;
            let blame = |cause: String| format!("{} {cause}", routine.quote(at));
            keep_time(&step.decoded, &mut hazards, &mut in_flight).map_err(blame)?;
            self.env.perturbation = if step.trusted { 0 } else { self.perturbation };
            at = match self.execute(&step.decoded).map_err(blame)? {
                Flow::Next => at + 1,
                Flow::Jump => step.target.expect("a branch has a target"),
                Flow::Leave(address) if address == return_address => return Ok(()),
                Flow::Leave(_) => return Err(blame("does not go to the return address".to_owned())),
            };
        }
        Err(format!("the assembly has not returned after {step_limit} instructions"))
    }

    fn execute(&mut self, decoded: &Decoded) -> Result<Flow, String> {
        match decoded.action {
            Action::Vector(placement, clamp) => self.vector(decoded, placement, clamp),
            Action::Scalar | Action::FirstLane => {
                let results = self.evaluate(decoded, self.registers.active_lanes().next().unwrap_or(0));
                decoded.results.iter().zip(&results).for_each(|(place, result)| self.write(place, 0, result));
            }
            Action::ReadLane | Action::WriteLane => {
                let lane = self.operands(decoded, 0)[1].low_u64() as usize;
                self.write(&decoded.results[0], lane, &self.evaluate(decoded, lane)[0]);
            }
            Action::Swap => self.swap(decoded.access.writes[0], decoded.access.writes[1]),
            Action::SetMode([single, others]) => {
                let mode = &mut self.env.mode;
                mode.flush_f32 = single.unwrap_or(mode.flush_f32);
                mode.flush_f16_f64 = others.unwrap_or(mode.flush_f16_f64);
            }
            Action::Reload(slot) | Action::Spill(slot) => self.use_slot(decoded, slot)?,
            Action::SaveExec => {
                let (results, old) = (self.evaluate(decoded, 0), self.registers.read(Register::EXEC, 0));
                self.write(&decoded.results[0], 0, &old);
                self.registers.write(Register::EXEC, 0, &results[0]);
                self.write(&decoded.results[1], 0, &results[1]);
            }
            Action::Branch(_) if self.evaluate(decoded, 0)[0].bit(0) => return Ok(Flow::Jump),
            Action::Return => return Ok(Flow::Leave(self.operands(decoded, 0)[0].low_u64())),
            Action::Load(address) => self.load(decoded, address)?,
            Action::Store(address) => self.store(decoded, address)?,
            Action::Branch(_) | Action::Wait(_) | Action::Nop(_) => {}
        }
        Ok(Flow::Next)
    }

    fn vector(&mut self, decoded: &Decoded, placement: Placement, clamp: Option<Clamp>) {
        let instruction = decoded.access.instruction;
        // A lane mask is written whole, with zeros for the inactive lanes, once every lane has read its operands.
        let mut mask = 0;
        for lane in self.registers.active_lanes() {
            self.env.nan_bits = self.nans.as_mut().map_or(0, |rng| rng.u64(..));
            let operands = self.operands(decoded, lane);
            let results = instruction.meaning.eval(&operands, &self.env);
            for (result, &register) in results.iter().zip(&decoded.access.writes) {
                if result.width() == 1 {
                    mask |= result.low_u64() << lane;
                } else {
                    let clamped = clamp.map(|clamp| clamp.apply(result));
                    let placed =
                        placement.place(clamped.as_ref().unwrap_or(result), || self.registers.read(register, lane));
                    self.registers.write(register, lane, &placed);
                }
            }
        }
        if let Some(at) = instruction.results.iter().position(|port| port.is_bit()) {
            self.registers.set_mask(decoded.access.writes[at], mask);
        }
    }

    fn swap(&mut self, one: Register, other: Register) {
        for lane in self.registers.active_lanes() {
            let values = [one, other].map(|register| self.registers.read(register, lane));
            self.registers.write(one, lane, &values[1]);
            self.registers.write(other, lane, &values[0]);
        }
    }

    fn use_slot(&mut self, decoded: &Decoded, slot: Slot) -> Result<(), String> {
        let pointer = self.registers.read(slot.pointer, 0).low_u64() as u32;
        for lane in self.registers.active_lanes() {
            let stored = self.operands(decoded, lane).pop();
            let word = self.stack.word(pointer, slot.offset, lane)?;
            *word = stored.map_or(*word, |bits| bits.low_u64() as u32);
            let word = Bits::new(32, (*word).into());
            decoded.results.iter().for_each(|place| self.write(place, lane, &word));
        }
        Ok(())
    }

    fn load(&mut self, decoded: &Decoded, address: Address) -> Result<(), String> {
        let instruction = decoded.access.instruction;
        for lane in self.registers.active_lanes() {
            let bytes = self.bytes_at(address, lane, instruction.operands[0])?;
            let data = Bits::join(bytes.iter().map(|&(_, byte)| Bits::new(8, byte.into())));
            self.write(&decoded.results[0], lane, &instruction.meaning.eval(&[data], &self.env)[0]);
        }
        Ok(())
    }

    fn store(&mut self, decoded: &Decoded, address: Address) -> Result<(), String> {
        for lane in self.registers.active_lanes() {
            let bytes = self.bytes_at(address, lane, decoded.access.instruction.operands[0])?;
            let data = self.operands(decoded, lane)[0].low_u128().to_le_bytes();
            self.written.extend(bytes.iter().zip(data).map(|(&(address, _), byte)| (address, byte)));
        }
        Ok(())
    }

    /// The address and the present contents of each byte that a lane reaches.
    fn bytes_at(&self, address: Address, lane: usize, data: Port) -> Result<SmallVec<[(u64, u8); 16]>, String> {
        let registers = [address.lanes].into_iter().chain(address.base);
        let start =
            registers.fold(address.offset as u64, |sum, it| sum.wrapping_add(self.registers.read(it, lane).low_u64()));
        let byte = |at: u32| {
            let address = start.wrapping_add(at.into());
            let byte = self.written.get(&address).copied().or_else(|| self.memory.byte(address));
            byte.map(|byte| (address, byte)).ok_or_else(|| format!("reaches {address:#x}, which is in no buffer"))
        };
        (0..data.ty.bits() / 8).map(byte).collect()
    }

    fn evaluate(&self, decoded: &Decoded, lane: usize) -> SmallVec<[Bits; 2]> {
        decoded.access.instruction.meaning.eval(&self.operands(decoded, lane), &self.env)
    }

    fn operands(&self, decoded: &Decoded, lane: usize) -> SmallVec<[Bits; Op::MAX_OPERANDS]> {
        let read = |(Operand { place, modifiers }, &port): (&Operand, &Port)| {
            let raw = match place {
                Place::Register(mask) if port.is_bit() => self.registers.read(*mask, lane).slice(lane as u32, 1),
                Place::Register(register) => self.registers.read(*register, lane),
                Place::Scc => self.registers.scc.into(),
                Place::Constant(bits, _) => bits.clone(),
            };
            if *modifiers == Modifiers::default() { raw.zext(port.ty.bits()) } else { modifiers.apply(&raw, port) }
        };
        decoded.operands.iter().zip(&decoded.access.instruction.operands).map(read).collect()
    }

    fn write(&mut self, place: &Place, lane: usize, value: &Bits) {
        match *place {
            Place::Register(register) => self.registers.write(register, lane, value),
            Place::Scc => self.registers.scc = value.bit(0),
            Place::Constant(..) => unreachable!("no result is decoded as a constant"),
        }
    }
}

/// Checks that an instruction does not come too soon, and notes it. The error completes a sentence about it.
fn keep_time(decoded: &Decoded, hazards: &mut HazardWindow, in_flight: &mut InFlight) -> Result<(), String> {
    match decoded.action {
        Action::Nop(wait_states) => {
            hazards.idle(wait_states);
            return Ok(());
        }
        Action::Wait(counts) => in_flight.wait(counts),
        _ => in_flight.issue(&decoded.access)?,
    }
    if let Some((hazard, lacking)) = hazards.missing(&decoded.access) {
        return Err(format!(
            "lacks {lacking} of the {} wait states of the `{}` hazard",
            hazard.wait_states, hazard.name
        ));
    }
    hazards.issue(decoded.access.clone());
    Ok(())
}
