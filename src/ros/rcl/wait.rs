//! A thread that sleeps on a wait set, and has entities take what arrives for them.

use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use r2r_rcl::*;

use super::handle::{Handle, RawNode, report};
use super::{Error, Result, allocator, check, taken};
use crate::ros::vital;
use crate::runtime;

/// The longest that anything waits for a guard condition. Fast DDS loses a trigger that comes just as a wait returns.
pub(super) const IDLE_PERIOD: Duration = Duration::from_millis(500);

/// Something to wait for.
pub(super) trait Waitable: Send + Sync {
    /// The entity, which is valid as long as `self` and its node are.
    fn source(&self) -> WaitEntry;
    /// Handles what has arrived, but only so much that the others get their turn.
    fn drain(&self);

    /// Whether draining can take long. It then happens on another thread, and delays nobody else.
    fn is_slow(&self) -> bool {
        false
    }

    /// When to drain it next, if it goes by the clock for now. Until then, what arrives for it wakes no thread.
    fn due(&self) -> Option<Instant> {
        None
    }
}

#[derive(Clone, Copy)]
pub(super) enum WaitEntry {
    Subscription(*const rcl_subscription_t),
    Guard(*const rcl_guard_condition_t),
    Client(*const rcl_client_t),
    Service(*const rcl_service_t),
}

/// One wait set and its thread.
pub(super) struct WaitThread {
    guard: Handle<rcl_guard_condition_t>,
    state: Mutex<WaitState>,
    passed: Condvar,
}

#[derive(Default)]
struct WaitState {
    entities: Vec<Weak<dyn Waitable>>,
    /// How many entities are out of the wait set, being drained on other threads.
    away: usize,
    passes: u64,
    stopping: bool,
}

impl WaitThread {
    pub(super) fn spawn(node: &Arc<RawNode>, name: &'static str) -> Result<(Arc<Self>, JoinHandle<()>)> {
        // SAFETY: the guard condition is made in the node's context, and finalised before it.
        let guard = unsafe {
            Handle::new(
                node,
                rcl_get_zero_initialized_guard_condition(),
                |guard, open| {
                    rcl_guard_condition_init(guard, open.context.0, rcl_guard_condition_get_default_options())
                },
                |guard, _| rcl_guard_condition_fini(guard),
            )?
        };
        let waiter = Arc::new(Self { guard, state: Mutex::default(), passed: Condvar::new() });
        let own = waiter.clone();
        let thread = vital::spawn_thread(name, move || own.run());
        Ok((waiter, thread.map_err(|error| Error(format!("cannot start a thread: {error}")))?))
    }

    /// Waits on `entity` until the result is dropped.
    pub(super) fn add<T: Waitable + 'static>(self: &Arc<Self>, entity: T) -> Waited<T> {
        let entity = Arc::new(entity);
        self.state.lock().entities.push(Arc::<T>::downgrade(&entity));
        self.wake();
        Waited { entity, _release: Release(self.clone()) }
    }

    /// Holds an entity that is never waited on. Its owner drains it.
    pub(super) fn hold<T>(self: &Arc<Self>, entity: T) -> Waited<T> {
        Waited { entity: Arc::new(entity), _release: Release(self.clone()) }
    }

    /// Returns once the thread has let go of the entities that were dropped before, or is found busy.
    pub(super) fn settle(&self) {
        let mut state = self.state.lock();
        let before = state.passes;
        self.wake();
        self.passed.wait_while_for(
            &mut state,
            |state| (state.passes == before || state.away > 0) && !state.stopping,
            IDLE_PERIOD,
        );
    }

    pub(super) fn stop(&self) {
        self.state.lock().stopping = true;
        self.wake();
    }

    /// A trigger that is lost while a wait returns does no harm: the thread then reads the state anyway.
    fn wake(&self) {
        // SAFETY: triggering is thread-safe in every rmw. It fails only after shutdown, when nothing waits.
        let _ = self.guard.with(|guard, _| check(unsafe { rcl_trigger_guard_condition(guard) }));
    }

    /// Drains an entity on the blocking pool, and only then waits on it again.
    fn drain_away(self: &Arc<Self>, entity: &Arc<dyn Waitable>) {
        let (this, entity, weak) = (self.clone(), entity.clone(), Arc::downgrade(entity));
        let mut state = self.state.lock();
        state.entities.retain(|other| !other.ptr_eq(&weak));
        state.away += 1;
        runtime::handle().spawn_blocking(move || {
            vital::run("a thread that receives messages", move || {
                entity.drain();
                Result::Ok(())
            });
            let mut state = this.state.lock();
            state.entities.push(weak);
            state.away -= 1;
            drop(state);
            this.wake();
        });
    }

    fn run(self: &Arc<Self>) -> Result<()> {
        // SAFETY: the node closes, and with it the context, only after this thread has ended.
        let mut set = self.guard.with(|_, open| unsafe { WaitSet::new(open.context.0) })?;
        let (mut entities, mut timed, mut sources) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            entities.clear();
            timed.clear();
            {
                let mut state = self.state.lock();
                if state.stopping {
                    return Ok(());
                }
                state
                    .entities
                    .retain(|entity| entity.upgrade().map(|entity| entities.push(entity)).is_some());
                state.passes += 1;
            }
            self.passed.notify_all();
            timed.extend(entities.extract_if(.., |entity| entity.due().is_some()));
            let due = timed.iter().filter_map(|entity| entity.due()).min();
            let limit = due.map_or(IDLE_PERIOD, |due| due.saturating_duration_since(Instant::now()));
            sources.clear();
            sources.extend(entities.iter().map(|entity| entity.source()));
            sources.push(WaitEntry::Guard(self.guard.as_ptr()));
            // SAFETY: `entities` keeps the sources alive, each belongs to this thread alone, and the node closes
            // only after this thread has ended.
            let ready = unsafe { set.wait(&sources, limit)? };
            for (entity, _) in entities.iter().zip(ready).filter(|(_, ready)| **ready) {
                if entity.is_slow() { self.drain_away(entity) } else { entity.drain() }
            }
            timed
                .iter()
                .filter(|entity| entity.due() <= Some(Instant::now()))
                .for_each(|entity| entity.drain());
        }
    }
}

