//! Atomic operations that the hardware lacks become those that it has.

use super::build::{plain, store_size};
use crate::ir::{
    Access, AtomicOrdering, BinaryOp, CastOp, Draft, Editor, Function, InstId, Instruction, IntPredicate, Module, Op,
    Outcome, RmwOp, Type, TypeId, Value,
};
use crate::source::Fault;
use crate::target::{Processor, space};

const WORD: u64 = 4;

/// No other lane can see private memory. Gives whether anything there was atomic.
pub fn make_private_plain(draft: &mut Draft) -> bool {
    let is_private = |module: &Module, function: &Function, instruction: &Instruction| {
        Atomic::of(module, function, instruction).is_some_and(|atomic| atomic.space == space::PRIVATE)
    };
    let found = draft.function().instructions.iter().any(|it| is_private(draft.module(), draft.function(), it));
    if found {
        draft.edit(|editor| {
            editor.rewrite(|editor, id| match is_private(editor.module, editor.function, &editor.function[id]) {
                true => as_plain(editor, &editor.function[id].clone()).map_or(Outcome::Remove, Outcome::Replace),
                false => Outcome::Keep,
            });
        });
    }
    found
}

/// Gives whether any operation changed.
pub fn expand(draft: &mut Draft, processor: &Processor) -> Result<bool, Fault> {
    let (module, function) = (draft.module(), draft.function());
    let mut found = false;
    for instruction in &function.instructions {
        let Some(atomic) = Atomic::of(module, function, instruction) else { continue };
        if atomic.size > 2 * WORD || !atomic.size.is_power_of_two() || atomic.align < atomic.size {
            let Atomic { size, align, .. } = atomic;
            return Err(instruction
                .span
                .fault(format!("an atomic access of {size} bytes that are aligned to {align}")));
        }
        processor.ordering_of(module, function, instruction).map_err(|construct| instruction.span.fault(construct))?;
        if matches!(atomic.space, space::CONSTANT | space::CONSTANT_32) && !matches!(instruction.op, Op::Load(_)) {
            return Err(instruction.span.fault("an atomic write to constant memory"));
        }
        found |= needs_expansion(module, function, instruction, processor);
    }
    if found {
        draft.edit(|editor| {
            editor.rewrite(|editor, id| {
                if !needs_expansion(editor.module, editor.function, &editor.function[id], processor) {
                    return Outcome::Keep;
                }
                expand_one(editor, &editor.function[id].clone(), processor).map_or(Outcome::Remove, Outcome::Replace)
            });
        });
    }
    Ok(found)
}

struct Atomic {
    space: u32,
    size: u64,
    align: u64,
}

impl Atomic {
    fn of(module: &Module, function: &Function, instruction: &Instruction) -> Option<Self> {
        let align = instruction.op.access().filter(|access| access.ordering.is_some())?.align;
        let space = module
            .types()
            .address_space(module.type_of(function, instruction.operands[instruction.pointer_operand()?]))?;
        Some(Self { space, size: store_size(module, module.accessed_type(function, instruction)?), align })
    }
}

fn needs_expansion(module: &Module, function: &Function, instruction: &Instruction, processor: &Processor) -> bool {
    let Some(Atomic { size, .. }) = Atomic::of(module, function, instruction) else { return false };
    match instruction.op {
        Op::Load(_) | Op::Store(_) => {
            !processor.has_feature("gfx9") && may_be_wide_and_private(module, function, instruction, processor)
        }
        _ if size < WORD || may_be_wide_and_private(module, function, instruction, processor) => true,
        Op::AtomicRmw(..) => processor.native_atomic(module, function, instruction).is_none(),
        _ => false,
    }
}

