//! Hazards: the rows of `isa/hazards.isa`.

use super::{Access, Family, Features, File, Instruction, Isa, Processor, Register, Space};
use crate::source::Fault;
use crate::term::{Options, Sexp};

/// How many kinds of instruction `:within` can count.
pub(super) const MOST_LIMITS: usize = 4;

/// The instructions on one side of a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Any,
    VectorAlu,
    PlainVectorAlu,
    Transcendental,
    DotProduct,
    PartialWrite,
    ScalarAlu,
    ReadsVcc,
    LaneAccess,
    LaneRead,
    Dpp,
    RowPermute,
    VectorMemory,
    LocalMemory,
    ScalarMemory,
    VectorStore,
    WideStore,
    SetMode,
    ModeAccess,
    ReadsM0,
    Signal,
}

impl Side {
    const NAMED: [(&str, Self); 21] = [
        ("any", Self::Any),
        ("vector-alu", Self::VectorAlu),
        ("plain-vector-alu", Self::PlainVectorAlu),
        ("transcendental", Self::Transcendental),
        ("dot-product", Self::DotProduct),
        ("partial-write", Self::PartialWrite),
        ("scalar-alu", Self::ScalarAlu),
        ("reads-vcc", Self::ReadsVcc),
        ("lane-access", Self::LaneAccess),
        ("lane-read", Self::LaneRead),
        ("dpp", Self::Dpp),
        ("row-permute", Self::RowPermute),
        ("vector-memory", Self::VectorMemory),
        ("local-memory", Self::LocalMemory),
        ("scalar-memory", Self::ScalarMemory),
        ("vector-store", Self::VectorStore),
        ("wide-store", Self::WideStore),
        ("set-mode", Self::SetMode),
        ("mode-access", Self::ModeAccess),
        ("reads-m0", Self::ReadsM0),
        ("signal", Self::Signal),
    ];

    fn read(name: &Sexp) -> Result<Self, Fault> {
        name.expect_one_of("kind of instruction", &Self::NAMED)
    }

    pub fn includes(self, access: &Access) -> bool {
        match self {
            Self::Dpp => access.dpp,
            Self::PartialWrite => access.partial,
            _ => self.includes_any(access.instruction),
        }
    }

    /// Whether it includes an instruction in every encoding.
    fn includes_any(self, instruction: &Instruction) -> bool {
        let family = instruction.family;
        match self {
            Self::Any => true,
            Self::Dpp | Self::PartialWrite => false,
            Self::VectorAlu => instruction.name.starts_with("v_"),
            Self::PlainVectorAlu => Self::VectorAlu.includes_any(instruction) && !instruction.is_transcendental(),
            Self::Transcendental => instruction.is_transcendental(),
            Self::DotProduct => instruction.is_dot_product(),
            Self::ScalarAlu => matches!(family, Family::Salu | Family::MaskLogic | Family::SaveExec | Family::GetPc),
            Self::ReadsVcc => family.is_vector_alu() && instruction.implicit == Some(Register::VCC),
            Self::LaneAccess => matches!(family, Family::ReadLane | Family::WriteLane),
            Self::LaneRead => matches!(family, Family::ReadLane | Family::FirstLane),
            Self::RowPermute => family == Family::PermuteRows,
            Self::VectorMemory => instruction.counters().vm,
            Self::LocalMemory => instruction.space == Some(Space::Local) || family == Family::Permute,
            Self::ScalarMemory => instruction.space == Some(Space::Scalar),
            Self::VectorStore => instruction.counters().vm && family != Family::Load,
            Self::WideStore => {
                Self::VectorStore.includes_any(instruction)
                    && instruction.operands.last().is_some_and(|data| data.ty.bits() > 64)
            }
            Self::SetMode => family == Family::SetMode,
            Self::ModeAccess => matches!(family, Family::SetMode | Family::GetMode),
            Self::ReadsM0 => instruction.implicit == Some(Register::M0),
            Self::Signal => family == Family::Signal,
        }
    }

    /// The kind of clause that an instruction is part of.
    pub fn of_clause(access: &Access) -> Option<Self> {
        [Self::VectorMemory, Self::ScalarMemory].into_iter().find(|side| side.includes(access))
    }
}

/// What the two instructions must have in common. The head of `isa/hazards.isa` explains each.
#[derive(Clone, Copy, Debug)]
pub(super) enum Trigger {
    Read(Register),
    Write(Register),
    Touch,
    OtherDot,
    LaneSelect,
    Overwrite,
    Clause,
    FormerMask(Register),
    AcrossExec,
    Always,
}

impl Trigger {
    fn read(on: &Sexp) -> Result<Self, Fault> {
        let files = [
            ("vcc", Register::VCC),
            ("exec", Register::EXEC),
            ("m0", Register::M0),
            ("sgpr", Register::scalar(0, Register::NULL.first)),
            ("numbered-sgpr", Register::scalar(0, Register::VCC.first)),
            ("vgpr", Register::vector(0, 2 * Register::FIRST_AGPR)),
        ];
        let file = |name: &Sexp| name.expect_one_of("register file", &files);
        Ok(match on.call() {
            Some(("read", [name])) => Self::Read(file(name)?),
            Some(("write", [name])) => Self::Write(file(name)?),
            Some(("former-mask", [name])) => Self::FormerMask(file(name)?),
            Some(("touch", [])) => Self::Touch,
            Some(("other-dot", [])) => Self::OtherDot,
            Some(("lane-select", [])) => Self::LaneSelect,
            Some(("always", [])) => Self::Always,
            Some(("overwrite", [])) => Self::Overwrite,
            Some(("clause", [])) => Self::Clause,
            Some(("across-exec", [])) => Self::AcrossExec,
            _ => return Err(on.span.fault("expected one of the triggers that the head of this file lists")),
        })
    }
}

