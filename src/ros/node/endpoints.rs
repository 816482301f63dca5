//! The r2r node, and the loop that hands its requests and messages to their handlers.

use std::time::{Duration, SystemTime};

use futures::executor::LocalPool;
use futures::future::{self, BoxFuture};
use futures::task::{SpawnError, SpawnExt};
use futures::{FutureExt, Stream, StreamExt};
use r2r::builtin_interfaces::msg::Time;
use r2r::{
    Publisher, PublisherUntyped, QosProfile, ServiceRequest, WrappedServiceTypeSupport, WrappedTypesupport,
};
use tokio::sync::watch;

use crate::ros::joining::join_graph;

/// r2r's wait cannot be interrupted, so this is the longest delay in leaving the graph. Requests end it at once.
const SPIN_TIMEOUT: Duration = Duration::from_millis(100);

type Handler = BoxFuture<'static, ()>;
/// Runs between waits, the only time at which r2r lets anyone use the node. It may add a handler.
type Chore = Box<dyn FnMut(&mut r2r::Node) -> Option<Handler> + Send>;

/// A node's name after remapping.
#[derive(Clone)]
pub struct NodeName {
    pub base: String,
    pub namespace: String,
    pub full: String,
}

/// A node that is being given its services and topics. Handlers must not block.
pub struct Endpoints {
    node: r2r::Node,
    name: NodeName,
    handlers: Vec<Handler>,
    chores: Vec<Chore>,
}

impl Endpoints {
    pub fn new(name: &str) -> r2r::Result<Self> {
        let context = r2r::Context::create()?;
        let node = join_graph(|| r2r::Node::create(context, name, ""))?;
        let name =
            NodeName { base: node.name()?, namespace: node.namespace()?, full: node.fully_qualified_name()? };
        Ok(Self { node, name, handlers: Vec::new(), chores: Vec::new() })
    }

    pub fn name(&self) -> &NodeName {
        &self.name
    }

    /// For a client, which spins the node by itself.
    pub fn node(&mut self) -> &mut r2r::Node {
        &mut self.node
    }

    pub fn publisher<T: WrappedTypesupport>(
        &mut self,
        topic: &str,
        qos: QosProfile,
    ) -> r2r::Result<Publisher<T>> {
        self.node.create_publisher(topic, qos)
    }

    /// A publisher of messages that are already serialised.
    pub fn raw_publisher(&mut self, topic: &str, ty: &str, qos: QosProfile) -> r2r::Result<PublisherUntyped> {
        self.node.create_publisher_untyped(topic, ty, qos)
    }

    /// Follows how many subscribers a publisher has. r2r has no event for that, so it is looked up between waits.
    pub fn watch_subscribers(&mut self, publisher: PublisherUntyped) -> watch::Receiver<usize> {
        let (sender, counts) = watch::channel(0);
        self.chores.push(Box::new(move |_| {
            let count = publisher.get_inter_process_subscription_count().unwrap_or(0);
            sender.send_if_modified(|known| std::mem::replace(known, count) != count);
            None
        }));
        counts
    }

    /// The topics of the ROS graph that have a publisher.
    pub fn published_topics(&self) -> r2r::Result<Vec<String>> {
        let published = |topic: &String| {
            self.node.get_publishers_info_by_topic(topic, false).is_ok_and(|all| !all.is_empty())
        };
        Ok(self.node.get_topic_names_and_types()?.into_keys().filter(published).collect())
    }

    pub fn subscribe<T: WrappedTypesupport + Send + 'static>(
        &mut self,
        topic: &str,
        qos: QosProfile,
        handler: impl FnMut(T) + Send + 'static,
    ) -> r2r::Result<()> {
        self.handlers.push(handle(self.node.subscribe(topic, qos)?, handler));
        Ok(())
    }

    /// Subscribes to a topic from the first time that it is `wanted`.
    pub fn subscribe_when<T: WrappedTypesupport + Send + 'static>(
        &mut self,
        topic: &'static str,
        wanted: impl Fn() -> bool + Send + 'static,
        qos: QosProfile,
        handler: impl FnMut(T) + Send + 'static,
    ) {
        let mut handler = Some(handler);
        self.chores.push(Box::new(move |node| {
            let handler = handler.take_if(|_| wanted())?;
            let messages = node.subscribe(topic, qos.clone());
            let messages =
                messages.inspect_err(|cause| tracing::error!("cannot subscribe to {topic}: {cause}"));
            Some(handle(messages.ok()?, handler))
        }));
    }

    /// Offers a service whose handler passes each request to [`respond`], now or later.
    pub fn offer<T: WrappedServiceTypeSupport + Send + 'static>(
        &mut self,
        service: &str,
        handler: impl FnMut(ServiceRequest<T>) + Send + 'static,
    ) -> r2r::Result<()> {
        // A deep queue, so that a burst of requests loses none.
        let requests = self.node.create_service(service, QosProfile::services_default().keep_last(100))?;
        self.handlers.push(handle(requests, handler));
        Ok(())
    }

    /// Offers a service that answers at once.
    pub fn answer<T: WrappedServiceTypeSupport + Send + 'static>(
        &mut self,
        service: &str,
        handler: impl Fn(&T::Request) -> T::Response + Send + 'static,
    ) -> r2r::Result<()> {
        self.offer::<T>(service, move |request| {
            let response = handler(&request.message);
            respond(request, response);
        })
    }

    /// Calls the handlers on this thread, until `is_done`.
    pub fn spin_until(&mut self, is_done: impl Fn() -> bool) -> Result<(), SpawnError> {
        // r2r drops what overflows its short channels. Emptying them after every wait keeps them from filling.
        let mut pool = LocalPool::new();
        while !is_done() {
            self.handlers.extend(self.chores.iter_mut().filter_map(|chore| chore(&mut self.node)));
            self.handlers.drain(..).try_for_each(|handler| pool.spawner().spawn(handler))?;
            self.node.spin_once(SPIN_TIMEOUT);
            pool.run_until_stalled();
        }
        Ok(())
    }
}

fn handle<T>(
    items: impl Stream<Item = T> + Send + 'static,
    mut handler: impl FnMut(T) + Send + 'static,
) -> Handler {
    let each = move |item| {
        handler(item);
        future::ready(())
    };
    items.for_each(each).boxed()
}

/// Sends a response. That fails if the middleware has not matched the client within 0.1 s, and r2r allows no second try.
pub fn respond<T: WrappedServiceTypeSupport + 'static>(request: ServiceRequest<T>, response: T::Response) {
    if let Err(error) = request.respond(response) {
        tracing::warn!("a request was carried out, but its reply could not be sent: {error}");
    }
}

/// The system's time, whatever `use_sim_time` says.
pub fn wall_stamp() -> Time {
    r2r::Clock::to_builtin_time(&SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}
