//! Every way through the choices of one run, in turn.

use std::cell::RefCell;

/// The answer at each *fork*: an `fmuladd` where fusing makes a difference, or a pick among lanes that race to an atomic.
#[derive(Default)]
pub struct Script {
    /// Those past the end are 0.
    answers: Vec<usize>,
    /// How many answers each fork that has been passed has.
    forks: RefCell<Vec<usize>>,
}

impl Script {
    /// The answer at the next fork, below `count`.
    pub fn choose(&self, count: usize) -> usize {
        let mut forks = self.forks.borrow_mut();
        forks.push(count);
        self.answers.get(forks.len() - 1).map_or(0, |&answer| answer.min(count - 1))
    }

    /// After a run: how many scripts there are, if all pass such forks.
    pub fn breadth(&self) -> usize {
        self.forks.borrow().iter().fold(1, |all, &count| all.saturating_mul(count))
    }

    /// After a run: the script to try next, depth first, unless all have been tried.
    pub fn following(self) -> Option<Self> {
        let (mut answers, forks) = (self.answers, self.forks.into_inner());
        answers.resize(forks.len(), 0);
        let last = answers.iter().zip(forks).rposition(|(answer, count)| answer + 1 < count)?;
        answers.truncate(last + 1);
        answers[last] += 1;
        Some(Self { answers, forks: RefCell::default() })
    }
}
