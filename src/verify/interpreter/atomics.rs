//! Atomic instructions.

use super::Stop;
use super::datum::{Datum, any_may_be};
use super::memory::Memory;
use super::thread::Thread;
use crate::ir::{Op as IrOp, RmwOp, Value};
use crate::ops::{Bits, Env, FloatClasses, Op, Operation, Type};
use crate::verify::reach::Reach;

/// Whether anything depends on the order of the atomics: not if all do one thing that commutes, and none is asked for
/// the old value.
pub fn order_shows(reach: &Reach) -> bool {
    let mut kinds = Vec::new();
    for function in reach.definitions() {
        let is_atomic = |op: &IrOp| op.access().is_some_and(|access| access.ordering.is_some());
        for instruction in &function.instructions {
            if instruction
                .operands
                .iter()
                .any(|&it| matches!(it, Value::Instruction(id) if is_atomic(&function[id].op)))
            {
                return true;
            }
            match instruction.op {
                IrOp::AtomicRmw(op, _) if commutes(op) => kinds.push((op, instruction.ty)),
                ref op if is_atomic(op) => return true,
                _ => {}
            }
        }
    }
    kinds.iter().any(|kind| *kind != kinds[0])
}

fn commutes(op: RmwOp) -> bool {
    use RmwOp::*;
    matches!(op, Add | Sub | And | Or | Xor | Max | Min | UMax | UMin | FMax | FMin | FMaximum | FMinimum | USubSat)
}

impl Thread<'_> {
    /// Runs the atomic instruction at which it waits.
    pub fn atomic(&mut self, memory: &mut Memory) -> Result<(), Stop> {
        let frame = self.frame();
        let (id, body) = (frame.current(), frame.body);
        let (instruction, operands) = (&body.function[id], &body.function[id].operands);
        let result = match &instruction.op {
            IrOp::Load(access) => self.load(id, access, memory)?,
            IrOp::Store(access) => self.store(id, access, memory).map(|()| Datum::undef(0))?,
            IrOp::AtomicRmw(op, access) => {
                let (target, shape) = (self.target(id, operands[0], access.align)?, frame.shape_of(operands[1])?);
                let ty = body.module.shape(instruction.ty).map_err(Stop::Unsupported)?;
                let old = self.read(target, &shape, memory)?;
                self.write(target, &shape, &updated(*op, ty, &old, frame.value(operands[1])?, &frame.env), memory)?;
                old
            }
            IrOp::CmpXchg { access, .. } => {
                let (target, shape) = (self.target(id, operands[0], access.align)?, frame.shape_of(operands[1])?);
                let old = self.read(target, &shape, memory)?;
                let is_equal = *old.certain().ok_or(Stop::Undefined)? == frame.certain(operands[1])?;
                if is_equal {
                    self.write(target, &shape, frame.value(operands[2])?, memory)?;
                }
                Datum::join([old, Bits::from(is_equal).into()])
            }
            _ => return Err(frame.unsupported(id)),
        };
        // Whatever it was given may now be in memory.
        self.freedom = self.freedom.or(frame.freedom);
        self.resume(result)
    }
}

/// What an `atomicrmw` leaves in memory.
pub fn updated(op: RmwOp, ty: Type, old: &Datum, data: &Datum, env: &Env) -> Datum {
    let apply = |op, operands: &[&Datum]| Datum::apply(Operation::new(op, ty), operands, env);
    let both = |op| apply(op, &[old, data]);
    let number = |value| Datum::from(Bits::signed(ty.bits(), value));
    match op {
        RmwOp::Xchg => data.clone(),
        RmwOp::Add => both(Op::Add),
        RmwOp::Sub => both(Op::Sub),
        RmwOp::And => both(Op::And),
        RmwOp::Nand => apply(Op::Xor, &[&both(Op::And), &number(-1)]),
        RmwOp::Or => both(Op::Or),
        RmwOp::Xor => both(Op::Xor),
        RmwOp::Max => both(Op::Smax),
        RmwOp::Min => both(Op::Smin),
        RmwOp::UMax => both(Op::Umax),
        RmwOp::UMin => both(Op::Umin),
        RmwOp::FAdd => both(Op::Fadd),
        RmwOp::FSub => both(Op::Fsub),
        RmwOp::FMax => extreme(Operation::new(Op::Maxnum, ty), old, data, env),
        RmwOp::FMin => extreme(Operation::new(Op::Minnum, ty), old, data, env),
        RmwOp::FMaximum => both(Op::Maximum),
        RmwOp::FMinimum => both(Op::Minimum),
        RmwOp::UIncWrap => apply(Op::Select, &[&both(Op::Ult), &apply(Op::Add, &[old, &number(1)]), &number(0)]),
        RmwOp::UDecWrap => {
            let less = apply(Op::Sub, &[old, &number(1)]);
            apply(Op::Select, &[&apply(Op::Ult, &[&less, data]), &less, data])
        }
        RmwOp::USubCond => apply(Op::Select, &[&both(Op::Ult), old, &both(Op::Sub)]),
        RmwOp::USubSat => both(Op::UsubSat),
    }
}

/// All that `minnum` or `maxnum` may give. The memory unit computes it, so no compiler says which it is.
fn extreme(operation: Operation, old: &Datum, data: &Datum, env: &Env) -> Datum {
    let on_lane = |_, operation: Operation, operands: &[&Datum]| {
        let flushes = operation.ty.format().is_some_and(|format| env.mode.flushes(format));
        let unsure = FloatClasses::SIGNALING_NAN | if flushes { FloatClasses::SUBNORMAL } else { FloatClasses::NONE };
        let result = Datum::apply(operation, operands, env);
        Ok(match operands.iter().all(|operand| operand.greatest().shl(1).is_zero()) {
            true => operands[0].either(operands[1]),
            false if any_may_be(unsure, operation, operands) => result.blurred(),
            false => result,
        })
    };
    let Ok::<_, std::convert::Infallible>(result) = Datum::lane_by_lane(operation, &[old, data], on_lane);
    result
}
