//! An address as an earlier one plus a uniform distance, which takes fewer vector instructions than scaling its index.
//!
//! The two agree only if no index wraps round. The flags promise that wherever both accesses are made, so this is a way
//! to give an access its address, and no fact about a class.

use egg::Id;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Lifted;
use crate::ir::{self, BinaryOp, CastOp, Flags, Value};
use crate::ops::Op;
use crate::rules::Graph;
use crate::saturate::Point;
use crate::saturate::pointers::Base;
use crate::term::Builder;

/// How many operations of an index are looked into, and how many earlier accesses at.
const MAX_STEPS: u32 = 12;
const MAX_NEIGHBOURS: usize = 8;

/// A class, and whether it is extended with its sign.
type Factor = (Id, bool);

/// Multiples of factors, in the order of these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Terms(SmallVec<[(Factor, i64); 3]>);

impl Terms {
    fn add(&mut self, factor: Factor, scale: i64) {
        match self.0.binary_search_by_key(&factor, |&(own, _)| own) {
            Ok(at) => self.0[at].1 = self.0[at].1.wrapping_add(scale),
            Err(at) => self.0.insert(at, (factor, scale)),
        }
        self.0.retain(|&mut (_, scale)| scale != 0);
    }

    fn minus(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|&(factor, scale)| self.add(factor, scale.wrapping_neg()));
        self
    }
}

/// An address as a sum.
#[derive(Default)]
struct Linear {
    varying: Terms,
    uniform: Terms,
    constant: i64,
}

struct Neighbour {
    uniform: Terms,
    constant: i64,
    address: Id,
    point: Point,
}

/// The addresses so far.
#[derive(Default)]
pub struct Strides {
    /// By the part that differs between lanes.
    neighbours: HashMap<Terms, Vec<Neighbour>>,
    /// The distances that have been offered, which cost nothing more.
    distances: HashSet<(Terms, i64)>,
}

