//! Telling `verify` which refinement each loose operation took.
//!
//! A witness is the right sides of the chosen rules, built again as a program over the instruction's operands.

use egg::{Id, Language};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::driver::Application;
use super::node::Head;
use super::{Lifted, Plan, Saturator};
use crate::ir::Refinement;
use crate::ops::{Op, Operation};
use crate::rules::{Effect, Graph};
use crate::target::Inliner;
use crate::term::{Bindings, Builder, Kind, Step, StepId, TermId};

/// The deepest that rules on loose operations nest.
const MAX_DEPTH: u32 = 32;

type Operands = SmallVec<[Id; 3]>;

impl Lifted<'_> {
    /// How the plan computes each loose instruction. One that is left out takes the reference result.
    pub fn refinements(&self, plan: &Plan) -> Vec<Refinement> {
        let replayer = Replayer::new(&self.graph, plan);
        let witness = |&(site, operation, ref classes): &(_, Operation, Operands)| {
            let mut program = Inliner::default();
            let input =
                |(index, &class)| (class, program.0.push(Step::Input { index, width: self.graph.width(class) }));
            let operands: Vec<_> = classes.iter().enumerate().map(input).collect();
            let result = replayer.replay(operation, &operands, &mut program, 0).or_else(|| {
                // What is fused must be told of, since its own reference result is another.
                let steps: Vec<_> = operands.iter().map(|&(_, step)| step).collect();
                matches!(operation.op, Op::Fmuladd | Op::Rsqrt).then(|| program.operation(operation, &steps))?
            })?;
            program.0.output(result);
            Some(Refinement { site, program: program.0 })
        };
        self.loose.iter().filter_map(witness).collect()
    }
}

struct Replayer<'a> {
    graph: &'a Saturator<'a>,
    /// For each loose node, the application that says how it is computed.
    deciding: HashMap<(Operation, Operands), &'a Application<'a>>,
}

impl<'a> Replayer<'a> {
    fn new(graph: &'a Saturator<'a>, plan: &Plan) -> Self {
        let chosen: HashSet<usize> = plan.refinements.iter().copied().collect();
        let mut replayer = Self { graph, deciding: HashMap::new() };
        for (at, application) in graph.applications.iter().enumerate() {
            let Head::Op(operation) = application.node.head else { continue };
            let key = replayer.key(operation, application.node.children().iter().copied());
            if chosen.contains(&at) {
                replayer.deciding.insert(key, application);
            } else if application.rule.effect != Effect::Refine {
                replayer.deciding.entry(key).or_insert(application);
            }
        }
        replayer
    }

    fn key(&self, operation: Operation, operands: impl Iterator<Item = Id>) -> (Operation, Operands) {
        let mut operands: Operands = operands.map(|class| self.graph.canonical(class)).collect();
        if operation.op.commutes() {
            operands[..2].sort_unstable();
        }
        (operation, operands)
    }

    fn replay(
        &self,
        operation: Operation,
        operands: &[(Id, StepId)],
        program: &mut Inliner,
        depth: u32,
    ) -> Option<StepId> {
        let graph = self.graph;
        let key = self.key(operation, operands.iter().map(|&(class, _)| class));
        let is_folded =
            |application: &Application| application.class.is_some_and(|class| graph.as_constant(class).is_some());
        let Some(application) = self.deciding.get(&key).filter(|found| depth < MAX_DEPTH && !is_folded(found)) else {
            return program.operation(operation, &operands.iter().map(|&(_, step)| step).collect::<Vec<_>>());
        };
        let (terms, classes) = (&application.rule.terms, &application.bindings.values);
        let mut bindings = Bindings {
            slots: application.bindings.slots.clone(),
            bfloat: application.bindings.bfloat,
            ..Bindings::new(terms)
        };
        for (id, term) in terms.iter() {
            let Some(class) = classes[id.index()] else { continue };
            let given = operands.iter().find(|&&(operand, _)| graph.canonical(operand) == graph.canonical(class));
            bindings.values[id.index()] = match (&term.kind, graph.as_constant(class)) {
                (Kind::Variable(_), Some(bits)) => Some(program.constant(bits.clone())),
                (Kind::Variable(_), None) => given.map(|&(_, step)| step),
                _ if id <= application.rule.left => None,
                (&Kind::Op { op, .. }, _) if op.is_loose() => {
                    let pair = |operand: &TermId| Some((classes[operand.index()]?, bindings.values[operand.index()]?));
                    let operands: Vec<_> = term.operands.iter().map(pair).collect::<Option<_>>()?;
                    let inner = terms.operation(id, &bindings, program, &[])?;
                    Some(self.replay(inner, &operands, program, depth + 1)?)
                }
                _ => terms.build(id, &mut bindings, program),
            };
        }
        bindings.values[application.rule.right.index()]
    }
}
