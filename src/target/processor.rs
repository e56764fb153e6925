//! Processors: the rows of `isa/processors.isa`.

use std::ops::Range;
use std::sync::OnceLock;

use super::features::position;
use super::platform::Platform;
use super::{Counters, Family, Features, File, Instruction, Isa, Register, Space};
use crate::source::Fault;
use crate::term::{Options, Sexp};

/// The cost classes of instructions. The first is the default.
pub(super) const COST_CLASSES: [&str; 11] = [
    "full",
    "free",
    "wide",
    "multiply",
    "convert",
    "transcendental",
    "memory",
    "double",
    "double-convert",
    "double-divide",
    "double-transcendental",
];

const OPTIONS: [&str; 9] = [
    ":like",
    ":features",
    ":optional",
    ":constant-bus",
    ":cycles",
    ":offsets",
    ":greatest-counts",
    ":vector-memory-latency",
    ":other-memory-latency",
];

/// The features that are asked about for each operand or instruction, looked up once.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traits {
    pub narrow: bool,
    pub inverse_two_pi: bool,
    pub op_sel: bool,
    pub sdwa: bool,
    pub sdwa_scalars: bool,
    pub long_literals: bool,
    pub keeps_high_half: bool,
    pub named_halves: bool,
    pub dpp: bool,
    pub row_broadcast: bool,
    pub row_xmask: bool,
    pub long_dpp: bool,
    aligned_tuples: bool,
    store_counter: bool,
}

/// A GPU, with a choice of its optional features.
#[derive(Clone, Debug, Default)]
pub struct Processor {
    /// The name that `--mcpu` takes.
    pub name: String,
    /// What it has.
    pub features: Features,
    /// The lanes of a wave.
    pub lanes: u32,
    /// How many different SGPRs and literals a vector instruction can read.
    pub constant_bus: usize,
    /// The greatest `vmcnt` and `lgkmcnt` that `s_waitcnt` can hold, which wait for nothing.
    pub greatest_counts: [u8; 2],
    pub(super) traits: Traits,
    pub(super) platform: OnceLock<&'static Platform>,
    optional: Features,
    cycles: [u32; COST_CLASSES.len()],
    offsets: [Range<i64>; Space::NAMED.len()],
    vector_memory_latency: u32,
    other_memory_latency: u32,
}

