//! The jumps and masks that take the wave along its [routes](crate::saturate::Routes).

use super::code::{Action, Argument, Block, Code, Op, Virtual, integer};
use super::lower::Body;
use crate::saturate::{Route, Skeleton};
use crate::target::{Family, File, Processor};

/// Code of up to so many cycles runs with no lanes rather than pay for a jump over it.
const SHORT: u64 = 16;

/// How the lanes that are parked for a station get back into EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arrival {
    /// None is parked.
    Direct,
    /// They are all the lanes that ran its parent.
    Rejoin,
    /// They are the lanes of its parent for which the condition is this.
    Side(bool),
    /// Each edge adds its lanes to a mask. With `true`, the lanes that the wave brings along stay in EXEC instead.
    Gather(Virtual, bool),
}

struct Control<'a> {
    skeleton: &'a Skeleton,
    code: &'a mut Code,
    exec: Virtual,
    arrivals: Vec<Arrival>,
    /// By block: the stations whose parent it is, the mask that keeps its lanes, and its condition.
    children: Vec<Vec<usize>>,
    saved: Vec<Option<Virtual>>,
    conditions: Vec<Option<Virtual>>,
    /// By station: whether the wave may run it with no lane.
    may_be_empty: Vec<bool>,
    /// By station: the cycles of those before it. What must not run with no lanes counts as long.
    cycles_before: Vec<u64>,
    next_label: usize,
}

/// Puts the bodies into blocks with the code that leads from one to another.
pub fn link(skeleton: &Skeleton, bodies: Vec<Body>, code: &mut Code, processor: &Processor) {
    let (flow, stations) = (&skeleton.flow, &skeleton.routes.stations);
    let cycles = stations.iter().map(|station| match station.repeats || stations.len() == 1 {
        true => SHORT + 1,
        false => bodies[station.block].ops.iter().map(|op| weight(op, code, processor)).sum(),
    });
    let cycles_before = cycles.scan(0, |sum, cycles| Some(std::mem::replace(sum, *sum + cycles))).collect();
    let mut control = Control {
        skeleton,
        exec: code.new_reserved(processor.exec()),
        code,
        arrivals: Vec::new(),
        children: vec![Vec::new(); bodies.len()],
        saved: vec![None; bodies.len()],
        conditions: bodies.iter().map(|body| body.condition).collect(),
        may_be_empty: vec![false; stations.len()],
        cycles_before,
        next_label: 2 * stations.len(),
    };
    control.choose_arrivals();
    control.code.blocks.push(Block::default());
    let (mut bodies, mut positions) = (bodies.into_iter(), Vec::new());
    for (at, station) in stations.iter().enumerate() {
        let active = control.arrive(at);
        let Some(body) = (!station.repeats).then(|| bodies.next()).flatten() else {
            control.repeat(at);
            continue;
        };
        let (block, is_header) = (station.block, flow.blocks[station.block].header == Some(station.block));
        control.skip_if_empty(at);
        if is_header {
            control.push(Op::new(Action::Label(2 * at + 1), &[], &[]));
        }
        let position = control.open_block();
        positions.push(position);
        let code = &mut *control.code;
        let scalars = body.variables.iter().filter(|&&variable| code.bank(variable).file() == Some(File::Scalar));
        let scopes: Vec<_> =
            scalars.map(|variable| (variable.tuple, positions[flow.blocks[block].parent.unwrap_or(0)])).collect();
        code.scopes.extend(scopes);
        let compared = |op: &Op<Virtual>| op.action.instruction().is_some_and(|found| found.family == Family::Vopc);
        let is_clean = body.ops.iter().any(|op| op.results.first() == body.condition.as_ref() && compared(op));
        code.blocks[position].ops.extend(body.head.into_iter().chain(body.ops).chain(body.tail));
        code.blocks[position].loop_depth = flow.blocks[block].depth;
        control.leave(at, active.filter(|_| !is_header), is_clean);
    }
    for (block, &position) in flow.blocks.iter().zip(&positions) {
        code.blocks[position].lane_predecessors = block.predecessors.iter().map(|&from| positions[from]).collect();
    }
    link_wave(code);
}