impl Lifted<'_> {
    /// The 64-bit address of the access being lifted, which is `whole`: `base` plus a constant.
    pub(super) fn near_earlier(&mut self, whole: Id, base: Base, constant: i64) -> Result<Id, String> {
        if self.is_uniform(whole) || !matches!(base, Base::Sum(_)) || !self.graph.settings.effort.polishes {
            return Ok(whole);
        }
        let Linear { varying, uniform, constant } = self.linear(base, constant)?;
        let earlier = self.strides.neighbours.get(&varying).into_iter().flatten().rev().take(MAX_NEIGHBOURS);
        let ways = earlier.filter(|it| self.skeleton.flow.is_available(it.point, self.point)).map(|it| {
            let (distance, bytes) = (uniform.clone().minus(&it.uniform), constant.wrapping_sub(it.constant));
            match distance.0.first().is_some_and(|&(_, scale)| scale < 0) {
                true => (it.address, Op::Sub, (Terms::default().minus(&distance), bytes.wrapping_neg())),
                false => (it.address, Op::Add, (distance, bytes)),
            }
        });
        let work = |distance: &(Terms, i64)| {
            let terms = distance.0.0.len() + usize::from(distance.1 != 0);
            (terms != 0, !self.strides.distances.contains(distance), terms)
        };
        let address = match ways.min_by_key(|(_, _, distance)| work(distance)) {
            None => whole,
            Some((address, _, (terms, 0))) if terms.0.is_empty() => address,
            Some((address, op, distance)) => {
                // A simple distance pays from its second use on, but no single access would choose to bring it in.
                let pays = work(&distance) <= (true, false, 2);
                let distance = self.distance(distance);
                let near = self.apply(op, address, &[address, distance]);
                if pays { near } else { self.graph.any_of(&[whole, near]) }
            }
        };
        let own = Neighbour { uniform, constant, address, point: self.point };
        self.strides.neighbours.entry(varying).or_default().push(own);
        Ok(address)
    }

    fn distance(&mut self, key: (Terms, i64)) -> Id {
        let mut sum = self.number(64, 0);
        for &((factor, signed), scale) in &key.0.0 {
            let term = self.scaled(factor, if signed { Op::Sext } else { Op::Zext }, scale.wrapping_abs(), 64);
            sum = self.apply(if scale < 0 { Op::Sub } else { Op::Add }, sum, &[sum, term]);
        }
        // Rules would fold its scaling into each sum, where it cannot be shared.
        let sum = self.add_number(sum, key.1);
        let sum = self.graph.any_of(&[sum]);
        self.strides.distances.insert(key);
        sum
    }

    fn linear(&mut self, mut base: Base, constant: i64) -> Result<Linear, String> {
        let (mut linear, mut steps) = (Linear { constant, ..Linear::default() }, MAX_STEPS);
        while let (Base::Sum(at), 1..) = (base, steps) {
            let sum = self.pointers.sums[at as usize];
            steps -= 1;
            self.add_index(&mut linear, (sum.index, sum.signed), sum.scale, &mut steps)?;
            base = sum.base;
        }
        let root = self.whole_sum(base, 64)?;
        self.add_term(&mut linear, (root, true), 1);
        Ok(linear)
    }

    fn add_term(&self, linear: &mut Linear, (class, signed): Factor, scale: i64) {
        let terms = if self.is_uniform(class) { &mut linear.uniform } else { &mut linear.varying };
        terms.add((self.graph.canonical(class), signed || self.graph.width(class) >= 64), scale);
    }

    /// Adds a multiple of an index, with the uniform addends and the constant factors taken out of it.
    fn add_index(
        &mut self,
        linear: &mut Linear,
        (index, signed): (Value, bool),
        scale: i64,
        steps: &mut u32,
    ) -> Result<(), String> {
        let class = self.single(index)?;
        let (flow, width) = (&self.skeleton.flow, self.graph.width(class));
        // From outside its loop, an instruction's operands could only be had through more phis.
        let is_near = |inner: &&ir::Instruction| {
            flow.position(inner.block).is_some_and(|made| flow.stays_in_loop(made, self.block()))
        };
        let inner = (if let Value::Instruction(id) = index { Some(&self.function[id]) } else { None })
            .filter(is_near)
            .filter(|_| *steps > 0 && width <= 64);
        let Some(inner) = inner else {
            self.add_term(linear, (class, signed), scale);
            return Ok(());
        };
        *steps -= 1;
        let is_exact = width == 64 || inner.flags.contains(if signed { Flags::NSW } else { Flags::NUW });
        let number = inner.operands.get(1).and_then(|&operand| self.module.scalar_bits(operand));
        let number = number.map(|bits| if signed { bits.sext(64) } else { bits.zext(64) }.low_u64() as i64);
        match (&inner.op, number, &inner.operands[..]) {
            (ir::Op::Cast(CastOp::SExt), _, &[narrow]) if signed || width == 64 => {
                self.add_index(linear, (narrow, true), scale, steps)
            }
            (ir::Op::Cast(CastOp::ZExt), _, &[narrow]) => self.add_index(linear, (narrow, false), scale, steps),
            (ir::Op::Binary(BinaryOp::Add), Some(number), &[other, _]) if is_exact => {
                linear.constant = linear.constant.wrapping_add(number.wrapping_mul(scale));
                self.add_index(linear, (other, signed), scale, steps)
            }
            (ir::Op::Binary(BinaryOp::Mul), Some(number), &[other, _]) if is_exact => {
                self.add_index(linear, (other, signed), scale.wrapping_mul(number), steps)
            }
            (ir::Op::Binary(BinaryOp::Shl), Some(number), &[other, _])
                if is_exact && (0..width.into()).contains(&number) =>
            {
                self.add_index(linear, (other, signed), scale << number, steps)
            }
            (ir::Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), _, &[a, b])
                if is_exact && self.has_uniform([a, b])? =>
            {
                self.add_index(linear, (a, signed), scale, steps)?;
                self.add_index(
                    linear,
                    (b, signed),
                    if *op == BinaryOp::Add { scale } else { scale.wrapping_neg() },
                    steps,
                )
            }
            _ => {
                self.add_term(linear, (class, signed), scale);
                Ok(())
            }
        }
    }

    fn has_uniform(&mut self, [a, b]: [Value; 2]) -> Result<bool, String> {
        Ok([self.single(a)?, self.single(b)?].into_iter().any(|class| self.is_uniform(class)))
    }
}
