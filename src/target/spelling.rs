//! How one instruction is written and encoded on each processor: the rows of `isa/spellings.isa`.

use super::{Encoding, Family, Features, Instruction, Part, Port, Processor};
use crate::source::Fault;
use crate::term::{Options, Sexp};

/// What differs from an instruction's entry on the processors with some features.
#[derive(Clone, Debug)]
pub(super) struct Spelling {
    needs: Features,
    mnemonic: Option<String>,
    option: Option<String>,
    family: Option<Family>,
    op_sel: bool,
}

impl Spelling {
    /// Reads a `(spell …)` form, and gives the name in it too.
    pub fn read<'s>(
        form: &Sexp,
        arguments: &'s [Sexp<'s>],
        features: &[String],
    ) -> Result<(&'s Sexp<'s>, Self), Fault> {
        let options = Options::new(arguments, &[":with", ":family", ":op-sel", ":needs"])?;
        let (name, mnemonic) = match options.positional {
            [name] => (name, None),
            [name, mnemonic] => (name, Some(mnemonic)),
            _ => return Err(form.span.fault("expected `(spell NAME [MNEMONIC] OPTION…)`")),
        };
        let word = |word: Option<&Sexp>| word.map(|word| word.expect_atom("a word").map(str::to_owned)).transpose();
        let spelling = Self {
            needs: Features::read(options.values(":needs"), features)?,
            mnemonic: word(mnemonic)?,
            option: word(options.value(":with")?)?,
            family: options.value(":family")?.map(|name| name.expect_one_of("family", &Family::NAMED)).transpose()?,
            op_sel: options.flag(":op-sel")?,
        };
        Ok((name, spelling))
    }
}

impl Processor {
    /// The rows that apply, the last first.
    fn spellings<'i>(&self, instruction: &'i Instruction) -> impl Iterator<Item = &'i Spelling> + use<'i> {
        let features = self.features;
        instruction.spellings.iter().rev().filter(move |spelling| features.contains(spelling.needs))
    }

    /// An instruction's name in assembly, without an encoding's suffix.
    pub fn mnemonic<'i>(&self, instruction: &'i Instruction) -> &'i str {
        self.spellings(instruction).find_map(|spelling| spelling.mnemonic.as_deref()).unwrap_or(&instruction.mnemonic)
    }

    /// What follows the mnemonic to name an encoding.
    pub fn suffix(&self, instruction: &Instruction, encoding: Encoding) -> &'static str {
        match encoding {
            Encoding::Short => "_e32",
            Encoding::Long if self.family(instruction).has_short_encoding() => "_e64",
            Encoding::Sdwa => "_sdwa",
            Encoding::Dpp(_) if self.is_long_only(instruction) => "_e64_dpp",
            Encoding::Dpp(_) => "_dpp",
            _ => "",
        }
    }

    /// An option after the operands that is part of the instruction's name, as the signs of a dot product are.
    pub fn fixed_option<'i>(&self, instruction: &'i Instruction) -> Option<&'i str> {
        self.spellings(instruction).find_map(|spelling| spelling.option.as_deref())
    }

    /// An instruction's family here. It differs from the entry's only in whether there is a short encoding.
    pub fn family(&self, instruction: &Instruction) -> Family {
        self.spellings(instruction).find_map(|spelling| spelling.family).unwrap_or(instruction.family)
    }

    /// Whether a vector instruction has no short encoding that reaches every register.
    pub fn is_long_only(&self, instruction: &Instruction) -> bool {
        !self.family(instruction).has_short_encoding() || self.names_halves(instruction)
    }

    /// Whether the long encoding can read the upper halves of an instruction's 16-bit operands.
    pub fn has_op_sel(&self, instruction: &Instruction) -> bool {
        self.traits.op_sel && instruction.op_sel
            || self.names_halves(instruction) && !instruction.operands.iter().any(|port| port.is_bit())
            || self.spellings(instruction).any(|spelling| spelling.op_sel)
    }

    /// Whether a 16-bit result leaves the other half of its register as it was. Otherwise that is cleared.
    pub fn keeps_high_half(&self, instruction: &Instruction) -> bool {
        self.traits.keeps_high_half || self.has_op_sel(instruction)
    }

    /// Whether an instruction's 16-bit VGPRs are written `v0.l` and `v0.h`.
    pub fn names_halves(&self, instruction: &Instruction) -> bool {
        self.traits.named_halves
            && instruction.family.is_vector_alu()
            && !instruction.is_mix()
            && instruction.operands.iter().chain(&instruction.results).any(|port| port.ty.bits() == 16)
    }

    /// What follows the name of a VGPR of which a port takes this part.
    pub fn half_suffix(&self, instruction: &Instruction, port: Port, part: Part) -> &'static str {
        match part {
            // The classes of `v_cmp_class_f16` are a half too.
            _ if port.ty.bits() != 16 && instruction.family != Family::Vopc || !self.names_halves(instruction) => "",
            Part::Half(1) => ".h",
            _ => ".l",
        }
    }
}
