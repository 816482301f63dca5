//! Questions about the ROS graph, and news of its changes.

use std::sync::Weak;

use parking_lot::Mutex;
use r2r_rcl::*;

use super::handle::{RawNode, report};
use super::wait::{Source, Waitable};
use super::{Name, Node, Qos, Result, allocator, c_string, check, items, text};

/// Identifies a publisher or a subscription.
pub type Gid = [u8; 16];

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
    /// Called on the graph's own thread after each change, and twice a second without one.
    fn graph_changed(&self);
}

pub(super) struct Graph {
    guard: *const rcl_guard_condition_t,
    watchers: Mutex<Vec<Weak<dyn GraphWatcher>>>,
}

// SAFETY: the guard condition belongs to the node, and only one wait set uses it.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    pub(super) fn new(node: &RawNode) -> Result<Self> {
        // SAFETY: the node is valid.
        let guard = node.with(|open| Ok(unsafe { rcl_node_get_graph_guard_condition(open.node) }))?;
        Ok(Self { guard, watchers: Mutex::default() })
    }

    pub(super) fn watch(&self, watcher: Weak<dyn GraphWatcher>) {
        self.watchers.lock().push(watcher);
    }
}

impl Waitable for Graph {
    fn source(&self) -> Source {
        Source::Guard(self.guard)
    }

    fn drain(&self) {
        let watchers = {
            let mut watchers = self.watchers.lock();
            watchers.retain(|watcher| watcher.strong_count() > 0);
            watchers.clone()
        };
        watchers.iter().filter_map(Weak::upgrade).for_each(|watcher| watcher.graph_changed());
    }
}

impl Node {
    /// The publishers of a topic.
    pub fn publishers(&self, topic: &Name) -> Result<Vec<Endpoint>> {
        self.endpoints(topic, true)
    }

    /// The subscriptions to a topic.
    pub fn subscriptions(&self, topic: &Name) -> Result<Vec<Endpoint>> {
        self.endpoints(topic, false)
    }

    fn endpoints(&self, topic: &Name, publishers: bool) -> Result<Vec<Endpoint>> {
        let query =
            if publishers { rcl_get_publishers_info_by_topic } else { rcl_get_subscriptions_info_by_topic };
        let topic = c_string(topic.as_text())?;
        // SAFETY: rmw's graph queries are thread-safe. The array is ours, and is freed after the last read of it.
        self.raw().with(|open| unsafe {
            let mut found = rmw_get_zero_initialized_topic_endpoint_info_array();
            check(query(open.node, &mut allocator(), topic.as_ptr(), false, &mut found))?;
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

    /// How many servers a service has.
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

    /// The names of all nodes, hidden ones included, without their namespaces.
    pub fn node_names(&self) -> Result<Vec<String>> {
        // SAFETY: as in `endpoints`.
        self.raw().with(|open| unsafe {
            let [mut names, mut namespaces] = [rcutils_get_zero_initialized_string_array(); 2];
            let found = check(rcl_get_node_names(open.node, allocator(), &mut names, &mut namespaces));
            let found = found.map(|()| strings(&names));
            report(rcutils_string_array_fini(&mut names));
            report(rcutils_string_array_fini(&mut namespaces));
            found
        })
    }
}

/// # Safety
/// Every entry of `array` is a string.
unsafe fn strings(array: &rcutils_string_array_t) -> Vec<String> {
    // SAFETY: the caller's promise.
    unsafe { items(array.data, array.size).iter().map(|string| text(*string)).collect() }
}
