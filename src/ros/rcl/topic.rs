//! Publishers and subscriptions.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use r2r_rcl::rmw_qos_durability_policy_e::*;
use r2r_rcl::rmw_qos_reliability_policy_e::*;
use r2r_rcl::*;

use super::handle::Handle;
use super::wait::{WaitEntry, WaitThread, Waitable, Waited};
use super::{
    FieldLength, Gid, ItemType, MessageType, Name, Native, Node, Result, TypeName, c_string, check, taken,
};

/// The qualities of service that a user chooses. The history keeps the last `depth` messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qos {
    /// Reliable, or else best effort.
    pub reliable: bool,
    /// Transient local, or else volatile.
    pub latched: bool,
    /// How many messages are kept.
    pub depth: usize,
}

impl Qos {
    /// What ROS gives a topic or a service by default.
    pub const DEFAULT: Self = Self { reliable: true, latched: false, depth: 10 };

    /// Whether a publisher with this QoS reaches a subscription that asks for `requested`.
    pub fn satisfies(self, requested: Self) -> bool {
        self.reliable >= requested.reliable && self.latched >= requested.latched
    }

    pub(super) fn from_profile(profile: &rmw_qos_profile_t) -> Self {
        Self {
            reliable: profile.reliability == RMW_QOS_POLICY_RELIABILITY_RELIABLE,
            latched: profile.durability == RMW_QOS_POLICY_DURABILITY_TRANSIENT_LOCAL,
            depth: profile.depth,
        }
    }

    fn apply(self, profile: &mut rmw_qos_profile_t) {
        profile.reliability = if self.reliable {
            RMW_QOS_POLICY_RELIABILITY_RELIABLE
        } else {
            RMW_QOS_POLICY_RELIABILITY_BEST_EFFORT
        };
        profile.durability = if self.latched {
            RMW_QOS_POLICY_DURABILITY_TRANSIENT_LOCAL
        } else {
            RMW_QOS_POLICY_DURABILITY_VOLATILE
        };
        profile.depth = self.depth;
    }
}

/// A message type with the type support that the middleware needs to carry it.
#[derive(Clone, Copy)]
pub(super) struct TopicType {
    pub(super) message: &'static MessageType,
    support: *const rosidl_message_type_support_t,
}

// SAFETY: the type support is static.
unsafe impl Send for TopicType {}
// SAFETY: as above.
unsafe impl Sync for TopicType {}

impl TopicType {
    pub(super) fn part(name: &TypeName, suffix: &str) -> Result<Self> {
        Ok(Self {
            message: MessageType::part(name, suffix)?,
            support: name.handle("rosidl_typesupport_c", "message", suffix)?,
        })
    }

    pub(super) fn load(name: &str) -> Result<Self> {
        Self::part(&TypeName::find(name, "msg")?, "")
    }
}

impl MessageType {
    /// Whether it has a list of no fixed length, at any depth.
    pub fn has_sequence(&self) -> bool {
        self.fields().iter().any(|field| match (field.kind.length, field.kind.element) {
            (FieldLength::Bounded(_) | FieldLength::Unbounded, _) => true,
            (_, ItemType::Message(ty)) => ty.has_sequence(),
            _ => false,
        })
    }

    /// Whether no message of this type can take long to receive.
    fn is_small(&self) -> bool {
        self.fields().iter().all(|field| match (field.kind.length, field.kind.element) {
            (FieldLength::Single, ItemType::Message(ty)) => ty.is_small(),
            (FieldLength::Single | FieldLength::Fixed(..=64), ItemType::Bool | ItemType::Number(_)) => true,
            _ => false,
        })
    }
}

/// A publisher.
pub struct Publisher {
    handle: Handle<rcl_publisher_t>,
    ty: &'static MessageType,
}

impl Publisher {
    /// Advertises `topic`.
    pub fn new(node: &Node, topic: &Name, ty: &'static MessageType, qos: Qos) -> Result<Self> {
        Self::of(node, topic, TopicType::load(ty.name())?, qos)
    }

