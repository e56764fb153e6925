//! A wave at work, one instruction after another.

use std::rc::Rc;

use fastrand::Rng;
use smallvec::SmallVec;

use super::decode::{Action, Decoded, Operand, Place};
use super::launcher::Allocation;
use super::output::Placement;
use super::registers::{Registers, VGPRS};
use super::routine::Routine;
use super::timing::Timing;
use super::{Conditions, Halt, Storage};
use crate::ops::{Bits, Env, FloatMode, Op, Operation};
use crate::target::{File, Modifiers, Port, Processor, Register, Space, abi};
use crate::verify::dispatch::WorkItem;
use crate::verify::memory::{Address, QUEUE, Region};

/// How far after an `s_trap` the code that stands in for it may end.
const STEPS_TO_HALT: usize = 16;

/// What started a wave.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A caller, which expects it back at this address.
    Call(u64),
    /// A launch, which gave it these registers.
    Launch(&'a Allocation),
}

pub struct Wave<'a> {
    pub processor: &'static Processor,
    conditions: Conditions<'a>,
    origin: Origin<'a>,
    /// The work-item of lane 0.
    pub first: WorkItem,
    pub registers: Registers,
    pub env: Env,
    pub timing: Timing,
    /// The mask and the index of `s_set_gpr_idx_on`.
    indexing: Option<(u8, u16)>,
    routine: Rc<Routine>,
    at: usize,
    steps: usize,
    pub garbage: Rng,
}

/// Why a wave that has broken no rule stops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Barrier,
    End,
}

/// Where execution goes after an instruction.
enum Flow {
    Next,
    Branch,
    /// To this address.
    Jump(u64),
    Pause(Pause),
}

impl<'a> Wave<'a> {
    pub fn new(
        conditions: Conditions<'a>,
        origin: Origin<'a>,
        first: WorkItem,
        registers: Registers,
        mode: FloatMode,
        garbage: Rng,
    ) -> Result<Self, Halt> {
        let code = conditions.code;
        let wave = Self {
            processor: code.processor,
            conditions,
            origin,
            first,
            registers,
            env: mode.into(),
            timing: Timing::new(code.processor, matches!(origin, Origin::Call(_))),
            indexing: None,
            routine: code.routine(code.entry).map_err(Halt::Unknown)?,
            at: code.entry,
            steps: 0,
            garbage,
        };
        wave.check_allocation()?;
        Ok(wave)
    }

    /// Runs up to the next barrier, or to the end.
    pub fn run(&mut self, storage: &mut Storage) -> Result<Pause, Halt> {
        let Conditions { code, step_limit, .. } = self.conditions;
        let mut routine = self.routine.clone();
        while self.steps < step_limit {
            let (at, perturbation) = (self.at, self.conditions.perturbation);
            let step = routine.step(at).ok_or("execution falls off the end of the function")?;
            let blame = |halt: Halt| halt.map(|cause| format!("{} {cause}", code.assembly.quote(at)));
            self.env.perturbation = if step.trusted { 0 } else { perturbation };
            (self.at, self.steps) = (at + 1, self.steps + 1);
            match self.issue(&step.decoded, storage).map_err(blame)? {
                Flow::Next => {}
                Flow::Branch => self.at = step.target.expect("a branch has a target"),
                Flow::Jump(address) if matches!(self.origin, Origin::Call(back) if back == address) => {
                    return self
                        .timing
                        .in_flight
                        .check_return()
                        .map(|()| Pause::End)
                        .map_err(|cause| blame(cause.into()));
                }
                Flow::Jump(address) => {
                    self.jump(address).map_err(blame)?;
                    routine = self.routine.clone();
                }
                Flow::Pause(pause) => return Ok(pause),
            }
        }
        Err(format!("the assembly has not returned after {step_limit} instructions").into())
    }

    fn jump(&mut self, address: u64) -> Result<(), Halt> {
        let code = self.conditions.code;
        if let Some((name, _)) = code.externals.iter().find(|(_, known)| **known == address) {
            return Err(Halt::Unknown(format!("goes to `{name}`, which is not in the assembly")));
        }
        self.at = code.assembly.position(address).ok_or("does not go to the return address, or to any code")?;
        self.routine = code.routine(self.at).map_err(|cause| Halt::Unknown(format!("goes where {cause}")))?;
        self.check_allocation().map_err(|halt| halt.map(|cause| format!("goes where {cause}")))
    }

