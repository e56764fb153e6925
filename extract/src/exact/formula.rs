//! A problem as clauses: a needed class has a node, and a node needs its children.
//!
//! Cycles are excluded as they turn up. If each chosen node of some classes has a child among them, a clause is added
//! that says that to need any of those classes is to need a node of theirs with no such child.

use std::cell::Cell;

use batsat::{Callbacks, Lit, Solver, SolverInterface, SolverOpts, lbool};

use crate::components::components;
use crate::graph::{ClassMap, Graph, Node};
use crate::{ClassId, Cost, Problem, Selection};

/// The solver can be stopped only between decisions. One is taken to be so many steps, until they can be counted.
const STEPS_PER_DECISION: u64 = 4;

/// A literal that costs something if it is true.
pub(super) struct Penalty {
    pub literal: Lit,
    pub cost: Cost,
}

pub(super) enum Answer {
    Found(Selection),
    /// At least one of these is true. With none, there is no selection at all.
    Core(Vec<Lit>),
    OutOfWork,
}

#[derive(Default)]
struct Countdown(Cell<u64>);

impl Callbacks for Countdown {
    fn stop(&self) -> bool {
        self.0.replace(self.0.get().saturating_sub(1)) == 0
    }
}

pub(super) struct Formula<'a> {
    problem: &'a Problem,
    graph: Graph,
    solver: Solver<Countdown>,
    needed: Vec<Lit>,
    chosen: Vec<Lit>,
    pub work: &'a mut u64,
}

impl<'a> Formula<'a> {
    /// The penalties come in the order of the classes, children first.
    pub fn new(problem: &'a Problem, work: &'a mut u64) -> (Self, Vec<Penalty>) {
        let (graph, solver) = (Graph::new(problem), Solver::new(SolverOpts::default(), Countdown::default()));
        let mut formula = Self { problem, graph, solver, needed: Vec::new(), chosen: Vec::new(), work };
        formula.needed = problem.classes().map(|_| formula.new_literal()).collect();
        formula.chosen = problem.nodes().map(|_| formula.new_literal()).collect();
        problem.roots().iter().for_each(|root| formula.add([formula.needed[root.index()]]));
        let (components, mut penalties) = (components(&formula.graph, problem.roots()), Vec::new());
        components.items().iter().for_each(|&class| formula.add_class(class, &mut penalties));
        components.iter().filter(|component| component.len() > 1).for_each(|component| formula.support(component));
        formula.support_copies();
        formula.spend(8 * (problem.node_count() + problem.edge_count()));
        (formula, penalties)
    }

    pub fn new_literal(&mut self) -> Lit {
        Lit::new(self.solver.new_var(lbool::FALSE, true), true)
    }

    pub fn add(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.solver.add_clause_reuse(&mut clause.into_iter().collect());
    }

    fn spend(&mut self, steps: usize) {
        *self.work = self.work.saturating_sub(steps as u64);
    }

    /// A class pays for its cheapest node, and then for each step up to the node that it has.
    fn add_class(&mut self, class: ClassId, penalties: &mut Vec<Penalty>) {
        let (needed, mut nodes) = (self.needed[class.index()], self.graph.nodes(class).collect::<Vec<_>>());
        self.add(nodes.iter().map(|node| self.chosen[node.index()]).chain([!needed]).collect::<Vec<_>>());
        for child in self.graph.common_children(class) {
            self.add([!needed, self.needed[child.index()]]);
        }
        nodes.sort_by_key(|&node| self.graph.cost(node));
        let (mut step, mut paid) = (needed, 0);
        for (at, &node) in nodes.iter().enumerate() {
            let (cost, chosen) = (self.graph.cost(node), self.chosen[node.index()]);
            if cost > paid {
                if at > 0 {
                    let higher = self.new_literal();
                    self.add([!higher, step]);
                    step = higher;
                }
                penalties.push(Penalty { literal: step, cost: cost - std::mem::replace(&mut paid, cost) });
            }
            self.add([!chosen, step]);
            for at in 0..self.graph.children(node).len() {
                self.add([!chosen, self.needed[self.graph.children(node)[at].index()]]);
            }
        }
    }

