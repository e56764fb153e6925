//! What has a name at module level: the symbol common to all, variables and aliases.

use super::macros::{id, keywords};
use super::{Attachments, Attributes, ConstantId, Function, TypeId};
use crate::source::Span;

id! {
    /// A function, variable or alias of one module.
    GlobalId
}

/// What a [`GlobalId`] names.
#[derive(Clone, Copy, Debug)]
pub enum Global<'m> {
    /// A function.
    Function(&'m Function),
    /// A variable.
    Variable(&'m Variable),
    /// An alias or an ifunc.
    Alias(&'m Alias),
}

impl<'m> Global<'m> {
    /// Its name and how it links.
    pub fn symbol(self) -> &'m Symbol {
        match self {
            Self::Function(function) => &function.symbol,
            Self::Variable(variable) => &variable.symbol,
            Self::Alias(alias) => &alias.symbol,
        }
    }
}

/// The name of a global and how it links.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// The id by which constants refer to it.
    pub id: GlobalId,
    /// The name without `@`, quotes or escapes. For an unnamed global it is the number.
    pub name: Box<str>,
    /// Whether it is unnamed, as `@0` is.
    pub numbered: bool,
    /// The text of the name where it is defined or declared.
    pub span: Span,
    /// The linkage.
    pub linkage: Linkage,
    /// The visibility.
    pub visibility: Visibility,
    /// Whether it is known to resolve within its linked unit: by `dso_local`, linkage or visibility.
    pub dso_local: bool,
    /// Whether it is `thread_local`.
    pub thread_local: bool,
    /// How far its address is insignificant.
    pub unnamed_addr: Option<UnnamedAddr>,
    /// The address space.
    pub address_space: u32,
    /// The section.
    pub section: Option<Box<str>>,
    /// The name of its comdat; [`Module::comdat`](super::Module::comdat) has the selection kind.
    pub comdat: Option<Box<str>>,
    /// The alignment in bytes, if stated.
    pub align: Option<u64>,
    /// Its metadata.
    pub attachments: Attachments,
}

impl Symbol {
    /// An external symbol with nothing else said about it.
    pub(super) fn external(id: GlobalId, name: Box<str>, span: Span) -> Self {
        Self {
            id,
            name,
            numbered: false,
            span,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            thread_local: false,
            unnamed_addr: None,
            address_space: 0,
            section: None,
            comdat: None,
            align: None,
            attachments: Attachments::default(),
        }
    }
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name and how it links.
    pub symbol: Symbol,
    /// The type of its contents.
    pub ty: TypeId,
    /// Whether it is never written.
    pub constant: bool,
    /// Whether something outside may change it before the program starts.
    pub externally_initialized: bool,
    /// Its first contents, unless it is only declared.
    pub initializer: Option<ConstantId>,
    /// Its attributes.
    pub attributes: Attributes,
}

/// An alias or an ifunc.
#[derive(Clone, Debug)]
pub struct Alias {
    /// Its name and how it links.
    pub symbol: Symbol,
    /// The type of what it names.
    pub ty: TypeId,
    /// The address that it stands for, or an ifunc's resolver.
    pub target: ConstantId,
    /// Whether it is an ifunc.
    pub ifunc: bool,
}

keywords! {
    /// How a symbol merges with others of its name.
    Linkage {
        External = "external", Private = "private", Internal = "internal",
        AvailableExternally = "available_externally", LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr",
        Weak = "weak", WeakOdr = "weak_odr", Common = "common", Appending = "appending", ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether other modules cannot name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

keywords! {
    /// Who outside the linked unit sees a symbol.
    Visibility { Default = "default", Hidden = "hidden", Protected = "protected" }
}

keywords! {
    /// Where the address of a global is insignificant.
    UnnamedAddr { Global = "unnamed_addr", Local = "local_unnamed_addr" }
}

keywords! {
    /// How the linker chooses among comdats of one name.
    ComdatKind {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest", NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}
