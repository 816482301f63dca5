//! Hears a topic with whatever QoS its publishers offer, and tells the leaves what counts.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::qos::QosChoice;
use super::senders::{Arrival, Senders};
use crate::blackboard::Text;
use crate::ros::client::CONNECTING;
use crate::ros::rcl::{
    self, Endpoint, GraphWatcher, MessageType, Name, Native, Node, Origin, Qos, Subscription,
};
use crate::runtime;

/// How long a subscription is kept after another has replaced it, so that no message falls between the two.
const OVERLAP: Duration = Duration::from_millis(500);
/// Latched messages come oldest first. The newest is taken to have come after a pause this long.
const HISTORY_PAUSE: Duration = Duration::from_millis(20);

/// A leaf's ear on a subscription. It is called off the tick thread.
pub(super) trait Listener: Send + Sync {
    /// Gets each new message, oldest first.
    fn hear(&self, arrival: &Arc<Arrival>);

    /// Called whenever the message that counts may have changed. `silence` says why there is none, if there is none.
    fn update(&self, senders: &Senders, silence: &Text);
}

/// The subscriptions to one topic that leaves with the same choice share.
pub(super) struct TopicSubscription {
    this: Weak<Self>,
    node: Node,
    topic: Name,
    ty: &'static MessageType,
    choice: QosChoice,
    /// One for each QoS that a publisher needs, since no single one hears all that all of them offer.
    readers: Mutex<Vec<QosReader>>,
    receiver: Arc<TopicReceiver>,
    is_following: AtomicBool,
}

/// What the threads that receive messages share.
#[derive(Default)]
struct TopicReceiver {
    /// Held while messages are converted, so neither the tick nor a task may wait for it.
    state: Mutex<TopicState>,
    connection: Mutex<KnownPublishers>,
    /// Whether the publishers must be followed again, even if they have not changed.
    is_unsettled: AtomicBool,
}

struct QosReader {
    qos: Qos,
    _subscription: Subscription,
    unneeded_since: Option<Instant>,
}

#[derive(Default)]
struct TopicState {
    listeners: Vec<Weak<dyn Listener>>,
    senders: Senders,
    silence: Text,
}

#[derive(Default)]
struct KnownPublishers {
    publishers: Vec<Endpoint>,
    /// When the newest publisher that can be heard was found, if there is one.
    found: Option<Instant>,
    /// When a latched message from before the subscription last came.
    history: Option<Instant>,
}