    pub(super) fn of(node: &Node, topic: &Name, ty: TopicType, qos: Qos) -> Result<Self> {
        let topic = c_string(topic.as_text())?;
        // SAFETY: rcl copies the name and options, and the type support is static.
        let handle = unsafe {
            let mut options = rcl_publisher_get_default_options();
            qos.apply(&mut options.qos);
            Handle::new(
                node.raw(),
                rcl_get_zero_initialized_publisher(),
                |raw, open| rcl_publisher_init(raw, open.node, ty.support, topic.as_ptr(), &options),
                |raw, open| rcl_publisher_fini(raw, open.node),
            )?
        };
        Ok(Self { handle, ty: ty.message })
    }

    /// Sends a message, which must be of the publisher's type.
    pub fn publish(&self, message: &Native) -> Result<()> {
        // SAFETY: publishing is thread-safe, and only reads the message.
        self.handle
            .with(|raw, _| check(unsafe { rcl_publish(raw, message.as_ptr(self.ty), ptr::null_mut()) }))
    }

    /// How many subscriptions a message would be sent to.
    pub fn matched(&self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: this is thread-safe.
        self.handle.with(|raw, _| check(unsafe { rcl_publisher_get_subscription_count(raw, &mut count) }))?;
        Ok(count)
    }

    /// Blocks until reliable subscriptions have acknowledged every message, and says if they did so in time.
    pub fn acknowledged(&self, limit: Duration) -> Result<bool> {
        let limit = i64::try_from(limit.as_nanos()).unwrap_or(i64::MAX);
        // SAFETY: this is thread-safe.
        self.handle
            .with(|raw, _| taken(unsafe { rcl_publisher_wait_for_all_acked(raw, limit) }, RCL_RET_TIMEOUT))
    }
}

/// Where a message came from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// Its publisher. Some middlewares give another identity here than in the graph.
    pub publisher: Gid,
    /// When it was published, by the publisher's system clock.
    pub sent: SystemTime,
    /// Its place among its publisher's messages, if the middleware counts them.
    pub number: Option<u64>,
}

/// A subscription.
pub struct Subscription(Waited<RawSubscription>);

type MessageCallback = Box<dyn FnMut(Vec<(Native, Origin)>) + Send>;

struct RawSubscription {
    handle: Handle<rcl_subscription_t>,
    ty: &'static MessageType,
    depth: usize,
    is_slow: bool,
    batching: Option<Mutex<Batching>>,
    /// Held while taking, which is not thread-safe. With it is a message to take into.
    callback: Mutex<(MessageCallback, Native)>,
}

/// Waking a thread costs more than receiving a small message, so a fast stream is received once a period.
struct Batching {
    period: Duration,
    /// When the topic was last drained.
    drained: Option<Instant>,
    /// Set from the second message within a period, until a period brings none.
    due: Option<Instant>,
}

impl Batching {
    fn note(&mut self, has_messages: bool, now: Instant) {
        let is_fast = self.due.is_some() || self.drained.is_some_and(|drained| now < drained + self.period);
        (self.drained, self.due) = (Some(now), (has_messages && is_fast).then(|| now + self.period));
    }
}

