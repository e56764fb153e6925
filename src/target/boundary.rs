//! The hazards between inline assembly and the code round it, which is unknown here. LLVM does not look inside.

use super::hazard::{Side, Trigger};
use super::{Access, Cure, HazardWindow, Processor, Register};

impl Processor {
    /// What must come before a straight run of instructions, whatever came before that. `None` is a wait state.
    pub fn cures_on_entry(&self, run: &[Option<Access>]) -> Vec<Cure> {
        let (mut cures, mut states, mut written) = (Vec::<Cure>::new(), 0, Vec::new());
        for (passed, next) in run.iter().enumerate().filter_map(|(at, access)| Some((at as u32, access.as_ref()?))) {
            let is_given = |read: &&Register| !written.contains(*read);
            let reads_given = |range: Register| next.reads.iter().filter(is_given).any(|read| read.overlaps(range));
            for hazard in self.hazards().filter(|hazard| hazard.before.includes(next)) {
                let may_trigger = match hazard.trigger {
                    Trigger::Read(range) | Trigger::FormerMask(range) => reads_given(range),
                    Trigger::LaneSelect => next.lane_select.iter().any(|it| is_given(&it)),
                    // LLVM does hold the registers that inline assembly writes against its own wide stores.
                    Trigger::Overwrite => hazard.after != Side::WideStore,
                    _ => true,
                };
                if may_trigger {
                    states = states.max(hazard.wait_states.saturating_sub(passed));
                    cures.extend(hazard.cure().filter(|cure| !cures.iter().any(|earlier| earlier.is_like(*cure))));
                }
            }
            written.extend(next.writes.iter().copied());
        }
        cures.extend((states > 0).then_some(Cure::WaitStates(states)));
        cures
    }

    /// The wait states that must follow such a run, whatever comes next. Of what it writes, only VGPRs are read there.
    pub fn wait_states_on_exit(&self, run: &[Option<Access>]) -> u32 {
        let mut window = HazardWindow::new(self);
        for state in run {
            match state {
                Some(access) => window.issue(access.clone()),
                None => window.idle(1),
            }
        }
        window.missing_for_unknown(0, |_| false)
    }
}

impl Cure {
    fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Wait(one, first), Self::Wait(other, second)) => one.id == other.id && first == second,
            (Self::Move(_), Self::Move(_)) => true,
            _ => false,
        }
    }
}
