//! Declarations that the data model repeats: dense ids and keyword enums.

/// Declares an index into one of the dense vectors of a module or function.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) u32);

        impl $name {
            /// The id at this position. A source is too short to hold more things than `u32` counts.
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The position, for side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

/// Declares an enum whose variants are each one word of the language.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant),*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// LLVM's word for it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }

            /// The variant that LLVM calls `word`.
            pub fn from_name(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

pub(super) use {id, keywords};
