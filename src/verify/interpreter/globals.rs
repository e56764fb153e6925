//! The addresses of functions and variables, and the constants that are made of them.

use std::ops::Range;

use hashbrown::HashMap;

use super::datum::{Byte, Datum};
use super::pointers::{Operand, cast, element_addresses};
use crate::ir::{BinaryOp, ConstantId, ConstantKind, ConstantOp, Expression, Function, Global, GlobalId, Module};
use crate::ir::{Linkage, Symbol, Type, TypeId, Variable};
use crate::ops::{self, Bits, Env, Operation};
use crate::target::space::{CONSTANT, FLAT, GLOBAL, LOCAL};
use crate::verify::Assembly;
use crate::verify::memory::{Address, EXTERNAL, Region};
use crate::verify::reach::Reach;
use crate::verify::value::Shape;

/// Where the interpreter puts what the compiler lays out as it likes. No such address is compared with the assembly's.
pub const MADE_UP_SEGMENT: Range<u64> = 0x1000_0000..0x7000_0000;
pub const MADE_UP_GLOBAL: Range<u64> = 0x80 << 32..0xc0 << 32;
/// The room between two such objects. It is an unlikely distance for a wild index.
pub const GAP: u64 = 0x1_3570;
/// The room for each symbol that is only declared.
const EXTERNAL_BYTES: u64 = 1 << 24;
/// The LDS that a launch gives to arrays of no stated size.
pub const UNSIZED_LOCAL_BYTES: u64 = 1 << 13;
/// The deepest that constants and aliases nest.
const MAX_DEPTH: u32 = 100;

pub struct Globals<'m> {
    module: &'m Module,
    /// The error names what is not supported.
    addresses: HashMap<GlobalId, Result<u64, String>>,
    functions: HashMap<u64, &'m Function>,
    /// The variables that the module defines, by address.
    variables: Vec<(Range<u64>, &'m Variable)>,
    /// The addresses of the symbols that neither side defines.
    pub externals: HashMap<String, u64>,
    pub has_unsized_local: bool,
}

impl<'m> Globals<'m> {
    /// Puts each global where the assembly has it.
    pub fn new(module: &'m Module, reach: &Reach<'m>, assembly: &Assembly, is_kernel: bool) -> Self {
        let (addresses, functions, variables, externals) = Default::default();
        let mut globals = Self { module, addresses, functions, variables, externals, has_unsized_local: false };
        for &function in &reach.functions {
            let address = assembly.address_of(function.name()).unwrap_or_else(|| globals.external(&function.symbol));
            globals.functions.entry(address).or_insert(function);
            globals.addresses.insert(function.symbol.id, Ok(address));
        }
        let (mut free_local, mut free_global) = (MADE_UP_SEGMENT.start + GAP, MADE_UP_GLOBAL.start);
        for &variable in &reach.variables {
            let (symbol, layout) = (&variable.symbol, module.layout(variable.ty));
            let (mut size, align) = layout.map_or((0, 1), |it| (it.size, symbol.align.unwrap_or(it.preferred_align)));
            let take = |free: &mut u64| {
                let address = free.next_multiple_of(align);
                *free = address.saturating_add(size + GAP);
                address
            };
            let is_defined = variable.initializer.is_some() && symbol.linkage != Linkage::AvailableExternally;
            let address = match symbol.address_space {
                LOCAL if !is_kernel => {
                    Err(format!("`@{}` outside a kernel, which alone gives it an address", symbol.name))
                }
                LOCAL if size == 0 && !is_defined => {
                    (globals.has_unsized_local, size) = (true, UNSIZED_LOCAL_BYTES);
                    Ok(MADE_UP_SEGMENT.start)
                }
                LOCAL => Ok(take(&mut free_local)),
                FLAT | GLOBAL | CONSTANT if let Some(address) = assembly.address_of(&symbol.name) => Ok(address),
                FLAT | GLOBAL | CONSTANT if is_defined => Ok(take(&mut free_global)),
                FLAT | GLOBAL | CONSTANT if variable.initializer.is_none() => Ok(globals.external(symbol)),
                _ => Err(format!("the variable `@{}`", symbol.name)),
            };
            if let Some(&start) = address.as_ref().ok().filter(|start| !EXTERNAL.contains(start)) {
                globals.variables.push((start..start.saturating_add(size), variable));
            }
            globals.addresses.insert(symbol.id, address);
        }
        globals.variables.sort_by_key(|(range, _)| (range.start, range.end));
        globals
    }

    fn external(&mut self, symbol: &Symbol) -> u64 {
        let address = EXTERNAL.start + EXTERNAL_BYTES * (1 + self.externals.len() as u64);
        self.externals.insert(symbol.name.to_string(), address);
        address
    }