/// Scratch memory keeps each word of a lane apart from the next, so a flat atomic on two words does not work there.
fn may_be_wide_and_private(
    module: &Module,
    function: &Function,
    instruction: &Instruction,
    processor: &Processor,
) -> bool {
    let excluded = instruction.attachments.get("noalias.addrspace").map_or(&[][..], |node| module.tuple(node));
    let bound = |node| module.metadata_bits(node).map_or(0, |bits| bits.low_u64());
    let excludes = |&[start, end]: &[_; 2]| (bound(start)..bound(end)).contains(&space::PRIVATE.into());
    Atomic::of(module, function, instruction).is_some_and(|atomic| atomic.space == space::FLAT && atomic.size > WORD)
        && !excluded.as_chunks().0.iter().any(excludes)
        && processor.knows_apertures(function)
}

/// Gives the result, unless it is a store.
fn expand_one(editor: &mut Editor, atomic: &Instruction, processor: &Processor) -> Option<Value> {
    if !may_be_wide_and_private(editor.module, editor.function, atomic, processor) {
        return Some(as_shared(editor, atomic, processor));
    }
    let pointer = atomic.pointer_operand().expect("it reaches memory");
    let is_private = editor.call("amdgcn.is.private", TypeId::I1, &[atomic.operands[pointer]]);
    editor.either(is_private, |editor, is_private| match atomic.op {
        _ if is_private => {
            let mut private = atomic.clone();
            private.operands[pointer] = editor.cast_to_space(atomic.operands[pointer], space::PRIVATE);
            as_plain(editor, &private)
        }
        Op::Load(_) | Op::Store(_) => {
            Some(editor.value(atomic.op.clone(), atomic.ty, &atomic.operands)).filter(|_| atomic.ty != TypeId::VOID)
        }
        _ => Some(as_shared(editor, atomic, processor)),
    })
}

/// Gives the result, unless it is a store.
fn as_plain(editor: &mut Editor, atomic: &Instruction) -> Option<Value> {
    let access = atomic.op.access().map(|access| Access { volatile: access.volatile, ..plain(access.align) })?;
    let ty = editor.module.accessed_type(editor.function, atomic)?;
    let operands = &atomic.operands;
    if let Op::Store(_) = atomic.op {
        editor.store(operands[0], operands[1], access);
        return None;
    }
    let old = Value::Instruction(editor.load(ty, operands[0], access.clone()));
    let (new, result) = match atomic.op {
        Op::AtomicRmw(op, _) => (apply(editor, op, old, operands[1]), old),
        Op::CmpXchg { .. } => {
            let is_equal = editor.compare(IntPredicate::Eq, old, operands[1]);
            (editor.select(is_equal, operands[2], old), editor.aggregate(atomic.ty, &[old, is_equal]))
        }
        _ => return Some(old),
    };
    editor.store(new, operands[0], access);
    Some(result)
}

/// An `atomicrmw` or `cmpxchg` on memory that others can see.
fn as_shared(editor: &mut Editor, atomic: &Instruction, processor: &Processor) -> Value {
    let cell = Cell::of(editor, atomic);
    match atomic.op {
        Op::AtomicRmw(op, _) => {
            if cell.shift.is_none() && processor.native_atomic(editor.module, editor.function, atomic).is_some() {
                return Value::Instruction(emit_copy(editor, atomic));
            }
            if cell.shift.is_none() && processor.is_atomic_in_each_space(editor.module, editor.function, atomic) {
                return by_space(editor, atomic);
            }
            match (op, cell.shift) {
                (RmwOp::And | RmwOp::Or | RmwOp::Xor, Some(_)) => {
                    // The other bytes of the word get the operand that changes nothing.
                    let neutral = editor.number(cell.word, if op == RmwOp::And { -1 } else { 0 });
                    let operands =
                        [cell.pointer, cell.insert(editor, neutral, atomic.operands[1])].into_iter().collect();
                    let mut wide = atomic.clone();
                    (wide.op, wide.ty, wide.operands) =
                        (Op::AtomicRmw(op, Box::new(cell.access.clone())), cell.word, operands);
                    let old = as_shared(editor, &wide, processor);
                    cell.extract(editor, old)
                }
                _ => cell.update_in_loop(editor, op, atomic.operands[1]),
            }
        }
        Op::CmpXchg { failure, .. } if cell.shift.is_some() => cell.exchange_part(editor, atomic, failure),
        _ => Value::Instruction(emit_copy(editor, atomic)),
    }
}

