//! What it costs to combine the lanes for each atomic and reduction, and which atomics have one address.

use std::collections::BTreeMap;

use egg::Id;
use extract::ClassId;
use hashbrown::{HashMap, HashSet};

use super::lift::WaveSite;
use super::problem::{Choice, Refinements, Solved, UNIT};
use super::{Definition, Lifted};
use crate::rules::Graph;
use crate::source::Span;

/// The instructions that pick the first lane, and bring the others back.
const MASKS: u32 = 4;

/// How the lanes are combined for one instruction of the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Combining {
    /// The instruction.
    pub span: Span,
    /// The price, with that of running one lane alone.
    pub cost: u32,
    /// Whether it takes a loop, which the plan does not hold yet.
    pub needs_loop: bool,
}

impl Lifted<'_> {
    pub(super) fn combinings(&self, solved: &Solved) -> Vec<Combining> {
        if self.wave_sites.is_empty() {
            return Vec::new();
        }
        let class_of = |class: ClassId| solved.wanted[class.index()].map(|wanted| wanted.0);
        let mut by_class: HashMap<Id, Vec<ClassId>> = HashMap::new();
        for class in solved.problem.classes().filter(|&class| solved.selection.node(class).is_some()) {
            class_of(class).inspect(|&own| by_class.entry(own).or_default().push(class));
        }
        let span_of = |site: &WaveSite| self.function[site.instruction].span;
        let combining = |sites: &[WaveSite]| {
            let roots = sites.iter().filter_map(|site| by_class.get(&self.graph.canonical(site.class))).flatten();
            let (mut pending, mut seen): (Vec<_>, HashSet<_>) = (roots.copied().collect(), HashSet::new());
            let mut combining = Combining { span: span_of(&sites[0]), cost: MASKS, needs_loop: false };
            // What is older is paid for anyway.
            let is_given =
                |class: Id| usize::from(class) < sites[0].first_node && self.graph.class(class).constant.is_none();
            while let Some(class) = pending.pop() {
                let (Some(own), Some(node)) = (class_of(class), solved.selection.node(class)) else { continue };
                if !is_given(own) && seen.insert(class) {
                    combining.needs_loop |= matches!(solved.choices[node.index()], Choice::Define(Definition::Region));
                    combining.cost += (solved.problem.cost(node) / UNIT / self.graph.weight(own)) as u32;
                    pending.extend(solved.problem.children(node));
                }
            }
            combining
        };
        self.wave_sites.chunk_by(|a, b| span_of(a) == span_of(b)).map(combining).collect()
    }

    /// For each group of rules that combines lanes, what it would make of the instructions that it applies to.
    pub fn strategies(&self) -> BTreeMap<&str, Vec<Combining>> {
        let offered = self.offered_refinements();
        let group = |at: &usize| self.graph.applications[*at].rule.group();
        let of_site = |site: &WaveSite| offered.get(&self.graph.canonical(site.class)).into_iter().flatten();
        let mut strategies: BTreeMap<&str, Vec<Combining>> =
            self.wave_sites.iter().flat_map(of_site).map(|at| (group(at), Vec::new())).collect();
        for (&name, combinings) in &mut strategies {
            let (mut forced, mut spans): (Refinements, Vec<Span>) = (offered.clone(), Vec::new());
            for site in self.wave_sites.iter().filter(|site| of_site(site).any(|at| group(at) == name)) {
                forced.insert(
                    self.graph.canonical(site.class),
                    of_site(site).copied().filter(|at| group(at) == name).collect(),
                );
                spans.push(self.function[site.instruction].span);
            }
            let found = self.solve_with(forced).map(|solved| solved.plan.combinings).unwrap_or_default();
            combinings.extend(found.into_iter().filter(|combining| spans.contains(&combining.span)));
        }
        strategies
    }
}
