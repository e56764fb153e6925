//! The contents of variables: bytes, and addresses for the linker to fill in.

use std::fmt::{self, Display, Formatter};

use super::unsupported;
use crate::ir::{
    Alias, BinaryOp, CastOp, ConstantId, ConstantKind, ConstantOp, Expression, GlobalId, Module, Type, Value, Variable,
};
use crate::ops::Bits;
use crate::source::Fault;
use crate::target::space;
use crate::target::symbol::Name;

const BYTES_PER_LINE: usize = 32;

/// What `llc` aligns a variable to that is larger than this and states no alignment.
const WIDEST_LOAD: u64 = 16;

/// The most bytes of a variable. Code reaches no further from the program counter.
const MAX_SIZE: u64 = 1 << 31;

/// A number, plus the address of one global, less that of another.
#[derive(Clone, Debug)]
pub struct Address {
    base: Option<GlobalId>,
    less: Option<GlobalId>,
    offset: Bits,
}

impl Address {
    pub fn of_alias(module: &Module, alias: &Alias) -> Result<Self, Fault> {
        let address = Self::of(module, alias.target).map_err(|construct| unsupported(alias.symbol.span, construct))?;
        match (address.base, address.less) {
            (Some(_), None) => Ok(address),
            _ => Err(unsupported(alias.symbol.span, "an alias of something other than a global")),
        }
    }

    /// The value of a scalar constant.
    fn of(module: &Module, id: ConstantId) -> Result<Self, String> {
        let width = module.bit_width(module[id].ty).unwrap_or(0);
        match &module[id].kind {
            ConstantKind::Int(bits) | ConstantKind::Float(bits) => Ok(Self::number(bits.clone())),
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => Ok(Self::number(Bits::zero(width))),
            ConstantKind::Global(global) if module.global(*global).symbol().address_space == space::LOCAL => {
                Err("the address of a variable in local memory as data".to_owned())
            }
            ConstantKind::Global(global) => Ok(Self { base: Some(*global), ..Self::number(Bits::zero(width)) }),
            ConstantKind::Wrapped("dso_local_equivalent" | "no_cfi", operands) => Self::of(module, operands[0]),
            ConstantKind::Expression(expression) => Self::of_expression(module, expression, id)?
                .ok_or_else(|| format!("this use of `{}` in data", crate::ir::Op::from(expression.op).name())),
            _ => Err("the address of a block, or a signed pointer, as data".to_owned()),
        }
    }

    fn of_expression(module: &Module, expression: &Expression, id: ConstantId) -> Result<Option<Self>, String> {
        let (operands, ty) = (&expression.operands, module[id].ty);
        let is_vector = |ty| module.types().shape(ty).is_some();
        let Some(width) = module.bit_width(ty).filter(|_| !is_vector(ty)) else { return Ok(None) };
        if is_vector(module[operands[0]].ty) {
            let bits = module.constant_bits(operands[0]).filter(|_| expression.op == ConstantOp::Cast(CastOp::Bitcast));
            return Ok(bits.map(Self::number));
        }
        let first = Self::of(module, operands[0])?;
        Ok(match expression.op {
            ConstantOp::GetElementPtr(stepped) => {
                let offset = module.offset(stepped, operands[1..].iter().copied().map(Value::Constant));
                let offset = offset.filter(|offset| offset.scaled.is_empty());
                offset.and_then(|offset| first.plus(Self::number(Bits::signed(width, offset.constant.into()))))
            }
            ConstantOp::Binary(op) => match (op, Self::of(module, operands[1])?) {
                (BinaryOp::Add, second) => first.plus(second),
                (BinaryOp::Sub, Self { base, less, offset }) => {
                    first.plus(Self { base: less, less: base, offset: offset.neg() })
                }
                (BinaryOp::Xor, second) if first.is_number() && second.is_number() => {
                    Some(Self::number(first.offset.xor(&second.offset)))
                }
                _ => None,
            },
            ConstantOp::Cast(CastOp::AddrSpaceCast) => {
                let [from, to] = [module[operands[0]].ty, ty].map(|ty| module.types().address_space(ty).unwrap_or(0));
                let null =
                    |space, width| if space::null_is_ones(space) { Bits::ones(width) } else { Bits::zero(width) };
                if first.is_number() && first.offset == null(from, first.offset.width()) {
                    Some(Self::number(null(to, width)))
                } else {
                    (crate::ir::is_global(from) && crate::ir::is_global(to)).then_some(first)
                }
            }
            ConstantOp::Cast(_) if width <= first.offset.width() => {
                Some(Self { offset: first.offset.slice(0, width), ..first })
            }
            ConstantOp::Cast(_) => first.is_number().then(|| Self::number(first.offset.zext(width))),
            _ => None,
        })
    }

