//! An account of a traced extraction: the rules behind each value, and the candidates that lost.

use egg::{Id, Language};
use extract::{ClassId, Cost, NodeId, Problem};
use hashbrown::{HashMap, HashSet};

use super::node::{Head, Node};
use super::problem::{Choice, Solved, UNIT};
use super::trace::{CauseId, Trace};
use super::{Definition, Lifted, Miss, Plan, RuleWork};
use crate::ir::InstId;
use crate::rules::{Graph, Rule};
use crate::source::Fault;
use crate::target::Isa;

/// How many problem nodes may be extracted over again to price the candidates that lost.
const PRICING_WORK: usize = 20_000_000;

/// A way to compute a value.
#[derive(Clone, Debug)]
pub struct Candidate<'r> {
    /// The instruction, or what stands in for one.
    pub label: String,
    /// The rules that led to it, in the order that they fired.
    pub rules: Vec<&'r Rule>,
    /// How much the function's cost rises if it is taken. None where the function is too large to work that out.
    pub extra_cost: Option<f64>,
}

/// How one value of a plan came to be.
#[derive(Clone, Debug, Default)]
pub struct Decision<'r> {
    /// The IR instruction that it comes from.
    pub instruction: Option<InstId>,
    /// The rules that led to it, in the order that they fired.
    pub rules: Vec<&'r Rule>,
    /// The other ways to compute it, cheapest first.
    pub losers: Vec<Candidate<'r>>,
}

/// A plan and what lies behind it.
#[derive(Clone, Debug)]
pub struct Account<'r> {
    /// The plan, which is the one that extraction gives untraced.
    pub plan: Plan,
    /// For each of its values.
    pub decisions: Vec<Decision<'r>>,
    /// The rules that did away with an operation, each with the IR instruction that the operation came from.
    pub folds: Vec<(Option<InstId>, &'r Rule)>,
    /// For each rule that was tried: its work, and how many of its applications are behind the plan.
    pub work: HashMap<&'r str, (RuleWork, u64)>,
    /// Where and why the watched rule did not fire.
    pub misses: Vec<(Option<InstId>, Miss)>,
}

struct Accountant<'a, 'r> {
    lifted: &'a Lifted<'r>,
    trace: &'a Trace<'r>,
    solved: &'a Solved,
    causes: HashMap<(Id, Node), CauseId>,
}

impl<'r> Lifted<'r> {
    /// Extracts as [`Lifted::extract`] does, and says why. The settings must have asked for tracing.
    /// Pricing the candidates that lost takes an extraction each, and so is done only `with_losers`.
    pub fn account(&self, with_losers: bool) -> Result<Account<'r>, Fault> {
        let untraced = || self.function.symbol.span.fault("an account of a function that was not traced");
        let (trace, solved) = (self.graph.trace.as_deref().ok_or_else(untraced)?, self.solve()?);
        let accountant = Accountant::new(self, trace, &solved);
        let mut by_class: Vec<Vec<NodeId>> = vec![Vec::new(); solved.problem.class_count()];
        solved.problem.nodes().for_each(|node| by_class[solved.problem.class(node).index()].push(node));

        let mut decisions = vec![Decision::default(); solved.plan.values.len()];
        let mut behind: Vec<Vec<CauseId>> = vec![Vec::new(); decisions.len()];
        let mut extractions = if with_losers { PRICING_WORK / solved.problem.node_count().max(1) } else { 0 };
        for class in solved.problem.classes() {
            let (Some(winner), Some(value)) = (solved.selection.node(class), solved.values[class.index()]) else {
                continue;
            };
            // A choice that emits nothing is shown at the first instruction that it leads to.
            let is_silent = |&value: &usize| {
                matches!(
                    solved.plan.values[value].definition,
                    Definition::View(_) | Definition::Sequence | Definition::SecondResult
                )
            };
            let inputs = std::iter::successors(Some(value), |&value| solved.plan.values[value].inputs.last().copied());
            let value = inputs.into_iter().find(|value| !is_silent(value)).unwrap_or(value);
            behind[value].extend(accountant.cause(winner));
            if with_losers {
                decisions[value].losers.extend(accountant.losers(
                    class,
                    &by_class[class.index()],
                    winner,
                    &mut extractions,
                ));
            }
        }
        let mut used = HashSet::new();
        for (decision, causes) in decisions.iter_mut().zip(behind) {
            decision.instruction = causes.iter().rev().find_map(|&cause| trace.causes[cause].instruction);
            let history = trace.history(causes);
            decision.rules = accountant.rules(&history);
            decision
                .losers
                .sort_by(|a, b| a.extra_cost.unwrap_or(f64::MAX).total_cmp(&b.extra_cost.unwrap_or(f64::MAX)));
            used.extend(history);
        }

