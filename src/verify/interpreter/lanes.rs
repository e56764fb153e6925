//! The intrinsics whose result depends on the other lanes of the wave.

use super::atomics::updated;
use super::datum::Datum;
use super::frame::Frame;
use super::thread::Thread;
use super::{Stop, whole_wave};
use crate::ir::{ConstantKind, InstId, Metadata, RmwOp};
use crate::ops::{Bits, Op, Operation};
use crate::target::{Dpp, DppControl, Feed, RowPermute, Swizzle, addressed_within};
use crate::verify::dispatch::Dispatch;
use crate::verify::emulator::lanes_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    Ballot,
    CompareIntegers,
    CompareFloats,
    ReadRegister,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    /// With whether it has an operand for the lanes that are not written.
    Dpp(bool),
    Swizzle,
    Permute,
    BackwardPermute,
    /// With whether each row reads the one beside it.
    PermuteRows(bool),
    PermuteHalves,
    Reduce(RmwOp),
    SetInactive,
    WholeWave,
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
            "amdgcn.writelane" => Self::WriteLane,
            "amdgcn.update.dpp" => Self::Dpp(true),
            "amdgcn.mov.dpp" => Self::Dpp(false),
            "amdgcn.ds.swizzle" => Self::Swizzle,
            "amdgcn.ds.permute" => Self::Permute,
            "amdgcn.ds.bpermute" => Self::BackwardPermute,
            "amdgcn.permlane16" => Self::PermuteRows(false),
            "amdgcn.permlanex16" => Self::PermuteRows(true),
            "amdgcn.permlane64" => Self::PermuteHalves,
            "amdgcn.set.inactive" => Self::SetInactive,
            "amdgcn.strict.wwm" | "amdgcn.wwm" => Self::WholeWave,
            _ => Self::Reduce(RmwOp::from_name(intrinsic.strip_prefix("amdgcn.wave.reduce.")?)?),
        })
    }
}

/// Runs the instruction at which some lanes of a wave wait together.
pub fn cross(crossing: Crossing, threads: &mut [&mut Thread]) -> Result<(), Stop> {
    let id = threads[0].frame().current();
    if !threads[0].is_in_step() {
        return Err(threads[0].frame().unsupported(id));
    }
    let exec = threads.iter().map(|thread| 1 << thread.at.lane()).sum();
    let Dispatch { lanes, permuted_lanes, .. } = *threads[0].dispatch;
    let mut lanes = Lanes { id, frames: vec![None; lanes as usize], exec, permuted_lanes };
    threads.iter().for_each(|thread| lanes.frames[thread.at.lane()] = Some(thread.frame()));
    let results = lanes.results(crossing)?;
    let freedom = threads.iter().find_map(|thread| thread.frame().freedom.or(thread.freedom));
    // Nothing says in which order floats are summed.
    let rounds = matches!(crossing, Crossing::Reduce(RmwOp::FAdd | RmwOp::FSub));
    let freedom = freedom.or(rounds.then_some(threads[0].frame().body.function[id].span));
    threads.iter_mut().try_for_each(|thread| {
        let frame = thread.frame_mut();
        frame.freedom = freedom;
        if crossing == Crossing::SetInactive {
            frame.settings.retain(|&(earlier, _)| earlier != id);
            frame.settings.push((id, exec));
        }
        thread.resume(results[thread.at.lane()].clone())
    })
}

/// One instruction in the active lanes.
pub struct Lanes<'f> {
    pub id: InstId,
    pub frames: Vec<Option<&'f Frame<'f>>>,
    /// The lanes within which a permute through LDS moves values.
    pub permuted_lanes: u32,
    /// The lanes that are active but for whole-wave mode.
    pub exec: u64,
}

impl<'f> Lanes<'f> {
    pub fn first(&self) -> &'f Frame<'f> {
        self.frames.iter().flatten().next().expect("some lane is active")
    }

    fn argument(&self, frame: &'f Frame, at: usize) -> Result<&'f Datum, Stop> {
        frame.value(frame.body.function[self.id].arguments()[at])
    }

    /// An argument that must be the same in all lanes.
    fn uniform(&self, at: usize) -> Result<u64, Stop> {
        Ok(self.shared(at)?.certain().ok_or(Stop::Undefined)?.low_u64())
    }

    fn shared(&self, at: usize) -> Result<&'f Datum, Stop> {
        let values = lanes_of(self.exec).filter_map(|lane| self.frames[lane]).map(|frame| self.argument(frame, at));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let is_alike = |value: &&Datum| (&value.bits, value.arbitrary()) == (&values[0].bits, values[0].arbitrary());
        values.iter().all(is_alike).then_some(values[0]).ok_or(Stop::Undefined)
    }

    /// An argument in a lane, or `otherwise` if that is inactive.
    fn in_lane(&self, lane: u32, at: usize, otherwise: &Datum) -> Result<Datum, Stop> {
        Ok(self.frames[lane as usize % self.frames.len()]
            .map_or(Ok(otherwise), |frame| self.argument(frame, at))?
            .clone())
    }

