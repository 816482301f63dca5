//! Has each timer expire at every moment at which it can.
//!
//! The engine's clock stands still. A timer that is to expire is restored with no time left, and any other with a time
//! that is longer than any real one, and by which it is known again.

use std::time::Duration;

use super::zone::{TimerOrigin, Zone};
use crate::choice::{self, Mark};
use crate::numbering::Numbering;
use crate::tree::{NodeId, Timers};

/// How soon a tick comes that is wanted at once.
pub(super) const PROMPTLY: Duration = Duration::from_millis(10);

/// The timers that run in one state.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Running {
    count: usize,
    /// Each node that holds one, with its index.
    holders: Vec<(u32, usize)>,
    zone: Zone,
}

/// What one step did with the timers.
#[derive(Clone, Default)]
pub(super) struct Timing {
    /// The index of the timers that were running.
    before: u32,
    /// For each of those, whether it had expired.
    pub expired: Vec<bool>,
    /// Those that run afterwards, each with whether it wakes the tree.
    pub next: Vec<(TimerOrigin, bool)>,
    /// Whether the next tick comes [`PROMPTLY`].
    pub is_prompt: bool,
}

#[derive(Clone)]
pub(super) struct Clocks {
    /// Whether the timers' lengths count. If not, they expire in any order, which makes fewer states but more runs.
    pub is_exact: bool,
    /// The first has no timer.
    all: Numbering<Running>,
    zone: Zone,
    pub latest: Timing,
}

impl Clocks {
    pub fn new(is_exact: bool) -> Self {
        let mut all = Numbering::default();
        all.number(&Running::default(), || ());
        Self { is_exact, all, zone: Zone::default(), latest: Timing::default() }
    }

    /// The most timers that have run at once.
    pub fn most(&self) -> usize {
        self.all.all().keys().map(|running| running.count).max().unwrap_or(0)
    }

    /// The nodes whose timers have expired in the latest step.
    pub fn expired(&mut self) -> Vec<NodeId> {
        let holders = self.all.get(self.latest.before).0.holders.iter();
        let mut nodes = Vec::from_iter(
            holders.filter(|(_, timer)| self.latest.expired[*timer]).map(|(node, _)| NodeId(*node)),
        );
        nodes.dedup();
        nodes
    }

    /// Chooses which of the timers with this index have expired, before a restore. For a stop, none has.
    pub fn begin(&mut self, index: u32, is_stop: bool, timers: &mut Timers) {
        self.latest.before = index;
        let expired = &mut self.latest.expired;
        expired.clear();
        timers.expired.clear();
        if index == 0 && !self.is_exact {
            return;
        }
        let (running, ()) = self.all.get(index);
        if self.is_exact {
            self.zone.clone_from(&running.zone);
        }
        for timer in 0..running.count {
            let allows = |has_expired| !self.is_exact || self.zone.allows(timer, has_expired);
            let has_expired = !is_stop && allows(true) && (!allows(false) || choice::choose(2) == 1);
            if self.is_exact {
                self.zone.assume(timer, has_expired);
            }
            expired.push(has_expired);
        }
        timers.expired.extend(&*expired);
        running
            .holders
            .iter()
            .filter(|(_, timer)| !expired[*timer])
            .for_each(|(node, _)| choice::mark(Mark::Waits(*node)));
    }

    /// The index of the timers that a save has just found. `wakes` says whether the tree has asked for a tick that
    /// much later.
    pub fn end(
        &mut self,
        timers: &Timers,
        wakes: impl Fn(Duration) -> bool,
        is_prompt: impl FnOnce() -> bool,
    ) -> u32 {
        self.latest.next.clear();
        if timers.running.is_empty() {
            return 0;
        }
        for timer in &timers.running {
            let source = match Timers::restored_index(timer.left) {
                _ if timer.is_paused => TimerOrigin::Paused,
                Some(index) => TimerOrigin::Kept(index),
                None => TimerOrigin::Set(timer.left),
            };
            self.latest.next.push((source, !timer.is_paused && (timer.is_owners || wakes(timer.left))));
        }
        for &(node, timer) in &timers.holders {
            if matches!(self.latest.next[timer].0, TimerOrigin::Set(_)) {
                choice::mark(Mark::Sets(node));
            }
        }
        self.latest.is_prompt = is_prompt();
        let limit = self.latest.is_prompt.then_some(PROMPTLY);
        let zone = if self.is_exact { self.zone.next(&self.latest.next, limit) } else { Zone::default() };
        self.all
            .number(&Running { count: timers.running.len(), holders: timers.holders.clone(), zone }, || ())
    }
}

/// Says that the time of one step is at least that of another, and so many nanoseconds more.
pub(super) type Constraint = (usize, usize, i128);

/// The earliest times at which a run's steps, each with whether it is a stop, can be taken, with `gap` between ticks
/// where that may be. `None` if the timers' lengths and the `others` rule the run out.
pub(super) fn schedule(
    steps: &[(bool, Timing)],
    others: &[Constraint],
    gap: Duration,
) -> Option<Vec<Duration>> {
    let nanoseconds = |time: Duration| time.as_nanos() as i128;
    let mut needs = others.to_vec();
    // Each timer as the step that set it and its length, if those still say when it expires.
    let mut timers: Vec<(Option<(usize, i128)>, bool)> = Vec::new();
    for (step, (is_stop, timing)) in steps.iter().enumerate() {
        if let Some(before) = step.checked_sub(1) {
            let is_prompt = steps[before].1.is_prompt && !steps[before].1.next.is_empty();
            let most = if *is_stop { Some(Duration::ZERO) } else { is_prompt.then_some(PROMPTLY) };
            needs.push((step, before, nanoseconds(most.map_or(gap, |most| most.min(gap)))));
            needs.extend(most.map(|most| (before, step, -nanoseconds(most))));
        }
        for (&(timer, wakes), &has_expired) in timers.iter().zip(&timing.expired) {
            let Some((start, length)) = timer else { continue };
            needs.extend(has_expired.then_some((step, start, length)));
            needs.extend((wakes || !has_expired).then_some((
                start,
                step,
                i128::from(!has_expired) * 1000 - length,
            )));
        }
        let timer = |&(source, wakes): &(TimerOrigin, bool)| match source {
            TimerOrigin::Kept(index) => (timers.get(index).and_then(|(timer, _)| *timer), wakes),
            TimerOrigin::Set(length) => (Some((step, nanoseconds(length))), wakes),
            TimerOrigin::Paused => (None, wakes),
        };
        timers = timing.next.iter().map(timer).collect();
    }
    let mut times = vec![0; steps.len()];
    // A pass in each direction settles any chain that turns once, and few chains turn often.
    for _ in 0..(steps.len() + 1).min(100) {
        let mut is_settled = true;
        for &(later, earlier, more) in needs.iter().chain(needs.iter().rev()) {
            is_settled &= times[later] >= times[earlier] + more;
            times[later] = times[later].max(times[earlier] + more);
        }
        if is_settled {
            return times
                .iter()
                .map(|time| u64::try_from(time - times[0]).ok().map(Duration::from_nanos))
                .collect();
        }
    }
    None
}
