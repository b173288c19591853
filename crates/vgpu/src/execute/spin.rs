//! Tells waiting from working.
//!
//! A poll is a volatile or atomic access, a fence or a sleep. A loop whose iterations make the same polls with the
//! same answers, and write nothing, is spinning: it gives way to the other lanes of its warp and to other warps.
//! That is only a guess, and a wrong one costs only time. A deadlock is reported on firmer evidence.

/// Equal iterations after which a loop counts as spinning.
const REPEATS: u32 = 2;
/// Iterations without a write after which a path gives way regardless, if it has polled and if not.
const PATIENCE_WITH_POLLS: u32 = 1 << 12;
const PATIENCE: u32 = 1 << 20;

/// Quiet rounds before the state is first looked at.
const FIRST_SAMPLE: u64 = 256;
const LONGEST_CYCLE: u64 = 32;

/// What happened in a round of turns.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// Some warp did more than spin.
    pub worked: bool,
    /// To global or shared memory.
    pub wrote: bool,
    pub exited: bool,
    pub polled: bool,
    /// Memory that the host may change at any time.
    pub polled_host: bool,
}

/// Watches the loops of one warp.
#[derive(Default)]
pub struct SpinWatch {
    /// A digest of this iteration's polls, or 0 if it made none.
    polls: u64,
    previous_polls: u64,
    repeats: u32,
    has_polled: bool,
    iterations_since_write: u32,
}

impl SpinWatch {
    pub fn poll(&mut self, answer: u64) {
        self.polls = (self.polls.rotate_left(23) ^ answer).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    }

    #[inline(always)]
    pub fn write(&mut self) {
        (self.repeats, self.iterations_since_write) = (0, 0);
    }

    /// Makes the next iteration count as spinning.
    pub fn lose_patience(&mut self) {
        self.iterations_since_write = PATIENCE;
    }

    /// Ends an iteration, and gives whether the path should give way.
    #[inline(always)]
    pub fn is_spinning(&mut self) -> bool {
        self.iterations_since_write += 1;
        (self.polls != 0 || self.iterations_since_write > PATIENCE) && self.judge()
    }

    fn judge(&mut self) -> bool {
        let polls = std::mem::take(&mut self.polls);
        self.has_polled |= polls != 0;
        self.repeats = if polls == std::mem::replace(&mut self.previous_polls, polls) { self.repeats + 1 } else { 0 };
        let patience = if self.has_polled { PATIENCE_WITH_POLLS } else { PATIENCE };
        let is_spinning = self.repeats >= REPEATS || self.iterations_since_write > patience;
        if is_spinning {
            *self = SpinWatch::default();
        }
        is_spinning
    }
}

/// Notices when registers and program counters keep returning to an earlier state while memory stays the same.
#[derive(Default)]
pub struct Recurrence {
    quiet_rounds: u64,
    sample: u64,
    /// The round in which the sample was taken or last seen again.
    seen: u64,
    has_recurred: bool,
}

impl Recurrence {
    pub fn observe(&mut self, is_quiet: bool, state: impl FnOnce() -> u64) -> bool {
        if !is_quiet {
            *self = Recurrence::default();
            return false;
        }
        self.quiet_rounds += 1;
        if self.seen != 0 && self.quiet_rounds - self.seen <= LONGEST_CYCLE {
            if state() == self.sample {
                (self.seen, self.has_recurred) = (self.quiet_rounds, true);
            }
        } else {
            self.has_recurred = false;
            if self.quiet_rounds >= FIRST_SAMPLE.max(2 * self.seen) {
                (self.sample, self.seen) = (state(), self.quiet_rounds);
            }
        }
        self.has_recurred
    }
}
