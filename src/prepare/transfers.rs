//! `memcpy`, `memmove` and `memset` become loads and stores.

use super::build::{align_after, plain};
use crate::ir::{
    Access, BinaryOp, CastOp, Draft, Editor, InstId, Instruction, IntPredicate, Module, Outcome, Type, Value,
};
use crate::target::space;

/// The bytes of the widest access.
const CHUNK: u64 = 16;

/// The bytes that a copy loads before it stores them.
const BATCH: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Copy,
    Move,
    Fill,
}

impl Kind {
    fn of(module: &Module, instruction: &Instruction) -> Option<Self> {
        match module.intrinsic(instruction)? {
            "memcpy" | "memcpy.inline" => Some(Self::Copy),
            "memmove" => Some(Self::Move),
            "memset" | "memset.inline" => Some(Self::Fill),
            _ => None,
        }
    }

    /// The most bytes that need no loop. A move holds all of them in registers at once.
    fn straight_limit(self) -> u64 {
        match self {
            Self::Move => 128,
            Self::Copy | Self::Fill => 512,
        }
    }
}

pub fn is_transfer(module: &Module, instruction: &Instruction) -> bool {
    Kind::of(module, instruction).is_some()
}

/// Gives whether there were any.
pub fn expand(draft: &mut Draft) -> bool {
    let found = draft.function().instructions.iter().any(|instruction| is_transfer(draft.module(), instruction));
    if found {
        draft.edit(|editor| editor.rewrite(expand_one));
    }
    found
}

fn expand_one(editor: &mut Editor, id: InstId) -> Outcome {
    let instruction = &editor.function[id];
    let (Some(kind), Some(call), &[target, source, length, volatile]) =
        (Kind::of(editor.module, instruction), instruction.call(), instruction.arguments())
    else {
        return Outcome::Keep;
    };
    let transfer = Transfer {
        kind,
        target,
        source,
        aligns: [0, 1].map(|at| call.argument_attributes[at].number("align").unwrap_or(1)),
        volatile: editor.module.scalar_bits(volatile).is_some_and(|flag| !flag.is_zero()),
    };
    match editor.module.scalar_bits(length).map(|bits| bits.low_u64()) {
        Some(bytes) if bytes <= kind.straight_limit() => transfer.straight(editor, 0, bytes),
        _ if kind == Kind::Move && may_overlap(editor.space_of(target), editor.space_of(source)) => {
            let common =
                if editor.type_of(target) == editor.type_of(source) { editor.space_of(target) } else { space::FLAT };
            let (target, source) = (editor.cast_to_space(target, common), editor.cast_to_space(source, common));
            let is_upward = editor.compare(IntPredicate::Ule, target, source);
            editor.either(is_upward, |editor, is_upward| {
                transfer.in_loops(editor, length, is_upward);
                None
            });
        }
        _ => transfer.in_loops(editor, length, true),
    }
    Outcome::Remove
}

/// Whether two address spaces can hold the same byte.
pub fn may_overlap(one: u32, other: u32) -> bool {
    let is_apart = |space| matches!(space, space::LOCAL | space::PRIVATE);
    one == other || one == space::FLAT || other == space::FLAT || !is_apart(one) && !is_apart(other)
}

#[derive(Clone, Copy)]
struct Transfer {
    kind: Kind,
    target: Value,
    /// For a fill it is the byte.
    source: Value,
    /// Of the target and the source.
    aligns: [u64; 2],
    volatile: bool,
}

impl Transfer {
    fn straight(self, editor: &mut Editor, start: u64, end: u64) {
        let mut pieces = Vec::new();
        let mut at = start;
        while at < end {
            let size = [CHUNK, 12, 8, 4, 2].into_iter().find(|&size| size <= end - at).unwrap_or(1);
            pieces.push((at, size));
            at += size;
        }
        let batch = if self.kind == Kind::Move { usize::MAX } else { (BATCH / CHUNK) as usize };
        for pieces in pieces.chunks(batch) {
            let values: Vec<Value> = pieces.iter().map(|&(at, size)| self.read(editor, at, size)).collect();
            for (&(at, _), value) in pieces.iter().zip(values) {
                let pointer = editor.advance_within(self.target, at);
                editor.store(value, pointer, self.access(0, at));
            }
        }
    }

    fn access(self, side: usize, offset: u64) -> Access {
        Access { volatile: self.volatile, ..plain(align_after(self.aligns[side], offset)) }
    }

    fn read(self, editor: &mut Editor, at: u64, size: u64) -> Value {
        let ty = editor.type_of_size(size);
        if self.kind != Kind::Fill {
            let pointer = editor.advance_within(self.source, at);
            return Value::Instruction(editor.load(ty, pointer, self.access(1, at)));
        }
        if let Some(byte) = editor.module.scalar_bits(self.source) {
            return editor.bits(ty, byte.splat(size as u32));
        }
        let bytes = editor.vector(&vec![self.source; size as usize]);
        editor.cast(CastOp::Bitcast, bytes, ty)
    }

    /// Whole chunks and then single bytes, or the other way round from the end.
    fn in_loops(self, editor: &mut Editor, length: Value, is_upward: bool) {
        let spaces = [self.target, self.source].map(|value| editor.module.types().address_space(editor.type_of(value)));
        // The length fits in the narrower of the two address spaces.
        let width = spaces.into_iter().flatten().map(|space| editor.module.data_layout().index_width(space)).min();
        let index = editor.ty(Type::Int(width.unwrap_or(64)));
        let zero = editor.number(index, 0);
        let known = editor.module.scalar_bits(length).map(|bits| bits.low_u64());
        let length = editor.reinterpret(length, index);
        let whole = editor.with_number(BinaryOp::And, length, -(CHUNK as i64));
        for is_chunks in [is_upward, !is_upward] {
            match known {
                _ if is_chunks => self.in_loop(editor, [zero, whole], CHUNK, is_upward),
                Some(bytes) => self.straight(editor, bytes - bytes % CHUNK, bytes),
                None => self.in_loop(editor, [whole, length], 1, is_upward),
            }
        }
    }

    fn in_loop(self, editor: &mut Editor, [start, end]: [Value; 2], step: u64, is_upward: bool) {
        let (first, last) = if is_upward { (start, end) } else { (end, start) };
        let has_any = editor.compare(IntPredicate::Ne, start, end);
        let round = |editor: &mut Editor, position| {
            let next = editor.with_number(if is_upward { BinaryOp::Add } else { BinaryOp::Sub }, position, step as i64);
            let at = if is_upward { position } else { next };
            let target = editor.advance(self.target, at);
            let source = if self.kind == Kind::Fill { self.source } else { editor.advance(self.source, at) };
            let aligns = self.aligns.map(|align| align_after(align, step));
            Self { target, source, aligns, ..self }.straight(editor, 0, step);
            (next, editor.compare(IntPredicate::Ne, next, last), ())
        };
        editor.either(has_any, |editor, has_any| {
            if has_any {
                editor.repeat(first, round);
            }
            None
        });
    }
}