    /// One bit from each of 64 lanes, and 0 from those that are inactive or that the wave lacks.
    fn mask(&self, bit: impl Fn(&'f Frame) -> Result<Datum, Stop>) -> Result<Datum, Stop> {
        let of_lane = |frame: &Option<&'f Frame>| frame.map_or(Ok(Bits::zero(1).into()), |it| Ok(bit(it)?.frozen()));
        let absent = std::iter::repeat_n(&None, u64::BITS as usize - self.frames.len());
        self.frames.iter().chain(absent).map(of_lane).collect::<Result<Vec<_>, _>>().map(Datum::join)
    }

    /// The result in every lane.
    pub fn results(&self, crossing: Crossing) -> Result<Vec<Datum>, Stop> {
        let (first, body) = (self.first(), self.first().body);
        let width = body.instructions[self.id.index()].shape()?.width();
        let (zero, undef) = (Datum::from(Bits::zero(width)), Datum::undef(width));
        let each = |result: &dyn Fn(u32) -> Result<Datum, Stop>| (0..self.frames.len() as u32).map(result).collect();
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
            Crossing::ReadLane => self.in_lane(self.uniform(1)? as u32, 0, &undef)?,
            Crossing::Reduce(op) => self.reduce(op)?,
            Crossing::WriteLane => {
                let (value, written) = (self.shared(0)?, self.uniform(1)? % self.frames.len() as u64);
                return each(&|lane| {
                    if u64::from(lane) == written { Ok(value.clone()) } else { self.in_lane(lane, 2, &undef) }
                });
            }
            Crossing::Dpp(has_old) => {
                let (data, exec) = (usize::from(has_old), self.mask(|_| Ok(Bits::ones(1).into()))?.bits.low_u64());
                let dpp = Dpp {
                    control: DppControl::from_code(self.uniform(data + 1)? as u32)
                        .ok_or_else(|| first.unsupported(self.id))?,
                    row_mask: self.uniform(data + 2)? as u8,
                    bank_mask: self.uniform(data + 3)? as u8,
                    bound_ctrl: self.uniform(data + 4)? != 0,
                };
                return each(&|lane| match dpp.feed(lane, exec) {
                    Feed::Lane(source) => self.in_lane(source, data, &undef),
                    Feed::Zero => Ok(zero.clone()),
                    Feed::Skipped if has_old => self.in_lane(lane, 0, &undef),
                    Feed::Skipped => Ok(undef.clone()),
                });
            }
            Crossing::Swizzle => {
                let swizzle = Swizzle(self.uniform(1)? as u16);
                return each(&|lane| self.in_lane(swizzle.source(lane), 0, &zero));
            }
            Crossing::BackwardPermute => {
                return each(&|lane| {
                    self.addressed(lane)?.map_or(Ok(undef.clone()), |source| self.in_lane(source, 1, &zero))
                });
            }
            Crossing::Permute => {
                let mut results = vec![zero.clone(); self.frames.len()];
                for lane in (0..self.frames.len() as u32).filter(|&lane| self.frames[lane as usize].is_some()) {
                    let Some(target) = self.addressed(lane)? else { return Ok(vec![undef; self.frames.len()]) };
                    results[target as usize] = self.in_lane(lane, 1, &zero)?;
                }
                return Ok(results);
            }
            Crossing::PermuteRows(crosses) => {
                let selectors = self.uniform(3)? << 32 | self.uniform(2)?;
                let (reads_inactive, bound_ctrl) = (self.uniform(4)? != 0, self.uniform(5)? != 0);
                let exec = self.mask(|_| Ok(Bits::ones(1).into()))?.bits.low_u64();
                return each(&|lane| match (RowPermute { crosses, reads_inactive }).feed(lane, selectors, exec) {
                    Feed::Lane(source) => self.in_lane(source, 1, &undef),
                    _ if bound_ctrl => Ok(zero.clone()),
                    _ => self.in_lane(lane, 0, &undef),
                });
            }
            // In a wave of 32 lanes it does nothing, not even copy.
            Crossing::PermuteHalves if self.frames.len() == 32 => undef,
            Crossing::PermuteHalves => return each(&|lane| self.in_lane(lane ^ 32, 0, &undef)),
            Crossing::SetInactive => return each(&|lane| self.in_lane(lane, 0, &undef)),
            Crossing::WholeWave => return whole_wave::results(self),
        };
        Ok(vec![result; self.frames.len()])
    }

    /// The lane that the first argument names in a lane, if that is determined.
    fn addressed(&self, lane: u32) -> Result<Option<u32>, Stop> {
        let address = self.in_lane(lane, 0, &Datum::undef(32))?;
        Ok(address.certain().map(|address| addressed_within(self.permuted_lanes, lane, address.low_u64() as u32)))
    }

    /// The first argument of all lanes combined. A difference is that of zero and all of them.
    fn reduce(&self, op: RmwOp) -> Result<Datum, Stop> {
        let first = self.first();
        let ty = first.body.module.shape(first.body.function[self.id].ty).map_err(Stop::Unsupported)?;
        let mut values = self.frames.iter().flatten().map(|frame| self.argument(frame, 0));
        let start = match op {
            RmwOp::Sub | RmwOp::FSub => Bits::zero(ty.bits()).into(),
            _ => values.next().expect("some lane is active")?.clone(),
        };
        values.try_fold(start, |all, value| Ok(updated(op, ty, &all, value?, &first.env)))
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
            _ => return Ok(Datum::undef(u64::BITS)),
        };
        let operation = Operation { op, ty, parameter: if op == Op::Fcmp { predicate as u32 } else { 0 } };
        self.mask(|frame| {
            let operands = [self.argument(frame, swapped.into())?, self.argument(frame, (!swapped).into())?];
            Ok(Datum::apply(operation, &operands, &frame.env))
        })
    }
}
