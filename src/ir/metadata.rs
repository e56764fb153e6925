//! Metadata nodes and their attachments.

use super::ConstantId;
use super::macros::id;
use crate::source::Span;

id! {
    /// A piece of metadata of one module. It is not the number written after `!`.
    MetadataId
}

/// A piece of metadata. Nodes may form cycles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Metadata {
    /// `null`
    Null,
    /// `!"text"`
    String(Box<str>),
    /// A constant with its type.
    Constant(ConstantId),
    /// A value of the enclosing function: an index into its [`metadata_uses`](super::Function::metadata_uses).
    Local(u32),
    /// `!{…}`
    Tuple(Box<[MetadataId]>),
    /// Debug information such as `!DILocation(…)`: its name and its text. The fields are read and dropped.
    Specialized(&'static str, Span),
}

/// The `!kind !node` pairs of an instruction or a global.
#[derive(Clone, Debug, Default)]
pub struct Attachments(pub(super) Box<[(Box<str>, MetadataId)]>);

impl Attachments {
    /// The node of this kind, named without `!`. As in LLVM, the last one counts.
    pub fn get(&self, kind: &str) -> Option<MetadataId> {
        self.0.iter().rfind(|(name, _)| **name == *kind).map(|&(_, node)| node)
    }

    /// Every kind and its node.
    pub fn iter(&self) -> impl Iterator<Item = (&str, MetadataId)> {
        self.0.iter().map(|(kind, node)| (&**kind, *node))
    }
}
