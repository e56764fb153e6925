//! The types of generated values, and constants of them.

use std::fmt;

use fastrand::Rng;

use crate::ops::{Bits, Format};
use crate::verify::inputs;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Int(u32),
    Float(Format),
    /// In this address space.
    Pointer(u32),
    Vector(u32, Box<Type>),
    Struct(Vec<Type>),
    Array(u32, Box<Type>),
}

pub const BOOL: Type = Type::Int(1);
pub const I16: Type = Type::Int(16);
pub const I32: Type = Type::Int(32);
pub const I64: Type = Type::Int(64);
pub const HALF: Type = Type::Float(Format::F16);
pub const FLOAT: Type = Type::Float(Format::F32);

/// The most registers of one value.
const MAX_REGISTERS: u32 = 32;

/// One of the items.
pub fn one_of<T: Clone>(items: &[T], rng: &mut Rng) -> T {
    inputs::pick(items, rng).expect("there are items").clone()
}

impl Type {
    /// Any type. Large ones are rare, since they are slow and mostly spill.
    pub fn random(rng: &mut Rng) -> Self {
        let ty = match rng.u32(..40) {
            0 => Self::Array(rng.u32(1..4), Box::new(Self::random(rng))),
            1..4 => Self::Struct((0..rng.u32(1..4)).map(|_| Self::random(rng)).collect()),
            4..16 => Self::random_scalar(rng).times(Self::random_lanes(rng)),
            _ => Self::random_scalar(rng),
        };
        let most = if rng.u32(..4) == 0 { MAX_REGISTERS } else { 8 };
        if ty.registers() <= most { ty } else { Self::random(rng) }
    }

    pub fn random_scalar(rng: &mut Rng) -> Self {
        match rng.u32(..20) {
            0 => Self::Pointer(one_of(&[0, 1, 1, 3, 4, 5], rng)),
            1..8 => Self::random_float(rng),
            _ => Self::random_int(rng),
        }
    }

    pub fn random_int(rng: &mut Rng) -> Self {
        Self::Int(match rng.u32(..200) {
            0 => one_of(&[256, 512, 1024], rng),
            1 => rng.u32(129..=1024) >> rng.u32(..2),
            2..12 => rng.u32(65..=128),
            12..46 => rng.u32(1..64),
            46..66 => one_of(&[1, 1, 4, 24, 24, 48, 96, 128], rng),
            _ => one_of(&[8, 16, 16, 32, 32, 32, 64, 64], rng),
        })
    }

    pub fn random_float(rng: &mut Rng) -> Self {
        Self::Float(one_of(
            &[Format::F16, Format::F16, Format::BF16, Format::F32, Format::F32, Format::F32, Format::F64],
            rng,
        ))
    }

    pub fn random_lanes(rng: &mut Rng) -> u32 {
        if rng.u32(..16) == 0 {
            rng.u32(1..=64) >> rng.u32(..3)
        } else {
            one_of(&[1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 8], rng)
        }
        .max(1)
    }

    /// A vector of this scalar.
    pub fn times(&self, lanes: u32) -> Self {
        Self::Vector(lanes, Box::new(self.clone()))
    }

    /// The lane of a vector, and otherwise the type itself.
    pub fn scalar(&self) -> &Self {
        if let Self::Vector(_, lane) = self { lane } else { self }
    }

    pub fn lanes(&self) -> Option<u32> {
        if let Self::Vector(lanes, _) = self { Some(*lanes) } else { None }
    }

    /// The same shape with another scalar.
    pub fn of(&self, scalar: Self) -> Self {
        self.lanes().map_or_else(|| scalar.clone(), |lanes| scalar.times(lanes))
    }

