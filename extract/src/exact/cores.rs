//! Core-guided MaxSAT, by the algorithm known as OLL.
//!
//! It assumes that no penalty is paid. Each core, a set of which one must be, raises the lower bound by its least
//! cost. That much is taken off each member, and a new penalty stands for paying a second of them.

use std::collections::HashMap;

use batsat::Lit;

use super::Bounded;
use super::formula::{Answer, Formula, Penalty};
use super::totalizer::Totalizer;
use crate::{Cost, Problem, Selection};

/// Larger cores are not searched for members that they can do without.
const MAX_MINIMIZED: usize = 64;
/// How many assumptions before the last core the next search starts.
const OVERLAP: usize = 32;

struct Soft {
    literal: Lit,
    cost: Cost,
    /// Cost that waits until the present assumptions can be met, so that cores stay simple and disjoint.
    deferred: Cost,
    /// Roughly where in the graph it belongs.
    position: usize,
    /// The totalizer of which it is an output, and its count there.
    count: Option<(usize, usize)>,
}

struct Search<'a> {
    formula: Formula<'a>,
    softs: Vec<Soft>,
    by_literal: HashMap<Lit, usize>,
    totalizers: Vec<Totalizer>,
    best: Selection,
    /// A bound on the selections that are cheaper than the best.
    lower_bound: Cost,
}

pub(super) fn minimize(problem: &Problem, start: Selection, work: &mut u64) -> Bounded {
    let cheapest = least_for_roots(problem);
    if cheapest >= start.cost() || *work == 0 {
        return Bounded { lower_bound: cheapest, selection: start };
    }
    let (formula, penalties) = Formula::new(problem, work);
    let (softs, by_literal, totalizers) = Default::default();
    let mut search = Search { formula, softs, by_literal, totalizers, best: start, lower_bound: 0 };
    for (position, Penalty { literal, cost }) in penalties.into_iter().enumerate() {
        search.defer(literal, cost, position, None);
    }
    search.run();
    Bounded { lower_bound: search.lower_bound.max(cheapest).min(search.best.cost()), selection: search.best }
}

/// What the roots cost without their children. They are distinct here.
fn least_for_roots(problem: &Problem) -> Cost {
    let mut least = vec![Cost::MAX; problem.class_count()];
    for node in problem.nodes() {
        let own = &mut least[problem.class(node).index()];
        *own = problem.cost(node).min(*own);
    }
    problem.roots().iter().map(|root| least[root.index()]).fold(0, Cost::saturating_add)
}

impl Search<'_> {
    /// The dearest penalties are assumed first, and the threshold falls whenever those can all be avoided.
    fn run(&mut self) {
        let mut threshold = Cost::MAX;
        while self.lower_bound < self.best.cost() {
            if !self.release_deferred(threshold) {
                let dearest = self.softs.iter().map(|soft| soft.cost).filter(|&cost| cost < threshold).max();
                match dearest {
                    Some(cost @ 1..) => threshold = cost.div_ceil(2),
                    _ if threshold > 1 => threshold = 1,
                    _ => return,
                }
            }
            self.harden();
            if !self.exhaust(threshold) {
                return;
            }
        }
    }

    /// Gives whether that brings any to the threshold.
    fn release_deferred(&mut self, threshold: Cost) -> bool {
        let mut is_news = false;
        for soft in self.softs.iter_mut().filter(|soft| soft.deferred > 0) {
            soft.cost = soft.cost.saturating_add(std::mem::take(&mut soft.deferred));
            is_news |= soft.cost >= threshold;
        }
        is_news
    }

    /// No cheaper selection pays a penalty as great as the gap.
    fn harden(&mut self) {
        let gap = self.best.cost() - self.lower_bound;
        for soft in self.softs.iter_mut().filter(|soft| soft.cost >= gap) {
            self.formula.add([!soft.literal]);
            soft.cost = 0;
        }
    }

    /// Takes out cores until the penalties from the threshold up can be avoided. Gives whether to go on.
    fn exhaust(&mut self, threshold: Cost) -> bool {
        let mut assumed: Vec<usize> = (0..self.softs.len()).filter(|&at| self.softs[at].cost >= threshold).collect();
        assumed.sort_by_key(|&at| self.softs[at].position);
        while self.lower_bound < self.best.cost() {
            let literals: Vec<Lit> = assumed.iter().map(|&at| !self.softs[at].literal).collect();
            match self.formula.solve(&literals) {
                Answer::OutOfWork => return false,
                Answer::Found(selection) => {
                    if selection.cost() < self.best.cost() {
                        self.best = selection;
                    }
                    return true;
                }
                Answer::Core(core) => {
                    let core = self.minimized(core);
                    // The next core is likely near this one, and the solver starts with the first assumption.
                    let last = core.first().and_then(|&member| literals.iter().position(|&it| it == !member));
                    assumed.rotate_left(last.unwrap_or(0).saturating_sub(OVERLAP));
                    self.relax(&core);
                    assumed.retain(|&at| self.softs[at].cost >= threshold);
                }
            }
        }
        false
    }

    fn minimized(&mut self, mut core: Vec<Lit>) -> Vec<Lit> {
        let negated = |core: &[Lit]| core.iter().map(|&member| !member).collect::<Vec<_>>();
        let decisions = |core: &[Lit]| 2 * core.len() as u64 + 16;
        while let Some(smaller) =
            (core.len() > 1).then(|| self.formula.refute(&negated(&core), decisions(&core))).flatten()
        {
            if smaller.len() == std::mem::replace(&mut core, smaller.clone()).len() {
                break;
            }
        }
        let members = if (2..=MAX_MINIMIZED).contains(&core.len()) { core.clone() } else { Vec::new() };
        for member in members {
            let others: Vec<Lit> = core.iter().copied().filter(|&other| other != member).collect();
            if others.len() < core.len() {
                core = self.formula.refute(&negated(&others), decisions(&others)).unwrap_or(core);
            }
        }
        core
    }

    fn relax(&mut self, core: &[Lit]) {
        let members: Vec<usize> = core.iter().map(|literal| self.by_literal[literal]).collect();
        let Some(least) = members.iter().map(|&at| self.softs[at].cost).min() else {
            self.lower_bound = self.best.cost();
            return;
        };
        self.lower_bound = self.lower_bound.saturating_add(least);
        self.formula.add(core.iter().copied());
        for &at in &members {
            self.softs[at].cost -= least;
            if let Some((totalizer, count)) = self.softs[at].count {
                self.defer_count(totalizer, count + 1, least, self.softs[at].position);
            }
        }
        if core.len() > 1 {
            self.totalizers.push(Totalizer::new(core));
            self.defer_count(self.totalizers.len() - 1, 2, least, self.softs[members[0]].position);
        }
    }

    fn defer_count(&mut self, totalizer: usize, count: usize, cost: Cost, position: usize) {
        if let Some(literal) = self.totalizers[totalizer].at_least(count, &mut self.formula) {
            self.defer(literal, cost, position, Some((totalizer, count)));
        }
    }

    fn defer(&mut self, literal: Lit, cost: Cost, position: usize, count: Option<(usize, usize)>) {
        let at = *self.by_literal.entry(literal).or_insert(self.softs.len());
        if at == self.softs.len() {
            self.softs.push(Soft { literal, cost: 0, deferred: 0, position, count });
        }
        self.softs[at].deferred = self.softs[at].deferred.saturating_add(cost);
    }
}
