//! The two sides of a rule that looks across lanes, at one width and one choice of parameters.

use crate::ops::{Combiner, Op, Role, Type};
use crate::rules::Rule;
use crate::rules::guard::Guard;
use crate::source::Diagnostic;
use crate::target::Inliner;
use crate::term::{Bindings, Builder, Dim, Kind, Number, Program, Step, StepId, TermId};

/// What the lanes give a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Exec,
    Uniform,
    Varying,
}

pub struct Sides {
    pub program: Program,
    pub roots: [StepId; 2],
    /// Each with its width.
    pub inputs: Vec<(Input, u32)>,
}

impl Sides {
    /// None if the rule does not fire there. `parameter` gives each parameter that the rule leaves open.
    pub fn of(rule: &Rule, width: u32, mut parameter: impl FnMut(Op) -> i128) -> Result<Option<Self>, Diagnostic> {
        let (terms, mut builder) = (&rule.terms, Inliner::default());
        let mut bindings = Bindings::new(terms);
        bindings.slots.fill(width.into());
        let (mut masks, mut uniform): (Vec<TermId>, Vec<TermId>) = Default::default();
        for (_, term) in terms.iter() {
            if let Dim::Slot(lanes) = term.shape.lanes {
                bindings.slots[usize::from(lanes)] = 1;
            }
            let Kind::Op { op, parameter: given, .. } = &term.kind else { continue };
            if let &Number::Dim(Dim::Slot(slot)) = given {
                bindings.slots[usize::from(slot)] = parameter(*op);
            }
            let roles = op.operands().iter().zip(&term.operands);
            masks.extend(
                roles.filter(|&(&role, _)| role == Role::Mask || *op == Op::FirstActive).map(|(_, &mask)| mask),
            );
            uniform.extend(term.operands.get(2).filter(|_| *op == Op::RowPermute));
            uniform.extend(
                term.operands
                    .get(usize::from(*op == Op::ReadLane))
                    .filter(|_| matches!(op, Op::ReadLane | Op::LaneBit)),
            );
        }
        for definition in &rule.definitions {
            let (&Number::Dim(Dim::Slot(slot)), Some(value)) =
                (&definition.variable, terms.number(&definition.value, &bindings, &builder))
            else {
                return Ok(None);
            };
            bindings.slots[usize::from(slot)] = value;
        }
        for guard in &rule.guards {
            match guard {
                Guard::Holds(number) if terms.number(number, &bindings, &builder).is_none_or(|holds| holds == 0) => {
                    return Ok(None);
                }
                Guard::Uniform(variable) => uniform.push(*variable),
                Guard::Holds(_) | Guard::Unless(_) | Guard::Structural(..) => {}
                _ => {
                    return Err(
                        rule.diagnose("a rule that looks across lanes takes only numbers and `uniform` as guards")
                    );
                }
            }
        }
        let mut inputs = Vec::new();
        for (id, term) in terms.iter().filter(|(_, term)| matches!(term.kind, Kind::Variable(_))) {
            let Some(width) = bindings.ty(term.shape).map(Type::bits) else { return Ok(None) };
            bindings.values[id.index()] = Some(builder.0.push(Step::Input { index: inputs.len(), width }));
            inputs.push(match () {
                () if masks.contains(&id) => (Input::Exec, width),
                () if uniform.contains(&id) => (Input::Uniform, width),
                () => (Input::Varying, width),
            });
        }
        let [Some(left), Some(right)] =
            [rule.left, rule.right].map(|side| terms.build(side, &mut bindings, &mut builder))
        else {
            return Ok(None);
        };
        Ok((builder.width(left) == builder.width(right)).then_some(Self {
            program: builder.0,
            roots: [left, right],
            inputs,
        }))
    }

    /// What its reductions and scans combine lanes with.
    pub fn combiners(&self) -> impl Iterator<Item = Combiner> {
        self.program
            .steps()
            .iter()
            .filter_map(|step| if let Step::Apply(operation, _) = step { operation.combiner() } else { None })
    }
}
