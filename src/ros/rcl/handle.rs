//! The lifetime of an rcl node and of all that is made on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use r2r_rcl::*;

use super::{Context, Error, Result, allocator, c_string, check};

/// An rcl node that can be closed while handles to its entities still exist. After that, their calls fail.
pub(super) struct RawNode {
    /// `None` once closed. Every call on the node or an entity holds a read lock.
    open: RwLock<Option<Open>>,
    /// How to finalise each entity, by its address. Making and finalising are not thread-safe, and hold this lock.
    entities: Mutex<BTreeMap<usize, Finalise>>,
}

type Finalise = Box<dyn FnOnce(&Open) -> rcl_ret_t>;

pub(super) struct Open {
    pub(super) node: *mut rcl_node_t,
    pub(super) context: Context,
}

// SAFETY: rcl objects are not tied to a thread. The locks keep apart the calls that must not overlap.
unsafe impl Send for RawNode {}
// SAFETY: as above.
unsafe impl Sync for RawNode {}

impl RawNode {
    /// Makes a node that ignores the command line, so that no remap gives it another node's name.
    pub(super) fn new(context: Context, name: &str, namespace: &str) -> Result<Self> {
        let (name, namespace) = (c_string(name)?, c_string(namespace)?);
        // SAFETY: rcl copies the strings and options. The context outlives the node, since `close` drops it last.
        let node = unsafe {
            let mut options = rcl_node_options_t {
                use_global_arguments: false,
                enable_rosout: false,
                ..rcl_node_get_default_options()
            };
            let mut node = Box::new(rcl_get_zero_initialized_node());
            // Without the global arguments, rcl insists on local ones.
            check(rcl_parse_arguments(0, std::ptr::null(), allocator(), &mut options.arguments))?;
            let made =
                check(rcl_node_init(&mut *node, name.as_ptr(), namespace.as_ptr(), context.0, &options));
            report(rcl_node_options_fini(&mut options));
            made?;
            Box::into_raw(node)
        };
        Ok(Self { open: RwLock::new(Some(Open { node, context })), entities: Mutex::default() })
    }

    /// Keeps the node open during `call`, which must not come back here.
    pub(super) fn with<R>(&self, call: impl FnOnce(&Open) -> Result<R>) -> Result<R> {
        call(self.open.read().as_ref().ok_or_else(|| Error("the node has shut down".into()))?)
    }

    /// Finalises every entity, then the node and its context.
    ///
    /// # Safety
    /// No wait set of this context exists.
    pub(super) unsafe fn close(&self) {
        let mut state = self.open.write();
        let Some(open) = state.take() else { return };
        for finalise in std::mem::take(&mut *self.entities.lock()).into_values() {
            report(finalise(&open));
        }
        // SAFETY: `new` boxed the node, and nothing can reach it any more.
        report(unsafe { rcl_node_fini(&mut *Box::from_raw(open.node)) });
    }
}

/// An entity of a node, at a fixed address.
pub(super) struct Handle<T> {
    raw: *mut T,
    node: Arc<RawNode>,
}

// SAFETY: rcl entities are not tied to a thread. Each user of `with` answers for its own call.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

impl<T: 'static> Handle<T> {
    /// Makes an entity out of its zero value. `fini` is called once, and only if `init` succeeded.
    pub(super) fn new(
        node: &Arc<RawNode>,
        zero: T,
        init: impl FnOnce(*mut T, &Open) -> rcl_ret_t,
        fini: fn(*mut T, &Open) -> rcl_ret_t,
    ) -> Result<Self> {
        let handle = Self { raw: Box::into_raw(Box::new(zero)), node: node.clone() };
        let raw = handle.raw;
        node.with(|open| {
            let mut entities = node.entities.lock();
            check(init(raw, open))?;
            entities.insert(raw.addr(), Box::new(move |open| fini(raw, open)));
            Ok(())
        })?;
        Ok(handle)
    }

    /// Keeps the entity valid during `call`.
    pub(super) fn with<R>(&self, call: impl FnOnce(*mut T, &Open) -> Result<R>) -> Result<R> {
        self.node.with(|open| call(self.raw, open))
    }

    /// The address, for a wait set. It is valid while the handle lives, since a node closes only after its wait sets.
    pub(super) fn as_ptr(&self) -> *const T {
        self.raw
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        let open = self.node.open.read();
        let mut entities = self.node.entities.lock();
        if let Some(open) = open.as_ref()
            && let Some(finalise) = entities.remove(&self.raw.addr())
        {
            report(finalise(open));
        }
        // SAFETY: `new` boxed the entity, and it is finalised.
        drop(unsafe { Box::from_raw(self.raw) });
    }
}

pub(super) fn report(code: rcl_ret_t) {
    if let Err(error) = check(code) {
        tracing::debug!("cannot finalise a ROS entity: {error}");
    }
}
