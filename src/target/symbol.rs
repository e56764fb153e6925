//! The names of globals in assembly, and how code finds their addresses.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use crate::ir::{Global, GlobalId, Linkage, Module};

/// How the labels start that code generation makes. No [`Name`] starts like that.
pub const LABEL_PREFIXES: [&str; 2] = [".LBB", ".Lfunc_end"];

/// The name of a symbol. It displays as the assembler reads it, in quotes where it needs them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name<'a>(pub Cow<'a, str>);

impl<'a> Name<'a> {
    /// The name of a global. A private variable is left out of the symbol table, as by `llc`.
    pub fn of(module: &'a Module, id: GlobalId) -> Self {
        let (global, symbol) = (module.global(id), module.global(id).symbol());
        let name = match symbol.name.parse::<u64>() {
            Ok(number) if symbol.numbered => Cow::Owned(format!("__unnamed_{}", number + 1)),
            // A leading 1 asks that the name be left as it is.
            _ => Cow::Borrowed(symbol.name.strip_prefix('\u{1}').unwrap_or(&symbol.name)),
        };
        let is_label = LABEL_PREFIXES.iter().any(|prefix| name.starts_with(&prefix[".L".len()..]));
        match global {
            Global::Variable(_) if symbol.linkage == Linkage::Private && !is_label => Self(format!(".L{name}").into()),
            _ => Self(name),
        }
    }

    /// Whether it could be taken for a register or another word of an operand.
    fn is_reserved(&self) -> bool {
        let stem = self.0.trim_end_matches(|c: char| c.is_ascii_digit());
        let families = ["vcc", "exec", "flat_scratch", "xnack_mask", "src_", "shared_", "private_", "tba", "tma"];
        let words =
            ["v", "s", "a", "m", "acc", "ttmp", "scc", "null", "lds_direct", "pops_exiting_wave_id", "pc", "off"];
        words.contains(&stem) || families.iter().any(|family| stem.starts_with(family))
    }
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
        let starts_well = self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || self.0.starts_with(".L");
        match starts_well && self.0.chars().all(is_plain) && !self.is_reserved() {
            true => f.write_str(&self.0),
            false => write!(f, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")),
        }
    }
}

/// Whether another module may supply a global, so that code loads its address from the global offset table
/// (`name@gotpcrel32@lo`) and does not add it to the program counter (`name@rel32@lo`).
pub fn needs_got(module: &Module, id: GlobalId) -> bool {
    !module.global(id).symbol().dso_local
}