    /// A variable that the assembly does not align as the IR says.
    pub fn misaligned(&self) -> Option<&'m Variable> {
        let is_aligned = |start: u64, symbol: &Symbol| symbol.align.is_none_or(|align| start.is_multiple_of(align));
        self.variables.iter().find(|(range, it)| !is_aligned(range.start, &it.symbol)).map(|&(_, variable)| variable)
    }

    pub fn address(&self, id: GlobalId) -> Option<u64> {
        self.addresses.get(&id)?.as_ref().ok().copied()
    }

    pub fn function_at(&self, address: u64) -> Option<&'m Function> {
        self.functions.get(&address).copied()
    }

    /// The variable that holds an address, and the offset in it.
    pub fn variable_at(&self, Address { region, offset }: Address) -> Option<(&'m Variable, u64)> {
        let (range, variable) = self.variables[..self.variables.partition_point(|it| it.0.start <= offset)].last()?;
        let is_local = variable.symbol.address_space == LOCAL;
        let in_region = if is_local { matches!(region, Region::Local(_)) } else { region == Region::Global };
        (in_region && range.contains(&offset)).then(|| (*variable, offset - range.start))
    }

    /// A byte of a variable before anything is stored to it. The error names what is not supported.
    pub fn initial_byte(&self, variable: &Variable, mut offset: u64) -> Result<Byte, String> {
        let module = self.module;
        let size = |ty: TypeId| module.layout(ty).map_or(0, |layout| layout.size);
        let Some(mut id) = variable.initializer else { return Ok(Byte::UNDEF) };
        loop {
            let ty = module[id].ty;
            (id, offset) = match (&module[id].kind, &module[ty]) {
                _ if offset >= module.layout(ty).map_or(0, |layout| layout.store_size) => return Ok(Byte::UNDEF),
                (ConstantKind::Zero, _) => return Ok(0.into()),
                (ConstantKind::Undef | ConstantKind::Poison, _) => return Ok(Byte::UNDEF),
                (ConstantKind::Bytes(bytes), _) => return Ok(bytes[offset as usize].into()),
                (ConstantKind::Aggregate(parts), Type::Array { element, .. }) => {
                    (parts[(offset / size(*element)) as usize], offset % size(*element))
                }
                (ConstantKind::Aggregate(parts), Type::Struct { .. }) => {
                    let starts = &module.layout(ty).expect("it has a size").field_offsets;
                    let field = starts.partition_point(|&start| start <= offset) - 1;
                    (parts[field], offset - starts[field])
                }
                _ => return Ok(self.constant(id)?.byte(offset as u32)),
            };
        }
    }

    /// The error names what is not supported.
    pub fn constant(&self, id: ConstantId) -> Result<Datum, String> {
        self.nested(id, 0)
    }

    fn nested(&self, id: ConstantId, depth: u32) -> Result<Datum, String> {
        let (module, ty) = (self.module, self.module[id].ty);
        let width = Shape::of(module, ty)?.width();
        let join = |parts: &mut dyn Iterator<Item = ConstantId>| {
            Ok(Datum::join(parts.map(|part| self.nested(part, depth + 1)).collect::<Result<Vec<_>, String>>()?))
        };
        match &module[id].kind {
            _ if depth > MAX_DEPTH => Err("constants that nest so deeply".to_owned()),
            ConstantKind::Int(bits) | ConstantKind::Float(bits) => Ok(bits.clone().into()),
            ConstantKind::Zero => Ok(Bits::zero(width).into()),
            ConstantKind::Undef => Ok(Datum::undef(width)),
            ConstantKind::Poison => Ok(Datum::poison(width)),
            ConstantKind::Aggregate(members) => join(&mut members.iter().copied()),
            ConstantKind::Splat(lane) => join(&mut (0..module.types().lanes(ty)).map(|_| *lane)),
            ConstantKind::Bytes(bytes) => Ok(Bits::join(bytes.iter().map(|&byte| Bits::new(8, byte.into()))).into()),
            ConstantKind::Global(global) => match module.global(*global) {
                Global::Alias(alias) if !alias.ifunc => self.nested(alias.target, depth + 1),
                other => match self.addresses.get(global) {
                    Some(address) => Ok(Bits::new(width, address.clone()?.into()).into()),
                    None => Err(format!("the address of `@{}`", other.symbol().name)),
                },
            },
            ConstantKind::Expression(expression) => self.expression(expression, ty, depth),
            _ => Err("a constant of this kind".to_owned()),
        }
    }

    fn expression(&self, expression: &Expression, ty: TypeId, depth: u32) -> Result<Datum, String> {
        let module = self.module;
        let values: Vec<Datum> =
            expression.operands.iter().map(|&id| self.nested(id, depth + 1)).collect::<Result<_, _>>()?;
        let typed = expression.operands.iter().zip(&values);
        let operands: Vec<Operand> = typed.map(|(&id, value)| Operand { ty: module[id].ty, value }).collect();
        let binary = |op| {
            Some(Datum::apply(Operation::new(op, module.shape(ty).ok()?), &[&values[0], &values[1]], &Env::default()))
        };
        let value = match expression.op {
            ConstantOp::Cast(op) => cast(module, op, operands[0], ty),
            ConstantOp::GetElementPtr(stepped) => element_addresses(module, stepped, expression.flags, &operands, ty),
            ConstantOp::Binary(BinaryOp::Add) => binary(ops::Op::Add),
            ConstantOp::Binary(BinaryOp::Sub) => binary(ops::Op::Sub),
            ConstantOp::Binary(BinaryOp::Xor) => binary(ops::Op::Xor),
            _ => None,
        };
        value.ok_or_else(|| "a constant expression of this kind".to_owned())
    }
}