    fn number(offset: Bits) -> Self {
        Self { base: None, less: None, offset }
    }

    fn is_number(&self) -> bool {
        self.base.or(self.less).is_none()
    }

    fn plus(self, other: Self) -> Option<Self> {
        let either = |one: Option<GlobalId>, other: Option<GlobalId>| one.and(other).is_none().then(|| one.or(other));
        let (base, less) = (either(self.base, other.base)?, either(self.less, other.less)?);
        let offset = self.offset.add(&other.offset);
        Some(if base == less { Self::number(offset) } else { Self { base, less, offset } })
    }

    pub fn display(&self, module: &Module) -> impl Display {
        fmt::from_fn(move |f| {
            self.base.into_iter().try_for_each(|base| Name::of(module, base).fmt(f))?;
            self.less.into_iter().try_for_each(|less| write!(f, "-{}", Name::of(module, less)))?;
            self.offset
                .to_i128()
                .filter(|&offset| offset != 0)
                .into_iter()
                .try_for_each(|offset| write!(f, "{offset:+}"))
        })
    }
}

/// The first contents of a variable. What no part covers is zero.
pub struct Image {
    pub size: u64,
    pub align: u64,
    owner: GlobalId,
    /// Each with its offset, in order.
    parts: Vec<(u64, Part)>,
}

enum Part {
    Bytes(Vec<u8>),
    Address(Address),
}

impl Image {
    pub fn of(module: &Module, variable: &Variable) -> Result<Self, Fault> {
        let symbol = &variable.symbol;
        let refuse = |construct: String| unsupported(symbol.span, construct);
        match symbol.address_space {
            space::FLAT | space::GLOBAL | space::CONSTANT | space::CONSTANT_32 => {}
            space::LOCAL => return Err(symbol.span.fault("local memory cannot have an initializer")),
            space::REGION => return Err(refuse("a variable in the global data share".to_owned())),
            other => return Err(refuse(format!("a variable in address space {other}"))),
        }
        let layout = module.layout(variable.ty).filter(|layout| layout.size <= MAX_SIZE);
        let layout = layout.ok_or_else(|| refuse(format!("a variable of more than {MAX_SIZE} bytes")))?;
        let align = match symbol.align {
            Some(stated) if symbol.section.is_some() => stated,
            Some(stated) => stated.max(layout.align),
            None if layout.size > WIDEST_LOAD => layout.preferred_align.max(WIDEST_LOAD),
            None => layout.preferred_align,
        };
        let mut image = Self { size: layout.size, align, owner: symbol.id, parts: Vec::new() };
        variable.initializer.into_iter().try_for_each(|id| image.add(module, 0, id)).map_err(refuse)?;
        Ok(image)
    }

