//! Checks every interleaving of a worker and the tick thread, with loom in place of the standard primitives.

use std::task::Poll;
use std::time::Duration;

use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, Ordering};
use loom::thread;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, Ordering};
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
}

#[expect(dead_code)]
#[path = "../src/worker/mailbox.rs"]
mod mailbox;

use mailbox::{Mailbox, Phase};

type Reports = Mailbox<Vec<u8>>;

fn launched() -> Arc<Reports> {
    let mailbox = Arc::new(Reports::default());
    assert!(mailbox.launch());
    mailbox
}

fn spawn<T: 'static>(
    mailbox: &Arc<Reports>,
    body: impl FnOnce(&Reports) -> T + 'static,
) -> thread::JoinHandle<T> {
    let mailbox = mailbox.clone();
    thread::spawn(move || body(&mailbox))
}

#[test]
fn a_worker_is_launched_only_if_the_halt_knows_to_join_it() {
    loom::model(|| {
        let mailbox = Arc::new(Reports::default());
        let launch = spawn(&mailbox, Reports::launch);
        let must_join = mailbox.halt();
        assert_eq!(launch.join().unwrap(), must_join);
    });
}

#[test]
fn a_halt_that_needs_no_join_comes_after_all_of_the_work() {
    loom::model(|| {
        let (mailbox, done) = (launched(), Arc::new(AtomicBool::new(false)));
        let flag = done.clone();
        let worker = spawn(&mailbox, move |mailbox| {
            flag.store(true, Ordering::Relaxed);
            mailbox.post(Some(Phase::Ended), |report| report.push(1));
        });
        if !mailbox.halt() {
            assert!(done.load(Ordering::Relaxed));
        }
        worker.join().unwrap();
        assert_eq!(mailbox.peek(|phase, _| phase), Phase::Ended);
    });
}

#[test]
fn a_blocked_worker_never_misses_the_halt() {
    loom::model(|| {
        let mailbox = launched();
        let worker = spawn(&mailbox, |mailbox| mailbox.wait_for_halt(Duration::MAX));
        mailbox.halt();
        assert!(worker.join().unwrap());
    });
}

#[test]
fn a_task_is_woken_or_sees_the_halt() {
    struct Woken(std::sync::atomic::AtomicBool);
    impl std::task::Wake for Woken {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.store(true, Ordering::SeqCst);
        }
    }
    loom::model(|| {
        let (mailbox, woken) = (launched(), std::sync::Arc::new(Woken(false.into())));
        let waker = woken.clone().into();
        let task = spawn(&mailbox, move |mailbox| mailbox.poll_halted(&waker));
        mailbox.halt();
        assert!(task.join().unwrap() == Poll::Ready(()) || woken.0.load(Ordering::SeqCst));
    });
}

#[test]
fn every_report_is_collected_once_and_in_order() {
    loom::model(|| {
        let mailbox = launched();
        let worker = spawn(&mailbox, |mailbox| {
            mailbox.post(None, |report| report.push(1));
            mailbox.post(Some(Phase::Ended), |report| report.push(2));
        });
        let mut seen: Vec<_> = (0..2).filter_map(|_| mailbox.collect(std::mem::take)).flatten().collect();
        worker.join().unwrap();
        seen.extend(mailbox.collect(std::mem::take).unwrap_or_default());
        assert_eq!(seen, [1, 2]);
    });
}

#[test]
fn nothing_revives_a_worker_that_has_ended() {
    loom::model(|| {
        let mailbox = launched();
        let late = spawn(&mailbox, |mailbox| mailbox.post(Some(Phase::Detached), |report| report.push(1)));
        mailbox.post(Some(Phase::Ended), |report| report.push(2));
        late.join().unwrap();
        mailbox.peek(|phase, report| assert_eq!((phase, report.last()), (Phase::Ended, Some(&2))));
    });
}
