//! Memory instructions in flight, the `s_waitcnt`s that they need, and the time that passes.

use super::decode::syntax::Options;
use crate::target::{Access, Counters, Family, Instruction, Processor, Register, Space};

/// The counters. `s_waitcnt` has all but the last.
const COUNTERS: [&str; 4] = ["vmcnt", "expcnt", "lgkmcnt", "vscnt"];
const EXPCNT: usize = 1;
const LGKMCNT: usize = 2;
const VSCNT: usize = 3;
const GREATEST_EXPCNT: u16 = 7;
const GREATEST_VSCNT: u16 = 63;

/// How many instructions a wait leaves in flight, for each of the [`COUNTERS`].
#[derive(Clone, Copy, Debug)]
pub struct Counts([u16; COUNTERS.len()]);

impl Counts {
    /// The greatest value of each, with which nothing is waited for.
    fn greatest(processor: &Processor) -> Self {
        let [vm, lgkm] = processor.greatest_counts.map(u16::from);
        Self([vm, GREATEST_EXPCNT, lgkm, GREATEST_VSCNT])
    }

    pub fn read(processor: &Processor, options: &mut Options) -> Result<Self, String> {
        let Self(mut counts) = Self::greatest(processor);
        for (count, name) in counts.iter_mut().zip(COUNTERS).take(VSCNT) {
            *count = options.integer(name, 0..i64::from(*count) + 1)?.map_or(*count, |stated| stated as u16);
        }
        Ok(Self(counts))
    }

    /// From the immediate of `s_waitcnt`.
    pub fn unpack(processor: &Processor, bits: u16) -> Self {
        let Self([vm, exp, lgkm, vs]) = Self::greatest(processor);
        Self(match processor.has_feature("gfx11") {
            true => [bits >> 10, bits & exp, bits >> 4 & lgkm, vs],
            false => [(bits & 15 | bits >> 14 << 4) & vm, bits >> 4 & exp, bits >> 8 & lgkm, vs],
        })
    }

    /// Those of `s_waitcnt_vscnt`.
    pub fn of_stores(processor: &Processor, stores: u16) -> Self {
        let Self([vm, exp, lgkm, _]) = Self::greatest(processor);
        Self([vm, exp, lgkm, stores])
    }

    pub fn waits_for_exports(self) -> bool {
        self.0[EXPCNT] < GREATEST_EXPCNT
    }
}

/// An instruction that may not be done.
#[derive(Clone)]
struct Pending {
    instruction: &'static Instruction,
    destination: Option<Register>,
    /// Which of the [`COUNTERS`] have not yet shown that it is done.
    counted: [bool; COUNTERS.len()],
    in_order: bool,
    /// The cycle at which it is.
    done_at: u64,
}

#[derive(Clone)]
pub struct InFlight {
    processor: &'static Processor,
    /// Which counters have been waited down to zero. A caller does not wait before it calls.
    drained: [bool; COUNTERS.len()],
    /// Oldest first.
    pending: Vec<Pending>,
    now: u64,
}

impl InFlight {
    /// The state at the start of a wave, or if `is_called`, of a function.
    pub fn new(processor: &'static Processor, is_called: bool) -> Self {
        // A caller's stores may stay in flight.
        let drained = std::array::from_fn(|counter| !is_called || counter == VSCNT);
        Self { processor, drained, pending: Vec::new(), now: 0 }
    }

    /// The cycles until all that has been issued is done.
    pub fn cycles(&self) -> u64 {
        self.pending.iter().map(|pending| pending.done_at).fold(self.now, u64::max)
    }

    pub fn idle(&mut self, cycles: u32) {
        self.now += u64::from(cycles);
    }

    pub fn wait(&mut self, Counts(counts): Counts) {
        for (counter, count) in counts.into_iter().enumerate() {
            self.drained[counter] |= count == 0;
            // An instruction is done once as many as are left would have to end after it.
            let mut later = 0;
            for pending in self.pending.iter_mut().rev().filter(|pending| pending.counted[counter]) {
                // A flat access that `lgkmcnt` has let go is done, or else in line with the global ones.
                let is_in_line = pending.in_order || counter != LGKMCNT && !pending.counted[LGKMCNT];
                if count == 0 || is_in_line && later >= count {
                    pending.counted[counter] = false;
                    self.now = self.now.max(pending.done_at);
                }
                later += u16::from(pending.in_order);
            }
        }
        self.pending.retain(|pending| pending.counted.contains(&true));
    }

    /// Notes an instruction other than a wait, and whether it is a flat one that reaches no LDS. The error completes a
    /// sentence about it.
    pub fn issue(&mut self, access: &Access, stays_global: bool) -> Result<(), String> {
        let instruction = access.instruction;
        if let Some(at) = self.drained.iter().position(|drained| !drained) {
            return Err(format!("comes before `s_waitcnt {}(0)` has waited for the caller's loads", COUNTERS[at]));
        }
        let counters = self.processor.counters(instruction);
        let counters = if stays_global { Counters { lgkm: false, in_order: true, ..counters } } else { counters };
        let counted = [counters.vm, false, counters.lgkm, counters.vs];
        for pending in &self.pending {
            let in_lds = matches!(pending.instruction.space, Some(Space::Local | Space::Flat));
            if instruction.family == Family::Barrier
                && in_lds
                && pending.counted[LGKMCNT]
                && !self.processor.has_feature("backoff-barrier")
            {
                return Err(format!("comes before a wait for `{}`", self.processor.mnemonic(pending.instruction)));
            }
            let Some(loading) = pending.destination else { continue };
            let touches = |registers: &[Register]| registers.iter().any(|register| register.overlaps(loading));
            // One unit writes its results in order. A flat load is left to one once the other has been waited for.
            let follows = counters.in_order && pending.counted == counted && (pending.in_order || counters.vm);
            let verb = match () {
                () if touches(&access.reads) => "reads",
                () if touches(&access.writes) && !follows => "overwrites",
                () => continue,
            };
            return Err(format!("{verb} {loading} before a wait for the load into it"));
        }
        self.idle(if access.paired { 0 } else { self.processor.cycles(instruction) });
        if counted.contains(&true) {
            self.pending.push(Pending {
                instruction,
                destination: access.writes.first().copied(),
                counted,
                in_order: counters.in_order,
                done_at: self.now + u64::from(self.processor.latency(instruction)),
            });
            // A full counter stalls the wave, so its oldest instruction is then done.
            self.wait(Counts::greatest(self.processor));
            self.forget_excess();
        }
        Ok(())
    }

    /// Drops the oldest store that ends out of order, where a loop has issued more than a counter holds.
    fn forget_excess(&mut self) {
        let capacity: u16 = Counts::greatest(self.processor).0.iter().sum();
        if self.pending.len() > capacity.into()
            && let Some(at) = self.pending.iter().position(|it| !it.in_order && it.destination.is_none())
        {
            self.now = self.now.max(self.pending.remove(at).done_at);
        }
    }

    /// The destinations that are still to be written, oldest first.
    pub fn loads(&self) -> impl Iterator<Item = Register> {
        self.pending.iter().filter_map(|pending| pending.destination)
    }

    /// Checks that a function may return. The error completes a sentence about the return.
    pub fn check_return(&self) -> Result<(), String> {
        match self.loads().next() {
            Some(loading) => Err(format!("returns with {loading} before a wait for the load into it")),
            None => Ok(()),
        }
    }
}