    /// Two classes that are copies of each other make the commonest cycle.
    fn support_copies(&mut self) {
        let sole_child = |node| if let [child] = *self.graph.children(node) { Some(child) } else { None };
        let copies = self
            .problem
            .classes()
            .flat_map(|class| self.graph.nodes(class).filter_map(sole_child).map(move |child| [class, child]));
        let mut copies: Vec<_> = copies.collect();
        copies.sort_unstable();
        copies.dedup();
        for &[one, other] in copies.iter().filter(|[one, other]| one < other) {
            if copies.binary_search(&[other, one]).is_ok() {
                self.support(&[one, other]);
            }
        }
    }

    /// The first of some classes to be computed has no child among them.
    fn support(&mut self, classes: &[ClassId]) {
        let (mut sorted, any) = (classes.to_vec(), self.new_literal());
        sorted.sort_unstable();
        let is_outer = |&node: &Node| self.graph.children(node).iter().all(|it| sorted.binary_search(it).is_err());
        let outer = classes.iter().flat_map(|&class| self.graph.nodes(class)).filter(is_outer);
        self.add(outer.map(|node| self.chosen[node.index()]).chain([!any]).collect::<Vec<_>>());
        classes.iter().for_each(|class| self.add([!self.needed[class.index()], any]));
    }

    /// Looks for a selection in which all of `assumed` hold.
    pub fn solve(&mut self, assumed: &[Lit]) -> Answer {
        loop {
            match self.run(assumed, u64::MAX) {
                Some(true) => self.spend(self.problem.node_count() + self.problem.class_count()),
                Some(false) => return Answer::Core(self.solver.unsat_core().to_vec()),
                None => return Answer::OutOfWork,
            }
            let is_chosen = |node: Node| self.solver.value_lit(self.chosen[node.index()]) == lbool::TRUE;
            let grounded = self.graph.ground(is_chosen);
            if self.problem.roots().iter().all(|&root| grounded[root].is_some()) {
                let nodes: Vec<_> = self.problem.classes().map(|it| Some(self.graph.id(grounded[it]?))).collect();
                return Answer::Found(Selection::needed(self.problem, &nodes));
            }
            self.cycles(&grounded).iter().for_each(|cycle| self.support(cycle));
        }
    }

    /// A core among `assumed`, if one shows within so many decisions.
    pub fn refute(&mut self, assumed: &[Lit], decisions: u64) -> Option<Vec<Lit>> {
        (self.run(assumed, decisions) == Some(false)).then(|| self.solver.unsat_core().to_vec())
    }

    fn run(&mut self, assumed: &[Lit], decisions: u64) -> Option<bool> {
        if *self.work == 0 {
            return None;
        }
        let (before, allowed) = (self.solver.num_propagations(), decisions.min(*self.work / STEPS_PER_DECISION));
        self.solver.cb().0.set(allowed);
        let outcome = self.solver.solve_limited(assumed);
        let steps = self.solver.num_propagations() - before + allowed - self.solver.cb().0.get();
        self.spend(steps as usize + assumed.len() / 8 + 1);
        (outcome != lbool::UNDEF).then_some(outcome == lbool::TRUE)
    }

    /// The cycles that are found by going from each chosen node to one child that could not be computed.
    fn cycles(&self, grounded: &ClassMap<Option<Node>>) -> Vec<Vec<ClassId>> {
        let (mut stuck, mut starts) = (Problem::new(), Vec::new());
        self.problem.classes().for_each(|_| _ = stuck.add_class());
        for class in self.problem.classes().filter(|&class| grounded[class].is_none()) {
            let is_chosen = |node: &Node| self.solver.value_lit(self.chosen[node.index()]) == lbool::TRUE;
            for node in self.graph.nodes(class).filter(is_chosen) {
                let child = self.graph.children(node).iter().find(|&&child| grounded[child].is_none());
                stuck.add_node(class, 0, child.copied().as_slice());
                starts.push(class);
            }
        }
        let components = components(&Graph::new(&stuck), &starts);
        components.iter().filter(|component| component.len() > 1).map(<[_]>::to_vec).collect()
    }
}
