//! Types, interned so that equal types have equal ids.

use std::fmt;
use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashMap;

use super::macros::{id, keywords};
use super::table::Table;

id! {
    /// A type of one module. Equal types have equal ids.
    TypeId
}

impl TypeId {
    /// `void`
    pub const VOID: Self = Self(0);
    /// `i1`
    pub const I1: Self = Self(1);
    /// `i8`
    pub const I8: Self = Self(2);
    /// `i16`
    pub const I16: Self = Self(3);
    /// `i32`
    pub const I32: Self = Self(4);
    /// `i64`
    pub const I64: Self = Self(5);
    /// `half`
    pub const HALF: Self = Self(6);
    /// `float`
    pub const FLOAT: Self = Self(7);
    /// `double`
    pub const DOUBLE: Self = Self(8);
    /// `ptr`, in address space 0.
    pub const PTR: Self = Self(9);
    /// `label`
    pub const LABEL: Self = Self(10);
    /// `metadata`
    pub const METADATA: Self = Self(11);
    /// `token`
    pub const TOKEN: Self = Self(12);
}

/// The types behind the constants of [`TypeId`], in their order.
const PREDEFINED: [Type; 13] = [
    Type::Void,
    Type::Int(1),
    Type::Int(8),
    Type::Int(16),
    Type::Int(32),
    Type::Int(64),
    Type::Float(FloatKind::Half),
    Type::Float(FloatKind::Float),
    Type::Float(FloatKind::Double),
    Type::Pointer(0),
    Type::Label,
    Type::Metadata,
    Type::Token,
];

keywords! {
    /// A floating-point format.
    FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The number of bits.
    pub fn width(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// The structure of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value.
    Void,
    /// A block.
    Label,
    /// Metadata passed to an intrinsic.
    Metadata,
    /// A value that cannot be inspected, selected or merged.
    Token,
    /// An x86 matrix tile.
    X86Amx,
    /// An integer of this width.
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer into this address space.
    Pointer(u32),
    /// A vector of integers, floats or pointers.
    Vector {
        /// The type of a lane.
        element: TypeId,
        /// The number of lanes, at least 1.
        lanes: u32,
        /// Whether `lanes` is multiplied by `vscale`.
        scalable: bool,
    },
    /// An array. Its length may be far more than fits in memory.
    Array {
        /// The type of an element.
        element: TypeId,
        /// The number of elements.
        len: u64,
    },
    /// A struct.
    Struct {
        /// The name without `%`, unless the type is literal.
        name: Option<Box<str>>,
        /// The types of the fields.
        fields: Box<[TypeId]>,
        /// Whether the fields go without padding.
        packed: bool,
    },
    /// A named struct without a body.
    Opaque(Box<str>),
    /// The type of a function.
    Function(Signature),
    /// `target("name", types…, integers…)`
    Target {
        /// The name.
        name: Box<str>,
        /// The type parameters.
        types: Box<[TypeId]>,
        /// The integer parameters.
        integers: Box<[u32]>,
    },
}

/// What a function takes and returns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The return type.
    pub result: TypeId,
    /// The types of the fixed parameters.
    pub parameters: Box<[TypeId]>,
    /// Whether more arguments may follow.
    pub variadic: bool,
}

/// The types of a module. Index it with a [`TypeId`].
#[derive(Clone, Debug)]
pub struct Types {
    list: Table<Type>,
    ids: Arc<HashMap<Type, TypeId>>,
    /// The ids of the types that were added while `ids` was shared.
    own_ids: HashMap<Type, TypeId>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self { list: Table::default(), ids: Arc::default(), own_ids: HashMap::new() };
        for ty in PREDEFINED {
            types.intern(ty);
        }
        types
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.list[ty.index()]
    }
}