impl Processor {
    /// The processor of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|processor| processor.name == name)
    }

    /// Every processor, as it is unless a module says otherwise.
    pub fn all() -> &'static [Self] {
        &Isa::get().processors
    }

    /// The same processor with a feature on or off, if it can be so.
    pub fn with_feature(&self, name: &str, is_on: bool) -> Option<&'static Self> {
        let isa = Isa::get();
        let features = self.features.changed(Features::named(name, is_on, &isa.features));
        isa.configurations.iter().find(|other| other.name == self.name && other.features == features)
    }

    /// The same processor with waves of this size, if it has them.
    pub fn with_lanes(&self, lanes: u32) -> Option<&'static Self> {
        self.with_feature("wave32", lanes == 32).filter(|other| other.lanes == lanes)
    }

    /// Whether it has an instruction.
    pub fn has(&self, instruction: &Instruction) -> bool {
        self.features.contains(instruction.needs)
    }

    /// Whether it has the feature of this name.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features.contains(Features::named(name, true, &Isa::get().features))
    }

    /// The modelled cycles for issuing an instruction.
    pub fn cycles(&self, instruction: &Instruction) -> u32 {
        self.cycles[instruction.cost_class]
    }

    /// The modelled cycles from the issue of an instruction until a wait for it ends.
    pub fn latency(&self, instruction: &Instruction) -> u32 {
        match instruction.counters() {
            Counters { vm: true, .. } => self.vector_memory_latency,
            Counters { lgkm: true, .. } => self.other_memory_latency,
            _ => 0,
        }
    }

    /// The counters that an instruction raises until it is done.
    pub fn counters(&self, instruction: &Instruction) -> Counters {
        let counters = instruction.counters();
        let vs = self.traits.store_counter && counters.vm && instruction.family != Family::Load && !instruction.returns;
        Counters { vm: counters.vm && !vs, vs, ..counters }
    }

    /// The constant offsets that an address may have, in bytes.
    pub fn offsets(&self, space: Space) -> Range<i64> {
        self.offsets[space as usize].clone()
    }

    /// What the first number of a tuple of registers must be a multiple of.
    pub fn alignment(&self, file: File, count: u16) -> u16 {
        if self.traits.aligned_tuples && file == File::Vector { count.min(2) } else { Register::alignment(file, count) }
    }

    /// The SGPRs of a lane mask.
    pub fn mask_words(&self) -> u16 {
        (self.lanes / 32) as u16
    }

    /// The lane mask that short encodings read and write.
    pub fn vcc(&self) -> Register {
        Register { count: self.mask_words(), ..Register::VCC }
    }

    /// The mask of active lanes.
    pub fn exec(&self) -> Register {
        Register { count: self.mask_words(), ..Register::EXEC }
    }

    /// The register that an instruction's last operand always is.
    pub fn implicit(&self, instruction: &Instruction) -> Option<Register> {
        let is_mask = instruction.family != Family::SaveExec;
        instruction.implicit.map(|register| match register {
            Register::VCC if is_mask => self.vcc(),
            Register::EXEC if is_mask => self.exec(),
            _ => register,
        })
    }

    /// The scalar instruction on 64 bits of this name, or its twin on 32 where a lane mask is one word.
    pub fn on_masks(&self, name: &str) -> &'static Instruction {
        match name.strip_suffix("64").filter(|_| self.lanes == 32) {
            Some(stem) => Isa::get().required(&format!("{stem}32")),
            None => Isa::get().required(name),
        }
    }

    /// It with each choice of its optional features.
    pub(super) fn configurations(&self, declared: &[String]) -> Vec<Self> {
        let sets = self.optional.choices().fold(vec![self.features], |sets, choices| {
            sets.iter().flat_map(|set| choices.map(|choice| set.changed(choice))).collect()
        });
        sets.into_iter().map(|features| self.clone().having(features, declared)).collect()
    }

    fn having(self, features: Features, declared: &[String]) -> Self {
        let has = |name| features.contains(Features::named(name, true, declared));
        let traits = Traits {
            narrow: has("narrow"),
            inverse_two_pi: has("gfx8"),
            op_sel: has("gfx9"),
            sdwa: has("sdwa"),
            sdwa_scalars: has("sdwa-scalars"),
            long_literals: has("long-literals"),
            keeps_high_half: has("keeps-high-half"),
            named_halves: has("named-halves"),
            dpp: has("dpp"),
            row_broadcast: has("row-broadcast"),
            row_xmask: has("row-xmask"),
            long_dpp: has("long-dpp"),
            aligned_tuples: has("aligned-tuples"),
            store_counter: has("store-counter"),
        };
        Self { features, traits, lanes: if has("wave32") { 32 } else { 64 }, ..self }
    }

    pub(super) fn read(form: &Sexp, arguments: &[Sexp], declared: &[String], earlier: &[Self]) -> Result<Self, Fault> {
        let options = Options::new(arguments, &OPTIONS)?;
        let [name] = options.positional else { return Err(form.span.fault("expected `(processor NAME OPTION…)`")) };
        let like = options.value(":like")?;
        let mut row = match like {
            Some(other) => earlier[position(other, "processor", earlier.iter().map(|it| it.name.as_str()))?].clone(),
            None => Self { features: Features::NONE, ..Self::default() },
        };
        // A row that is like no other must say everything.
        let values = |key: &str, count: usize| match options.values(key) {
            found if like.is_none() && found.len() != count => Err(form.span.fault(format!("`{key}` takes {count}"))),
            found => Ok(found),
        };
        let number = |key, old| values(key, 1)?.first().map_or(Ok(old), Sexp::expect_u32);
        row.name = name.expect_atom("a name")?.to_owned();
        row.constant_bus = number(":constant-bus", row.constant_bus as u32)? as usize;
        row.vector_memory_latency = number(":vector-memory-latency", row.vector_memory_latency)?;
        row.other_memory_latency = number(":other-memory-latency", row.other_memory_latency)?;
        for (count, given) in row.greatest_counts.iter_mut().zip(values(":greatest-counts", 2)?) {
            *count = given.expect_u32()? as u8;
        }
        for item in values(":cycles", COST_CLASSES.len())? {
            let [class, count] = item.items() else { return Err(item.span.fault("expected `(CLASS CYCLES)`")) };
            row.cycles[position(class, "cost class", COST_CLASSES.into_iter())?] = count.expect_u32()?;
        }
        for item in values(":offsets", Space::NAMED.len())? {
            let malformed = || item.span.fault("expected `(SPACE LEAST END)`");
            let [space, least, end] = item.items() else { return Err(malformed()) };
            let bound = |bound: &Sexp| bound.atom().and_then(|text| text.parse().ok()).ok_or_else(malformed);
            row.offsets[space.expect_one_of("space", &Space::NAMED)? as usize] = bound(least)?..bound(end)?;
        }
        if !options.values(":optional").is_empty() {
            row.optional = Features::read(options.values(":optional"), declared)?;
        }
        let features = row.features.changed(Features::read(options.values(":features"), declared)?);
        Ok(row.having(features, declared))
    }
}
