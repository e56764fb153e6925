//! What a number in the assembly puts into an operand.

use super::syntax::Number;
use crate::ops::{Bits, Format, Type};
use crate::target::{Inline, Instruction, Origin, Port, Processor};

/// The 32 or 64 bits that a register would hold in the number's place, and how the number is encoded.
pub fn read(number: Number, processor: &Processor, instruction: &Instruction, port: Port) -> Option<(Bits, Origin)> {
    // Integers of 16 bits take the inline constants of 32.
    let format = match port.ty.width() {
        1 | 64 => Format::F64,
        16 if port.float => Format::F16,
        _ => Format::F32,
    };
    let width = format.width();
    let inline = |bits: &Bits| processor.inline(bits, Port { ty: Type::scalar(width), float: true });
    let fits = |value: i64, width: u32| (-1 << (width - 1)..1 << width).contains(&value);
    let written = match number {
        // A literal for a pair of halves holds both.
        Number::Integer(value) if width == 16 && port.ty.lanes() == 2 && !(-16..1 << 16).contains(&value) => {
            let bits = fits(value, 32).then(|| Bits::signed(32, value.into()))?;
            let is_inline = (-16..0).contains(&(value as i32));
            return Some((bits, if is_inline { Origin::Inline } else { Origin::Literal(value as u32) }));
        }
        Number::Integer(value) if width == 64 || fits(value, width) => Bits::signed(width, value.into()),
        Number::Integer(_) => return None,
        Number::Float(value) => Bits::new(width, format.from_f64(value).into()),
    };
    match inline(&written) {
        Some(Inline::Integer(value)) => return Some((Bits::signed(width.max(32), value.into()), Origin::Inline)),
        Some(Inline::Float(_)) => return Some((written.zext(width.max(32)), Origin::Inline)),
        None if width < 64 => return Some((written.zext(32), Origin::Literal(written.low_u64() as u32))),
        None => {}
    }
    // A literal has 32 bits: the upper word of a float, and the lower of an integer.
    let word = match number {
        Number::Integer(value) if fits(value, 32) => written.zext(32),
        Number::Float(_) if port.float => written.slice(32, 32),
        _ => return None,
    };
    let bits = match port.float {
        true => word.zext(64).shl(32),
        false if instruction.name.ends_with("_i64") => word.sext(64),
        false => word.zext(64),
    };
    let origin =
        if port.float && inline(&bits).is_some() { Origin::Inline } else { Origin::Literal(word.low_u64() as u32) };
    Some((bits, origin))
}
