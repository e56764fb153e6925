//! The intrinsics whose result depends on the other lanes of the wave.

use super::Stop;
use super::datum::Datum;
use super::frame::Frame;
use super::thread::Thread;
use crate::ir::{ConstantKind, InstId, Metadata};
use crate::ops::{Bits, Op, Operation};
use crate::verify::emulator::LANES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    Ballot,
    CompareIntegers,
    CompareFloats,
    ReadRegister,
    ReadFirstLane,
    ReadLane,
}

impl Crossing {
    pub fn named(intrinsic: &str) -> Option<Self> {
        Some(match intrinsic {
            "amdgcn.ballot" => Self::Ballot,
            "amdgcn.icmp" => Self::CompareIntegers,
            "amdgcn.fcmp" => Self::CompareFloats,
            "read_register" | "read_volatile_register" => Self::ReadRegister,
            "amdgcn.readfirstlane" => Self::ReadFirstLane,
            "amdgcn.readlane" => Self::ReadLane,
            _ => return None,
        })
    }
}

/// Runs the instruction at which some lanes of a wave wait together.
pub fn cross(crossing: Crossing, threads: &mut [&mut Thread]) -> Result<(), Stop> {
    let id = threads[0].frame().current();
    if !threads[0].is_in_step() {
        return Err(threads[0].frame().unsupported(id));
    }
    let mut lanes = Lanes { id, frames: [None; LANES] };
    threads.iter().for_each(|thread| lanes.frames[thread.at.lane()] = Some(thread.frame()));
    let results = lanes.results(crossing)?;
    let freedom = threads.iter().find_map(|thread| thread.frame().freedom.or(thread.freedom));
    threads.iter_mut().try_for_each(|thread| {
        thread.frame_mut().freedom = freedom;
        thread.resume(results[thread.at.lane()].clone())
    })
}

/// One instruction in the active lanes.
struct Lanes<'f> {
    id: InstId,
    frames: [Option<&'f Frame<'f>>; LANES],
}

impl<'f> Lanes<'f> {
    fn first(&self) -> &'f Frame<'f> {
        self.frames.iter().flatten().next().expect("some lane is active")
    }

    fn argument(&self, frame: &'f Frame, at: usize) -> Result<&'f Datum, Stop> {
        frame.value(frame.body.function[self.id].arguments()[at])
    }

    /// An argument that must be the same in all lanes.
    fn uniform(&self, at: usize) -> Result<u64, Stop> {
        let first = self.argument(self.first(), at)?.certain().ok_or(Stop::Undefined)?;
        for frame in self.frames.iter().flatten() {
            self.argument(frame, at)?.certain().filter(|&bits| bits == first).ok_or(Stop::Undefined)?;
        }
        Ok(first.low_u64())
    }

    /// One bit from each lane, and 0 from those that are inactive.
    fn mask(&self, bit: impl Fn(&'f Frame) -> Result<Datum, Stop>) -> Result<Datum, Stop> {
        let of_lane = |frame: &Option<&'f Frame>| frame.map_or(Ok(Bits::zero(1).into()), |it| Ok(bit(it)?.frozen()));
        self.frames.iter().map(of_lane).collect::<Result<Vec<_>, _>>().map(Datum::join)
    }

    /// The result in every lane.
    fn results(&self, crossing: Crossing) -> Result<Vec<Datum>, Stop> {
        let (first, body) = (self.first(), self.first().body);
        let width = body.instructions[self.id.index()].shape()?.width();
        let result = match crossing {
            Crossing::Ballot => self.mask(|frame| self.argument(frame, 0).cloned())?.slice(0, width),
            Crossing::CompareIntegers | Crossing::CompareFloats => self.compare(crossing)?.slice(0, width),
            Crossing::ReadRegister => {
                let exec = self.mask(|_| Ok(Bits::ones(1).into()))?;
                match self.register_name() {
                    Some("exec" | "exec_lo") => exec.slice(0, width),
                    Some("exec_hi") => exec.slice(32, width),
                    _ => Datum::undef(width),
                }
            }
            Crossing::ReadFirstLane => self.argument(first, 0)?.clone(),
            Crossing::ReadLane => match self.frames[self.uniform(1)? as usize % LANES] {
                Some(frame) => self.argument(frame, 0)?.clone(),
                None => Datum::undef(width),
            },
        };
        Ok(vec![result; LANES])
    }

    fn register_name(&self) -> Option<&'f str> {
        let body = self.first().body;
        let (module, operand) = (body.module, body.function[self.id].arguments().first()?);
        let ConstantKind::Metadata(node) = module[operand.as_constant()?].kind else { return None };
        if let Metadata::String(name) = &module[*module.tuple(node).first()?] { Some(name) } else { None }
    }

    /// `amdgcn.icmp` or `amdgcn.fcmp`, whose last argument is LLVM's number for the predicate.
    fn compare(&self, crossing: Crossing) -> Result<Datum, Stop> {
        let (first, predicate) = (self.first(), self.uniform(2)?);
        let ty = first.type_of(first.body.function[self.id].arguments()[0]);
        let ty =
            first.body.module.shape(ty).ok().filter(|ty| ty.lanes() == 1).ok_or_else(|| first.unsupported(self.id))?;
        let (op, swapped) = match (crossing, predicate) {
            (Crossing::CompareFloats, 0..16) => (Op::Fcmp, false),
            (Crossing::CompareIntegers, 32) => (Op::Eq, false),
            (Crossing::CompareIntegers, 33) => (Op::Ne, false),
            (Crossing::CompareIntegers, 34..42) => {
                let (is_signed, relation) = (predicate >= 38, (predicate - 34) % 4);
                ([[Op::Ult, Op::Ule], [Op::Slt, Op::Sle]][usize::from(is_signed)][relation as usize % 2], relation < 2)
            }
            _ => return Ok(Datum::undef(LANES as u32)),
        };
        let operation = Operation { op, ty, parameter: if op == Op::Fcmp { predicate as u32 } else { 0 } };
        self.mask(|frame| {
            let operands = [self.argument(frame, swapped.into())?, self.argument(frame, (!swapped).into())?];
            Ok(Datum::apply(operation, &operands, &frame.env))
        })
    }
}