/// An entity that is being waited on. Dropping this has its thread let go of it.
pub(super) struct Waited<T> {
    entity: Arc<T>,
    /// Dropped after `entity`, so that the woken thread cannot pick the entity up again.
    _release: Release,
}

struct Release(Arc<WaitThread>);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.wake();
    }
}

impl<T> Deref for Waited<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.entity
    }
}

struct WaitSet {
    raw: rcl_wait_set_t,
    sizes: [usize; 4],
    ready: Vec<bool>,
}

impl WaitSet {
    /// # Safety
    /// The context outlives the set.
    unsafe fn new(context: *mut rcl_context_t) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut raw = rcl_get_zero_initialized_wait_set();
            check(rcl_wait_set_init(&mut raw, 0, 1, 0, 0, 0, 0, context, allocator()))?;
            Ok(Self { raw, sizes: [0, 1, 0, 0], ready: Vec::new() })
        }
    }

    /// Waits for `limit` at most, and says for each source whether to drain it.
    ///
    /// # Safety
    /// The sources are valid, and in no other wait set.
    unsafe fn wait(&mut self, sources: &[WaitEntry], limit: Duration) -> Result<&[bool]> {
        let class = |source: &WaitEntry| match source {
            WaitEntry::Subscription(_) => 0,
            WaitEntry::Guard(_) => 1,
            WaitEntry::Client(_) => 2,
            WaitEntry::Service(_) => 3,
        };
        let mut sizes = [0; 4];
        sources.iter().for_each(|source| sizes[class(source)] += 1);
        let set = &mut self.raw;
        // SAFETY: the set has room for exactly these sources. rcl keeps each class in the order of adding, and
        // clears the entries that are not ready.
        unsafe {
            if sizes == self.sizes {
                check(rcl_wait_set_clear(set))?;
            } else {
                check(rcl_wait_set_resize(set, sizes[0], sizes[1], 0, sizes[2], sizes[3], 0))?;
                self.sizes = sizes;
            }
            for source in sources {
                check(match *source {
                    WaitEntry::Subscription(raw) => rcl_wait_set_add_subscription(set, raw, ptr::null_mut()),
                    WaitEntry::Guard(raw) => rcl_wait_set_add_guard_condition(set, raw, ptr::null_mut()),
                    WaitEntry::Client(raw) => rcl_wait_set_add_client(set, raw, ptr::null_mut()),
                    WaitEntry::Service(raw) => rcl_wait_set_add_service(set, raw, ptr::null_mut()),
                })?;
            }
            let woken = taken(rcl_wait(set, limit.as_nanos() as i64), RCL_RET_TIMEOUT)?;
            let entries: [*mut *const (); 4] = [
                set.subscriptions.cast(),
                set.guard_conditions.cast(),
                set.clients.cast(),
                set.services.cast(),
            ];
            let mut next = [0; 4];
            self.ready.clear();
            for class in sources.iter().map(class) {
                self.ready.push(woken && !entries[class].add(next[class]).read().is_null());
                next[class] += 1;
            }
        }
        Ok(&self.ready)
    }
}

impl Drop for WaitSet {
    fn drop(&mut self) {
        // SAFETY: the set was initialised, and does not own its entries.
        report(unsafe { rcl_wait_set_fini(&mut self.raw) });
    }
}
