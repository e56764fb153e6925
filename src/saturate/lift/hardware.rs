//! Lifting what is no function of its operands: the intrinsics that ask or tell the hardware, and inline assembly.

use egg::Id;
use smallvec::{SmallVec, smallvec};

use super::effects::Role;
use super::{Fields, Lifted};
use crate::ir::{ConstantKind, InlineAsm, InstId, Instruction, Metadata, TypeId, Value};
use crate::ops::{Op, Operation};
use crate::saturate::{Access, Addressing, Given, Origin, Place, ScalarAddress, Work};
use crate::target::abi::{self, Implicit};
use crate::target::kernel::{QUEUE_OFFSET, code_object_version};
use crate::target::ordering::Waits;
use crate::target::{Isa, Register, space};
use crate::term::Builder;

/// Intrinsics that only inform other passes.
const HINTS: [&str; 11] = [
    "assume",
    "donothing",
    "sideeffect",
    "experimental.noalias.scope.decl",
    "lifetime.start",
    "lifetime.end",
    "invariant.end",
    "prefetch",
    "amdgcn.unreachable",
    "amdgcn.iglp.opt",
    "amdgcn.sched.group.barrier",
];

/// The intrinsics that are one instruction with a number, and the number if they do not give it.
const SIGNALS: [(&str, &str, Option<u32>); 13] = [
    ("trap", "s_trap", Some(abi::ABORT)),
    ("ubsantrap", "s_trap", Some(abi::ABORT)),
    ("debugtrap", "s_trap", Some(3)),
    ("amdgcn.s.sleep", "s_sleep", None),
    ("amdgcn.s.setprio", "s_setprio", None),
    ("amdgcn.s.incperflevel", "s_incperflevel", None),
    ("amdgcn.s.decperflevel", "s_decperflevel", None),
    ("amdgcn.s.sendmsg", "s_sendmsg", None),
    ("amdgcn.s.sendmsghalt", "s_sendmsghalt", None),
    ("amdgcn.buffer.wbinvl1", "buffer_wbinvl1", None),
    ("amdgcn.buffer.wbinvl1.vol", "buffer_wbinvl1_vol", None),
    ("amdgcn.s.dcache.inv", "s_dcache_inv", None),
    ("amdgcn.s.barrier", "s_barrier", None),
];

/// The low 20 bits of the hardware register that counts cycles, and the message that asks for the time.
const SHADER_CYCLES: u32 = 19 << 11 | 29;
const GET_REALTIME: u32 = 0x83;

/// The intrinsics that read a clock or other state of the wave, and the instruction's number if they do not give it. The
/// first that the processor has counts.
const READINGS: [(&str, &str, Option<u32>); 8] = [
    ("amdgcn.s.memtime", "s_memtime", None),
    ("readcyclecounter", "s_memtime", None),
    ("readcyclecounter", "s_getreg_b32", Some(SHADER_CYCLES)),
    ("amdgcn.s.memrealtime", "s_memrealtime", None),
    ("readsteadycounter", "s_memrealtime", None),
    ("readsteadycounter", "s_sendmsg_rtn_b64", Some(GET_REALTIME)),
    ("amdgcn.s.getreg", "s_getreg_b32", None),
    ("amdgcn.s.getpc", "s_getpc_b64", None),
];

/// The integer predicates from 32 on, and whether their operands are swapped.
const PREDICATES: [(Op, bool); 10] = [
    (Op::Eq, false),
    (Op::Ne, false),
    (Op::Ult, true),
    (Op::Ule, true),
    (Op::Ult, false),
    (Op::Ule, false),
    (Op::Slt, true),
    (Op::Sle, true),
    (Op::Slt, false),
    (Op::Sle, false),
];

const ALL_COUNTERS: Waits = Waits { vm: true, stores: true, lgkm: true };

fn is_hint(name: &str) -> bool {
    HINTS.contains(&name) || name.starts_with("dbg.")
}