impl TopicSubscription {
    pub(super) fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        choice: QosChoice,
    ) -> rcl::Result<Arc<Self>> {
        let subscription = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            node: node.clone(),
            topic: topic.clone(),
            ty,
            choice,
            readers: Mutex::default(),
            receiver: Arc::default(),
            is_following: AtomicBool::new(false),
        });
        node.watch_graph(Arc::<Self>::downgrade(&subscription));
        subscription.follow_publishers().map(|()| subscription)
    }

    /// Keeps `listener` informed for as long as it lives.
    pub(super) fn listen(&self, listener: Arc<dyn Listener>) {
        let mut state = self.receiver.state.lock();
        listener.update(&state.senders, &state.silence);
        state.listeners.retain(|listener| listener.strong_count() > 0);
        state.listeners.push(Arc::downgrade(&listener));
    }

    /// Tells `listener` again how things stand.
    pub(super) fn remind(&self, listener: &dyn Listener) {
        let state = self.receiver.state.lock();
        listener.update(&state.senders, &state.silence);
    }

    /// Until when a leaf that was first ticked at `since` should wait before it gives a verdict, if it should.
    pub(super) fn connecting_until(&self, has_message: bool, since: Instant) -> Option<Instant> {
        let KnownPublishers { found, history, .. } = *self.receiver.connection.lock();
        let discovered = self.node.discovery_end();
        let until = match has_message {
            true => history? + HISTORY_PAUSE,
            false => found.map_or(discovered, |found| discovered.max(found + CONNECTING)),
        };
        Some(until.min(since.max(discovered) + CONNECTING)).filter(|until| Instant::now() < *until)
    }

    fn follow_publishers(&self) -> rcl::Result<()> {
        let mut readers = self.readers.lock();
        // Asked under the lock, so that no message from a newer publisher is judged by this answer.
        let mut state = self.receiver.state.lock();
        let (publishers, now) = (self.node.publishers(&self.topic)?, Instant::now());
        let is_heard = |publisher: &&Endpoint| {
            publisher.type_name == self.ty.name() && publisher.qos.satisfies(self.choice.or(publisher.qos))
        };
        let heard: Vec<_> = publishers.iter().filter(is_heard).cloned().collect();
        let mut needed: Vec<_> = heard.iter().map(|publisher| self.choice.or(publisher.qos)).collect();
        let silence: Text = self.explain(&publishers, !heard.is_empty(), state.senders.ever_heard()).into();
        if heard.is_empty() && !publishers.is_empty() && silence != state.silence {
            tracing::warn!("{silence}");
        }
        state.silence = silence;
        {
            let mut connection = self.receiver.connection.lock();
            let is_new = heard.iter().any(|publisher| !connection.publishers.contains(publisher));
            connection.found =
                if is_new { Some(now) } else { connection.found.filter(|_| !heard.is_empty()) };
            connection.publishers = publishers;
        }
        let must_fetch_again = state.senders.follow(heard);
        state.listeners().for_each(|listener| listener.update(&state.senders, &state.silence));
        self.receiver.is_unsettled.store(state.senders.has_unconfirmed(), Relaxed);
        drop(state);

        needed.extend(needed.is_empty().then(|| self.choice.without_publisher()));
        readers.retain_mut(|reader| {
            reader.unneeded_since =
                reader.unneeded_since.or(Some(now)).filter(|_| !needed.contains(&reader.qos));
            reader.unneeded_since.is_none_or(|since| now < since + OVERLAP)
                && !(must_fetch_again && reader.qos.latched)
        });
        let added = needed.into_iter().try_for_each(|qos| {
            if readers.iter().all(|reader| reader.qos != qos) {
                readers.push(QosReader { qos, _subscription: self.subscribe(qos)?, unneeded_since: None });
            }
            Ok(())
        });
        let is_retiring = readers.iter().any(|reader| reader.unneeded_since.is_some());
        self.receiver.is_unsettled.fetch_or(is_retiring || added.is_err(), Relaxed);
        added
    }

    fn explain(&self, publishers: &[Endpoint], audible: bool, ever_heard: bool) -> String {
        let topic = &self.topic;
        match publishers.first() {
            _ if audible && ever_heard => {
                format!("no message on {topic} from a publisher that is still there")
            }
            _ if audible => format!("no message on {topic} yet"),
            None if ever_heard => format!("{topic} has lost all its publishers"),
            None => format!("no message on {topic}, which has no publisher"),
            Some(other) if other.type_name != self.ty.name() => {
                format!(
                    "no message on {topic}, whose publisher has the type {}, not {}",
                    other.type_name.escape_debug(),
                    self.ty.name()
                )
            }
            Some(_) => {
                format!("no message on {topic}, whose publisher does not offer the QoS that is asked for")
            }
        }
    }

    fn subscribe(&self, qos: Qos) -> rcl::Result<Subscription> {
        let (receiver, since) = (self.receiver.clone(), SystemTime::now());
        Subscription::new(&self.node, &self.topic, self.ty, qos, move |messages| {
            receiver.receive(messages, qos, since)
        })
    }

    fn is_outdated(&self) -> bool {
        self.node
            .publishers(&self.topic)
            .is_ok_and(|publishers| publishers != self.receiver.connection.lock().publishers)
    }
}

impl TopicReceiver {
    fn receive(&self, messages: Vec<(Native, Origin)>, qos: Qos, since: SystemTime) {
        let mut state = self.state.lock();
        for message in messages {
            let arrival = state.senders.admit(message, qos, since);
            if arrival.as_ref().is_some_and(|arrival| !arrival.age.is_zero()) {
                self.connection.lock().history = Some(Instant::now());
            }
            for listener in state.listeners() {
                arrival.iter().for_each(|arrival| listener.hear(arrival));
                listener.update(&state.senders, &state.silence);
            }
        }
        self.is_unsettled.fetch_or(state.senders.has_unconfirmed(), Relaxed);
    }
}

impl TopicState {
    fn listeners(&self) -> impl Iterator<Item = Arc<dyn Listener>> {
        self.listeners.iter().filter_map(Weak::upgrade)
    }
}

impl GraphWatcher for TopicSubscription {
    fn graph_changed(&self) {
        let Some(this) = self.this.upgrade() else { return };
        if (self.receiver.is_unsettled.load(Relaxed) || self.is_outdated())
            && !self.is_following.swap(true, Relaxed)
        {
            runtime::handle().spawn_blocking(move || {
                let followed = this.follow_publishers();
                this.is_following.store(false, Relaxed);
                match followed {
                    Ok(()) if this.is_outdated() => this.graph_changed(),
                    Ok(()) => {}
                    Err(error) => tracing::debug!("cannot follow the publishers of {}: {error}", this.topic),
                }
            });
        }
    }
}
