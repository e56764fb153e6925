//! From a mnemonic and its options to an entry of `isa/`, by the spellings of one processor.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::syntax::{Line, Options};
use crate::target::{Encoding, Family, Instruction, Isa, Processor};

/// What may follow a mnemonic, the longest first, and whether it stands for DPP.
const SUFFIXES: [(&str, Option<Encoding>, bool); 5] = [
    ("_e64_dpp", Some(Encoding::Long), true),
    ("_dpp", None, true),
    ("_e32", Some(Encoding::Short), false),
    ("_e64", Some(Encoding::Long), false),
    ("_sdwa", Some(Encoding::Sdwa), false),
];

/// What a mnemonic says besides which instruction it is.
#[derive(Clone, Copy, Default)]
pub struct Form {
    pub encoding: Option<Encoding>,
    pub is_dpp: bool,
    /// Whether it is `v_cmpx`: a comparison whose result goes to EXEC.
    pub writes_exec: bool,
    /// Whether it is one of a pair that is issued as one.
    pub is_dual: bool,
}

/// The instructions of a processor by their mnemonics.
pub struct Names {
    pub processor: &'static Processor,
    /// The plain entry comes first. Twins that share its mnemonic follow.
    entries: HashMap<&'static str, SmallVec<[&'static Instruction; 2]>>,
}

impl Names {
    pub fn new(processor: &'static Processor) -> Self {
        let mut entries: HashMap<_, SmallVec<_>> = HashMap::new();
        for found in Isa::get().instructions().iter().filter(|it| processor.has(it) && it.family != Family::MaskLogic) {
            entries.entry(processor.mnemonic(found)).or_default().push(found);
        }
        Self { processor, entries }
    }

    /// The plain entry that a mnemonic names.
    pub fn find(&self, mnemonic: &str) -> Option<(&'static Instruction, Form)> {
        let suffixed = SUFFIXES.iter().find_map(|&(end, it, is_dpp)| Some((mnemonic.strip_suffix(end)?, it, is_dpp)));
        let (name, encoding, is_dpp) = suffixed.unwrap_or((mnemonic, None, false));
        let mut form = Form { encoding, is_dpp, ..Form::default() };
        let plain = match (name.strip_prefix("v_cmpx_"), name.strip_prefix("v_dual_")) {
            // Before gfx10 it has two results.
            (Some(test), _) if self.processor.has_feature("gfx10") => {
                form.writes_exec = true;
                &format!("v_cmp_{test}")
            }
            (_, Some(operation)) if suffixed.is_none() && self.processor.has_dual_issue() => {
                (form.is_dual, form.encoding) = (true, Some(Encoding::Short));
                &format!("v_{operation}")
            }
            _ => name,
        };
        Some((self.entries.get(plain)?[0], form))
    }

    /// The twin of a plain entry that the options ask for. Those that are part of its name are taken.
    pub fn twin(&self, plain: &'static Instruction, options: &mut Options) -> Option<&'static Instruction> {
        let (isa, processor) = (Isa::get(), self.processor);
        if processor.fixed_option(plain).is_some() {
            let is_asked = |twin: &&Instruction| {
                let fixed = processor.fixed_option(twin).and_then(|text| Line::parse(text).ok());
                fixed.is_some_and(|fixed| options.take_all(&fixed.options))
            };
            return self.entries[processor.mnemonic(plain)].iter().copied().find(is_asked);
        }
        let clamped = isa.clamped(plain).filter(|twin| processor.has(twin) && options.flag("clamp"));
        let bit = if processor.has_feature("scope-bits") { "sc0" } else { "glc" };
        let returning = isa.returning(plain).filter(|twin| twin.mnemonic == plain.mnemonic && options.flag(bit));
        Some(clamped.or(returning).unwrap_or(plain))
    }
}