    /// Checks that the routine keeps to the registers that the wave was given, on the paths that it does not take too.
    fn check_allocation(&self) -> Result<(), Halt> {
        let Origin::Launch(allocation) = self.origin else { return Ok(()) };
        allocation.check(&self.routine).map_err(|(at, register)| {
            format!(
                "{} uses {register}, which is not among the kernel's registers",
                self.conditions.code.assembly.quote(at)
            )
            .into()
        })
    }

    fn issue(&mut self, decoded: &Decoded, storage: &mut Storage) -> Result<Flow, Halt> {
        let m0 = self.registers.sgprs[usize::from(Register::M0.first)].min(VGPRS.into()) as u16;
        let indexed = match (&decoded.action, self.indexing) {
            (Action::Vector(..), Some((mask, index))) => Some(decoded.indexed(File::Vector, mask, index)),
            (&Action::Relative(mask), _) => Some(decoded.indexed(decoded.access.writes[0].file, mask, m0)),
            _ => None,
        };
        if let Some(Decoded { access, .. }) = &indexed {
            let vgprs = if let Origin::Launch(allocation) = self.origin { allocation.vgprs } else { VGPRS };
            let is_beyond = |(moved, named): (&Register, &Register)| {
                moved != named
                    && moved.numbers().end
                        > if moved.file == File::Vector { vgprs } else { self.processor.platform().numbered_sgprs }
            };
            // An index may be poison, and the hardware does not let one reach another wave's registers.
            if access
                .reads
                .iter()
                .zip(&decoded.access.reads)
                .chain(access.writes.iter().zip(&decoded.access.writes))
                .any(is_beyond)
            {
                return Ok(Flow::Next);
            }
        }
        let decoded = indexed.as_ref().unwrap_or(decoded);
        self.check_shift(decoded)?;
        let (registers, first) = (&self.registers, self.first);
        let is_local = |lane| {
            let address = Address::of(Space::Flat, registers.read(decoded.access.reads[0], lane).low_u64(), first);
            matches!(address.region, Region::Local(_))
        };
        self.timing.issue(decoded, || registers.active_lanes().any(is_local))?;
        self.execute(decoded, storage)
    }

    fn check_shift(&self, decoded: &Decoded) -> Result<(), Halt> {
        if let Origin::Launch(allocation) = self.origin
            && let Some(amount) = decoded.operands.first().and_then(|first| first.place.register())
            && amount.ends_block()
            && amount.numbers().end == allocation.vgprs
            && self.processor.reads_past_amount(decoded.access.instruction)
            && self.processor.has_feature("checked-shift-amount")
        {
            return Err(format!("takes its amount from {amount}, which is the wave's last VGPR").into());
        }
        Ok(())
    }

    /// What an `s_trap` comes to.
    fn trap(&self) -> Halt {
        let assembly = self.conditions.code.assembly;
        let mut following = (self.at..assembly.extent(self.at - 1).end).take(STEPS_TO_HALT);
        if self.processor.has_feature("faulty-trap")
            && !following.any(|at| assembly.statement(at).text.starts_with("s_sethalt"))
        {
            return "may be passed over, and no `s_sethalt` follows it".into();
        }
        // A function that has promised to need no queue passes null.
        if !self.processor.has_feature("gfx9") && ![QUEUE, 0].contains(&self.registers.mask(abi::TRAP_QUEUE)) {
            return format!("traps without the address of the queue in {}", abi::TRAP_QUEUE).into();
        }
        Halt::Trapped("traps".to_owned())
    }

