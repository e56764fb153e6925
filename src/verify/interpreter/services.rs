//! The intrinsics that ask about the work-item or act on its surroundings, and inline assembly with no instructions.

use super::Stop;
use super::arithmetic::evaluate;
use super::datum::Datum;
use super::frame::Frame;
use super::memory::Memory;
use super::thread::Thread;
use crate::ir::{CallingConvention, Function, InlineAsm, InstId};
use crate::ops::Bits;
use crate::target::abi::Implicit;
use crate::target::{Isa, Space};
use crate::verify::memory::{Address, KERNEL_ARGUMENTS, Region};

/// The beginnings of the intrinsics that change nothing which is compared. What they return is not determined.
const UNSEEN: [&str; 28] = [
    "amdgcn.buffer.wbinvl1",
    "amdgcn.groupstaticsize",
    "amdgcn.iglp.opt",
    "amdgcn.s.dcache.",
    "amdgcn.s.decperflevel",
    "amdgcn.s.getpc",
    "amdgcn.s.getreg",
    "amdgcn.s.incperflevel",
    "amdgcn.s.memrealtime",
    "amdgcn.s.memtime",
    "amdgcn.s.nop",
    "amdgcn.s.sendmsg",
    "amdgcn.s.setprio",
    "amdgcn.s.sleep",
    "amdgcn.s.waitcnt",
    "amdgcn.sched.",
    "amdgcn.wave.barrier",
    "dbg.",
    "debugtrap",
    "donothing",
    "experimental.noalias.scope.decl",
    "frameaddress",
    "invariant.",
    "prefetch",
    "readcyclecounter",
    "readsteadycounter",
    "returnaddress",
    "sideeffect",
];

impl Thread<'_> {
    /// Calls an intrinsic that does not only compute on its operands.
    pub fn service(&mut self, id: InstId, name: &str, memory: &mut Memory) -> Result<Datum, Stop> {
        let (frame, body) = (self.frame(), self.frame().body);
        let (arguments, width) = (body.function[id].arguments(), body.instructions[id.index()].shape()?.width());
        let number = |value: u64| Datum::from(Bits::new(width, value.into()));
        let lane = self.at.lane() as u32;
        Ok(match name {
            "assume" if frame.certain(arguments[0])?.bit(0) => number(0),
            "assume" | "amdgcn.unreachable" => return Err(Stop::Undefined),
            "trap" => return Err(Stop::Trap(self.freedom)),
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                self.move_bytes(id, name, memory).map(|()| number(0))?
            }
            "lifetime.start" | "lifetime.end" => {
                if let Some(pointer) = arguments.last().and_then(|&it| self.target(id, it, 1).ok()) {
                    memory.reset(pointer.start);
                }
                number(0)
            }
            "launder.invariant.group" | "strip.invariant.group" => frame.value(arguments[0])?.clone(),
            "amdgcn.is.shared" | "amdgcn.is.private" => match frame.value(arguments[0])?.certain() {
                Some(pointer) => number(u64::from(match Address::of(Space::Flat, pointer.low_u64(), self.at).region {
                    Region::Global => false,
                    Region::Local(_) => name.ends_with("shared"),
                    Region::Private(_) => name.ends_with("private"),
                })),
                None => Datum::poison(width),
            },
            "amdgcn.wavefrontsize" => number(self.at.lanes.into()),
            "amdgcn.inverse.ballot" => frame.value(arguments[0])?.slice(lane, 1),
            _ if let Some(count) = count_lanes(frame, id, lane) => count?,
            "amdgcn.kernarg.segment.ptr"
                if std::ptr::eq(body, &self.interpreter.bodies[0]) && self.dispatch.argument_bytes > 0 =>
            {
                number(KERNEL_ARGUMENTS)
            }
            _ if let Some(implicit) = Implicit::read_by(name) => {
                // A kernel always has its ids along x, whatever its attributes say.
                let is_given = matches!(implicit, Implicit::WorkItemId(0) | Implicit::WorkGroupId(0));
                let is_waived = |function: &Function| {
                    function.attributes.string(implicit.absent_with()[0]).is_some()
                        && !(is_given && function.convention == CallingConvention::AmdgpuKernel)
                };
                if self.functions().any(is_waived) {
                    return Err(Stop::Undefined);
                }
                self.dispatch.implicit(implicit, self.at).map_or_else(|| Datum::undef(width), number)
            }
            _ if UNSEEN.iter().any(|start| name.starts_with(start)) => Datum::undef(width),
            _ => return Err(frame.unsupported(id)),
        })
    }

    /// Assembly that is empty or only comments. An output is the input that is tied to it, or else anything.
    pub fn inline_assembly(&self, id: InstId, assembly: &InlineAsm) -> Result<Datum, Stop> {
        let (frame, body) = (self.frame(), self.frame().body);
        let is_blank =
            |line: &str| line.trim().is_empty() || line.trim().starts_with(';') || line.trim().starts_with("//");
        if !assembly.text.lines().all(is_blank) || assembly.constraints.contains('*') {
            return Err(frame.unsupported(id));
        }
        let inputs = || {
            assembly.constraints.split(',').filter(|it| !it.starts_with(['=', '~'])).zip(body.function[id].arguments())
        };
        let output = |(at, width): (usize, u32)| match inputs().find(|(constraint, _)| constraint.parse() == Ok(at)) {
            Some((_, &input)) => {
                Some(frame.value(input)?.clone()).filter(|it| it.width() == width).ok_or_else(|| frame.unsupported(id))
            }
            None => Ok(Datum::undef(width)),
        };
        let widths = body.instructions[id.index()].shape()?.leaves.iter().map(|leaf| leaf.width());
        widths.enumerate().map(output).collect::<Result<Vec<_>, _>>().map(Datum::join)
    }
}

/// The result of an instruction in one lane, if it is `mbcnt`.
pub fn count_lanes(frame: &Frame, id: InstId, lane: u32) -> Option<Result<Datum, Stop>> {
    let instruction = &frame.body.function[id];
    let word = frame.body.module.intrinsic(instruction)?.strip_prefix("amdgcn.mbcnt.")?;
    let (count, &[mask, sum]) = (Isa::get().named(&format!("v_mbcnt_{word}_u32_b32"))?, instruction.arguments()) else {
        return None;
    };
    let lane = Bits::new(count.operands[2].ty.bits(), lane.into()).into();
    Some(
        frame
            .value(mask)
            .and_then(|mask| Ok(evaluate(&count.meaning, 0, &[mask, frame.value(sum)?, &lane], &frame.env))),
    )
}
