//! Memory instructions in flight, and the `s_waitcnt`s that they need.

use std::collections::VecDeque;

use super::syntax::Options;
use crate::target::{Access, Family, Register};

/// The counters, and the greatest value of each, with which `s_waitcnt` does not wait for it.
const COUNTERS: [(&str, u16); 3] = [("vmcnt", 63), ("expcnt", 7), ("lgkmcnt", 15)];
const VMCNT: usize = 0;

/// How many instructions an `s_waitcnt` leaves in flight, for each of the [`COUNTERS`].
#[derive(Clone, Copy, Debug)]
pub struct Counts([u16; COUNTERS.len()]);

impl Counts {
    pub fn read(options: &mut Options) -> Result<Self, String> {
        let mut counts = [0; COUNTERS.len()];
        for (count, (name, most)) in counts.iter_mut().zip(COUNTERS) {
            *count = options.integer(name, 0..i64::from(most) + 1)?.map_or(most, |stated| stated as u16);
        }
        Ok(Self(counts))
    }

    /// From the instruction's immediate.
    pub fn unpack(bits: u16) -> Self {
        Self([bits & 15 | bits >> 14 << 4, bits >> 4 & 7, bits >> 8 & 15])
    }
}

#[derive(Default)]
pub struct InFlight {
    /// Which counters have been waited down to zero. A caller does not wait before it calls.
    drained: [bool; COUNTERS.len()],
    /// The destination of each load and `None` for each store, oldest first, which is the order in which they end.
    pending: VecDeque<Option<Register>>,
}

impl InFlight {
    pub fn wait(&mut self, Counts(counts): Counts) {
        self.drained = std::array::from_fn(|at| self.drained[at] || counts[at] == 0);
        self.leave(counts[VMCNT]);
    }

    fn leave(&mut self, count: u16) {
        self.pending.drain(..self.pending.len().saturating_sub(count.into()));
    }

    /// Notes an instruction other than a wait. The error completes a sentence about it.
    pub fn issue(&mut self, access: &Access) -> Result<(), String> {
        let family = access.instruction.family;
        if let Some(at) = self.drained.iter().position(|drained| !drained) {
            return Err(format!("comes before `s_waitcnt {}(0)` has waited for the caller's loads", COUNTERS[at].0));
        }
        for &loading in self.pending.iter().flatten() {
            let touches = |registers: &[Register]| registers.iter().any(|register| register.overlaps(loading));
            let verb = match family {
                Family::Return => "returns with",
                _ if touches(&access.reads) => "reads",
                // Loads end in order, so one may overwrite another.
                _ if touches(&access.writes) && family != Family::Load => "overwrites",
                _ => continue,
            };
            return Err(format!("{verb} {loading} before a wait for the load into it"));
        }
        if family.is_memory() {
            self.pending.push_back(access.writes.first().copied());
            self.leave(COUNTERS[VMCNT].1);
        }
        Ok(())
    }
}