    fn execute(&mut self, decoded: &Decoded, storage: &mut Storage) -> Result<Flow, Halt> {
        match decoded.action {
            Action::Vector(placement, clamp) => self.vector(decoded, placement, clamp, None),
            Action::Dpp(dpp, placement) => self.vector(decoded, placement, None, Some(dpp)),
            Action::Relative(_) if decoded.access.writes[0].file == File::Vector => {
                self.vector(decoded, Placement::WHOLE, None, None)
            }
            Action::Permute(permutation) => self.permute(decoded, permutation),
            Action::Scalar | Action::Relative(_) | Action::FirstLane => {
                let results = self.evaluate(decoded, self.registers.active_lanes().next().unwrap_or(0));
                decoded.results.iter().zip(&results).for_each(|(place, result)| self.write(place, 0, result));
            }
            Action::ReadLane | Action::WriteLane => {
                let lane = self.operands(decoded, 0)[1].low_u64() as usize % self.processor.lanes as usize;
                self.write(&decoded.results[0], lane, &self.evaluate(decoded, lane)[0]);
            }
            Action::Swap => self.swap(decoded.access.writes[0], decoded.access.writes[1]),
            Action::SetMode([single, others]) => {
                let mode = &mut self.env.mode;
                mode.flush_f32 = single.unwrap_or(mode.flush_f32);
                mode.flush_f16_f64 = others.unwrap_or(mode.flush_f16_f64);
            }
            Action::SetIndex(mask) => {
                self.indexing = self.operands(decoded, 0).first().map(|index| (mask, index.low_u64() as u16));
                if let Some((mask, index)) = self.indexing {
                    let m0 = &mut self.registers.sgprs[usize::from(Register::M0.first)];
                    *m0 = *m0 & !0xf0ff | u32::from(mask) << 12 | u32::from(index);
                }
            }
            Action::SaveExec => {
                let exec = decoded.access.instruction.implicit.unwrap_or(Register::EXEC);
                let (results, old) = (self.evaluate(decoded, 0), self.registers.read(exec, 0));
                self.write(&decoded.results[0], 0, &old);
                self.registers.write(exec, 0, &results[0]);
                self.write(&decoded.results[1], 0, &results[1]);
            }
            Action::Branch(_) if self.evaluate(decoded, 0)[0].bit(0) => return Ok(Flow::Branch),
            Action::Jump => return Ok(Flow::Jump(self.operands(decoded, 0)[0].low_u64())),
            Action::Call => {
                let target = self.operands(decoded, 0)[0].low_u64();
                if !self
                    .registers
                    .mask(abi::STACK_POINTER)
                    .is_multiple_of(u64::from(abi::STACK_ALIGN * self.processor.stack_scale()))
                {
                    return Err(format!("calls with a stack that is not aligned to {} bytes", abi::STACK_ALIGN).into());
                }
                self.write(&decoded.results[0], 0, &self.evaluate(decoded, 0)[0]);
                return Ok(Flow::Jump(target));
            }
            Action::End if matches!(self.origin, Origin::Call(_)) => return Err("ends the caller's wave".into()),
            Action::End => return Ok(Flow::Pause(Pause::End)),
            Action::Trap => return Err(self.trap()),
            Action::Barrier => return Ok(Flow::Pause(Pause::Barrier)),
            Action::Memory(addressing) => self.transfer(decoded, addressing, storage)?,
            Action::Branch(_) | Action::Wait(_) | Action::Hint(_) | Action::Nop(_) | Action::Unseen => {}
        }
        Ok(Flow::Next)
    }

    /// Picks the sign and payload of the next NaN that arithmetic makes.
    pub fn vary_nan(&mut self) {
        self.env.nan_bits = if self.conditions.varies_nans { self.garbage.u64(..) } else { 0 };
    }

    fn evaluate(&self, decoded: &Decoded, lane: usize) -> SmallVec<[Bits; 2]> {
        decoded.access.instruction.meaning.eval(&self.operands(decoded, lane), &self.env)
    }

    pub fn operands(&self, decoded: &Decoded, lane: usize) -> SmallVec<[Bits; Op::MAX_OPERANDS]> {
        let ports = &decoded.access.instruction.operands;
        decoded.operands.iter().zip(ports).map(|(operand, &port)| self.read(operand, port, lane)).collect()
    }

    pub fn read(&self, operand: &Operand, port: Port, lane: usize) -> Bits {
        let Operand { place, modifiers, widened_from } = operand;
        let raw = match place {
            Place::Register(mask) if port.is_bit() => self.registers.read(*mask, lane).slice(lane as u32, 1),
            Place::Register(register) => self.registers.read(*register, lane),
            Place::Scc => self.registers.scc.into(),
            Place::Nowhere => Bits::zero(64),
            Place::Constant(bits, _) => bits.clone(),
            Place::Lane => Bits::new(32, lane as u128),
            Place::Garbage => Bits::new(64, Rng::with_seed(self.garbage.get_seed() ^ self.steps as u64).u128(..)),
        };
        match widened_from {
            Some(narrow) => Operation::new(Op::Fpext, port.ty).eval(&[modifiers.apply(&raw, *narrow)], &self.env),
            None if *modifiers == Modifiers::default() => raw.zext(port.ty.bits()),
            None => modifiers.apply(&raw.zext(raw.width().max(port.ty.bits())), port),
        }
    }

    fn write(&mut self, place: &Place, lane: usize, value: &Bits) {
        match *place {
            Place::Register(register) => self.registers.write(register, lane, value),
            Place::Scc => self.registers.scc = value.bit(0),
            Place::Nowhere => {}
            Place::Constant(..) | Place::Lane | Place::Garbage => unreachable!("a result is a register or SCC"),
        }
    }
}
