//! The threads that workers run on.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};

/// How long a thread that has finished stays awake. The tick that its result brings often starts the next action,
/// and waking a sleeping thread takes far longer than that tick.
const LINGER: Duration = Duration::from_micros(100);

/// The runtime of async leaves. Its blocking pool runs the threaded ones.
///
/// It lives as long as the process, because dropping it would wait for a stuck thread.
pub fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("bt_worker")
            // Every running action needs a thread of its own, or it could not be halted.
            .max_blocking_threads(1 << 20)
            .thread_keep_alive(Duration::from_secs(60))
            .enable_all()
            .build()
            .expect("the system can start two threads")
    });
    RUNTIME.handle()
}

/// Blocking work, which must not panic. It calls its argument once, when all that is left is to report its result.
pub(super) type Task = Box<dyn FnOnce(&mut dyn FnMut()) + Send>;

/// The one place where a thread may linger.
enum Seat {
    Free,
    Taken,
    Offered(Task),
}

static SEAT: Mutex<Seat> = Mutex::new(Seat::Free);

/// Runs `task` on the thread that lingers, or else on one from the pool.
pub(super) fn spawn(task: Task) {
    let mut seat = SEAT.lock();
    if matches!(*seat, Seat::Taken) {
        *seat = Seat::Offered(task);
    } else {
        drop(seat);
        runtime().spawn_blocking(|| serve(task));
    }
}

fn serve(first: Task) {
    let mut next = Some(first);
    while let Some(task) = next {
        let mut seated = false;
        // The seat is taken before the result is out, so that the next task cannot come too early for it.
        task(&mut || {
            let mut seat = SEAT.lock();
            seated = matches!(*seat, Seat::Free);
            if seated {
                *seat = Seat::Taken;
            }
        });
        next = if seated { linger() } else { None };
    }
}

fn linger() -> Option<Task> {
    let deadline = Instant::now() + LINGER;
    loop {
        let is_late = Instant::now() >= deadline;
        let mut seat = SEAT.lock();
        match std::mem::replace(&mut *seat, Seat::Free) {
            Seat::Offered(task) => return Some(task),
            _ if is_late => return None,
            _ => *seat = Seat::Taken,
        }
        drop(seat);
        // The tick thread may need this core.
        std::thread::yield_now();
    }
}