/// The cycles of an op for a wave with no lanes. It would still wait for memory, and carry out any effect but a
/// store to LDS.
fn weight(op: &Op<Virtual>, code: &Code, processor: &Processor) -> u64 {
    let is_harmless = match op.action {
        Action::Memory(access, _) => op.results.is_empty() && !access.instruction.counters().vm,
        Action::Drain(waits) => waits == Default::default(),
        _ => op.effect.is_none_or(|effect| !code.effects[effect as usize].essential),
    };
    if is_harmless { op.action.instruction().map_or(0, |found| processor.cycles(found).into()) } else { SHORT + 1 }
}

fn link_wave(code: &mut Code) {
    let label_of = |(at, block): (usize, &Block)| match block.ops.first()?.action {
        Action::Label(label) => Some((label, at)),
        _ => None,
    };
    let labels: hashbrown::HashMap<usize, usize> = code.blocks.iter().enumerate().filter_map(label_of).collect();
    for at in 0..code.blocks.len() - 1 {
        let last = code.blocks[at].ops.last().map(|op| op.action);
        if let Some(Action::Jump { label, .. }) = last {
            code.blocks[labels[&label]].wave_predecessors.push(at);
        }
        if last.is_none_or(Action::falls_through) {
            code.blocks[at + 1].wave_predecessors.push(at);
        }
    }
}

