//! Control flow by masks. The wave runs every block in order, with EXEC set to the lanes that have come to it, and
//! goes round a loop again while any lane has taken a back edge.

use super::code::{Action, Argument, Block, Code, Op, Virtual};
use crate::saturate::{Flow, Skeleton};
use crate::target::{Encoding, Inline, Isa};

/// How the lanes that take some edges get into EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    /// There is one edge, from the code just before, which sets EXEC itself.
    Direct,
    /// They are the lanes that ran an earlier block, saved in this mask.
    Rejoin(Virtual),
    /// There is one edge, which sets this mask.
    Single(Virtual),
    /// Each edge adds its lanes to this mask.
    Gather(Virtual),
}

#[derive(Clone, Default)]
struct Plan {
    /// For the edges from earlier blocks.
    forward: Option<Arrival>,
    /// For a loop's back edges.
    backward: Option<Arrival>,
    /// The mask that keeps this block's lanes for a later one.
    saved: Option<Virtual>,
    /// The masks that start empty here.
    cleared: Vec<Virtual>,
    /// The position of its body in the code.
    body: usize,
}

pub struct Control<'a> {
    skeleton: &'a Skeleton,
    exec: Virtual,
    plans: Vec<Plan>,
}

impl<'a> Control<'a> {
    pub fn new(skeleton: &'a Skeleton, code: &mut Code, exec: Virtual) -> Self {
        let flow = &skeleton.flow;
        let mut plans = vec![Plan::default(); flow.blocks.len()];
        for (at, block) in flow.blocks.iter().enumerate() {
            let Some(parent) = block.parent else { continue };
            let (forward, backward) =
                block.predecessors.split_at(block.predecessors.partition_point(|&from| from < at));
            plans[at].forward = Some(match *forward {
                [only] if only + 1 == at && flow.stays_in_loop(only, at) => Arrival::Direct,
                _ if at + 1 == plans.len() || all_lanes_rejoin(skeleton, parent, at) => {
                    Arrival::Rejoin(*plans[parent].saved.get_or_insert_with(|| code.new_mask()))
                }
                [only] if flow.stays_in_loop(only, at) => Arrival::Single(code.new_mask()),
                _ => plans[parent].gather(code),
            });
            plans[at].backward = match *backward {
                [] => None,
                [latch] if Some(latch) == block.loop_end && flow.blocks[latch].header == Some(at) => {
                    Some(Arrival::Direct)
                }
                _ => Some(plans[at].gather(code)),
            };
        }
        Self { skeleton, exec, plans }
    }

    /// Adds the code that comes before a block's label, and returns the first ops of its body.
    pub fn enter(&mut self, at: usize, code: &mut Code) -> Vec<Op<Virtual>> {
        let plan = &self.plans[at];
        let mut ops: Vec<_> = plan.forward.and_then(|arrival| self.activate(arrival)).into_iter().collect();
        if plan.backward.is_some() {
            code.blocks.push(Block { ops, ..Block::default() });
            ops = vec![Op::new(Action::Label(at), &[], &[])];
        }
        ops.extend(plan.saved.map(|saved| set(saved, Argument::Register(self.exec))));
        ops.extend(plan.cleared.iter().map(|&mask| set(mask, Argument::Inline(Inline::Integer(0)))));
        self.plans[at].body = code.blocks.len();
        ops
    }

    /// Adds a block's body with the code for its edges, then the jumps of the loops that it ends.
    /// Each edge has its lane mask and whether it is taken where that is set.
    pub fn leave(&self, at: usize, mut ops: Vec<Op<Virtual>>, conditions: &[Option<(Virtual, bool)>], code: &mut Code) {
        let flow = &self.skeleton.flow;
        let arrival =
            |target: usize| if target > at { self.plans[target].forward } else { self.plans[target].backward };
        let edges = self.skeleton.blocks[at].edges.iter().map(|edge| arrival(edge.target));
        let mut edges: Vec<_> = edges.zip(conditions.iter().copied()).collect();
        edges.sort_by_key(|&(arrival, _)| arrival == Some(Arrival::Direct));
        for (arrival, condition) in edges {
            let lanes = |to: Virtual, code: &mut Code| match condition {
                Some((mask, when_set)) => {
                    logic(if when_set { "s_and_b64" } else { "s_andn2_b64" }, to, [self.exec, mask], code)
                }
                None => set(to, Argument::Register(self.exec)),
            };
            match arrival {
                Some(Arrival::Direct) if condition.is_some() => ops.push(lanes(self.exec, code)),
                Some(Arrival::Single(mask)) => ops.push(lanes(mask, code)),
                Some(Arrival::Gather(mask)) => {
                    let taken = condition.map_or(self.exec, |_| code.new_mask());
                    ops.extend(condition.map(|_| lanes(taken, code)));
                    ops.push(logic("s_or_b64", mask, [mask, taken], code));
                }
                _ => {}
            }
        }
        code.blocks.push(Block { ops, loop_depth: flow.blocks[at].depth, ..Block::default() });

        for header in enclosing_loops(flow, at).take_while(|&header| flow.blocks[header].loop_end == Some(at)) {
            let again =
                Op::new(Action::Jump { instruction: Isa::get().required("s_cbranch_execnz"), label: header }, &[], &[]);
            let ops = self.plans[header]
                .backward
                .and_then(|arrival| self.activate(arrival))
                .into_iter()
                .chain([again])
                .collect();
            let jump = code.blocks.len();
            code.blocks[self.plans[header].body].wave_predecessors.push(jump);
            code.blocks.push(Block { ops, ..Block::default() });
        }
    }

    /// Fills in the edges, once every block is there.
    pub fn link(&self, code: &mut Code) {
        for (at, block) in code.blocks.iter_mut().enumerate().skip(1) {
            block.wave_predecessors.push(at - 1);
        }
        for (plan, block) in self.plans.iter().zip(&self.skeleton.flow.blocks) {
            code.blocks[plan.body].lane_predecessors =
                block.predecessors.iter().map(|&from| self.plans[from].body).collect();
        }
    }

    fn activate(&self, arrival: Arrival) -> Option<Op<Virtual>> {
        match arrival {
            Arrival::Direct => None,
            Arrival::Rejoin(mask) | Arrival::Single(mask) | Arrival::Gather(mask) => {
                Some(set(self.exec, Argument::Register(mask)))
            }
        }
    }
}

impl Plan {
    fn gather(&mut self, code: &mut Code) -> Arrival {
        let mask = code.new_mask();
        self.cleared.push(mask);
        Arrival::Gather(mask)
    }
}

fn set(mask: Virtual, value: Argument<Virtual>) -> Op<Virtual> {
    Op::compute("s_mov_b64", Encoding::Plain, &[mask], &[value])
}

fn logic(name: &str, to: Virtual, operands: [Virtual; 2], code: &mut Code) -> Op<Virtual> {
    Op::compute(name, Encoding::Plain, &[to, code.new_scc()], &operands.map(Argument::Register))
}

/// The headers of the loops that hold a block, innermost first.
fn enclosing_loops(flow: &Flow, block: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(flow.blocks[block].header, |&header| flow.blocks[flow.blocks[header].parent?].header)
}

/// Whether every lane that runs `from` comes to `to` without running `from` again.
fn all_lanes_rejoin(skeleton: &Skeleton, from: usize, to: usize) -> bool {
    skeleton.blocks[from..to].iter().flat_map(|block| &block.edges).all(|edge| from < edge.target && edge.target <= to)
}
