//! IR values as flat bit strings, and their text. The members of a vector, struct or array lie side by side with no
//! padding, the first lowest.

use std::fmt;

use super::memory::space_of;
use crate::ir::{Module, Type as IrType, TypeId};
use crate::ops::{Bits, Format, Type};
use crate::target::Space;

/// What one lane of a value holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Integer(u32),
    Float(Format),
    /// Pointers into address spaces that are not known count as integers.
    Pointer(Space),
}

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Self::Integer(width) => width,
            Self::Float(format) => format.width(),
            Self::Pointer(Space::Local | Space::Stack) => 32,
            Self::Pointer(_) => 64,
        }
    }
}

/// A scalar or a vector within a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Leaf {
    pub scalar: Scalar,
    pub lanes: u32,
    /// Where it starts when the value is in memory, in bytes.
    pub offset: u64,
}

impl Leaf {
    pub fn width(self) -> u32 {
        self.lanes * self.scalar.width()
    }
}

/// How the bits of a value of some type are divided.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub leaves: Vec<Leaf>,
    /// The bytes that it takes in memory, and those that a store may overwrite.
    pub size: u64,
    pub store_size: u64,
}

impl Shape {
    /// The error names what is not supported.
    pub fn of(module: &Module, ty: TypeId) -> Result<Self, String> {
        // This bounds the recursion too.
        if module.fields(ty)?.iter().map(|field| field.bits()).sum::<u32>() > Type::MAX_BITS {
            return Err(format!("a value of more than {} bits", Type::MAX_BITS));
        }
        let (size, store_size) = module.layout(ty).map_or((0, 0), |layout| (layout.size, layout.store_size));
        let mut shape = Self { leaves: Vec::new(), size, store_size };
        shape.add(module, ty, 0)?;
        Ok(shape)
    }

    fn add(&mut self, module: &Module, ty: TypeId, offset: u64) -> Result<(), String> {
        let layout = |ty| module.layout(ty).ok_or_else(|| format!("a value of type `{}`", module.display_type(ty)));
        match &module[ty] {
            IrType::Void => {}
            IrType::Struct { fields, .. } => {
                for (&field, start) in fields.iter().zip(&layout(ty)?.field_offsets) {
                    self.add(module, field, offset + start)?;
                }
            }
            IrType::Array { element, len } => {
                for index in 0..*len {
                    self.add(module, *element, offset + index * layout(*element)?.size)?;
                }
            }
            _ => {
                let (shape, types) = (module.shape(ty)?, module.types());
                let pointer = types.address_space(ty).and_then(space_of).map(Scalar::Pointer);
                if pointer.is_some_and(|pointer| pointer.width() != shape.width()) {
                    return Err(format!(
                        "a data layout in which `{}` has {} bits",
                        module.display_type(ty),
                        shape.bits()
                    ));
                }
                let float = types.float_kind(ty).and(shape.format()).map(Scalar::Float);
                let scalar = float.or(pointer).unwrap_or(Scalar::Integer(shape.width()));
                self.leaves.push(Leaf { scalar, lanes: shape.lanes(), offset });
            }
        }
        Ok(())
    }

    pub fn width(&self) -> u32 {
        self.leaves.iter().map(|leaf| leaf.width()).sum()
    }

