//! Which allocas are only loaded and stored, and where.

use crate::ir::{BlockId, CastOp, Function, InstId, Instruction, Module, Op, Type, TypeId, Value};
use crate::prepare::build::store_size;

/// Offsets wrap in this many bits.
const POINTER_BITS: u32 = 32;

/// The most bytes of one access that are taken apart.
const WIDEST_ACCESS: u64 = 1024;

/// An alloca whose address goes nowhere.
pub struct Alloca {
    pub id: InstId,
    pub size: u64,
    /// The greatest power of two that the offsets of each access differ by multiples of, unless all are constant.
    pub stride: Option<u64>,
    pub uses: Vec<Use>,
    /// The instructions that compute pointers into it.
    pub pointers: Vec<InstId>,
}

/// A load or a store.
pub struct Use {
    pub id: InstId,
    pub is_store: bool,
    pub ty: TypeId,
    /// If it varies, this is right only modulo the stride.
    pub offset: i64,
    pub varies: bool,
    pub size: u64,
}

impl Use {
    pub fn end(&self) -> i64 {
        self.offset + self.size as i64
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pointer {
    /// Nothing flows into it yet.
    Unset,
    /// Into one alloca, at an offset of which the low bits are known.
    Into {
        alloca: usize,
        offset: i32,
        known_bits: u32,
    },
    Other,
}

impl Pointer {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, it) | (it, Self::Unset) => it,
            (
                Self::Into { alloca, offset, known_bits },
                Self::Into { alloca: second, offset: at, known_bits: bits },
            ) if alloca == second => {
                Self::Into { alloca, offset, known_bits: known_bits.min(bits).min((offset ^ at).trailing_zeros()) }
            }
            _ => Self::Other,
        }
    }

    fn alloca(self) -> Option<usize> {
        if let Self::Into { alloca, .. } = self { Some(alloca) } else { None }
    }
}

pub fn promotable_allocas(module: &Module, function: &Function) -> Vec<Alloca> {
    let found = function[BlockId::ENTRY].instructions().filter_map(|id| {
        Some(Alloca { id, size: size(module, &function[id])?, stride: None, uses: Vec::new(), pointers: Vec::new() })
    });
    let mut allocas: Vec<Alloca> = found.collect();
    if allocas.is_empty() {
        return allocas;
    }
    let pointers = trace(module, function, &allocas);
    let pointer = |value: Value| if let Value::Instruction(id) = value { pointers[id.index()] } else { Pointer::Other };
    let mut escapes = vec![false; allocas.len()];
    for id in function.instruction_ids() {
        let instruction = &function[id];
        for (at, &operand) in instruction.operands.iter().enumerate() {
            let Pointer::Into { alloca, offset, known_bits } = pointer(operand) else { continue };
            let is_same = |other: &Value| pointer(*other).alloca() == Some(alloca);
            let accessed =
                plain_access(module, function, instruction).filter(|_| instruction.pointer_operand() == Some(at));
            if let Some(ty) = accessed {
                let (is_store, varies, size) = (at == 1, known_bits < POINTER_BITS, store_size(module, ty));
                let alloca = &mut allocas[alloca];
                alloca.uses.push(Use { id, is_store, ty, offset: offset.into(), varies, size });
                if varies {
                    alloca.stride = Some(alloca.stride.unwrap_or(alloca.size.next_power_of_two()).min(1 << known_bits));
                }
            } else if is_same(&Value::Instruction(id)) {
                allocas[alloca].pointers.push(id);
            } else {
                escapes[alloca] |= !(matches!(instruction.op, Op::ICmp(_)) && instruction.operands.iter().all(is_same));
            }
        }
    }
    let is_promotable = |(alloca, escapes): &(Alloca, bool)| !escapes && alloca.size > 0 && !alloca.uses.is_empty();
    allocas.into_iter().zip(escapes).filter(is_promotable).map(|(alloca, _)| alloca).collect()
}

fn size(module: &Module, instruction: &Instruction) -> Option<u64> {
    let Op::Alloca { allocated, .. } = instruction.op else { return None };
    let count = instruction.operands.first().map_or(Some(1), |&count| module.scalar_bits(count)?.to_u128())?;
    let size = u32::try_from(count.checked_mul(module.layout(allocated)?.size.into())?).ok()?;
    (module.bit_width(instruction.ty) == Some(POINTER_BITS)).then_some(size.into())
}

/// The type of a load or store that a register can stand in for.
fn plain_access(module: &Module, function: &Function, instruction: &Instruction) -> Option<TypeId> {
    let (Op::Load(access) | Op::Store(access)) = &instruction.op else { return None };
    let ty = module.accessed_type(function, instruction)?;
    (!access.volatile && module.shape(ty).is_ok() && store_size(module, ty) <= WIDEST_ACCESS).then_some(ty)
}

/// What each instruction points into. A pointer changes at most once for each of its bits.
fn trace(module: &Module, function: &Function, allocas: &[Alloca]) -> Vec<Pointer> {
    let mut users = vec![Vec::new(); function.instructions.len()];
    let mut pending: Vec<(InstId, Pointer)> = Vec::new();
    let start = |(alloca, it): (usize, &Alloca)| (it.id, Pointer::Into { alloca, offset: 0, known_bits: POINTER_BITS });
    pending.extend(allocas.iter().enumerate().map(start));
    for id in function.instruction_ids().filter(|&id| matches!(module[function[id].ty], Type::Pointer(_))) {
        let operands = &function[id].operands[..];
        let sources = match function[id].op {
            Op::GetElementPtr(_) | Op::Cast(CastOp::Bitcast) => &operands[..1],
            // A flat pointer that is only compared, as in a loop over a range, need not keep the alloca in memory.
            Op::Cast(CastOp::AddrSpaceCast) if function[id].ty == TypeId::PTR => operands,
            Op::Select => &operands[1..],
            Op::Phi => operands,
            _ if allocas.binary_search_by_key(&id, |alloca| alloca.id).is_ok() => continue,
            _ => &[],
        };
        pending.extend(sources.is_empty().then_some((id, Pointer::Other)));
        for &source in sources {
            match source {
                Value::Instruction(source) => users[source.index()].push(id),
                Value::Constant(constant) if module.is_undefined(constant) => {}
                _ => pending.push((id, Pointer::Other)),
            }
        }
    }
    let mut pointers = vec![Pointer::Unset; function.instructions.len()];
    while let Some((id, arriving)) = pending.pop() {
        let joined = pointers[id.index()].join(advanced(module, &function[id], arriving));
        if std::mem::replace(&mut pointers[id.index()], joined) != joined {
            pending.extend(users[id.index()].iter().map(|&user| (user, joined)));
        }
    }
    pointers
}

/// What an instruction makes of a pointer that it reads.
fn advanced(module: &Module, instruction: &Instruction, pointer: Pointer) -> Pointer {
    let (&Op::GetElementPtr(ty), Pointer::Into { alloca, offset, known_bits }) = (&instruction.op, pointer) else {
        return pointer;
    };
    module.offset(ty, instruction.operands[1..].iter().copied()).map_or(Pointer::Other, |step| Pointer::Into {
        alloca,
        offset: offset.wrapping_add(step.constant as i32),
        known_bits: step.scaled.iter().fold(known_bits, |bits, (_, stride)| bits.min(stride.trailing_zeros())),
    })
}
