//! Attributes of functions, calls, parameters and results.

use std::sync::{Arc, OnceLock};

use super::TypeId;
use crate::ops::Bits;

/// One attribute. Those without a variant of their own go by LLVM's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// A bare word: `noundef`, `inreg`, `zeroext`, `convergent`.
    Flag(&'static str),
    /// A word with a number: `align 4`, `dereferenceable(8)`.
    Number(&'static str, u64),
    /// A word with a type: `byval(%T)`, `byref(%T)`, `sret(%T)`.
    Type(&'static str, TypeId),
    /// A word with other arguments, as written between the brackets: `memory(argmem: read)`.
    Other(&'static str, Box<str>),
    /// `range(…)`.
    Range(Box<IntRange>),
    /// `nofpclass(…)`: the excluded classes, as a mask of `llvm.is.fpclass`.
    NoFpClass(u16),
    /// `"key"="value"`; the value is empty if absent.
    String(Box<str>, Box<str>),
}

/// The integers from `start` up to but without `end`, wrapping round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntRange {
    /// The first value.
    pub start: Bits,
    /// One past the last value.
    pub end: Bits,
}

impl IntRange {
    /// Whether `value` is in the range.
    pub fn contains(&self, value: &Bits) -> bool {
        value.sub(&self.start).ucmp(&self.end.sub(&self.start)).is_lt()
    }
}

/// A group such as `#0`. Its users share it, and it is filled when its definition, usually later, is read.
pub(super) type Group = Arc<OnceLock<Box<[Attribute]>>>;

/// The attributes at one place, those of its groups included.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub(super) own: Box<[Attribute]>,
    pub(super) groups: Box<[Group]>,
}

impl Attributes {
    /// Every attribute.
    pub fn iter(&self) -> impl Iterator<Item = &Attribute> {
        self.own.iter().chain(self.groups.iter().filter_map(|group| group.get()).flatten())
    }

    /// Whether a keyword attribute of this name is present, with or without arguments.
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|attribute| attribute.keyword() == Some(name))
    }

    /// The number of an attribute such as `align`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.iter().find_map(|attribute| match attribute {
            Attribute::Number(word, number) if *word == name => Some(*number),
            _ => None,
        })
    }

    /// The type of an attribute such as `byval`.
    pub fn ty(&self, name: &str) -> Option<TypeId> {
        self.iter().find_map(|attribute| match attribute {
            Attribute::Type(word, ty) if *word == name => Some(*ty),
            _ => None,
        })
    }

    /// The value of a string attribute such as `"denormal-fp-math"`. As in LLVM, the last one counts.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.iter().fold(None, |found, attribute| match attribute {
            Attribute::String(name, value) if **name == *key => Some(value),
            _ => found,
        })
    }

    /// The `range` attribute.
    pub fn range(&self) -> Option<&IntRange> {
        self.iter().find_map(|attribute| match attribute {
            Attribute::Range(range) => Some(&**range),
            _ => None,
        })
    }

    /// The classes that `nofpclass` excludes, as a mask of `llvm.is.fpclass`; 0 without the attribute.
    pub fn nofpclass(&self) -> u16 {
        self.iter().fold(0, |found, attribute| match attribute {
            Attribute::NoFpClass(mask) => *mask,
            _ => found,
        })
    }
}

impl Attribute {
    /// LLVM's name for the attribute, unless it is a string attribute.
    pub fn keyword(&self) -> Option<&'static str> {
        match self {
            Self::Flag(name) | Self::Number(name, _) | Self::Type(name, _) | Self::Other(name, _) => Some(name),
            Self::Range(_) => Some("range"),
            Self::NoFpClass(_) => Some("nofpclass"),
            Self::String(..) => None,
        }
    }
}