impl Lifted<'_> {
    /// Whether no access to memory may pass a call of an intrinsic or of inline assembly.
    pub(super) fn is_ordered_call(&self, call: &Instruction) -> bool {
        let is_reading = |name| READINGS.iter().any(|reading| reading.0 == name);
        self.module.intrinsic(call).is_none_or(|name| call.ty == TypeId::VOID && !is_hint(name) || is_reading(name))
    }

    /// The result of a call that is one of these.
    pub(super) fn hardware(&mut self, id: InstId) -> Result<Option<Fields>, String> {
        let (module, call) = (self.module, &self.function[id]);
        let Some(name) = module.intrinsic(call) else {
            let Some(ConstantKind::InlineAsm(assembly)) = call.operands[0].as_constant().map(|id| &module[id].kind)
            else {
                return Ok(None);
            };
            return self.inline_assembly(call, assembly).map(Some);
        };
        if call.ty == TypeId::VOID {
            return Ok((is_hint(name) || self.signal(name, call.arguments())?).then(Fields::new));
        }
        let Ok(width) = self.width_of(Value::Instruction(id)) else { return Ok(None) };
        let value = self.query(id, name, width)?;
        Ok(value.map(|value| smallvec![self.resize(Op::Zext, value, width)]))
    }

    fn signal(&mut self, name: &str, arguments: &[Value]) -> Result<bool, String> {
        let is_one_wave =
            self.skeleton.is_kernel && self.skeleton.limits.max_group_size <= self.graph.settings.processor.lanes;
        match name {
            "amdgcn.wave.barrier" | "amdgcn.sched.barrier" => self.add_wait(Waits::default()),
            "amdgcn.s.barrier" if is_one_wave => self.add_wait(Waits::default()),
            "amdgcn.s.waitcnt" => self.add_wait(ALL_COUNTERS),
            _ => {
                let Some(&(_, instruction, code)) =
                    SIGNALS.iter().find(|signal| signal.0 == name && self.has(signal.1))
                else {
                    return Ok(false);
                };
                let code =
                    code.or_else(|| Some(self.module.scalar_bits(*arguments.first()?)?.low_u64() as u32 & 0xffff));
                let mut operands: SmallVec<[Given; 2]> = code.map(Given::Literal).into_iter().collect();
                if let Some(&payload) = arguments.get(1) {
                    let payload = self.single(payload)?;
                    let payload = self.first_lane(payload);
                    operands.push(Given::Pinned(self.new_use(payload, Place::Sgpr), Register::M0));
                }
                if (instruction, code) == ("s_trap", Some(abi::ABORT))
                    && !self.graph.settings.processor.has_feature("gfx9")
                {
                    let queue = self.queue()?;
                    operands.push(Given::Use(self.new_use(queue, Place::Sgpr)));
                }
                // The barrier does not wait by itself, and what is in flight may not cross it.
                if instruction == "s_barrier" {
                    self.add_wait(ALL_COUNTERS);
                }
                self.add_single(instruction, Role::Ordered, &operands, None);
            }
        }
        Ok(true)
    }

    /// The address of the queue, or null where attributes have left it out.
    fn queue(&mut self) -> Result<Id, String> {
        let is_waived = |it: Implicit| self.function.attributes.string(it.absent_with()[0]).is_some();
        if code_object_version(self.module) < 5 {
            return Ok(self.implicit(Implicit::QueuePointer)?.unwrap_or_else(|| self.number(64, 0)));
        }
        let is_there = !is_waived(Implicit::QueuePointer) && !is_waived(Implicit::ImplicitArgumentPointer);
        let hidden = if is_there { self.implicit(Implicit::ImplicitArgumentPointer)? } else { None };
        let Some(hidden) = hidden else { return Ok(self.number(64, 0)) };
        // Not an offset of the load, which counts words before gfx8.
        let offset = self.number(64, QUEUE_OFFSET as i64);
        let address = self.apply(Op::Add, hidden, &[hidden, offset]);
        let access =
            Access { instruction: Isa::get().required("s_load_dwordx2"), bits: Default::default(), invariant: true };
        let addressing = Addressing { vector: false, scalar: ScalarAddress::Base, offsets: [0; 2] };
        let (work, address) = (Work::Memory(access, smallvec![addressing]), self.new_use(address, Place::Sgpr));
        Ok(self.add_effect(work, Role::Free, &[Given::Use(address)], &[(Place::Sgpr, 64, true)])[0])
    }

    fn query(&mut self, id: InstId, name: &str, width: u32) -> Result<Option<Id>, String> {
        let (module, arguments) = (self.module, self.function[id].arguments());
        let number =
            |at: usize| arguments.get(at).and_then(|&value| module.scalar_bits(value)).map(|bits| bits.low_u64());
        if let Some(&(_, instruction, code)) = READINGS.iter().find(|it| it.0 == name && self.has(it.1)) {
            let code = code.or(number(0).map(|field| field as u32 & 0xffff)).map(Given::Literal);
            if code.is_none() && !arguments.is_empty() {
                return Ok(None);
            }
            let result = (Place::Sgpr, Isa::get().required(instruction).results[0].ty.bits(), true);
            return Ok(self.add_single(instruction, Role::Ordered, code.as_slice(), Some(result)));
        }
        if let Some(implicit) = Some(name).filter(|_| arguments.is_empty()).and_then(Implicit::read_by) {
            return Ok(Some(self.implicit(implicit)?.unwrap_or_else(|| self.number(width, 0))));
        }
        Ok(Some(match (name, arguments) {
            ("amdgcn.wavefrontsize", _) => self.number(32, self.graph.settings.processor.lanes.into()),
            ("amdgcn.groupstaticsize", _) if self.skeleton.is_kernel => self.number(
                32,
                self.local_memory
                    .size(self.function, self.graph.settings.processor)
                    .map_err(|fault| fault.message)?
                    .into(),
            ),
            ("returnaddress", _) if number(0) == Some(0) && !self.skeleton.is_kernel => {
                self.given(Origin::Argument(abi::RETURN_ADDRESS), Place::Sgpr, 64)
            }
            ("returnaddress" | "amdgcn.kernarg.segment.ptr" | "invariant.start", _) => self.number(width, 0),
            ("amdgcn.is.shared" | "amdgcn.is.private", &[pointer]) => {
                let pointer = self.single(pointer)?;
                let aperture = self.aperture(if name.ends_with("shared") { space::LOCAL } else { space::PRIVATE })?;
                let upper = self.graph.slice(pointer, 32, 32);
                self.apply(Op::Eq, upper, &[upper, aperture])
            }
            ("read_register", &[register]) => {
                let at = match (self.register_name(register), width) {
                    (Some("exec"), 64) | (Some("exec_lo"), 32) => 0,
                    (Some("exec_hi"), 32) => 32,
                    _ => return Err("reading a register other than `exec`".to_owned()),
                };
                let exec = self.exec();
                self.graph.slice(exec, at, width)
            }
            ("amdgcn.ballot", &[condition]) => {
                let condition = self.single(condition)?;
                self.ballot(condition)
            }
            ("amdgcn.icmp" | "amdgcn.fcmp", &[a, b, _]) => {
                let (ty, mut operands) =
                    (module.shape(module.type_of(self.function, a))?, [self.single(a)?, self.single(b)?]);
                let operation = match (name, number(2)) {
                    ("amdgcn.fcmp", Some(predicate @ ..16)) => {
                        Operation { op: Op::Fcmp, ty, parameter: predicate as u32 }
                    }
                    ("amdgcn.icmp", Some(predicate @ 32..42)) => {
                        let (op, swapped) = PREDICATES[predicate as usize - 32];
                        operands.rotate_left(swapped.into());
                        Operation::new(op, ty)
                    }
                    // The result for any other predicate is undefined.
                    _ => return Ok(Some(self.number(width, 0))),
                };
                if ty.lanes() > 1 {
                    return Ok(None);
                }
                let condition = self.graph.add(operation, &operands);
                self.ballot(condition)
            }
            _ => return self.cross_lane(id, name),
        }))
    }

    fn has(&self, instruction: &str) -> bool {
        self.graph.settings.processor.has(Isa::get().required(instruction))
    }

    fn register_name(&self, operand: Value) -> Option<&'_ str> {
        let ConstantKind::Metadata(node) = self.module[operand.as_constant()?].kind else { return None };
        match &self.module[*self.module.tuple(node).first()?] {
            Metadata::String(name) => Some(name),
            _ => None,
        }
    }

    /// Assembly with no instruction leaves an output as the input that it is tied to, and otherwise undefined.
    fn inline_assembly(&mut self, call: &Instruction, assembly: &InlineAsm) -> Result<Fields, String> {
        let is_blank = |line: &str| line.is_empty() || line.starts_with(';') || line.starts_with("//");
        if !assembly.text.split(['\n', '\r']).map(str::trim).all(is_blank) {
            return Err("inline assembly that holds an instruction".to_owned());
        }
        let mut outputs: Fields = self.module.fields(call.ty)?.iter().map(|ty| self.number(ty.bits(), 0)).collect();
        let constraints: Vec<&str> = assembly.constraints.split(',').collect();
        let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.contains('*');
        let inputs = constraints.iter().filter(|constraint| !is_result(constraint) && !constraint.starts_with('~'));
        for (constraint, &argument) in inputs.zip(call.arguments()) {
            let Some(earlier) = constraint.parse().ok().and_then(|tied: usize| constraints.get(..tied)) else {
                continue;
            };
            let (output, value) =
                (earlier.iter().filter(|constraint| is_result(constraint)).count(), self.single(argument)?);
            if let Some(output) = outputs.get_mut(output) {
                let value = if constraints[earlier.len()].contains('s') { self.first_lane(value) } else { value };
                *output = self.resize(Op::Zext, value, self.graph.width(*output));
            }
        }
        self.add_wait(Waits::default());
        Ok(outputs)
    }
}
