//! Sets of features: what a processor has, and what an instruction or a rule needs.

use crate::source::Fault;
use crate::term::Sexp;

/// Features of `isa/processors.isa` that are present, and others that are absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    present: u128,
    absent: u128,
}

impl Features {
    /// How many can be declared.
    pub(super) const MOST: usize = u128::BITS as usize;
    /// Those of a processor that has none.
    pub(super) const NONE: Self = Self { present: 0, absent: !0 };

    /// Reads a list of `NAME` or `(has NAME)`, and `(not NAME)`.
    pub(super) fn read(names: &[Sexp], declared: &[String]) -> Result<Self, Fault> {
        names.iter().try_fold(Self::default(), |set, item| {
            let (name, is_present) = match item.call() {
                Some(("not", [name])) => (name, false),
                Some(("has", [name])) => (name, true),
                _ => (item, true),
            };
            Ok(set.union(Self::one(position(name, "feature", declared.iter().map(String::as_str))?, is_present)))
        })
    }

    /// The presence or absence of a feature that Rust code names.
    pub(super) fn named(name: &str, is_present: bool, declared: &[String]) -> Self {
        let at = declared.iter().position(|feature| feature == name);
        Self::one(at.unwrap_or_else(|| panic!("`isa/` lacks the feature `{name}`")), is_present)
    }

    fn one(at: usize, is_present: bool) -> Self {
        Self { present: u128::from(is_present) << at, absent: u128::from(!is_present) << at }
    }

    /// Whether all that `other` says holds here.
    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    /// What either says.
    pub fn union(self, other: Self) -> Self {
        Self { present: self.present | other.present, absent: self.absent | other.absent }
    }

    /// These, but for what `changes` says otherwise.
    pub(super) fn changed(self, changes: Self) -> Self {
        Self { present: self.present & !changes.absent, absent: self.absent & !changes.present }.union(changes)
    }

    /// Each present feature alone, first present and then absent.
    pub(super) fn choices(self) -> impl Iterator<Item = [Self; 2]> {
        let present = (0..Self::MOST).filter(move |at| self.present >> at & 1 == 1);
        present.map(|at| [Self::one(at, true), Self::one(at, false)])
    }
}

pub(super) fn position<'k>(
    name: &Sexp,
    what: &str,
    known: impl Iterator<Item = &'k str> + Clone,
) -> Result<usize, Fault> {
    let text = name.expect_atom(what)?;
    known.clone().position(|word| word == text).ok_or_else(|| name.unknown(what, text, known))
}
