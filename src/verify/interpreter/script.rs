//! Every way to fuse or not fuse the `fmuladd`s of one call, in turn.

use std::cell::Cell;

/// The answer at each *fork*: a lane of an `fmuladd` where fusing makes a difference.
#[derive(Default)]
pub struct Script {
    /// Whether each is left unfused. Those past the end are fused.
    unfused: Vec<bool>,
    forks: Cell<usize>,
}

impl Script {
    /// Whether the next fork is left unfused.
    pub fn next_is_unfused(&self) -> bool {
        self.unfused.get(self.forks.replace(self.forks.get() + 1)) == Some(&true)
    }

    /// How many forks the call has passed.
    pub fn forks(&self) -> usize {
        self.forks.get()
    }

    /// After a call: the script to try next, depth first, unless all have been tried.
    pub fn following(self) -> Option<Self> {
        let mut unfused = self.unfused;
        unfused.resize(self.forks.get(), false);
        unfused.truncate(unfused.iter().rposition(|unfused| !unfused)?);
        unfused.push(true);
        Some(Self { unfused, forks: Cell::new(0) })
    }
}
