//! Lifting loads and stores.

use std::ops::Range;
use std::sync::Arc;

use egg::Id;
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

use super::effects::{Outcome, Role};
use super::frame::is_real_call;
use super::{Fields, Lifted};
use crate::facts::Facts;
use crate::ir::{self, BlockId, CastOp, InstId, Instruction, Value};
use crate::ops::{Bits, Op};
use crate::saturate::divergence::Spread;
use crate::saturate::pointers::{Base, Footprint};
use crate::saturate::transfers::{Run, Runs, Transfer, overlap};
use crate::saturate::{Access, Given, Place, Work};
use crate::source::Fault;
use crate::target::ordering::{Flush, Ordering};
use crate::target::{Family, Isa, Space, space};
use crate::term::Builder;

/// A run on its way into the skeleton.
pub struct Progress {
    run: Arc<Run>,
    transfers: Vec<Transfer>,
    /// What each transfer has loaded, or what each member so far stores.
    values: Vec<Option<Id>>,
    /// Whether its loads give all lanes the same.
    uniform: bool,
    ordering: Ordering,
}

/// The runs of the function so far.
#[derive(Default)]
pub struct Accesses {
    runs: Vec<Progress>,
    /// The run of each load and store, and its position there.
    members: HashMap<InstId, (usize, usize)>,
}

