//! All that a worker and the tick thread share: the halt flag going one way, and reports going the other.

use std::sync::PoisonError;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::sync::{AtomicBool, Condvar, Mutex, MutexGuard, Ordering};

/// How far a worker has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    /// Not launched yet.
    #[default]
    Waiting,
    Working,
    /// Its server does not answer, so it may be busy or dead.
    Silent,
    /// Only waiting to be sure: a halted call, or a goal that its server does not seem to run.
    Unconfirmed,
    /// Still there, but waiting for something that may never come back. It holds nothing up.
    Detached,
    /// Returned, or withdrawn before its launch.
    Ended,
}

#[derive(Default)]
struct MailboxState<R> {
    phase: Phase,
    report: R,
    wakers: Vec<Waker>,
    /// Whether a thread has ever waited for the halt. If not, the halt needs no system call.
    has_sleepers: bool,
}

/// One run of a worker. It is never reused, so nothing from an earlier run can reach a later one.
#[derive(Default)]
pub struct Mailbox<R> {
    /// Written only under the lock, so that a wait cannot miss it.
    halted: AtomicBool,
    /// Whether the worker has seen that flag, so that its result may be that of work left undone.
    pub is_cut_short: AtomicBool,
    /// Lets a steady tick skip the lock.
    unread: AtomicBool,
    state: Mutex<MailboxState<R>>,
    on_halt: Condvar,
}

impl<R> Mailbox<R> {
    fn lock(&self) -> MutexGuard<'_, MailboxState<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves a waiting worker to `Working`. False if it has been halted, in which case it must never run.
    pub fn launch(&self) -> bool {
        let mut state = self.lock();
        let waiting = state.phase == Phase::Waiting;
        if waiting {
            state.phase = Phase::Working;
        }
        waiting
    }

    /// Sets the halt flag and wakes all who wait on it. Returns whether there is a worker to join.
    pub fn halt(&self) -> bool {
        let mut state = self.lock();
        self.halted.store(true, Ordering::Release);
        if state.phase == Phase::Waiting {
            state.phase = Phase::Ended;
        }
        let (alive, wakers) = (state.phase != Phase::Ended, std::mem::take(&mut state.wakers));
        let has_sleepers = state.has_sleepers;
        drop(state);
        if has_sleepers {
            self.on_halt.notify_all();
        }
        wakers.into_iter().for_each(Waker::wake);
        alive
    }

    pub fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Acquire)
    }

    /// Blocks until the halt flag is set or `timeout` has passed, and returns the flag.
    pub fn wait_for_halt(&self, timeout: Duration) -> bool {
        let deadline = std::time::Instant::now().checked_add(timeout);
        let mut state = self.lock();
        state.has_sleepers = true;
        while !self.is_halted() {
            let left = deadline
                .map_or(timeout, |deadline| deadline.saturating_duration_since(std::time::Instant::now()));
            if left.is_zero() {
                return false;
            }
            state = self.on_halt.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
        }
        true
    }

    pub fn poll_halted(&self, waker: &Waker) -> Poll<()> {
        let mut state = self.lock();
        if self.is_halted() {
            return Poll::Ready(());
        }
        if !state.wakers.iter().any(|known| known.will_wake(waker)) {
            state.wakers.push(waker.clone());
        }
        Poll::Pending
    }

    /// Changes the report, and the phase with it in one step. Nothing changes after the end.
    pub fn post(&self, phase: Option<Phase>, change: impl FnOnce(&mut R)) {
        let mut state = self.lock();
        if state.phase != Phase::Ended {
            change(&mut state.report);
            state.phase = phase.unwrap_or(state.phase);
            self.unread.store(true, Ordering::Release);
        }
    }

    /// Changes the phase and the report at will, as only a rehearsal may.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Phase, &mut R) -> T) -> T {
        let MailboxState { phase, report, .. } = &mut *self.lock();
        self.unread.store(true, Ordering::Release);
        change(phase, report)
    }

    /// Calls `take` if something has been posted since the previous call.
    #[inline]
    pub fn collect<T>(&self, take: impl FnOnce(&mut R) -> T) -> Option<T> {
        self.unread.load(Ordering::Acquire).then(|| {
            let mut state = self.lock();
            self.unread.store(false, Ordering::Relaxed);
            take(&mut state.report)
        })
    }

    /// Looks at the phase and the report, leaving both for [`collect`](Self::collect).
    pub fn peek<T>(&self, look: impl FnOnce(Phase, &R) -> T) -> T {
        let state = self.lock();
        look(state.phase, &state.report)
    }
}
