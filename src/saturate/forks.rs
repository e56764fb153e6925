//! A function's blocks with at most two successors each: a `switch` becomes several.

use smallvec::{SmallVec, smallvec};

use crate::ir::{BlockId, Function, Instruction, Module, Op, Value};
use crate::ops::Bits;

/// A `switch` with more targets than this is halved by a comparison, and one with fewer tries each in turn.
const MAX_CHAIN: usize = 4;

/// What decides between two successors.
#[derive(Clone, Debug)]
pub enum Test {
    /// The value is true.
    Bit(Value),
    /// The value lies in one of the runs, each given by its first member and how many follow that.
    Among(Value, Vec<(Bits, u64)>),
    /// The value is less than the bound, unsigned.
    Below(Value, Bits),
}

impl Test {
    /// What is tested.
    pub fn value(&self) -> Value {
        let (Self::Bit(value) | Self::Among(value, _) | Self::Below(value, _)) = self;
        *value
    }
}

/// The end of a block.
#[derive(Clone, Debug)]
pub struct Fork {
    /// The block of the IR whose terminator this is a part of.
    pub source: BlockId,
    /// Present if there are two targets. The first is taken where it holds.
    pub test: Option<Test>,
    pub targets: SmallVec<[usize; 2]>,
}

struct Run {
    first: Bits,
    following: u64,
    target: usize,
}

/// One fork for each block of the IR, then the added ones.
pub fn forks(module: &Module, function: &Function) -> Vec<Fork> {
    let plain = |source| {
        let terminator = function.terminator(source);
        let mut targets: SmallVec<[usize; 2]> = terminator.labels.iter().take(2).map(|label| label.index()).collect();
        targets.dedup();
        Fork { source, test: (targets.len() == 2).then(|| Test::Bit(terminator.operands[0])), targets }
    };
    let mut forks: Vec<Fork> = function.block_ids().map(plain).collect();
    for source in function.block_ids() {
        let switch = function.terminator(source);
        if matches!(switch.op, Op::Switch) {
            forks[source.index()] = decide(switch, &runs(module, switch), &mut forks);
        }
    }
    forks
}

/// The cases that do not lead to the default, in order, with neighbours of one target joined.
fn runs(module: &Module, switch: &Instruction) -> Vec<Run> {
    let cases = switch.operands.iter().zip(&switch.labels).filter(|(_, label)| **label != switch.labels[0]);
    let run = |(&case, label): (&Value, &BlockId)| {
        Some(Run { first: module.scalar_bits(case)?.clone(), following: 0, target: label.index() })
    };
    let mut runs: Vec<Run> = cases.filter_map(run).collect();
    runs.sort_by_key(|run| run.first.to_u128());
    runs.dedup_by(|next, run| {
        let gap = next.first.to_u128().zip(run.first.to_u128()).map(|(next, first)| next - first);
        let joins = next.target == run.target && gap == Some(u128::from(run.following) + 1);
        run.following += u64::from(joins);
        joins
    });
    runs
}

fn decide(switch: &Instruction, runs: &[Run], forks: &mut Vec<Fork>) -> Fork {
    let (source, value) = (switch.block, switch.operands[0]);
    let mut targets: Vec<usize> = runs.iter().map(|run| run.target).collect();
    targets.sort_unstable();
    targets.dedup();
    let add = |fork: Fork, forks: &mut Vec<Fork>| match fork.targets[..] {
        [only] => only,
        _ => {
            forks.push(fork);
            forks.len() - 1
        }
    };
    if targets.len() > MAX_CHAIN && runs[0].first.width() <= 128 {
        let (below, above) = runs.split_at(runs.len() / 2);
        let targets = [below, above].map(|half| add(decide(switch, half, forks), forks));
        return Fork { source, test: Some(Test::Below(value, above[0].first.clone())), targets: targets.into() };
    }
    let default = Fork { source, test: None, targets: smallvec![switch.labels[0].index()] };
    targets.into_iter().rev().fold(default, |otherwise, target| {
        let own = runs.iter().filter(|run| run.target == target).map(|run| (run.first.clone(), run.following));
        Fork {
            source,
            test: Some(Test::Among(value, own.collect())),
            targets: smallvec![target, add(otherwise, forks)],
        }
    })
}
