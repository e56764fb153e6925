//! The table of everything in `isa/`.

use std::ops::Index;
use std::sync::{Arc, LazyLock};

use hashbrown::HashMap;

use super::instruction::Entry;
use super::spelling::Spelling;
use super::{Family, Features, Hazard, Instruction, Processor, Space};
use crate::source::{Fault, Source};
use crate::term::{Helpers, InstId, Instructions, Sexp, Signature};

/// Each `(path, text)` of a folder of data files.
macro_rules! embed {
    ($folder:literal: $($file:literal)*) => {
        [$((concat!($folder, "/", $file), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $file)))),*]
    };
}
pub(crate) use embed;

static ISA: LazyLock<Isa> = LazyLock::new(|| {
    let mut isa = Isa::default();
    for (path, text) in embed!("isa": "processors.isa" "hazards.isa" "integer.isa" "float.isa" "media.isa" "dot.isa"
        "scalar.isa" "effects.isa" "memory.isa" "spellings.isa")
    {
        let source = Arc::new(Source::new(path, text));
        if let Err(fault) = isa.read(&source) {
            panic!("the built-in instruction table is malformed: {}", source.diagnose(fault));
        }
    }
    isa
});

/// The instructions, hazards and processors.
#[derive(Debug, Default)]
pub struct Isa {
    instructions: Vec<Instruction>,
    by_name: HashMap<String, InstId>,
    pub(super) features: Vec<String>,
    pub(super) hazards: Vec<Hazard>,
    pub(super) processors: Vec<Processor>,
    /// Each processor with each choice of its optional features.
    pub(super) configurations: Vec<Processor>,
}

impl Isa {
    /// The table, read on first use.
    pub fn get() -> &'static Self {
        &ISA
    }

    /// Every instruction of any processor.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The instruction of this name.
    pub fn named(&self, name: &str) -> Option<&Instruction> {
        self.by_name.get(name).map(|&id| &self[id])
    }

    /// The integer instruction that this one is with the `clamp` bit set.
    pub fn clamped(&self, instruction: &Instruction) -> Option<&Instruction> {
        self.instructions.get(usize::from(instruction.id.0) + 1).filter(|next| next.clamp)
    }

    /// The load or store that moves `bits` bits at one place, and extends them with zeros.
    pub fn transfer(&self, family: Family, space: Space, bits: u32) -> Option<&Instruction> {
        let mut plain = self.instructions.iter().filter(|found| found.half.is_none() && found.pair_stride.is_none());
        plain.find(|found| (found.family, found.space) == (family, Some(space)) && found.operands[0].ty.bits() == bits)
    }

    /// The twin of a narrow load that extends with the sign.
    pub fn sign_extending(&self, load: &Instruction) -> &Instruction {
        &self.instructions[usize::from(load.id.0) + 1]
    }

    /// The twin of an atomic that returns the old value.
    pub fn returning(&self, atomic: &Instruction) -> Option<&Instruction> {
        let mut twins = self.instructions.iter().skip(atomic.id.0.into()).take(2);
        twins.find(|twin| twin.returns && atomic.family == Family::Atomic)
    }

    /// An instruction that code generation itself relies on.
    pub fn required(&self, name: &str) -> &Instruction {
        self.named(name).unwrap_or_else(|| panic!("`isa/` lacks `{name}`"))
    }

    /// The instruction that a call of an intrinsic is, by the intrinsic's base name and the width of its result.
    pub fn for_intrinsic(&self, name: &str, width: u32) -> Option<&Instruction> {
        let fits =
            |found: &&Instruction| found.intrinsic.as_deref() == Some(name) && found.results[0].ty.bits() == width;
        self.instructions.iter().find(fits)
    }

    /// The features with these names.
    pub fn features(&self, names: &[Sexp]) -> Result<Features, Fault> {
        Features::read(names, &self.features)
    }

    fn read(&mut self, source: &Arc<Source>) -> Result<(), Fault> {
        let (helpers, forms) = Helpers::read(source.text())?;
        let mut swaps = Vec::new();
        for form in &forms {
            match form.call() {
                Some(("features", names)) => {
                    self.features.extend(names.iter().filter_map(Sexp::atom).map(str::to_owned));
                    if self.features.len() > Features::MOST {
                        return Err(form.span.fault(format!("there is room for {} features", Features::MOST)));
                    }
                }
                Some(("processor", rest)) => {
                    let processor = Processor::read(form, rest, &self.features, &self.processors)?;
                    self.configurations.extend(processor.configurations(&self.features));
                    self.processors.push(processor);
                }
                Some(("spell", rest)) => {
                    let (name, spelling) = Spelling::read(form, rest, &self.features)?;
                    let first = usize::from(self.id_of(name)?.0);
                    let mnemonic = self.instructions[first].mnemonic.clone();
                    let twins = self.instructions[first..].iter_mut().take_while(|twin| twin.mnemonic == mnemonic);
                    twins.for_each(|twin| twin.spellings.push(spelling.clone()));
                }
                Some(("hazard", rest)) => self.hazards.push(Hazard::read(form, rest, &self.features)?),
                Some(("inst", rest)) => {
                    let entry = Entry::new(source, form, rest)?;
                    swaps.extend(entry.swapped()?.map(|other| (self.instructions.len(), other)));
                    for variant in entry.variants()? {
                        let id = InstId(self.instructions.len() as u16);
                        let instruction = entry.instruction(id, variant, &helpers, &self.features)?;
                        if self.by_name.insert(instruction.name.clone(), id).is_some() {
                            return Err(form.span.fault(format!("`{}` is already defined", instruction.name)));
                        }
                        self.instructions.push(instruction);
                    }
                }
                _ => {
                    return Err(form
                        .span
                        .fault("expected `inst`, `spell`, `hazard`, `processor`, `features` or `define`"));
                }
            }
        }
        for (at, other) in swaps {
            self.instructions[at].swapped = Some(self.id_of(other)?);
        }
        Ok(())
    }

    fn id_of(&self, name: &Sexp) -> Result<InstId, Fault> {
        let text = name.expect_atom("an instruction")?;
        self.by_name.get(text).copied().ok_or_else(|| name.unknown("instruction", text, self.names()))
    }
}

impl Index<InstId> for Isa {
    type Output = Instruction;
    fn index(&self, id: InstId) -> &Instruction {
        &self.instructions[usize::from(id.0)]
    }
}

impl Instructions for Isa {
    fn signature(&self, name: &str) -> Option<Signature> {
        let instruction = self.named(name).filter(|instruction| instruction.family.is_pure())?;
        Some(Signature {
            id: instruction.id,
            operands: instruction.operands.iter().map(|port| port.ty).collect(),
            results: instruction.results[..instruction.usable_results].iter().map(|port| port.ty).collect(),
        })
    }

    fn names(&self) -> Vec<&str> {
        self.instructions.iter().map(|instruction| instruction.name.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swapped_twins_take_the_same_operands() {
        let isa = Isa::get();
        for instruction in isa.instructions() {
            let twin = instruction.swapped.map_or(instruction, |twin| &isa[twin]);
            assert_eq!(instruction.operands, twin.operands, "{}", instruction.name);
        }
    }
}