/// A flat atomic as the one of the memory that its address lies in.
fn by_space(editor: &mut Editor, atomic: &Instruction) -> Value {
    let within = |editor: &mut Editor, address_space| {
        let mut narrowed = atomic.clone();
        narrowed.operands[0] = editor.cast_to_space(atomic.operands[0], address_space);
        match address_space {
            space::PRIVATE => as_plain(editor, &narrowed),
            _ => Some(Value::Instruction(emit_copy(editor, &narrowed))),
        }
    };
    let is_local = editor.call("amdgcn.is.shared", TypeId::I1, &atomic.operands[..1]);
    let result = editor.either(is_local, |editor, is_local| {
        if is_local {
            return within(editor, space::LOCAL);
        }
        let is_private = editor.call("amdgcn.is.private", TypeId::I1, &atomic.operands[..1]);
        editor.either(is_private, |editor, is_private| {
            within(editor, if is_private { space::PRIVATE } else { space::GLOBAL })
        })
    });
    result.expect("all arms have a result")
}

pub(super) fn emit_copy(editor: &mut Editor, atomic: &Instruction) -> InstId {
    let id = editor.emit(atomic.op.clone(), atomic.ty, &atomic.operands);
    editor.instruction(id).attachments = atomic.attachments.clone();
    id
}

/// The word, or the two words, that hold an atomic value.
struct Cell {
    pointer: Value,
    access: Access,
    word: TypeId,
    /// The type of the value.
    ty: TypeId,
    /// The first bit of a value that is narrower than the word.
    shift: Option<Value>,
}

impl Cell {
    fn of(editor: &mut Editor, atomic: &Instruction) -> Self {
        let (pointer, ty) = (atomic.operands[0], editor.type_of(atomic.operands[1]));
        let (access, size) = (atomic.op.access().expect("it is atomic").clone(), store_size(editor.module, ty));
        let (pointer, shift) = match access.align {
            _ if size >= WORD => (pointer, None),
            WORD.. => (pointer, Some(editor.number(TypeId::I32, 0))),
            _ => {
                let address = editor.cast(CastOp::PtrToInt, pointer, TypeId::I32);
                let byte = editor.with_number(BinaryOp::And, address, WORD as i64 - 1);
                let back = editor.with_number(BinaryOp::Mul, byte, -1);
                (editor.advance(pointer, back), Some(editor.with_number(BinaryOp::Shl, byte, 3)))
            }
        };
        let access = Access { align: access.align.max(WORD), ..access };
        Self { pointer, access, word: editor.type_of_size(size.max(WORD)), ty, shift }
    }

    fn extract(&self, editor: &mut Editor, word: Value) -> Value {
        let low = self.shift.map_or(word, |shift| editor.binary(BinaryOp::LShr, word, shift));
        editor.reinterpret(low, self.ty)
    }

    fn insert(&self, editor: &mut Editor, word: Value, value: Value) -> Value {
        let value = editor.reinterpret(value, self.word);
        let Some(shift) = self.shift else { return value };
        let ones = editor.number(self.word, (1 << editor.width(self.ty)) - 1);
        let (mask, value) = (editor.binary(BinaryOp::Shl, ones, shift), editor.binary(BinaryOp::Shl, value, shift));
        let others = editor.with_number(BinaryOp::Xor, mask, -1);
        let others = editor.binary(BinaryOp::And, word, others);
        editor.binary(BinaryOp::Or, others, value)
    }

    /// A first guess at the contents. A wrong one costs a round of the loop.
    fn guess(&self, editor: &mut Editor) -> Value {
        Value::Instruction(editor.load(self.word, self.pointer, plain(self.access.align)))
    }

