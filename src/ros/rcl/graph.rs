//! Questions about the ROS graph, and news of its changes.

use std::ffi::c_char;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use r2r_rcl::*;
use tokio::sync::watch;

use super::handle::{RawNode, report};
use super::wait::{IDLE_PERIOD, WaitEntry, Waitable};
use super::{Name, Node, Qos, Result, allocator, c_string, check, items, text};
use crate::ros::vital;

/// Identifies a publisher or a subscription.
pub type Gid = [u8; RMW_GID_STORAGE_SIZE as usize];

/// A publisher or a subscription in the graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// Its identity.
    pub gid: Gid,
    /// Its message type.
    pub type_name: String,
    /// What it offers or asks for. Others' depths are not known.
    pub qos: Qos,
}

/// Something that follows the graph.
pub trait GraphWatcher: Send + Sync {
    /// Called after each change, and twice a second without one.
    fn graph_changed(&self);
}

/// Hears of changes on a wait thread, and tells the watchers in a task, since their questions to the graph can take long.
pub(super) struct Graph {
    guard: *const rcl_guard_condition_t,
    watchers: Watchers,
    changed: watch::Sender<Instant>,
}

type Watchers = Arc<Mutex<Vec<Weak<dyn GraphWatcher>>>>;

// SAFETY: the guard condition belongs to the node, and only one wait set uses it.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    pub(super) fn new(node: &RawNode) -> Result<Self> {
        // SAFETY: the node is valid.
        let guard = node.with(|open| Ok(unsafe { rcl_node_get_graph_guard_condition(open.node) }))?;
        let (watchers, (changed, mut changes)) = (Watchers::default(), watch::channel(Instant::now()));
        let all = watchers.clone();
        vital::spawn_task("the watch on the ROS graph", async move {
            while !matches!(tokio::time::timeout(IDLE_PERIOD, changes.changed()).await, Ok(Err(_))) {
                all.lock().retain(|watcher| watcher.strong_count() > 0);
                let watchers = all.lock().clone();
                watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher.graph_changed());
            }
        });
        Ok(Self { guard, watchers, changed })
    }

    pub(super) fn last_change(&self) -> Instant {
        *self.changed.borrow()
    }

    pub(super) fn watch(&self, watcher: Weak<dyn GraphWatcher>) {
        self.watchers.lock().push(watcher);
    }
}

impl Waitable for Graph {
    fn source(&self) -> WaitEntry {
        WaitEntry::Guard(self.guard)
    }

    fn drain(&self) {
        self.changed.send_replace(Instant::now());
    }
}

type EndpointQuery = unsafe extern "C" fn(
    *const rcl_node_t,
    *mut rcutils_allocator_t,
    *const c_char,
    bool,
    *mut rcl_topic_endpoint_info_array_t,
) -> rcl_ret_t;

impl Node {
    /// The publishers of a topic.
    pub fn publishers(&self, topic: &Name) -> Result<Vec<Endpoint>> {
        self.endpoints(topic.as_text(), false, rcl_get_publishers_info_by_topic)
    }

    /// The subscriptions to a topic.
    pub fn subscriptions(&self, topic: &Name) -> Result<Vec<Endpoint>> {
        self.endpoints(topic.as_text(), false, rcl_get_subscriptions_info_by_topic)
    }

    fn endpoints(&self, topic: &str, is_dds_name: bool, query: EndpointQuery) -> Result<Vec<Endpoint>> {
        let topic = c_string(topic)?;
        // SAFETY: rmw's graph queries are thread-safe. The array is ours, and is freed after the last read of it.
        self.raw().with(|open| unsafe {
            let mut found = rmw_get_zero_initialized_topic_endpoint_info_array();
            check(query(open.node, &mut allocator(), topic.as_ptr(), is_dds_name, &mut found))?;
            let endpoints = items(found.info_array, found.size).iter().map(|info| Endpoint {
                gid: info.endpoint_gid,
                type_name: text(info.topic_type),
                qos: Qos::from_profile(&info.qos_profile),
            });
            let endpoints = endpoints.collect();
            report(rmw_topic_endpoint_info_array_fini(&mut found, &mut allocator()));
            Ok(endpoints)
        })
    }

    /// How many servers a service has. Humble has no call for it, but there each has a DDS topic for its replies.
    #[cfg(humble)]
    pub fn count_servers(&self, service: &Name) -> Result<usize> {
        Ok(self.endpoints(&format!("rr{service}Reply"), true, rcl_get_publishers_info_by_topic)?.len())
    }

    /// How many servers a service has.
    #[cfg(not(humble))]
    pub fn count_servers(&self, service: &Name) -> Result<usize> {
        let (service, mut count) = (c_string(service.as_text())?, 0);
        // SAFETY: as in `endpoints`.
        self.raw()
            .with(|open| check(unsafe { rcl_count_services(open.node, service.as_ptr(), &mut count) }))?;
        Ok(count)
    }

    /// The types that the servers and clients of a service give it.
    pub fn service_types(&self, service: &Name) -> Result<Vec<String>> {
        // SAFETY: as in `endpoints`. There is one array of types for each name.
        self.raw().with(|open| unsafe {
            let mut found = rmw_get_zero_initialized_names_and_types();
            check(rcl_get_service_names_and_types(open.node, &mut allocator(), &mut found))?;
            let index = strings(&found.names).iter().position(|name| service.as_text() == name);
            let types = index.map(|index| strings(&*found.types.add(index))).unwrap_or_default();
            report(rcl_names_and_types_fini(&mut found));
            Ok(types)
        })
    }

    /// Every action server in the graph, known by its status publisher, with its action.
    pub fn action_servers(&self) -> Vec<(Gid, Name)> {
        // SAFETY: as in `endpoints`.
        let topics = self.raw().with(|open| unsafe {
            let mut found = rmw_get_zero_initialized_names_and_types();
            check(rcl_get_topic_names_and_types(open.node, &mut allocator(), false, &mut found))?;
            let names = strings(&found.names);
            report(rcl_names_and_types_fini(&mut found));
            Ok(names)
        });
        let servers = |topic: String| {
            let action = Name::resolved(topic.strip_suffix("/_action/status")?);
            Some(
                self.publishers(&Name::resolved(&topic))
                    .ok()?
                    .into_iter()
                    .map(move |one| (one.gid, action.clone())),
            )
        };
        topics.into_iter().flatten().filter_map(servers).flatten().collect()
    }
}

/// # Safety
/// Every entry of `array` is a string.
unsafe fn strings(array: &rcutils_string_array_t) -> Vec<String> {
    // SAFETY: the caller's promise.
    unsafe { items(array.data, array.size).iter().map(|string| text(*string)).collect() }
}