/// What must come before an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Cure {
    /// So many more wait states.
    WaitStates(u32),
    /// A wait with this operand.
    Wait(&'static Instruction, u16),
    /// This move, from a VGPR to itself.
    Move(&'static Instruction),
}

/// How a hazard ends that wait states do not cure.
#[derive(Debug)]
pub(super) struct Lasting {
    cure: String,
    immediate: Option<u16>,
    /// It is over after more than so many instructions of any of these kinds.
    pub within: Vec<(Side, u32)>,
}

impl Lasting {
    fn read(options: &Options) -> Result<Option<Self>, Fault> {
        let Some((cure, rest)) = options.values(":cure").split_first() else { return Ok(None) };
        let immediate = |item: &Sexp| {
            let digits = item.atom().and_then(|text| text.strip_prefix("0x"));
            digits.and_then(|it| u16::from_str_radix(it, 16).ok()).ok_or_else(|| item.span.fault("expected `0x…`"))
        };
        let limit = |(at, item): (usize, &Sexp)| match item.items() {
            [side, most] if at < MOST_LIMITS => Ok((Side::read(side)?, most.expect_u32()?)),
            _ => Err(item.span.fault(format!("expected up to {MOST_LIMITS} of `(KIND COUNT)`"))),
        };
        Ok(Some(Self {
            cure: cure.expect_atom("an instruction")?.to_owned(),
            immediate: rest.first().map(immediate).transpose()?,
            within: options.values(":within").iter().enumerate().map(limit).collect::<Result<_, _>>()?,
        }))
    }

    /// A wait cures if it has zeros wherever the cure has.
    pub fn is_cured_by(&self, access: &Access) -> bool {
        let is_enough = self.immediate.zip(access.immediate).is_some_and(|(needed, given)| given & !needed == 0);
        is_enough && access.instruction.name == self.cure
    }
}

/// Two kinds of instruction that must not follow each other closely.
#[derive(Debug)]
pub struct Hazard {
    /// Its name in `isa/hazards.isa`.
    pub name: String,
    /// How many wait states must lie between the two; none if it has another cure.
    pub wait_states: u32,
    pub(super) lasting: Option<Lasting>,
    pub(super) after: Side,
    pub(super) before: Side,
    pub(super) trigger: Trigger,
    needs: Features,
}

impl Hazard {
    pub(super) fn read(form: &Sexp, arguments: &[Sexp], features: &[String]) -> Result<Self, Fault> {
        let keys = [":after", ":before", ":on", ":wait-states", ":cure", ":within", ":needs"];
        let options = Options::new(arguments, &keys)?;
        let [name] = options.positional else { return Err(form.span.fault("expected `(hazard NAME OPTION…)`")) };
        let lasting = Lasting::read(&options)?;
        Ok(Self {
            name: name.expect_atom("a name")?.to_owned(),
            wait_states: if lasting.is_some() { 0 } else { options.required(":wait-states", form)?.expect_u32()? },
            lasting,
            after: Side::read(options.required(":after", form)?)?,
            before: Side::read(options.required(":before", form)?)?,
            trigger: Trigger::read(options.required(":on", form)?)?,
            needs: Features::read(options.values(":needs"), features)?,
        })
    }

    /// Its cure, unless that is wait states.
    pub(super) fn cure(&self) -> Option<Cure> {
        let Lasting { cure, immediate, .. } = self.lasting.as_ref()?;
        let instruction = Isa::get().required(cure);
        Some(immediate.map_or(Cure::Move(instruction), |immediate| Cure::Wait(instruction, immediate)))
    }
}

impl Processor {
    pub(super) fn hazards(&self) -> impl Iterator<Item = &'static Hazard> {
        Isa::get().hazards.iter().filter(|hazard| self.features.contains(hazard.needs))
    }

    /// How many instructions should stand between `writer` and a `reader` of a scalar register that it writes.
    pub fn scalar_read_distance(&self, writer: &Instruction, reader: &Instruction) -> u32 {
        self.read_distance(File::Scalar, writer, reader)
    }

    /// How many instructions should stand between `writer` and a `reader` of a register of this file that it writes.
    pub fn read_distance(&self, file: File, writer: &Instruction, reader: &Instruction) -> u32 {
        let applies = |hazard: &&Hazard| {
            let is_in_file = match hazard.trigger {
                Trigger::Read(range) => range.file == file,
                Trigger::OtherDot => file == File::Vector && writer.id != reader.id,
                _ => false,
            };
            is_in_file && hazard.before.includes_any(reader) && hazard.after.includes_any(writer)
        };
        self.hazards().filter(applies).map(|hazard| hazard.wait_states).max().unwrap_or(0)
    }

    /// The wait states between a write of a VGPR and an instruction that reads it by DPP.
    pub fn dpp_wait_states(&self) -> u32 {
        let of_dpp = self.hazards().filter(|it| it.before == Side::Dpp && matches!(it.trigger, Trigger::Read(_)));
        of_dpp.map(|hazard| hazard.wait_states).max().unwrap_or(0)
    }
}
