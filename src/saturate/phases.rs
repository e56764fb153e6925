//! The rules run as a pipeline, to measure what sharing one e-graph is worth.
//!
//! Fold, legalize, lower and select take turns. After each but the last, an extraction keeps one operation for each
//! class and drops the others. A phase also has the default and replacing rules of those before it, without which what
//! it makes could not be selected. The rare function that cannot be selected all the same gets back what was dropped.

use egg::{Id, Language};
use extract::{ClassId, Cost, Problem};
use hashbrown::{HashMap, HashSet};

use super::node::{Head, Node};
use super::{Lifted, Saturator, Statistics};
use crate::rules::{Candidate, Effect, Rule, Stage, Subject};
use crate::target::Isa;
use crate::term::{Builder, Kind};

/// What is assumed for each register of an operation that no instruction does yet.
const UNKNOWN: Cost = 4;
/// The price of keeping an operation that the phase is there to remove.
const ILLEGAL: Cost = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Fold,
    Legalize,
    Lower,
    Select,
}

impl Phase {
    fn of(rule: &Rule) -> Self {
        match rule.group().split('/').next() {
            _ if rule.stage() == Stage::Select => Self::Select,
            Some("fold") => Self::Fold,
            Some("legalize") => Self::Legalize,
            Some("lower") => Self::Lower,
            _ => Self::Select,
        }
    }
}

/// The state of a phased run.
pub(super) struct Phases {
    current: Phase,
    /// The loose classes whose refinement has been chosen.
    refined: HashSet<Id>,
    dropped: Vec<(Id, Node)>,
    /// Whether a dropped node has been made again, and so is yet to be visited.
    revived: bool,
}

impl Phases {
    pub fn new() -> Self {
        Self { current: Phase::Fold, refined: HashSet::new(), dropped: Vec::new(), revived: false }
    }

    pub fn admits(&self, rule: &Rule) -> bool {
        let own = Phase::of(rule);
        own == self.current || own < self.current && (rule.default || rule.effect == Effect::Replace)
    }
}

impl Lifted<'_> {
    pub(super) fn saturate_in_phases(&mut self) -> Statistics {
        let uses = self.skeleton.uses.iter().flatten().flatten();
        let (graph, roots): (_, Vec<Id>) = (&mut self.graph, uses.map(|&(class, _)| class).collect());
        for next in [Phase::Legalize, Phase::Lower, Phase::Select] {
            graph.settle();
            graph.commit(&roots);
            graph.phases_mut().current = next;
            graph.visit_again();
        }
        let statistics = graph.finish_phases();
        if self.extract().is_ok() {
            return statistics;
        }
        // A lowering can fold back into what it lowers, once the parts that it had made are gone.
        let graph = &mut self.graph;
        for (class, node) in std::mem::take(&mut graph.phases_mut().dropped) {
            graph.revive(class, node);
        }
        graph.phases_mut().refined.clear();
        graph.visit_again();
        graph.finish_phases()
    }
}