impl Types {
    pub(super) fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty).or_else(|| self.own_ids.get(&ty)) {
            return id;
        }
        let id = TypeId::new(self.list.push(ty.clone()));
        Arc::get_mut(&mut self.ids).unwrap_or(&mut self.own_ids).insert(ty, id);
        id
    }

    /// Adds a struct that is equal to no other, whatever body it gets.
    pub(super) fn add_opaque(&mut self, name: &str) -> TypeId {
        TypeId::new(self.list.push(Type::Opaque(name.into())))
    }

    pub(super) fn set_body(&mut self, ty: TypeId, body: Type) {
        self.list[ty.index()] = body;
    }

    /// Every type.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = TypeId> + use<> {
        (0..self.list.len()).map(TypeId::new)
    }

    /// The type of a vector's lane; any other type is its own scalar.
    pub fn scalar(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// The lanes of a vector, and 1 for any other type.
    pub fn lanes(&self, ty: TypeId) -> u32 {
        self.shape(ty).map_or(1, |(lanes, _)| lanes)
    }

    /// The lanes of a vector and whether it is scalable.
    pub fn shape(&self, ty: TypeId) -> Option<(u32, bool)> {
        match self[ty] {
            Type::Vector { lanes, scalable, .. } => Some((lanes, scalable)),
            _ => None,
        }
    }

    /// The width of an integer, or of each lane of an integer vector.
    pub fn int_width(&self, ty: TypeId) -> Option<u32> {
        match self[self.scalar(ty)] {
            Type::Int(width) => Some(width),
            _ => None,
        }
    }

    /// The format of a float, or of each lane of a float vector.
    pub fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match self[self.scalar(ty)] {
            Type::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a pointer, or of each lane of a pointer vector.
    pub fn address_space(&self, ty: TypeId) -> Option<u32> {
        match self[self.scalar(ty)] {
            Type::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// Whether a type is floats of one kind: alone, or in a vector, arrays or a literal struct.
    pub(super) fn holds_only_floats(&self, ty: TypeId) -> bool {
        match &self[ty] {
            Type::Array { element, .. } => self.holds_only_floats(*element),
            Type::Struct { name: None, fields, .. } => fields
                .first()
                .is_some_and(|&first| self.float_kind(first).is_some() && fields.iter().all(|&field| field == first)),
            _ => self.float_kind(ty).is_some(),
        }
    }

    /// The type of a field of a struct or an element of an array, if there is one at `index`.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match &self[ty] {
            Type::Array { element, len } => (index < *len).then_some(*element),
            Type::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The signature of a function type.
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match &self[ty] {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// The type as LLVM writes it.
    pub fn display(&self, ty: TypeId) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write(f, ty))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, ty: TypeId) -> fmt::Result {
        match &self[ty] {
            Type::Void => f.write_str("void"),
            Type::Label => f.write_str("label"),
            Type::Metadata => f.write_str("metadata"),
            Type::Token => f.write_str("token"),
            Type::X86Amx => f.write_str("x86_amx"),
            Type::Int(width) => write!(f, "i{width}"),
            Type::Float(kind) => f.write_str(kind.name()),
            Type::Pointer(0) => f.write_str("ptr"),
            Type::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Type::Vector { element, lanes, scalable } => {
                write!(f, "<{}{lanes} x {}>", if *scalable { "vscale x " } else { "" }, self.display(*element))
            }
            Type::Array { element, len } => write!(f, "[{len} x {}]", self.display(*element)),
            Type::Struct { name: Some(name), .. } | Type::Opaque(name) => {
                let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte));
                if plain { write!(f, "%{name}") } else { write!(f, "%\"{name}\"") }
            }
            Type::Struct { name: None, fields, packed } => {
                let (open, close) = if *packed { ("<{", "}>") } else { ("{", "}") };
                let gap = if fields.is_empty() { "" } else { " " };
                write!(f, "{open}{gap}{}{gap}{close}", self.display_list(fields))
            }
            Type::Function(Signature { result, parameters, variadic }) => {
                let rest = match (variadic, parameters.is_empty()) {
                    (false, _) => "",
                    (true, true) => "...",
                    (true, false) => ", ...",
                };
                write!(f, "{} ({}{rest})", self.display(*result), self.display_list(parameters))
            }
            Type::Target { name, types, integers } => {
                write!(f, "target(\"{name}\"")?;
                types.iter().try_for_each(|&ty| write!(f, ", {}", self.display(ty)))?;
                integers.iter().try_for_each(|integer| write!(f, ", {integer}"))?;
                f.write_str(")")
            }
        }
    }

    fn display_list(&self, list: &[TypeId]) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            list.iter().enumerate().try_for_each(|(at, &ty)| {
                f.write_str(if at == 0 { "" } else { ", " })?;
                self.write(f, ty)
            })
        })
    }
}
