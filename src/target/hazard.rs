//! Hazards: the rows of `isa/hazards.isa`, and the recent instructions that they are held against.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::{Family, Features, File, Instruction, Isa, Processor, Register, Space};
use crate::source::Fault;
use crate::term::{Options, Sexp};

/// The instructions on one side of a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Side {
    Any,
    VectorAlu,
    ScalarAlu,
    ReadsVcc,
    LaneAccess,
    Dpp,
    VectorMemory,
    ScalarMemory,
    WideStore,
    SetMode,
    ModeAccess,
    ReadsM0,
}

impl Side {
    const NAMED: [(&str, Self); 12] = [
        ("any", Self::Any),
        ("vector-alu", Self::VectorAlu),
        ("scalar-alu", Self::ScalarAlu),
        ("reads-vcc", Self::ReadsVcc),
        ("lane-access", Self::LaneAccess),
        ("dpp", Self::Dpp),
        ("vector-memory", Self::VectorMemory),
        ("scalar-memory", Self::ScalarMemory),
        ("wide-store", Self::WideStore),
        ("set-mode", Self::SetMode),
        ("mode-access", Self::ModeAccess),
        ("reads-m0", Self::ReadsM0),
    ];

    fn includes(self, instruction: &Instruction, dpp: bool) -> bool {
        let family = instruction.family;
        match self {
            Self::Any => true,
            Self::VectorAlu => family.runs_on_vector_alu(),
            Self::ScalarAlu => matches!(family, Family::Salu | Family::MaskLogic),
            Self::ReadsVcc => family.is_vector_alu() && instruction.implicit == Some(Register::VCC),
            Self::LaneAccess => matches!(family, Family::ReadLane | Family::WriteLane),
            Self::Dpp => dpp,
            Self::VectorMemory => instruction.counters().vm,
            Self::ScalarMemory => instruction.space == Some(Space::Scalar),
            Self::WideStore => {
                instruction.counters().vm
                    && family != Family::Load
                    && instruction.operands.last().is_some_and(|data| data.ty.bits() > 64)
            }
            Self::SetMode => family == Family::SetMode,
            Self::ModeAccess => matches!(family, Family::SetMode | Family::GetMode),
            Self::ReadsM0 => instruction.implicit == Some(Register::M0),
        }
    }

    /// The kind of clause that an instruction is part of.
    fn of_clause(instruction: &Instruction) -> Option<Self> {
        [Self::VectorMemory, Self::ScalarMemory].into_iter().find(|side| side.includes(instruction, false))
    }
}

#[derive(Clone, Copy, Debug)]
enum Trigger {
    /// The second instruction reads one of these that the first wrote.
    Read(Register),
    Write(Register),
    LaneSelect,
    Overwrite,
    Clause,
    Always,
}

/// Two kinds of instruction that must not follow each other closely.
#[derive(Debug)]
pub struct Hazard {
    /// Its name in `isa/hazards.isa`.
    pub name: String,
    /// How many wait states must lie between the two.
    pub wait_states: u32,
    after: Side,
    before: Side,
    trigger: Trigger,
    needs: Features,
}

impl Hazard {
    pub(super) fn read(form: &Sexp, arguments: &[Sexp], features: &[String]) -> Result<Self, Fault> {
        let options = Options::new(arguments, &[":after", ":before", ":on", ":wait-states", ":needs"])?;
        let [name] = options.positional else { return Err(form.span.fault("expected `(hazard NAME OPTION…)`")) };
        let on = options.required(":on", form)?;
        let files = [
            ("vcc", Register::VCC),
            ("exec", Register::EXEC),
            ("m0", Register::M0),
            ("sgpr", Register::scalar(0, Register::EXEC.first)),
            ("vgpr", Register::vector(0, 256)),
        ];
        let trigger = match on.call() {
            Some(("read", [file])) => Trigger::Read(file.expect_one_of("register file", &files)?),
            Some(("write", [file])) => Trigger::Write(file.expect_one_of("register file", &files)?),
            Some(("lane-select", [])) => Trigger::LaneSelect,
            Some(("always", [])) => Trigger::Always,
            Some(("overwrite", [])) => Trigger::Overwrite,
            Some(("clause", [])) => Trigger::Clause,
            _ => return Err(on.span.fault("expected one of the triggers that the head of this file lists")),
        };
        Ok(Self {
            name: name.expect_atom("a name")?.to_owned(),
            wait_states: options.required(":wait-states", form)?.expect_u32()?,
            after: options.required(":after", form)?.expect_one_of("kind of instruction", &Side::NAMED)?,
            before: options.required(":before", form)?.expect_one_of("kind of instruction", &Side::NAMED)?,
            trigger,
            needs: Features::read(options.values(":needs"), features)?,
        })
    }
}

impl Processor {
    fn hazards(&self) -> impl Iterator<Item = &'static Hazard> {
        Isa::get().hazards.iter().filter(|hazard| self.features.contains(hazard.needs))
    }

    /// How many instructions should stand between `writer` and a `reader` of a scalar register that it writes.
    pub fn scalar_read_distance(&self, writer: &Instruction, reader: &Instruction) -> u32 {
        let applies = |hazard: &&Hazard| {
            matches!(hazard.trigger, Trigger::Read(_))
                && hazard.before.includes(reader, false)
                && hazard.after.includes(writer, false)
        };
        self.hazards().filter(applies).map(|hazard| hazard.wait_states).max().unwrap_or(0)
    }
}