    /// Gives what was there, and whether it was `expected`.
    fn exchange(&self, editor: &mut Editor, expected: Value, new: Value, failure: AtomicOrdering) -> (Value, Value) {
        let ty = editor.ty(Type::Struct { name: None, fields: [self.word, TypeId::I1].into(), packed: false });
        let op = Op::CmpXchg { access: Box::new(self.access.clone()), failure, weak: false };
        let pair = editor.value(op, ty, &[self.pointer, expected, new]);
        (editor.member(pair, 0), editor.member(pair, 1))
    }

    fn update_in_loop(&self, editor: &mut Editor, op: RmwOp, operand: Value) -> Value {
        let guess = self.guess(editor);
        let found = editor.repeat(guess, |editor, expected| {
            let old = self.extract(editor, expected);
            let new = apply(editor, op, old, operand);
            let new = self.insert(editor, expected, new);
            let (found, succeeded) = self.exchange(editor, expected, new, AtomicOrdering::Monotonic);
            (found, editor.with_number(BinaryOp::Xor, succeeded, 1), found)
        });
        self.extract(editor, found)
    }

    /// Tries again only while the exchange fails for the other bytes of the word.
    fn exchange_part(&self, editor: &mut Editor, atomic: &Instruction, failure: AtomicOrdering) -> Value {
        let guess = self.guess(editor);
        let result = editor.repeat(guess, |editor, word| {
            let [expected, new] = [1, 2].map(|at| self.insert(editor, word, atomic.operands[at]));
            let (found, succeeded) = self.exchange(editor, expected, new, failure);
            let old = self.extract(editor, found);
            let is_expected = editor.compare(IntPredicate::Eq, old, atomic.operands[1]);
            (found, editor.binary(BinaryOp::Xor, is_expected, succeeded), [old, succeeded])
        });
        editor.aggregate(atomic.ty, &result)
    }
}

/// What an `atomicrmw` leaves in memory.
pub(super) fn apply(editor: &mut Editor, op: RmwOp, old: Value, operand: Value) -> Value {
    let ty = editor.type_of(old);
    let call = |editor: &mut Editor, intrinsic| editor.call(intrinsic, ty, &[old, operand]);
    match op {
        RmwOp::Xchg => operand,
        RmwOp::Add => editor.binary(BinaryOp::Add, old, operand),
        RmwOp::Sub => editor.binary(BinaryOp::Sub, old, operand),
        RmwOp::And => editor.binary(BinaryOp::And, old, operand),
        RmwOp::Or => editor.binary(BinaryOp::Or, old, operand),
        RmwOp::Xor => editor.binary(BinaryOp::Xor, old, operand),
        RmwOp::FAdd => editor.binary(BinaryOp::FAdd, old, operand),
        RmwOp::FSub => editor.binary(BinaryOp::FSub, old, operand),
        RmwOp::Max => call(editor, "smax"),
        RmwOp::Min => call(editor, "smin"),
        RmwOp::UMax => call(editor, "umax"),
        RmwOp::UMin => call(editor, "umin"),
        RmwOp::FMax => call(editor, "maxnum"),
        RmwOp::FMin => call(editor, "minnum"),
        RmwOp::FMaximum => call(editor, "maximum"),
        RmwOp::FMinimum => call(editor, "minimum"),
        RmwOp::USubSat => call(editor, "usub.sat"),
        RmwOp::Nand => {
            let both = editor.binary(BinaryOp::And, old, operand);
            editor.with_number(BinaryOp::Xor, both, -1)
        }
        RmwOp::UIncWrap => {
            let (wraps, zero) = (editor.compare(IntPredicate::Uge, old, operand), editor.number(ty, 0));
            let next = editor.with_number(BinaryOp::Add, old, 1);
            editor.select(wraps, zero, next)
        }
        RmwOp::UDecWrap => {
            // Zero wraps round to the greatest number, which is not below any operand.
            let previous = editor.with_number(BinaryOp::Sub, old, 1);
            editor.call("umin", ty, &[previous, operand])
        }
        RmwOp::USubCond => {
            let (fits, rest) =
                (editor.compare(IntPredicate::Uge, old, operand), editor.binary(BinaryOp::Sub, old, operand));
            editor.select(fits, rest, old)
        }
    }
}