    /// Every lane of every leaf, lowest first.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> {
        self.leaves.iter().flat_map(|leaf| std::iter::repeat_n(leaf.scalar, leaf.lanes as usize))
    }

    /// The scalars with their bits in a value.
    pub fn split<'a>(&'a self, bits: &'a Bits) -> impl Iterator<Item = (Scalar, Bits)> + 'a {
        self.scalars().scan(0, |at, scalar| {
            *at += scalar.width();
            Some((scalar, bits.slice(*at - scalar.width(), scalar.width())))
        })
    }

    /// A value as the host lays it out in memory, with `None` for padding.
    pub fn image(&self, bits: &Bits) -> Vec<Option<u8>> {
        let (mut image, mut first) = (vec![None; self.size as usize], 0);
        for leaf in &self.leaves {
            let bits = bits.slice(first, leaf.width());
            for at in 0..leaf.width().div_ceil(8) {
                image[leaf.offset as usize + at as usize] = Some(bits.slice(8 * at, 8).low_u64() as u8);
            }
            first += leaf.width();
        }
        image
    }

    pub fn typed(&self, bits: Bits) -> TypedBits {
        TypedBits { shape: self.clone(), bits }
    }

    /// Reads a `0x` bit pattern, or a number if the value is one scalar. The error completes a sentence about the text.
    pub fn parse(&self, text: &str) -> Result<Bits, String> {
        let width = self.width();
        if let Some(digits) = text.strip_prefix("0x") {
            let pattern = magnitude(digits, 16, width).ok_or("is not a hexadecimal bit pattern")?;
            let fits = pattern.lshr(width).is_zero();
            return fits.then(|| pattern.zext(width)).ok_or_else(|| format!("does not fit in {width} bits"));
        }
        match self.leaves[..] {
            [Leaf { scalar: Scalar::Float(format), lanes: 1, .. }] => parse_float(text, format),
            [Leaf { lanes: 1, .. }] => parse_integer(text, width),
            _ => Err(format!("must be one `0x` pattern of {width} bits, with element 0 lowest")),
        }
    }
}

/// The digits as a number that is wide enough for them, and wider than `width`.
fn magnitude(digits: &str, radix: u32, width: u32) -> Option<Bits> {
    let room = u32::try_from(digits.len()).ok()?.checked_mul(4)?.checked_add(width)?;
    digits.chars().all(|digit| digit.is_digit(radix)).then(|| Bits::parse(room, digits, radix))?
}

fn parse_integer(text: &str, width: u32) -> Result<Bits, String> {
    if let (1, Ok(truth)) = (width, text.parse::<bool>()) {
        return Ok(truth.into());
    }
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude = magnitude(digits, 10, width).ok_or("is neither an integer nor a `0x` bit pattern")?;
    let value = if negative { magnitude.neg() } else { magnitude };
    let narrow = value.zext(width);
    let restored = if negative { narrow.sext(value.width()) } else { narrow.zext(value.width()) };
    (restored == value).then_some(narrow).ok_or_else(|| format!("does not fit in {width} bits"))
}

fn parse_float(text: &str, format: Format) -> Result<Bits, String> {
    // Going through f64 would round an f32 twice.
    let value = if format == Format::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
    let bits = format.from_f64(value.map_err(|_| "is neither a number nor a `0x` bit pattern")?);
    if bits & !format.sign() == format.infinity() && text.contains(|letter: char| letter.is_ascii_digit()) {
        return Err(format!("is too large for a float of {} bits", format.width()));
    }
    Ok(Bits::new(format.width(), bits.into()))
}

/// A value's bits with what they stand for. It displays as `0x40490fdb (3.1415927)`, or `void`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedBits {
    shape: Shape,
    bits: Bits,
}

impl TypedBits {
    /// The bits. The members of a vector, struct or array lie side by side, the first lowest.
    pub fn bits(&self) -> &Bits {
        &self.bits
    }
}

impl fmt::Display for TypedBits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.bits.width() == 0 {
            return f.write_str("void");
        }
        let readable = |(scalar, bits): (Scalar, Bits)| match (scalar, bits.to_i128()) {
            (Scalar::Float(Format::F64), _) => format!("{:?}", f64::from_bits(bits.low_u64())),
            (Scalar::Float(format), _) => format!("{:?}", format.to_f64(bits.low_u64()) as f32),
            (Scalar::Integer(1), _) => bits.bit(0).to_string(),
            (Scalar::Integer(_), Some(number)) => number.to_string(),
            (Scalar::Integer(_), None) => bits.to_string(),
            (Scalar::Pointer(_), _) => "pointer".to_owned(),
        };
        let scalars: Vec<String> = self.shape.split(&self.bits).map(readable).collect();
        let digits = self.bits.width().div_ceil(4) as usize;
        write!(f, "0x{:0>digits$} ({})", &self.bits.to_string()[2..], scalars.join(", "))
    }
}