impl Saturator<'_> {
    fn phases_mut(&mut self) -> &mut Phases {
        self.phases.as_mut().expect("the run is phased")
    }

    fn finish_phases(&mut self) -> Statistics {
        loop {
            let statistics = self.saturate();
            if !self.phases_mut().revived {
                return statistics;
            }
            self.visit_again();
        }
    }

    fn holds(&self, class: Id, node: &Node) -> bool {
        let canonical = |node: &Node| node.map_children(|child| self.graph.find(child));
        self.graph[class].nodes.iter().any(|other| other.head == node.head && canonical(other) == canonical(node))
    }

    /// Whether an earlier phase has ruled out that rules look at a node.
    pub(super) fn is_decided(&self, class: Id, node: &Node) -> bool {
        let is_loose = matches!(node.head, Head::Op(operation) if operation.op.is_loose());
        self.phases.as_ref().is_some_and(|phases| {
            !self.holds(class, node) || is_loose && phases.refined.contains(&self.graph.find(class))
        })
    }

    /// Puts back a node that a rule has made again.
    pub(super) fn revive(&mut self, class: Id, node: Node) {
        if self.phases.is_some() && !self.holds(class, &node) {
            self.graph[class].nodes.push(node);
            self.phases_mut().revived = true;
        }
    }

    fn visit_again(&mut self) {
        let mut waiting: Vec<Id> = (0..self.graph.nodes().len()).map(Id::from).collect();
        self.phases_mut().revived = true;
        while std::mem::take(&mut self.phases_mut().revived) {
            waiting.retain(|&id| {
                let is_dropped = !self.holds(id, self.graph.id_to_node(id));
                self.visit(id, &[Stage::Replace, Stage::Rewrite]);
                self.rewrite_deferred();
                is_dropped
            });
        }
    }

    /// Keeps the cheapest operations that compute the roots, and one refinement of each loose one.
    fn commit(&mut self, roots: &[Id]) {
        let mut problem = Problem::new();
        let mut ids: Vec<Id> = self.graph.classes().map(|class| class.id).collect();
        ids.sort_unstable();
        let classes: HashMap<Id, ClassId> = ids.iter().map(|&id| (id, problem.add_class())).collect();
        let class_of = |id: &Id| classes[&self.graph.find(*id)];
        // By node of the problem: the e-node, and the application that refines it.
        let mut options: Vec<(Option<Node>, Option<usize>)> = Vec::new();
        for &id in &ids {
            // Whatever happens here, each class keeps a way to be computed: all that it has.
            let is_given = self.class(id).constant.is_some();
            problem.add_node(classes[&id], if is_given { 0 } else { ILLEGAL * ILLEGAL }, &[]);
            options.push((None, None));
            for node in self.timely_nodes(id).filter(|_| !is_given) {
                problem.add_node(
                    classes[&id],
                    self.estimate(id, node),
                    &node.children().iter().map(class_of).collect::<Vec<_>>(),
                );
                options.push((Some(*node), None));
            }
        }
        for (at, application) in self.applications.iter().enumerate() {
            if let (Effect::Refine, Some(class)) = (application.rule.effect, application.class) {
                problem.add_node(class_of(&class), 0, &[class_of(&application.result)]);
                options.push((Some(application.node), Some(at)));
            }
        }
        roots.iter().for_each(|root| problem.add_root(class_of(root)));
        let selection = extract::heuristic(&problem).expect("each class has a node with no children");

        let mut refinements = HashMap::new();
        for id in ids {
            let kept = match selection.node(classes[&id]).map(|node| options[node.index()]) {
                Some((None, _)) => continue,
                Some((node, refinement)) => {
                    refinements.extend(refinement.map(|at| (id, at)));
                    node
                }
                None => None,
            };
            let nodes = &mut self.graph[id].nodes;
            let dropped: Vec<Node> = nodes.extract_if(.., |node| matches!(node.head, Head::Op(_))).collect();
            nodes.extend(kept.filter(|node| matches!(node.head, Head::Op(_))));
            self.phases_mut().dropped.extend(dropped.into_iter().map(|node| (id, node)));
        }
        for (at, application) in self.applications.iter_mut().enumerate() {
            let class = application.class.filter(|_| application.rule.effect == Effect::Refine);
            if class.is_some_and(|class| refinements.get(&self.graph.find(class)) != Some(&at)) {
                application.class = None;
            }
        }
        self.phases_mut().refined = refinements.into_keys().collect();
    }

    /// What a phase can know of the price of a node: that of an instruction that does it, if there is one.
    fn estimate(&self, class: Id, node: &Node) -> Cost {
        let operation = match node.head {
            Head::Op(operation) => operation,
            Head::Instruction { id, .. } => return self.settings.price(&Isa::get()[id]).into(),
            _ => return 0,
        };
        let subject = Subject::new(operation, node.children(), self);
        let applies = |candidate: &&Candidate| {
            let mut found = Vec::new();
            if !candidate.rule().scalar && candidate.may_match(&subject) {
                candidate.matches(&subject, self, &mut found);
            }
            !found.is_empty()
        };
        let candidates = self.settings.rules.candidates(&subject, self);
        let rules = |stage| candidates.of_stage(stage).iter().filter(applies).map(Candidate::rule);
        let instructions = rules(Stage::Select).filter_map(|rule| match rule.terms[rule.right].kind {
            Kind::Inst { id, .. } => Some(self.settings.price(&Isa::get()[id])),
            _ => None,
        });
        let removes = |rule: &Rule| {
            (rule.default || rule.effect != Effect::Equate) && self.phases.as_ref().is_some_and(|it| it.admits(rule))
        };
        let is_view = operation.op.is_structural()
            && (operation.parameter % 32 == 0
                && node.children()[..node.children().len() - 1].iter().all(|&it| self.width(it) % 32 == 0));
        match instructions.min() {
            _ if rules(Stage::Replace).any(removes) => ILLEGAL,
            _ if is_view => 0,
            Some(price) => price.into(),
            None if rules(Stage::Rewrite).any(removes) => ILLEGAL,
            None => UNKNOWN * Cost::from(self.width(class).div_ceil(32)),
        }
    }
}
