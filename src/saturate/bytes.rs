//! Where each byte of a word comes from. However it was shifted and masked there, one `v_perm_b32` can fetch it from
//! two words, and a run of bytes can be written in place.

use egg::{Id, Language};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Saturator;
use super::node::{Head, Node};
use crate::ops::{Bits, Op, Operation, Type};
use crate::target::Isa;
use crate::term::Builder;

/// How many operations a byte is followed through.
const MAX_DEPTH: u32 = 24;

/// The selectors of `v_perm_b32` beyond those of the eight bytes.
const SIGNS: u32 = 8;
const ZERO: u32 = 12;
const ONES: u32 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Byte {
    Zero,
    Ones,
    /// A class, and the byte's position there.
    Of(Id, u32),
    /// The top bit of such a byte, repeated.
    SignOf(Id, u32),
}

type Bytes = SmallVec<[Byte; 4]>;

/// The bytes that have been followed so far.
#[derive(Default)]
pub struct Origins(HashMap<(Id, u32), Byte>);

impl Saturator<'_> {
    /// Adds the ways to gather the bytes of a node that joins several.
    pub(super) fn gather_bytes(&mut self, class: Id, node: &Node, origins: &mut Origins) {
        let (Head::Op(Operation { op, .. }), class) = (node.head, self.graph.find(class)) else { return };
        let width = self.width(class);
        // A mask that leaves bytes apart may hide the ones that are mixed.
        let is_spaced =
            |mask: &Id| self.as_constant(*mask).is_some_and(|bits| matches!(bits.low_u64(), 0x00ff_00ff | 0xff00_ff00));
        let joins = matches!(op, Op::Or | Op::Concat | Op::Bswap | Op::Zext | Op::Sext)
            || op == Op::And && node.children().iter().any(is_spaced);
        if !joins || !matches!(width, 16 | 24 | 32) {
            return;
        }
        let step = |this: &Self, at| {
            this.byte_of_node(node, at, &mut |side, at| this.byte(side, at, &mut Origins::default(), 0))
        };
        let Some(nearest) = (0..width / 8).map(|at| step(self, at)).collect::<Option<Bytes>>() else { return };
        let furthest: Bytes = (0..width / 8).map(|at| self.byte(class, at, origins, MAX_DEPTH)).collect();
        if matches!(op, Op::Or | Op::Bswap) {
            self.write_in_place(class, &furthest);
        }
        if self.permute(class, &furthest) {
            return;
        }
        // With more than two words, one side is taken as it is.
        for side in node.children().iter().map(|&side| self.graph.find(side)).collect::<SmallVec<[Id; 2]>>() {
            let pick = |(&near, &far): (&Byte, &Byte)| {
                if matches!(near, Byte::Of(from, _) if from == side) { near } else { far }
            };
            self.permute(class, &nearest.iter().zip(&furthest).map(pick).collect::<Bytes>());
        }
    }

    /// The oldest byte that one is known to equal, within so many operations.
    fn byte(&self, class: Id, at: u32, origins: &mut Origins, depth: u32) -> Byte {
        let class = self.graph.find(class);
        let own = match self.class(class).facts.slice(8 * at, 8).known().and_then(|known| known.value()) {
            Some(0) => return Byte::Zero,
            Some(0xff) => return Byte::Ones,
            _ => Byte::Of(class, at),
        };
        if depth == 0 {
            return own;
        }
        if let Some(&known) = origins.0.get(&(class, at)) {
            return known;
        }
        // A class may lead back to itself.
        origins.0.insert((class, at), own);
        let mut follow = |operand, at| self.byte(operand, at, origins, depth - 1);
        let age = |byte: &Byte| match *byte {
            Byte::Of(class, _) | Byte::SignOf(class, _) => Some(class),
            _ => None,
        };
        let others = self.timely_nodes(class).filter_map(|node| self.byte_of_node(node, at, &mut follow));
        let oldest = others.chain([own]).min_by_key(age).unwrap_or(own);
        origins.0.insert((class, at), oldest);
        oldest
    }

    /// A byte of a node's result, if it is a byte of an operand.
    fn byte_of_node(&self, node: &Node, at: u32, follow: &mut dyn FnMut(Id, u32) -> Byte) -> Option<Byte> {
        let (Head::Op(Operation { op, ty, parameter }), operands) = (node.head, node.children()) else { return None };
        let whole_bytes = |bits: u32| bits.is_multiple_of(8).then_some(bits / 8);
        let (first, count) = (operands[0], self.width(operands[0]) / 8);
        let amount = |operand: usize| {
            let bits = self.as_constant(operands[operand])?.to_u128().filter(|&bits| bits < ty.width().into())?;
            whole_bytes(ty.width()).and(whole_bytes(bits as u32))
        };
        let sign = |byte| if let Byte::Of(class, at) = byte { Byte::SignOf(class, at) } else { byte };
        Some(match op {
            Op::And | Op::Or | Op::Xor => {
                let neutral = if op == Op::And { Byte::Ones } else { Byte::Zero };
                let other =
                    (0..2).find(|&side| self.byte(operands[side], at, &mut Origins::default(), 0) == neutral)?;
                follow(operands[1 - other], at)
            }
            _ if ty.lanes() > 1 => return None,
            Op::Slice => follow(first, whole_bytes(parameter)? + at),
            Op::Concat | Op::Zext | Op::Sext if at < count => follow(first, at),
            Op::Concat => follow(operands[1], at - whole_bytes(self.width(first))?),
            Op::Sext => sign(follow(first, whole_bytes(self.width(first))? - 1)),
            Op::Zext => whole_bytes(self.width(first)).map(|_| Byte::Zero)?,
            Op::Bswap => follow(first, count - 1 - at),
            Op::Shl => follow(first, at.checked_sub(amount(1)?)?),
            Op::Lshr | Op::Ashr => match at + amount(1)? {
                from if from < count => follow(first, from),
                _ if op == Op::Ashr => sign(follow(first, count - 1)),
                _ => Byte::Zero,
            },
            Op::Fshr => match at + amount(2)? {
                from if from < count => follow(operands[1], from),
                from => follow(first, from - count),
            },
            _ => return None,
        })
    }

    /// Adds `v_perm_b32` to a class. Returns whether the bytes are of at most two words.
    fn permute(&mut self, class: Id, bytes: &[Byte]) -> bool {
        let (mut words, mut selectors) = (SmallVec::<[(Id, u32); 4]>::new(), 0);
        for (&byte, shift) in bytes.iter().zip((0..).step_by(8)) {
            let mut position = |from: Id, at: u32| {
                words.extend(Some((from, at / 4)).filter(|word| !words.contains(word)));
                4 * u32::from(words[0] != (from, at / 4)) + at % 4
            };
            selectors |= match byte {
                Byte::Of(from, _) | Byte::SignOf(from, _) if from == class => return true,
                Byte::Zero => ZERO,
                Byte::Ones => ONES,
                Byte::Of(from, at) => position(from, at),
                Byte::SignOf(from, at) if at % 2 == 1 => SIGNS + position(from, at) / 2,
                Byte::SignOf(..) => return true,
            } << shift;
        }
        let (&[low] | &[low, _]) = &words[..] else { return words.is_empty() };
        let [high, low] = [words[words.len() - 1], low]
            .map(|(from, word)| self.slice(from, 32 * word, (self.width(from) - 32 * word).min(32)));
        let operands = [high, low, self.constant(Bits::new(32, selectors.into()))];
        let node = self.machine_node(Isa::get().required("v_perm_b32").id, 0, self.width(class), &operands);
        node.inspect(|&node| self.attach_node(class, node));
        true
    }

    /// Makes a class the concatenation of its runs of bytes.
    fn write_in_place(&mut self, class: Id, bytes: &[Byte]) {
        let continues = |a: &Byte, b: &Byte| match (*a, *b) {
            (Byte::Of(from, at), Byte::Of(other, next)) => (from, at + 1) == (other, next) && !next.is_multiple_of(4),
            _ => a == b,
        };
        let is_unfit =
            |byte: &Byte| matches!(byte, Byte::SignOf(..)) || matches!(byte, &Byte::Of(from, _) if from == class);
        if bytes.iter().any(is_unfit) {
            return;
        }
        let mut joined: Option<Id> = None;
        for run in bytes.chunk_by(continues) {
            let width = 8 * run.len() as u32;
            let piece = match run[0] {
                Byte::Of(from, at) => self.slice(from, 8 * at, width),
                Byte::Ones => self.constant(Bits::ones(width)),
                _ => self.constant(Bits::zero(width)),
            };
            joined = Some(joined.map_or(piece, |low| {
                self.add(Operation::new(Op::Concat, Type::scalar(self.width(low) + width)), &[low, piece])
            }));
        }
        joined.inspect(|&joined| _ = self.graph.union(class, joined));
    }
}