    /// The members of a struct or array.
    pub fn members(&self) -> Vec<Self> {
        match self {
            Self::Struct(fields) => fields.clone(),
            Self::Array(count, element) => (0..*count).map(|_| (**element).clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// The bits in a lane; 0 for a struct or array.
    pub fn width(&self) -> u32 {
        match self.scalar() {
            Self::Int(width) => *width,
            Self::Float(format) => format.width(),
            Self::Pointer(3 | 5) => 32,
            Self::Pointer(_) => 64,
            _ => 0,
        }
    }

    pub fn bits(&self) -> u32 {
        self.width() * self.lanes().unwrap_or(1)
    }

    /// At least as many registers as it takes as an argument.
    pub fn registers(&self) -> u32 {
        self.width().div_ceil(32) * self.lanes().unwrap_or(1) + self.members().iter().map(Self::registers).sum::<u32>()
    }

    pub fn fits(&self) -> bool {
        self.registers() <= MAX_REGISTERS
    }

    /// As the name of an overloaded intrinsic spells it.
    pub fn suffix(&self) -> String {
        match self {
            Self::Vector(lanes, lane) => format!("v{lanes}{}", lane.suffix()),
            Self::Float(Format::BF16) => "bf16".to_owned(),
            Self::Float(format) => format!("f{}", format.width()),
            Self::Pointer(space) => format!("p{space}"),
            _ => self.to_string(),
        }
    }

    /// A constant, as often as not at or near an edge.
    pub fn constant(&self, rng: &mut Rng) -> String {
        let listed = |types: Vec<Self>, rng: &mut Rng| {
            types.iter().map(|ty| format!("{ty} {}", ty.constant(rng))).collect::<Vec<_>>().join(", ")
        };
        match self {
            _ if rng.u32(..150) == 0 => one_of(&["undef", "poison"], rng).to_owned(),
            Self::Int(_) => self.integer(&inputs::integer(self.width(), rng)),
            Self::Float(format) => {
                let common = format.from_f64(one_of(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 4.0, 3.0], rng));
                float(*format, if rng.u32(..3) == 0 { common } else { inputs::float(*format, rng).low_u64() })
            }
            Self::Pointer(_) => "null".to_owned(),
            Self::Vector(_, lane) if rng.bool() => format!("splat ({lane} {})", lane.constant(rng)),
            Self::Vector(lanes, lane) => format!("<{}>", listed((0..*lanes).map(|_| (**lane).clone()).collect(), rng)),
            Self::Struct(_) => format!("{{ {} }}", listed(self.members(), rng)),
            Self::Array(..) => format!("[{}]", listed(self.members(), rng)),
        }
    }

    /// The integer in every lane.
    pub fn integer(&self, bits: &Bits) -> String {
        let lane = bits.to_i128().map_or_else(|| format!("u{bits}"), |value| value.to_string());
        if self.lanes().is_some() { format!("splat ({} {lane})", self.scalar()) } else { lane }
    }
}

fn float(format: Format, bits: u64) -> String {
    match format {
        Format::F16 => format!("0xH{bits:04X}"),
        Format::BF16 => format!("0xR{bits:04X}"),
        // A float is written as a double. Converting would quiet a signaling NaN.
        Format::F32 if format.is_nan(bits) => {
            format!("{:#018X}", bits >> 31 << 63 | Format::F64.infinity() | bits << 29)
        }
        Format::F32 => format!("{:#018X}", format.to_f64(bits).to_bits()),
        Format::F64 => format!("{bits:#018X}"),
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(Format::F16) => f.write_str("half"),
            Self::Float(Format::BF16) => f.write_str("bfloat"),
            Self::Float(Format::F32) => f.write_str("float"),
            Self::Float(Format::F64) => f.write_str("double"),
            Self::Pointer(0) => f.write_str("ptr"),
            Self::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Self::Vector(lanes, lane) => write!(f, "<{lanes} x {lane}>"),
            Self::Struct(fields) => {
                write!(f, "{{ {} }}", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Array(count, element) => write!(f, "[{count} x {element}]"),
        }
    }
}