impl Lifted<'_> {
    /// Finds the runs of a block.
    pub(super) fn plan_accesses(&mut self, block: BlockId) -> Result<(), Fault> {
        let (mut runs, mut firsts, before) = (Runs::default(), Vec::new(), self.accesses.runs.len());
        for id in self.function[block].instructions() {
            let instruction = &self.function[id];
            match instruction.op {
                ir::Op::Load(_) | ir::Op::Store(_) if !self.accesses.members.contains_key(&id) => {
                    let run = self.run_of(id).map_err(|cause| instruction.span.fault(cause))?;
                    if run.exact {
                        runs.close();
                    }
                    let (run, member) = runs.add(run, &self.pointers);
                    firsts.extend((member == 0).then_some((id, false)));
                    firsts[run].1 |= self.divergence.of_value(Value::Instruction(id)) != Spread::Divergent;
                    self.accesses.members.insert(id, (before + run, member));
                }
                _ if self.keeps_accesses_apart(instruction) => runs.close(),
                _ => {}
            }
        }
        for (run, (first, uniform)) in runs.runs.into_iter().zip(firsts) {
            let instruction = &self.function[first];
            let processor = self.graph.settings.processor;
            let ordering =
                run.exact.then(|| processor.ordering_of(self.module, self.function, instruction)).transpose();
            let ordering = ordering.map_err(|cause| instruction.span.fault(cause))?.unwrap_or_default();
            self.start_run(run, uniform, ordering);
        }
        Ok(())
    }

    fn keeps_accesses_apart(&self, instruction: &Instruction) -> bool {
        match instruction.op {
            ir::Op::AtomicRmw(..) | ir::Op::CmpXchg { .. } | ir::Op::Fence(..) => true,
            ir::Op::Call(_) => is_real_call(self.module, instruction) || self.is_ordered_call(instruction),
            _ => false,
        }
    }

    /// A load or store as a run of its own.
    pub(super) fn run_of(&self, id: InstId) -> Result<Run, String> {
        let instruction = &self.function[id];
        let (access, footprint) =
            (instruction.op.access().expect("it reaches memory"), self.pointers.footprint(instruction));
        let (family, moved) = match instruction.op {
            ir::Op::Load(_) => (Family::Load, Value::Instruction(id)),
            ir::Op::Store(_) => (Family::Store, instruction.operands[0]),
            _ => (Family::Atomic, instruction.operands[1]),
        };
        self.width_of(moved)?;
        if self.module.data_layout().big_endian {
            return Err("memory with a big-endian data layout".to_owned());
        }
        if access.ordering.is_some() && (footprint.bytes > 8 || access.align < footprint.bytes) {
            return Err("an atomic access that is misaligned or has more than 64 bits".to_owned());
        }
        let exact =
            access.volatile || access.ordering.is_some() || instruction.attachments.get("nontemporal").is_some();
        let is_scalar =
            !exact && self.pointers.may_be_scalar(id) && self.divergence.of_value(moved) != Spread::Divergent;
        let space = self.space_of(footprint.space).map(|space| if is_scalar { Space::Scalar } else { space })?;
        let invariant = family == Family::Load && !exact && self.pointers.is_invariant(instruction);
        let mut run = Run { exact, invariant, ..Run::new(family, space, footprint, access.align) };
        // A wide atomic has been tested for a private address.
        run.by_words |= footprint.space == space::FLAT && access.ordering.is_none() && self.has_words_apart();
        Ok(run)
    }

    /// Before gfx9 a flat instruction does not find a lane's next word on the stack. A kernel may have nothing there.
    fn has_words_apart(&self) -> bool {
        let is_waived = || self.function.attributes.string("amdgpu-no-flat-scratch-init").is_some();
        !self.graph.settings.processor.has_feature("gfx9")
            && !(self.skeleton.is_kernel && (self.skeleton.frame_bytes == 0 || is_waived()))
    }

    /// Loads all that a kernel reads at fixed places among its arguments, so that few wide loads do it. `wanted` are
    /// reads besides those of the IR, and their values are returned.
    pub(super) fn load_kernel_arguments(&mut self, wanted: &[(Footprint, u64)]) -> Result<Vec<Id>, String> {
        let own = wanted.iter().map(|&(footprint, align)| Run::new(Family::Load, Space::Scalar, footprint, align));
        let mut runs: Vec<Run> = own.collect();
        for id in self.function.instruction_ids().filter(|&id| self.pointers.may_be_scalar(id)) {
            let is_fixed =
                |run: &Run| (run.space, run.pointer.base, run.pointer.offset) == (Space::Scalar, Base::Kernarg, 0);
            if let Some(run) = self.run_of(id).ok().filter(is_fixed) {
                self.accesses.members.insert(id, (self.accesses.runs.len(), runs.len()));
                runs.push(run);
            }
        }
        let join = |mut all: Run, next: Run| {
            all.members.extend(next.members);
            all
        };
        let Some(all) = runs.into_iter().reduce(join) else { return Ok(Vec::new()) };
        self.space_of(space::CONSTANT)?;
        let count = all.members.len();
        let run = self.start_run(Run { invariant: true, ..all }, true, Ordering::default());
        let mut values =
            (0..count).map(|member| self.load_member(run, member, false)).collect::<Result<Vec<_>, _>>()?;
        values.truncate(wanted.len());
        Ok(values)
    }

    fn start_run(&mut self, run: Run, uniform: bool, ordering: Ordering) -> usize {
        let transfers = run.transfers(self.graph.settings.processor);
        let values = vec![None; if run.family == Family::Load { transfers.len() } else { run.members.len() }];
        self.accesses.runs.push(Progress { run: Arc::new(run), transfers, values, uniform, ordering });
        self.accesses.runs.len() - 1
    }

    pub(super) fn load(&mut self, id: InstId) -> Result<Fields, String> {
        let (instruction, (run, member)) = (&self.function[id], self.accesses.members[&id]);
        let user = self.users.get(&Value::Instruction(id)).map(|&user| &self.function[user].op);
        let signed =
            matches!(user, Some(ir::Op::Cast(CastOp::SExt))) && self.module.types().shape(instruction.ty).is_none();
        let bytes = self.in_order(self.accesses.runs[run].ordering, |this| this.load_member(run, member, signed))?;
        let value = self.graph.slice(bytes, 0, self.width_of(Value::Instruction(id))?);
        // The range holds only where the load runs, and what was loaded earlier is there on other paths too.
        let is_own = self.graph.class(value).earliest.block == self.point.block
            && !self.accesses.runs[run].run.invariant
            || self.block() == 0;
        let mut ranges = self.module.ranges(instruction).filter(|_| instruction.attachments.get("noundef").is_some());
        if let (true, Some(range), None) = (is_own, ranges.next(), ranges.next())
            && range.start.width() == self.graph.width(value)
        {
            self.graph.assume(value, &Facts::in_range(&range.start, &range.end));
        }
        Ok(smallvec![value])
    }

    pub(super) fn store(&mut self, id: InstId) -> Result<Fields, String> {
        let ((run, member), value) = (self.accesses.members[&id], self.single(self.function[id].operands[0])?);
        self.in_order(self.accesses.runs[run].ordering, |this| this.store_member(run, member, value))?;
        Ok(Fields::new())
    }

    /// Frames, and the places that callers give for results, start at whole words.
    fn stack_run(&self, family: Family, footprint: Footprint) -> Run {
        let is_placed = matches!(footprint.pointer.base, Base::Frame | Base::Outgoing | Base::Register(_));
        let align = if is_placed { 1 << footprint.pointer.offset.trailing_zeros().min(2) } else { 1 };
        Run::new(family, self.graph.settings.processor.stack_space(), footprint, align)
    }

    /// Loads bytes of the stack that the IR has no load for.
    pub(super) fn load_stack(&mut self, footprint: Footprint, invariant: bool) -> Result<Id, String> {
        let run = Run { invariant, ..self.stack_run(Family::Load, footprint) };
        let run = self.start_run(run, false, Ordering::default());
        self.load_member(run, 0, false)
    }

    /// Stores bytes of the stack that the IR has no store for.
    pub(super) fn store_stack(&mut self, footprint: Footprint, value: Id) -> Result<(), String> {
        let run = self.start_run(self.stack_run(Family::Store, footprint), false, Ordering::default());
        self.store_member(run, 0, value)
    }

    /// Puts the waits of the memory model around an access.
    pub(super) fn in_order<T>(&mut self, ordering: Ordering, access: impl FnOnce(&mut Self) -> T) -> T {
        ordering.write_back.iter().for_each(|flush| self.add_flush(flush));
        if ordering.before != Default::default() {
            self.add_wait(ordering.before);
        }
        let result = access(self);
        if ordering.after != Default::default() {
            self.add_wait(ordering.after);
        }
        ordering.invalidate.iter().for_each(|flush| self.add_flush(flush));
        result
    }

    fn add_flush(&mut self, flush: &Flush) {
        let access =
            Access { instruction: Isa::get().required(&flush.instruction), bits: flush.bits, invariant: false };
        self.add_effect(Work::Memory(access, SmallVec::new()), Role::Ordered, &[], &[]);
    }

    /// The transfers that hold some of a member's bytes.
    fn transfers_of(&self, run: usize, bytes: &Range<i64>) -> Range<usize> {
        let transfers = &self.accesses.runs[run].transfers;
        let first = transfers.partition_point(|transfer| transfer.parts.iter().all(|part| part.end <= bytes.start));
        first..transfers.partition_point(|transfer| transfer.parts[0].start < bytes.end)
    }

    fn load_member(&mut self, run: usize, member: usize, signed: bool) -> Result<Id, String> {
        let bytes = self.accesses.runs[run].run.members[member].bytes.clone();
        let mut pieces = SmallVec::<[Id; 4]>::new();
        for at in self.transfers_of(run, &bytes) {
            let transfer = self.accesses.runs[run].transfers[at].clone();
            let loaded = match self.accesses.runs[run].values[at] {
                Some(loaded) => loaded,
                None => self.issue_load(run, transfer.clone(), signed && transfer.parts[0] == bytes)?,
            };
            self.accesses.runs[run].values[at] = Some(loaded);
            for (index, part) in (0..).zip(&transfer.parts) {
                let shared = overlap(part, &bytes);
                let start = shared.start - part.start + index * (part.end - part.start);
                pieces
                    .extend((!shared.is_empty()).then(|| self.graph.slice(loaded, 8 * start as u32, bits_in(&shared))));
            }
        }
        Ok(self.graph.join(&pieces))
    }

    fn issue_load(&mut self, run: usize, mut transfer: Transfer, signed: bool) -> Result<Id, String> {
        let Progress { ref run, uniform, ordering, .. } = self.accesses.runs[run];
        let (run, plain) = (run.clone(), transfer.instruction);
        let (moved, width) = (plain.operands[0].ty.bits(), plain.results[0].ty.bits());
        if signed && moved < width {
            transfer.instruction = Isa::get().sign_extending(plain);
        }
        let place = if run.space == Space::Scalar { Place::Sgpr } else { Place::Vgpr };
        let loaded =
            self.issue(&run, &transfer, ordering, &[], Some((place, width, uniform)))?.expect("it has a result");
        if moved < width {
            let least = if signed { -1 << (moved - 1) } else { 0 };
            self.graph
                .assume(loaded, &Facts::in_range(&Bits::signed(32, least), &Bits::signed(32, least + (1 << moved))));
        }
        Ok(loaded)
    }

    fn store_member(&mut self, at: usize, member: usize, value: Id) -> Result<(), String> {
        let (run, ordering) = (self.accesses.runs[at].run.clone(), self.accesses.runs[at].ordering);
        let bytes = &run.members[member].bytes;
        self.accesses.runs[at].values[member] = Some(self.resize(Op::Zext, value, bits_in(bytes)));
        for transfer in self.transfers_of(at, bytes) {
            let transfer = self.accesses.runs[at].transfers[transfer].clone();
            let holds = |bytes: &Range<i64>| transfer.parts.iter().any(|part| !overlap(part, bytes).is_empty());
            if run.members.iter().rposition(|member| holds(&member.bytes)) != Some(member) {
                continue;
            }
            let mut data = SmallVec::<[Id; 2]>::new();
            for part in &transfer.parts {
                let mut pieces: SmallVec<[(i64, Id); 4]> = SmallVec::new();
                for (index, member) in run.members.iter().enumerate() {
                    let shared = overlap(part, &member.bytes);
                    if let Some(value) = self.accesses.runs[at].values[index].filter(|_| !shared.is_empty()) {
                        let start = 8 * (shared.start - member.bytes.start) as u32;
                        pieces.push((shared.start, self.graph.slice(value, start, bits_in(&shared))));
                    }
                }
                pieces.sort_unstable();
                data.push(self.graph.join(&pieces.iter().map(|&(_, piece)| piece).collect::<Vec<_>>()));
            }
            self.issue(&run, &transfer, ordering, &data, None)?;
        }
        Ok(())
    }

    /// Adds one instruction that reaches memory.
    pub(super) fn issue(
        &mut self,
        run: &Run,
        transfer: &Transfer,
        ordering: Ordering,
        data: &[Id],
        result: Option<Outcome>,
    ) -> Result<Option<Id>, String> {
        let (address, modes) = self.address(run, transfer)?;
        let data = data.iter().map(|&class| self.new_use(class, Place::Vgpr));
        let operands: SmallVec<[Given; 3]> = [address].into_iter().chain(data).map(Given::Use).collect();
        let footprint = run.footprint(transfer.parts[0].start..transfer.parts[transfer.parts.len() - 1].end);
        let role = match run.family {
            _ if run.exact => Role::Ordered,
            _ if run.invariant => Role::Free,
            Family::Load => Role::Reads(footprint),
            _ => Role::Writes(footprint),
        };
        let access = Access { instruction: transfer.instruction, bits: ordering.bits, invariant: run.invariant };
        Ok(self.add_effect(Work::Memory(access, modes), role, &operands, result.as_slice()).pop())
    }
}

fn bits_in(bytes: &Range<i64>) -> u32 {
    8 * (bytes.end - bytes.start) as u32
}
