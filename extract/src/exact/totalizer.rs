//! Counting true literals in clauses, no higher than has been asked for.

use batsat::Lit;

use super::formula::Formula;

pub(super) struct Totalizer {
    halves: Option<Box<[Totalizer; 2]>>,
    size: usize,
    /// Entry `i` is true if more than `i` of the literals are.
    outputs: Vec<Lit>,
}

impl Totalizer {
    pub fn new(literals: &[Lit]) -> Self {
        if literals.len() < 2 {
            return Self { halves: None, size: literals.len(), outputs: literals.to_vec() };
        }
        let (left, right) = literals.split_at(literals.len() / 2);
        Self { halves: Some(Box::new([Self::new(left), Self::new(right)])), size: literals.len(), outputs: Vec::new() }
    }

    /// A literal that is true if at least `count` are, unless there are fewer than that.
    pub fn at_least(&mut self, count: usize, formula: &mut Formula) -> Option<Lit> {
        while let Some(halves) = self.halves.as_mut().filter(|_| self.outputs.len() < count.min(self.size)) {
            let ([left, right], total) = (&mut **halves, self.outputs.len() + 1);
            let output = formula.new_literal();
            for of_left in total.saturating_sub(right.size)..=total.min(left.size) {
                let reasons = [left.at_least(of_left, formula), right.at_least(total - of_left, formula)];
                formula.add(reasons.into_iter().flatten().map(|reason| !reason).chain([output]));
            }
            self.outputs.push(output);
        }
        self.outputs.get(count.checked_sub(1)?).copied()
    }
}
