//! The C++ types of arguments and results.

use crate::ir::{FloatKind, Module, Type, TypeId};
use crate::target::abi::{Extension, Field, Piece};

/// A scalar or vector in a signature. A struct or an array is one for each of its fields.
pub struct Variable<'a> {
    pub name: String,
    pub ty: String,
    /// The definition of its type, if that is a vector.
    pub typedef: Option<String>,
    pub pieces: &'a [Piece],
    bits: u32,
}

impl<'a> Variable<'a> {
    /// The fields of some values, numbered after a prefix.
    pub fn all(
        module: &Module,
        prefix: &str,
        values: impl IntoIterator<Item = (TypeId, &'a [Field])>,
    ) -> Result<Vec<Self>, &'static str> {
        let fields =
            values.into_iter().flat_map(|(ty, fields)| module.field_types(ty).into_iter().flatten().zip(fields));
        let variable = |(at, (ty, field))| Self::new(module, format!("{prefix}{at}"), ty, field);
        fields.enumerate().map(variable).collect::<Option<_>>().ok_or("an argument or the result has no like in C++")
    }

    fn new(module: &Module, name: String, ty: TypeId, field: &'a Field) -> Option<Self> {
        let (width, bits, lane) = (field.ty.width(), field.ty.bits(), &module[module.types().scalar(ty)]);
        let is_signed = match field.pieces.last()?.extension {
            Extension::Float | Extension::Upper => return None,
            extension => extension == Extension::Sign,
        };
        let (scalar, short, lanes) = match (lane, field.ty.lanes()) {
            (Type::Float(FloatKind::Half), lanes) => ("_Float16", "f16", lanes),
            (Type::Float(FloatKind::BFloat), lanes) => ("__bf16", "bf16", lanes),
            (Type::Float(FloatKind::Float), lanes) => ("float", "f32", lanes),
            (Type::Float(FloatKind::Double), lanes) => ("double", "f64", lanes),
            (Type::Pointer(_), 1) if width == 64 => ("void *", "", 1),
            (Type::Int(1), 1) => ("bool", "", 1),
            (Type::Int(8), 1) if is_signed => ("signed char", "", 1),
            (Type::Int(16), 1) if is_signed => ("short", "", 1),
            (Type::Int(65..=128), 1) => ("unsigned __int128", "", 1),
            (Type::Int(129..), 1) => ("unsigned", "u32", width.div_ceil(32)),
            (Type::Int(_) | Type::Pointer(_), lanes) if lanes == 1 || [8, 16, 32, 64].contains(&width) => match width {
                ..=8 => ("unsigned char", "u8", lanes),
                9..=16 => ("unsigned short", "u16", lanes),
                17..=32 => ("unsigned", "u32", lanes),
                _ => ("unsigned long long", "u64", lanes),
            },
            _ => return None,
        };
        let ty = if lanes > 1 { format!("wavesat_{short}x{lanes}") } else { scalar.to_owned() };
        let typedef = (lanes > 1).then(|| format!("typedef {scalar} {ty} __attribute__((ext_vector_type({lanes})));"));
        Some(Self { name, ty, typedef, pieces: &field.pieces, bits })
    }

    /// Its type and name, with `&` or nothing between.
    pub fn declared(&self, mark: &str) -> String {
        format!("{} {mark}{}", self.ty, self.name).replace("* ", "*")
    }

    pub fn bytes(&self) -> u32 {
        self.bits.div_ceil(8)
    }

    pub fn words(&self) -> u32 {
        self.bits.div_ceil(32)
    }
}

/// The name of the array that holds a variable's bits.
pub fn words_of(variable: &Variable) -> String {
    format!("{}_words", variable.name)
}
