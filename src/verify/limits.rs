//! When a search gives up, and how it shows its progress.

use std::time::{Duration, Instant};

/// Where a search gives up, and leaves its rules undecided.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How many states it may find.
    pub states: usize,
    /// How long it may look for them.
    pub time: Duration,
    /// How many bytes the process may take.
    pub memory: u64,
    /// How many threads may take steps. The result does not depend on it.
    pub threads: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
        Self { states: 10_000_000, time: Duration::from_secs(60), memory: 2 << 30, threads }
    }
}

/// Watches the limits.
pub(super) struct Meter<'a> {
    pub limits: Limits,
    began: Instant,
    next_look: Duration,
    next_report: Duration,
    calls: u32,
    /// The most states that it has been told of.
    states: usize,
    report: &'a dyn Fn(usize, Duration),
}

impl<'a> Meter<'a> {
    const LOOK: Duration = Duration::from_millis(20);
    const REPORT: Duration = Duration::from_secs(2);
    /// Indices have 31 bits.
    const MOST: usize = 1 << 30;

    pub fn new(limits: Limits, report: &'a dyn Fn(usize, Duration)) -> Self {
        Self {
            limits,
            began: Instant::now(),
            next_look: Duration::ZERO,
            next_report: Self::REPORT,
            calls: 0,
            states: 0,
            report,
        }
    }

    /// Makes one for another thread, which reports no progress.
    pub fn silent(&self) -> impl FnOnce() -> Meter<'static> + use<> {
        let Self { limits, began, .. } = *self;
        move || Meter { began, ..Meter::new(limits, &|_, _| {}) }
    }

    /// Is called at each small piece of work, with how many states and how many branches there are. The error names
    /// the limit that has been reached. What has been found may be searched for a quarter more of time and memory.
    #[inline]
    pub fn check(&mut self, states: usize, branches: usize, is_search: bool) -> Result<(), String> {
        (self.calls, self.states) = (self.calls + 1, self.states.max(states));
        if self.calls < 64 && states <= self.limits.states {
            return Ok(());
        }
        self.calls = 0;
        self.look(states, branches, if is_search { 1.25 } else { 1.0 })
    }

    fn look(&mut self, states: usize, branches: usize, share: f64) -> Result<(), String> {
        let (Limits { states: most, time, memory, .. }, elapsed) = (self.limits, self.began.elapsed());
        if states > most || branches > Self::MOST {
            return Err(format!("the limit of {most} states was reached (--max-states)"));
        }
        if elapsed > time.mul_f64(share) {
            return Err(format!("the limit of {} s was reached (--max-time)", time.as_secs_f64()));
        }
        if elapsed >= self.next_look {
            if resident_bytes() as f64 > memory as f64 * share {
                return Err(format!("the limit of {} MiB was reached (--max-memory)", memory >> 20));
            }
            self.next_look = elapsed + Self::LOOK;
        }
        if elapsed >= self.next_report {
            (self.report)(self.states, elapsed);
            self.next_report = elapsed + Self::REPORT;
        }
        Ok(())
    }
}

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes =
        status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(0u64) << 10
}
