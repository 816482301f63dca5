//! A topic's latest message, heard with whatever QoS its publishers offer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;

use super::qos::QosChoice;
use crate::blackboard::Text;
use crate::ros::rcl::{
    self, Endpoint, Gid, GraphWatcher, MessageType, Name, Native, Node, Origin, Qos, Subscription,
};

/// A message, and when it came.
pub(super) struct Arrival {
    pub(super) message: Native,
    pub(super) received: Instant,
    /// How old a latched message was when it came.
    pub(super) age: Duration,
}

/// A leaf's ear on a subscription.
pub(super) trait Listener: Send + Sync {
    /// Gets new messages, oldest first, off the tick thread.
    fn hear(&self, arrivals: &[Arrival]);
}

/// The subscriptions to one topic that leaves with the same choice share.
pub(super) struct TopicSubscription {
    node: Node,
    pub(super) topic: Name,
    ty: &'static MessageType,
    choice: QosChoice,
    pub(super) created: Instant,
    /// One for each QoS that a publisher needs, since no single one hears all that all of them offer.
    subscriptions: Mutex<Vec<(Qos, Subscription)>>,
    inbox: Arc<Inbox>,
    has_publishers: AtomicBool,
}

#[derive(Default)]
struct Inbox {
    state: Mutex<State>,
    /// Why there is no message to trust, if there is none. The tick reads this without a lock.
    silence: ArcSwapOption<Text>,
}

#[derive(Default)]
struct State {
    listeners: Vec<Weak<dyn Listener>>,
    /// None again once the topic has lost all its publishers.
    latest: Option<Arrival>,
    ever_heard: bool,
    /// The newest message of each recent publisher, and the subscription that delivered it.
    newest: Vec<(Gid, SystemTime, Qos)>,
}

impl TopicSubscription {
    pub(super) fn new(
        node: &Node,
        topic: &Name,
        ty: &'static MessageType,
        choice: QosChoice,
    ) -> rcl::Result<Arc<Self>> {
        let subscription = Arc::new(Self {
            node: node.clone(),
            topic: topic.clone(),
            ty,
            choice,
            created: Instant::now(),
            subscriptions: Mutex::default(),
            inbox: Arc::default(),
            has_publishers: AtomicBool::new(false),
        });
        node.watch_graph(Arc::<Self>::downgrade(&subscription));
        subscription.follow_publishers().map(|()| subscription)
    }

    /// Has `listener` hear the latest message and all later ones, as long as it lives.
    pub(super) fn listen(&self, listener: Arc<dyn Listener>) {
        let mut state = self.inbox.state.lock();
        listener.hear(state.latest.as_slice());
        state.listeners.retain(|listener| listener.strong_count() > 0);
        state.listeners.push(Arc::downgrade(&listener));
    }

    /// Why the latest message, if there is one, must not be used.
    pub(super) fn silence(&self) -> Option<Text> {
        self.inbox.silence.load().as_deref().cloned()
    }

    pub(super) fn has_publishers(&self) -> bool {
        self.has_publishers.load(Ordering::Relaxed)
    }

    fn follow_publishers(&self) -> rcl::Result<()> {
        let mut subscriptions = self.subscriptions.lock();
        let heard = |publisher: &&Endpoint| {
            publisher.type_name == self.ty.name() && publisher.qos.satisfies(self.choice.or(publisher.qos))
        };
        // Asked under the lock, so that no message from a newer publisher is judged by this answer.
        let mut state = self.inbox.state.lock();
        let publishers = self.node.publishers(&self.topic)?;
        let mut needed: Vec<_> =
            publishers.iter().filter(heard).map(|publisher| self.choice.or(publisher.qos)).collect();
        self.has_publishers.store(!needed.is_empty(), Ordering::Relaxed);
        if needed.is_empty() {
            state.latest = None;
        }
        if state.latest.is_none() {
            let reason = self.explain(&publishers, !needed.is_empty(), state.ever_heard);
            self.inbox.silence.store(Some(Arc::new(reason.into())));
        }
        drop(state);

        if needed.is_empty() && !subscriptions.is_empty() {
            return Ok(());
        }
        needed.extend(needed.is_empty().then(|| self.choice.or(Qos::DEFAULT)));
        for qos in &needed {
            if subscriptions.iter().all(|(known, _)| known != qos) {
                subscriptions.push((*qos, self.subscribe(*qos)?));
            }
        }
        subscriptions.retain(|(qos, _)| needed.contains(qos));
        Ok(())
    }

    fn explain(&self, publishers: &[Endpoint], audible: bool, ever_heard: bool) -> String {
        let topic = &self.topic;
        match publishers.first() {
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
        let (inbox, since) = (self.inbox.clone(), SystemTime::now());
        Subscription::new(&self.node, &self.topic, self.ty, qos, move |messages| {
            inbox.receive(messages, qos, since)
        })
    }
}

impl Inbox {
    /// How many publishers' messages are told from their copies.
    const PUBLISHERS: usize = 64;

    fn receive(&self, messages: Vec<(Native, Origin)>, qos: Qos, since: SystemTime) {
        let (received, date) = (Instant::now(), SystemTime::now());
        let mut state = self.state.lock();
        let mut arrivals = Vec::with_capacity(messages.len());
        for (message, Origin { publisher, sent }) in messages {
            // A publisher reaches each subscription that asks for no more than it offers.
            if state
                .newest
                .iter()
                .any(|(known, newest, by)| *known == publisher && sent <= *newest && *by != qos)
            {
                continue;
            }
            state.newest.retain(|(known, ..)| *known != publisher);
            state.newest.truncate(Self::PUBLISHERS);
            state.newest.insert(0, (publisher, sent, qos));
            // Only a latched message's age depends on the publisher's clock.
            let age =
                date.duration_since(sent).ok().filter(|_| qos.latched && sent < since).unwrap_or_default();
            arrivals.push(Arrival { message, received, age });
        }
        // Of several publishers' latched messages, the newest counts, whichever comes last.
        arrivals.sort_by_key(|arrival| std::cmp::Reverse(arrival.age));
        if let Some(latest) = &state.latest {
            arrivals.retain(|arrival| arrival.age <= latest.age + (received - latest.received));
        }
        if arrivals.is_empty() {
            return;
        }
        state.listeners.iter().filter_map(Weak::upgrade).for_each(|listener| listener.hear(&arrivals));
        if std::mem::replace(&mut state.latest, arrivals.pop()).is_none() {
            state.ever_heard = true;
            self.silence.store(None);
        }
    }
}

impl GraphWatcher for TopicSubscription {
    fn graph_changed(&self) {
        if let Err(error) = self.follow_publishers() {
            tracing::debug!("cannot follow the publishers of {}: {error}", self.topic);
        }
    }
}