    pub fn is_zero(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn has_addresses(&self) -> bool {
        self.parts.iter().any(|(_, part)| matches!(part, Part::Address(_)))
    }

    fn add(&mut self, module: &Module, at: u64, id: ConstantId) -> Result<(), String> {
        let ty = module[id].ty;
        match (&module[id].kind, &module[ty]) {
            (ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison, _) => {}
            (ConstantKind::Bytes(bytes), _) => self.add_bytes(at, bytes),
            (ConstantKind::Aggregate(lanes), Type::Vector { .. }) => self.add_lanes(module, at, lanes)?,
            (ConstantKind::Splat(lane), _) => {
                self.add_lanes(module, at, &vec![*lane; module.types().lanes(ty) as usize])?;
            }
            (ConstantKind::Aggregate(members), _) => {
                let mut members = module.members(ty).zip(members);
                members.try_for_each(|((offset, _), &member)| self.add(module, at + offset, member))?;
            }
            _ => self.add_scalar(at, Address::of(module, id)?)?,
        }
        Ok(())
    }

    /// Lanes lie side by side with no padding, even within a byte.
    fn add_lanes(&mut self, module: &Module, at: u64, lanes: &[ConstantId]) -> Result<(), String> {
        let lanes = lanes.iter().map(|&lane| Address::of(module, lane)).collect::<Result<Vec<_>, _>>()?;
        if lanes.iter().all(Address::is_number) {
            return self.add_scalar(at, Address::number(Bits::join(lanes.into_iter().map(|lane| lane.offset))));
        }
        let starts = (at..).step_by(lanes[0].offset.width().div_ceil(8) as usize);
        starts.zip(lanes).try_for_each(|(at, lane)| self.add_scalar(at, lane))
    }

    fn add_scalar(&mut self, at: u64, value: Address) -> Result<(), String> {
        let width = value.offset.width();
        if value.is_number() {
            let bytes = value.offset.zext(width.next_multiple_of(8));
            self.add_bytes(at, &bytes.split(width.div_ceil(8)).map(|byte| byte.low_u64() as u8).collect::<Vec<_>>());
            return Ok(());
        }
        // A relocation can subtract only the place that it is at.
        if value.base.is_none() || value.less.is_some_and(|less| less != self.owner) {
            return Err("subtracting the address of another global in data".to_owned());
        }
        if !matches!(width, 32 | 64) {
            return Err(format!("an address of {width} bits as data"));
        }
        self.parts.push((at, Part::Address(value)));
        Ok(())
    }

    fn add_bytes(&mut self, at: u64, bytes: &[u8]) {
        match self.parts.last_mut() {
            Some((start, Part::Bytes(earlier))) if *start + earlier.len() as u64 == at => earlier.extend(bytes),
            _ if bytes.iter().all(|&byte| byte == 0) => {}
            _ => self.parts.push((at, Part::Bytes(bytes.to_vec()))),
        }
    }

    /// The directives for its bytes. An empty variable gets one, so that it has an address of its own.
    pub fn display(&self, module: &Module) -> impl Display {
        let skip = |f: &mut Formatter, count: u64| if count > 0 { writeln!(f, "\t.zero\t{count}") } else { Ok(()) };
        fmt::from_fn(move |f| {
            let mut end = 0;
            for (at, part) in &self.parts {
                skip(f, at - end)?;
                end = at + part.write(f, module)?;
            }
            skip(f, self.size.max(1) - end)
        })
    }
}

impl Part {
    /// Gives how many bytes it stands for.
    fn write(&self, f: &mut Formatter, module: &Module) -> Result<u64, fmt::Error> {
        match self {
            Self::Address(address) => {
                let size = address.offset.width() / 8;
                writeln!(f, "\t.{}\t{}", if size == 8 { "quad" } else { "long" }, address.display(module))?;
                Ok(size.into())
            }
            Self::Bytes(bytes) => {
                for line in bytes.chunks(BYTES_PER_LINE) {
                    let (words, rest) = line.as_chunks();
                    list(f, "long", words.iter().map(|&word| u32::from_le_bytes(word)))?;
                    list(f, "byte", rest.iter().map(|&byte| byte.into()))?;
                }
                Ok(bytes.len() as u64)
            }
        }
    }
}

fn list(f: &mut Formatter, directive: &str, mut numbers: impl Iterator<Item = u32>) -> fmt::Result {
    let Some(first) = numbers.next() else { return Ok(()) };
    write!(f, "\t.{directive}\t{first:#x}")?;
    numbers.try_for_each(|number| write!(f, ", {number:#x}"))?;
    f.write_str("\n")
}