impl Subscription {
    /// Subscribes to `topic`. `receive` gets the messages that have arrived, oldest first, on a thread of the node.
    pub fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
        receive: impl FnMut(Vec<(Native, Origin)>) + Send + 'static,
    ) -> Result<Self> {
        Self::on(node, &node.wait_threads().data, topic, TopicType::load(ty.name())?, qos, Box::new(receive))
    }

    /// The same for messages that are small, whatever their type allows, and that may wait for `period`. Only those of
    /// a stream that is faster than that do wait.
    pub fn batched(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
        period: Duration,
        receive: impl FnMut(Vec<(Native, Origin)>) + Send + 'static,
    ) -> Result<Self> {
        let reader = Self::reader(node, topic, TopicType::load(ty.name())?, qos, Box::new(receive))?;
        let batching = Some(Mutex::new(Batching { period, drained: None, due: None }));
        Ok(Self(node.wait_threads().data.add(RawSubscription { batching, ..reader })))
    }

    /// One that wakes no thread: `receive` is called only by [`drain`](Self::drain).
    pub fn polled(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        qos: Qos,
        receive: impl FnMut(Vec<(Native, Origin)>) + Send + 'static,
    ) -> Result<Self> {
        let reader = Self::reader(node, topic, TopicType::load(ty.name())?, qos, Box::new(receive))?;
        Ok(Self(node.wait_threads().data.hold(reader)))
    }

    pub(super) fn on(
        node: &Node,
        waiter: &Arc<WaitThread>,
        topic: &Name,
        ty: TopicType,
        qos: Qos,
        receive: MessageCallback,
    ) -> Result<Self> {
        let is_slow = Arc::ptr_eq(waiter, &node.wait_threads().data) && !ty.message.is_small();
        Ok(Self(waiter.add(RawSubscription { is_slow, ..Self::reader(node, topic, ty, qos, receive)? })))
    }

    fn reader(
        node: &Node,
        topic: &Name,
        ty: TopicType,
        qos: Qos,
        receive: MessageCallback,
    ) -> Result<RawSubscription> {
        let topic = c_string(topic.as_text())?;
        // SAFETY: rcl copies the name and options, and the type support is static.
        let handle = unsafe {
            let mut options = rcl_subscription_get_default_options();
            qos.apply(&mut options.qos);
            Handle::new(
                node.raw(),
                rcl_get_zero_initialized_subscription(),
                |raw, open| rcl_subscription_init(raw, open.node, ty.support, topic.as_ptr(), &options),
                |raw, open| rcl_subscription_fini(raw, open.node),
            )?
        };
        let callback = Mutex::new((receive, Native::new(ty.message)));
        Ok(RawSubscription {
            handle,
            ty: ty.message,
            depth: qos.depth,
            is_slow: false,
            batching: None,
            callback,
        })
    }

    /// Has the callback receive, on this thread, what has arrived by now.
    pub fn drain(&self) {
        self.0.drain();
    }

    /// How many publishers it can hear.
    pub fn matched(&self) -> Result<usize> {
        let mut count = 0;
        // SAFETY: this is thread-safe.
        self.0
            .handle
            .with(|raw, _| check(unsafe { rcl_subscription_get_publisher_count(raw, &mut count) }))?;
        Ok(count)
    }
}

impl RawSubscription {
    fn take(&self, message: &mut Native) -> Option<Origin> {
        let mut info = rmw_message_info_t::default();
        // SAFETY: the message is initialised, of the subscription's type and ours alone. The caller holds the lock.
        let outcome = self.handle.with(|raw, _| unsafe {
            taken(
                rcl_take(raw, message.as_ptr(self.ty), &mut info, ptr::null_mut()),
                RCL_RET_SUBSCRIPTION_TAKE_FAILED,
            )
        });
        let sent =
            SystemTime::UNIX_EPOCH + Duration::from_nanos(info.source_timestamp.try_into().unwrap_or(0));
        let number = Some(info.publication_sequence_number).filter(|number| *number != u64::MAX);
        let found =
            outcome.inspect_err(|error| tracing::debug!("cannot take a {:?}: {error}", self.ty)) == Ok(true);
        found.then_some(Origin { publisher: info.publisher_gid.data, sent, number })
    }
}

impl Waitable for RawSubscription {
    fn source(&self) -> WaitEntry {
        WaitEntry::Subscription(self.handle.as_ptr())
    }

    fn is_slow(&self) -> bool {
        self.is_slow
    }

    fn due(&self) -> Option<Instant> {
        self.batching.as_ref()?.lock().due
    }

    fn drain(&self) {
        let (receive, spare) = &mut *self.callback.lock();
        let mut messages = Vec::new();
        while messages.len() < self.depth
            && let Some(origin) = self.take(spare)
        {
            messages.push((std::mem::replace(spare, Native::new(self.ty)), origin));
        }
        if let Some(batching) = &self.batching {
            batching.lock().note(!messages.is_empty(), Instant::now());
        }
        if !messages.is_empty() {
            receive(messages);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fast_stream_is_batched_and_only_while_it_lasts() {
        let (start, period) = (Instant::now(), Duration::from_millis(5));
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        let mut batching = Batching { period, drained: None, due: None };
        let steps = [
            (0, true, None),
            (20, true, None),
            (21, true, Some(26)),
            (27, true, Some(32)),
            (32, false, None),
        ];
        for (time, has_messages, due) in steps {
            batching.note(has_messages, at(time));
            assert_eq!(batching.due, due.map(at), "at {time} ms");
        }
    }
}
