//! Constants as LLVM writes them.

use std::fmt::{self, Write};

use crate::intrinsics::{Address, Known};
use crate::ir::{ConstantKind, FloatKind, Module, Type, TypeId};
use crate::ops::{Bits, Format};

/// Whether a constant can be written with no offset from a global and no cast of one, which would lose flags.
pub fn is_printable(module: &Module, known: &Known, ty: TypeId) -> bool {
    match known {
        Known::Address(address) => module[address.base].ty == ty && global_name(module, address).is_some(),
        Known::Splat(lane) => is_printable(module, lane, module.types().scalar(ty)),
        Known::Members(members) => {
            (0..).zip(members.iter()).all(|(at, member)| is_printable(module, member, member_type(module, ty, at)))
        }
        Known::Number(_) | Known::Undef | Known::Poison | Known::Zeros => true,
    }
}

fn global_name<'m>(module: &'m Module, address: &Address) -> Option<&'m str> {
    let ConstantKind::Global(id) = module[address.base].kind else { return None };
    let symbol = module.global(id).symbol();
    Some(module.text(symbol.span)).filter(|name| address.offset == 0 && !symbol.thread_local && name.starts_with('@'))
}

fn member_type(module: &Module, ty: TypeId, at: u64) -> TypeId {
    module.types().member(ty, at).unwrap_or(module.types().scalar(ty))
}

/// Writes a constant that [`is_printable`], without its type.
pub fn write_constant(out: &mut String, module: &Module, known: &Known, ty: TypeId) -> fmt::Result {
    let is_zero = |part: &Known| *part == Known::Zeros || part.number().is_some_and(Bits::is_zero);
    let is_vector = module.types().shape(ty).is_some();
    match known {
        Known::Number(bits) => write_number(out, module, bits, ty),
        Known::Address(address) => out.write_str(global_name(module, address).ok_or(fmt::Error)?),
        _ if known.all(&is_zero) => out.write_str("zeroinitializer"),
        _ if known.all(&|part| *part == Known::Poison) => out.write_str("poison"),
        _ if known.all(&|part| *part == Known::Undef) => out.write_str("undef"),
        Known::Members(members) if !is_vector || members.iter().any(|member| *member != members[0]) => {
            let (open, close) = match module[ty] {
                Type::Struct { packed: true, .. } => ("<{ ", " }>"),
                Type::Struct { .. } => ("{ ", " }"),
                Type::Array { .. } => ("[", "]"),
                _ => ("<", ">"),
            };
            for (at, member) in (0..).zip(members.iter()) {
                out.push_str(if at == 0 { open } else { ", " });
                write_typed(out, module, member, member_type(module, ty, at))?;
            }
            out.write_str(close)
        }
        _ => {
            out.push_str("splat (");
            write_typed(out, module, known.lane(0), module.types().scalar(ty))?;
            out.write_str(")")
        }
    }
}

fn write_typed(out: &mut String, module: &Module, known: &Known, ty: TypeId) -> fmt::Result {
    write!(out, "{} ", module.display_type(ty))?;
    write_constant(out, module, known, ty)
}

fn write_number(out: &mut String, module: &Module, bits: &Bits, ty: TypeId) -> fmt::Result {
    let raw = bits.low_u128();
    match module[ty] {
        Type::Int(1) => write!(out, "{}", raw == 1),
        Type::Pointer(_) if bits.is_zero() => out.write_str("null"),
        Type::Pointer(_) => {
            write!(out, "inttoptr (i{} {} to {})", bits.width(), bits.decimal(), module.display_type(ty))
        }
        Type::Float(FloatKind::Half) => write!(out, "0xH{raw:04X}"),
        Type::Float(FloatKind::BFloat) => write!(out, "0xR{raw:04X}"),
        Type::Float(FloatKind::Float) => write_double(out, widened(raw as u64)),
        Type::Float(FloatKind::Double) => write_double(out, raw as u64),
        Type::Float(FloatKind::X86Fp80) => write!(out, "0xK{raw:020X}"),
        Type::Float(FloatKind::Fp128) => write!(out, "0xL{:032X}", raw.rotate_left(64)),
        Type::Float(FloatKind::PpcFp128) => write!(out, "0xM{:032X}", raw.rotate_left(64)),
        _ => write!(out, "{}", bits.decimal()),
    }
}

/// The double that a float is written as. A conversion would quiet a signaling NaN, so its payload is moved by hand.
fn widened(single: u64) -> u64 {
    let (from, to) = (Format::F32, Format::F64);
    if !from.is_nan(single) {
        return from.to_f64(single).to_bits();
    }
    let payload = single & (from.min_normal() - 1);
    (single & from.sign()) << 32 | to.infinity() | payload << (to.fraction_bits() - from.fraction_bits())
}

/// In decimal if six digits give the same bits back, and otherwise in hexadecimal.
fn write_double(out: &mut String, bits: u64) -> fmt::Result {
    let (value, start) = (f64::from_bits(bits), out.len());
    write!(out, "{value:.5e}")?;
    if let Some((digits, exponent)) = out[start..].split_once('e')
        && out[start..].parse() == Ok(value)
        && let Ok(exponent) = exponent.parse::<i32>()
    {
        out.truncate(start + digits.len());
        return write!(out, "0e{exponent:+03}");
    }
    out.truncate(start);
    write!(out, "0x{bits:X}")
}