/// An issued instruction with the registers that it touches, implicit ones included but for EXEC.
#[derive(Clone, Debug)]
pub struct Access {
    /// The instruction.
    pub instruction: &'static Instruction,
    /// What it reads. A store's data comes last.
    pub reads: SmallVec<[Register; 4]>,
    /// What it writes.
    pub writes: SmallVec<[Register; 2]>,
    /// The SGPR from which `v_readlane` or `v_writelane` takes the number of its lane.
    pub lane_select: Option<Register>,
    /// Whether it is in the DPP encoding.
    pub dpp: bool,
}

impl Access {
    /// An access with no DPP and no lane selected by a register.
    pub fn new(
        instruction: &'static Instruction,
        reads: impl IntoIterator<Item = Register>,
        writes: impl IntoIterator<Item = Register>,
    ) -> Self {
        let (reads, writes) = (reads.into_iter().collect(), writes.into_iter().collect());
        Self { instruction, reads, writes, lane_select: None, dpp: false }
    }
}

fn overlap(some: &[Register], others: &[Register]) -> bool {
    some.iter().any(|one| others.iter().any(|&other| one.overlaps(other)))
}

/// The last few instructions along one path of execution.
#[derive(Clone, Debug)]
pub struct HazardWindow {
    hazards: SmallVec<[&'static Hazard; 12]>,
    reach: usize,
    /// The latest first; `None` is a wait state in which nothing was issued.
    recent: VecDeque<Option<Access>>,
    /// The current run of memory instructions, the latest first, and how many of them count.
    clause: VecDeque<Access>,
    clause_reach: usize,
}

impl HazardWindow {
    /// A window with nothing in it.
    pub fn new(processor: &Processor) -> Self {
        let hazards: SmallVec<_> = processor.hazards().collect();
        let reach = hazards.iter().map(|hazard: &&Hazard| hazard.wait_states as usize).max().unwrap_or(0);
        Self { hazards, reach, recent: VecDeque::new(), clause: VecDeque::new(), clause_reach: usize::MAX }
    }

    /// One that looks no further back into a clause than any other hazard reaches, which is all that `llc` does.
    pub fn lenient(processor: &Processor) -> Self {
        let window = Self::new(processor);
        Self { clause_reach: window.reach, ..window }
    }

    /// The worst hazard of issuing `next` now, and the wait states that it still lacks.
    pub fn missing(&self, next: &Access) -> Option<(&'static Hazard, u32)> {
        let lacking = |&hazard: &&'static Hazard| {
            let earlier = self.recent.iter().take(hazard.wait_states as usize);
            let triggers = |first: &Access| {
                hazard.after.includes(first.instruction, first.dpp) && self.triggers(hazard, first, next)
            };
            let between = earlier.into_iter().position(|first| first.as_ref().is_some_and(triggers))?;
            Some((hazard, hazard.wait_states - between as u32))
        };
        let concerned = self.hazards.iter().filter(|hazard| hazard.before.includes(next.instruction, next.dpp));
        concerned.filter_map(lacking).max_by_key(|&(_, states)| states)
    }

    fn triggers(&self, hazard: &Hazard, first: &Access, next: &Access) -> bool {
        match hazard.trigger {
            Trigger::Read(range) => first.writes.iter().any(|&one| one.overlaps(range) && overlap(&[one], &next.reads)),
            Trigger::Write(range) => overlap(&first.writes, &[range]),
            Trigger::LaneSelect => overlap(&first.writes, next.lane_select.as_slice()),
            Trigger::Always => true,
            Trigger::Overwrite => {
                first.reads.last().is_some_and(|&data| data.file == File::Vector && overlap(&[data], &next.writes))
            }
            Trigger::Clause => {
                // Each member after the first that writes was held against the others when it was issued.
                let Some(writer) = self.clause.iter().rfind(|member| !member.writes.is_empty()) else { return false };
                let conflicts = |one: &Access, other: &Access| {
                    overlap(&one.writes, &other.reads) || overlap(&other.writes, &one.reads)
                };
                matches!(next.instruction.family, Family::Store | Family::Atomic)
                    || self
                        .clause
                        .iter()
                        .chain([next])
                        .any(|member| conflicts(member, writer) || conflicts(member, next))
            }
        }
    }

    /// Notes an instruction. For `s_nop`, call [`HazardWindow::idle`] instead.
    pub fn issue(&mut self, access: Access) {
        let clause = Side::of_clause(access.instruction);
        let previous = self.recent.front().and_then(Option::as_ref);
        if clause.is_none() || clause != previous.and_then(|previous| Side::of_clause(previous.instruction)) {
            self.clause.clear();
        }
        if clause.is_some() {
            self.clause.push_front(access.clone());
            self.clause.truncate(self.clause_reach);
        }
        self.push(Some(access));
    }

    /// Notes wait states in which nothing is issued.
    pub fn idle(&mut self, wait_states: u32) {
        (0..wait_states).for_each(|_| self.push(None));
    }

    fn push(&mut self, state: Option<Access>) {
        self.recent.push_front(state);
        self.recent.truncate(self.reach);
    }
}