        let mut folds = Vec::new();
        let mut work: HashMap<_, _> = trace.work.iter().map(|(&name, &work)| (name, (work, 0))).collect();
        for (id, cause) in trace.causes.iter().enumerate() {
            let Some(rule) = cause.rule else { continue };
            let mattered = trace.causes[cause.parents[0]].rule.is_none() || used.contains(&cause.parents[0]);
            if cause.collapses && mattered {
                folds.push((cause.instruction, rule));
            }
            if cause.collapses && mattered || used.contains(&id) {
                work.entry(&rule.name).or_default().1 += 1;
            }
        }
        Ok(Account { decisions, folds, work, misses: trace.misses.clone(), plan: solved.plan })
    }
}

impl<'a, 'r> Accountant<'a, 'r> {
    fn new(lifted: &'a Lifted<'r>, trace: &'a Trace<'r>, solved: &'a Solved) -> Self {
        let mut accountant = Self { lifted, trace, solved, causes: HashMap::new() };
        let inserted = lifted.graph.graph.nodes().iter().zip(&trace.inserted).enumerate();
        let inserted = inserted.map(|(id, (&node, &cause))| (Id::from(id), node, cause));
        for (class, node, cause) in inserted.chain(trace.attached.iter().copied()) {
            let key = accountant.key(class, node);
            accountant.causes.entry(key).or_insert(cause);
        }
        accountant
    }

    fn key(&self, class: Id, node: Node) -> (Id, Node) {
        let graph = &self.lifted.graph;
        (graph.canonical(class), node.map_children(|operand| graph.canonical(operand)))
    }

    fn cause(&self, node: NodeId) -> Option<CauseId> {
        match self.solved.choices[node.index()] {
            Choice::Refine(application) => Some(self.lifted.graph.applications[application].cause),
            _ => self.solved.nodes[node.index()]
                .and_then(|(class, node)| self.causes.get(&self.key(class, node)).copied()),
        }
    }

    fn rules(&self, history: &[CauseId]) -> Vec<&'r Rule> {
        let mut seen = HashSet::new();
        history
            .iter()
            .filter_map(|&cause| self.trace.causes[cause].rule)
            .filter(|rule| seen.insert(&rule.name))
            .collect()
    }

    fn label(&self, node: NodeId) -> String {
        let problem = &self.solved.problem;
        let inside = self.solved.nodes[node.index()].filter(|(_, node)| matches!(node.head, Head::Result { .. }));
        let both = inside.and_then(|(_, node)| self.lifted.graph.graph[node.children()[0]].nodes.first());
        match (&self.solved.choices[node.index()], both.map(|node| node.head)) {
            (_, Some(Head::Instruction { id, .. })) => Isa::get()[id].name.clone(),
            (Choice::Define(Definition::Instruction(selected)), _) => {
                Isa::get()[selected.encoded.instruction].name.clone()
            }
            (Choice::Define(Definition::Copy), _) => {
                let from = self.solved.wanted[problem.children(node)[0].index()].map(|(_, place, _)| place);
                format!("a copy from {}", from.map_or("elsewhere", |place| place.name()))
            }
            (Choice::Define(Definition::Sequence), _) => "its parts, one by one".to_owned(),
            (Choice::Define(Definition::View(_)), _) => "a part of a wider value".to_owned(),
            (Choice::Refine(_), _) => "another refinement".to_owned(),
            _ => "as it is".to_owned(),
        }
    }

    /// The other nodes of a class, those that differ only in their operands' forms taken as one.
    fn losers(&self, class: ClassId, nodes: &[NodeId], winner: NodeId, extractions: &mut usize) -> Vec<Candidate<'r>> {
        let identity =
            |node: NodeId| (self.cause(node), self.solved.nodes[node.index()].is_none().then(|| self.label(node)));
        let mut groups: Vec<(_, Vec<NodeId>)> = Vec::new();
        for &node in nodes.iter().filter(|&&node| identity(node) != identity(winner)) {
            match groups.iter_mut().find(|(known, _)| *known == identity(node)) {
                Some((_, group)) => group.push(node),
                None => groups.push((identity(node), vec![node])),
            }
        }
        let candidate = |((cause, _), group): ((Option<CauseId>, _), Vec<NodeId>)| {
            let extra_cost = match extractions.checked_sub(1) {
                Some(left) => {
                    *extractions = left;
                    Some((self.cost_with(class, &group)? as f64 - self.solved.selection.cost() as f64) / UNIT as f64)
                }
                None => None,
            };
            Some(Candidate { label: self.label(group[0]), rules: self.rules(&self.trace.history(cause)), extra_cost })
        };
        groups.into_iter().filter_map(candidate).collect()
    }

    /// The cost of the function when a class must be computed by one of these nodes, if it can be.
    fn cost_with(&self, class: ClassId, allowed: &[NodeId]) -> Option<Cost> {
        let (whole, mut forced) = (&self.solved.problem, Problem::new());
        for _ in whole.classes() {
            forced.add_class();
        }
        for node in whole.nodes().filter(|node| whole.class(*node) != class || allowed.contains(node)) {
            forced.add_node(whole.class(node), whole.cost(node), whole.children(node));
        }
        whole.roots().iter().chain([&class]).for_each(|&root| forced.add_root(root));
        extract::heuristic(&forced).ok().map(|selection| selection.cost())
    }
}