impl Control<'_> {
    fn parent(&self, station: usize) -> usize {
        let station = &self.skeleton.routes.stations[station];
        if station.repeats { station.block } else { self.skeleton.flow.blocks[station.block].parent.unwrap_or(0) }
    }

    fn routes_of(&self, block: usize) -> &'_ [Route] {
        &self.skeleton.routes.edges[block][..self.skeleton.flow.blocks[block].successors.len()]
    }

    fn choose_arrivals(&mut self) {
        let (flow, routes) = (&self.skeleton.flow, &self.skeleton.routes);
        // By station: whether some lanes come in EXEC, and whether the wave may come with lanes that are not for it.
        let (mut direct, mut stale) = (vec![false; routes.stations.len()], vec![false; routes.stations.len()]);
        // By block: the furthest station that it or its descendants so far park lanes for.
        let (mut furthest, mut open) = (vec![0; flow.blocks.len()], Vec::<usize>::new());
        for (at, station) in routes.stations.iter().enumerate() {
            let (block, parent) = (station.block, self.parent(at));
            while let Some(done) = open.pop_if(|&mut last| last != parent) {
                open.last().inspect(|&&above| furthest[above] = furthest[above].max(furthest[done]));
            }
            let is_only_side =
                !station.repeats && flow.blocks[block].predecessors.iter().filter(|&&from| from < block).eq([&parent]);
            self.arrivals.push(match () {
                () if !station.awaited => Arrival::Direct,
                () if furthest[parent] <= at => Arrival::Rejoin,
                () if is_only_side && routes.divergent[parent] => {
                    Arrival::Side(self.routes_of(parent)[0].station == at)
                }
                () => Arrival::Gather(self.code.new_mask(), direct[at] && !stale[at]),
            });
            self.children[parent].extend(station.awaited.then_some(at));
            if !station.repeats {
                open.push(block);
                let edges = self.routes_of(block);
                let keeps_lanes = !routes.divergent[block] || edges.iter().all(|edge| edge.parked);
                for edge in edges {
                    direct[edge.station] |= !edge.parked;
                    stale[edge.onward] |= edge.parked && keeps_lanes;
                    furthest[block] = furthest[block].max(if edge.parked { edge.station } else { 0 });
                }
            }
        }
    }

    /// The position of the block that the next op goes into.
    fn open_block(&mut self) -> usize {
        let last = self.code.blocks.last().and_then(|block| block.ops.last());
        if last.is_some_and(|op| matches!(op.action, Action::Jump { .. })) {
            self.code.blocks.push(Block::default());
        }
        self.code.blocks.len() - 1
    }

    fn push(&mut self, op: Op<Virtual>) {
        if let Action::Label(_) = op.action {
            self.code.blocks.push(Block::default());
        }
        let at = self.open_block();
        self.code.blocks[at].ops.push(op);
    }

    fn set(&mut self, mask: Virtual, value: Argument<Virtual>) {
        self.push(Op::on_masks(self.code.processor, "s_mov_b64", &[mask], &[value]));
    }

    fn logic(&mut self, name: &str, to: Virtual, operands: [Virtual; 2]) {
        let scc = self.code.new_scc();
        self.push(Op::on_masks(self.code.processor, name, &[to, scc], &operands.map(Argument::Register)));
    }

    /// Sets `to` to the lanes of `all` for which a block's condition is `side`.
    fn select(&mut self, to: Virtual, all: Virtual, block: usize, side: bool) {
        let condition = self.conditions[block].expect("a branch has a condition");
        self.logic(if side { "s_and_b64" } else { "s_andn2_b64" }, to, [all, condition]);
    }

    /// Keeps EXEC in `saved`, and narrows it to the lanes for which a block's condition is `side`.
    fn save_and_select(&mut self, saved: Virtual, block: usize, side: bool) {
        let (exec, processor) = (self.exec, self.code.processor);
        let name = if side { "s_and_saveexec_b64" } else { "s_andn1_saveexec_b64" };
        if let Some(condition) = self.conditions[block].filter(|_| processor.has(processor.on_masks(name))) {
            let scc = self.code.new_scc();
            return self.push(Op::on_masks(
                processor,
                name,
                &[saved, exec, scc],
                &[condition, exec].map(Argument::Register),
            ));
        }
        self.set(saved, Argument::Register(exec));
        self.select(exec, exec, block, side);
    }

    fn go_to(&mut self, station: usize) {
        self.push(Op::jump("s_branch", 2 * station, &[]));
    }

    /// Adds the label of a station and fills EXEC. Returns a mask that holds the same lanes, if there is one.
    fn arrive(&mut self, at: usize) -> Option<Virtual> {
        if at > 0 {
            self.push(Op::new(Action::Label(2 * at), &[], &[]));
        }
        let (exec, parent, routes) = (self.exec, self.parent(at), &self.skeleton.routes);
        let saved = || self.saved[parent].expect("a parent keeps its lanes for these");
        let (active, may_be_empty) = match self.arrivals[at] {
            Arrival::Direct => (None, self.may_be_empty[at]),
            Arrival::Rejoin => (Some(saved()), self.may_be_empty[routes.station(parent, false)]),
            Arrival::Gather(mask, false) => (Some(mask), true),
            Arrival::Side(side) => {
                self.select(exec, saved(), parent, side);
                (None, true)
            }
            Arrival::Gather(mask, true) => {
                self.logic("s_or_b64", exec, [exec, mask]);
                (None, true)
            }
        };
        active.inspect(|&mask| self.set(exec, Argument::Register(mask)));
        self.may_be_empty[at] = may_be_empty && routes.stations[at].next_awaited.is_some();
        active
    }

    /// With no lanes here, there are none before the next station that has some parked.
    fn skip_if_empty(&mut self, at: usize) {
        let next = self.skeleton.routes.stations[at].next_awaited.filter(|_| self.may_be_empty[at]);
        if let Some(next) = next.filter(|&next| self.cycles_before[next] - self.cycles_before[at] > SHORT) {
            self.push(Op::jump("s_cbranch_execz", 2 * next, &[]));
            self.may_be_empty[at] = false;
        }
    }

    fn repeat(&mut self, at: usize) {
        let routes = &self.skeleton.routes;
        let top = 2 * routes.station(routes.stations[at].block, false) + 1;
        let next = routes.stations[at].next_awaited.filter(|_| self.may_be_empty[at]);
        self.push(Op::jump(if next.is_some() { "s_cbranch_execnz" } else { "s_branch" }, top, &[]));
        next.inspect(|&next| self.go_to(next));
    }

    /// The mask that the lanes which take an edge are added to.
    fn gathering(&self, edge: &Route) -> Option<Virtual> {
        match self.arrivals[edge.station] {
            Arrival::Gather(mask, keeps_direct) if edge.parked || !keeps_direct => Some(mask),
            _ => None,
        }
    }

    /// Adds the edges of a block. `active` holds its lanes, and `is_clean` says that its condition has no others.
    fn leave(&mut self, at: usize, active: Option<Virtual>, is_clean: bool) {
        let (exec, routes) = (self.exec, &self.skeleton.routes);
        let block = routes.stations[at].block;
        let (edges, divergent) = (self.routes_of(block).to_vec(), routes.divergent[block]);
        let mut keeps_lanes = false;
        for child in self.children[block].clone() {
            let is_set = divergent && edges.iter().any(|edge| edge.station == child && self.gathering(edge).is_some());
            match self.arrivals[child] {
                Arrival::Gather(mask, _) if !is_set => self.set(mask, integer(0)),
                Arrival::Gather(..) => {}
                _ => keeps_lanes = true,
            }
        }
        for (edge, is_first) in edges.iter().zip([true, false]).filter(|(edge, _)| !edge.parked) {
            let may_lose_all = divergent && !(is_first && self.skeleton.blocks[block].sends_one);
            self.may_be_empty[edge.station] |= may_lose_all || self.may_be_empty[at];
        }
        let narrowed = edges.iter().position(|edge| divergent && !edge.parked).map(|edge| edge == 0);
        if keeps_lanes {
            self.saved[block] = active.filter(|_| narrowed.is_none()).or_else(|| Some(self.code.new_mask()));
        }
        if let (Some(saved), None) = (self.saved[block].filter(|&saved| Some(saved) != active), narrowed) {
            self.set(saved, Argument::Register(exec));
        }
        match (self.conditions[block], &edges[..]) {
            (Some(condition), _) if divergent => {
                for (edge, side) in edges.iter().zip([true, false]) {
                    let Some(mask) = self.gathering(edge) else { continue };
                    if self.parent(edge.station) == block {
                        self.select(mask, exec, block, side);
                    } else if side && is_clean {
                        self.logic("s_or_b64", mask, [mask, condition]);
                    } else {
                        let lanes = self.code.new_mask();
                        self.select(lanes, exec, block, side);
                        self.logic("s_or_b64", mask, [mask, lanes]);
                    }
                }
                match (narrowed, self.saved[block]) {
                    (Some(side), Some(saved)) => self.save_and_select(saved, block, side),
                    (Some(side), None) => self.select(exec, exec, block, side),
                    (None, _) => {}
                }
                self.go_to(edges[0].onward);
            }
            (Some(condition), [taken, other]) => {
                let stub = self.gathering(taken).map(|_| self.next_label);
                self.next_label += 1;
                self.push(Op::jump(
                    "s_cbranch_scc1",
                    stub.unwrap_or(2 * taken.onward),
                    &[Argument::Register(condition)],
                ));
                self.follow(other);
                if let Some(stub) = stub {
                    self.push(Op::new(Action::Label(stub), &[], &[]));
                    self.follow(taken);
                }
            }
            _ => edges.iter().for_each(|edge| self.follow(edge)),
        }
    }

    /// Takes an edge with all active lanes.
    fn follow(&mut self, edge: &Route) {
        if let Some(mask) = self.gathering(edge) {
            self.logic("s_or_b64", mask, [mask, self.exec]);
        }
        self.go_to(edge.onward);
    }
}
