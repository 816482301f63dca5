//! The latest message of each publisher of a topic, for as long as that publisher is there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use crate::ros::rcl::{Endpoint, Gid, Native, Origin, Qos};

/// How many publishers are remembered.
const LIMIT: usize = 64;
/// How far a message and the graph's news of its publisher can overtake each other.
const SKEW: Duration = Duration::from_millis(100);

/// Whether a message has named its publisher as the graph does. With some middlewares none ever will.
static GIDS_MATCH: AtomicBool = AtomicBool::new(false);

/// A message, and when it came.
pub(super) struct Arrival {
    pub(super) message: Native,
    pub(super) received: Instant,
    /// How old it was by then, if it was latched before the subscription was made.
    pub(super) age: Duration,
    /// How many messages of its publisher were lost just before it.
    pub(super) lost: u64,
    /// Whether a leaf has consumed it.
    pub(super) is_taken: Arc<AtomicBool>,
}

impl Arrival {
    pub(super) fn elapsed(&self, now: Instant) -> Duration {
        self.age + now.saturating_duration_since(self.received)
    }
}

struct SeenPublisher {
    origin: Origin,
    /// The subscription that delivered its newest message.
    by: Qos,
    is_latched: bool,
    /// Whether the graph has shown a publisher with its GID.
    is_listed: bool,
    latest: Option<Arc<Arrival>>,
}

#[derive(Default)]
pub(super) struct Senders {
    /// The one that was heard last comes first.
    senders: Vec<SeenPublisher>,
    /// The publishers that the graph shows, and those that it has stopped showing.
    present: Vec<Endpoint>,
    departed: Vec<Gid>,
    /// When a publisher left whose messages could not be told from the others'.
    unknown_left: Option<Instant>,
}

impl Senders {
    /// Takes a message from the subscription with `qos`, which was made at `since`. Returns it unless it is a copy.
    pub(super) fn admit(
        &mut self,
        (message, origin): (Native, Origin),
        qos: Qos,
        since: SystemTime,
    ) -> Option<Arc<Arrival>> {
        let known = self.senders.iter().position(|sender| sender.origin.publisher == origin.publisher);
        // A publisher reaches each subscription that asks for no more than it offers.
        if let Some(sender) = known.map(|index| &mut self.senders[index])
            && origin.sent <= sender.origin.sent
            && sender.by != qos
        {
            sender.is_latched |= qos.latched;
            return None;
        }
        let before = known.map(|index| self.senders.remove(index));
        let listed = self.present.iter().find(|publisher| publisher.gid == origin.publisher);
        GIDS_MATCH.fetch_or(listed.is_some(), Relaxed);
        // Only a latched message's age depends on the publisher's clock.
        let is_history = qos.latched && origin.sent < since;
        let age = origin.sent.elapsed().ok().filter(|_| is_history).unwrap_or_default();
        let numbers = origin.number.zip(before.as_ref().and_then(|before| before.origin.number));
        let lost = numbers.map_or(0, |(number, previous)| number.saturating_sub(previous + 1));
        let received = Instant::now();
        let arrival = Arc::new(Arrival { message, received, age, lost, is_taken: Arc::default() });
        let is_doubtful = !is_history && self.unknown_left.is_some_and(|left| received < left + SKEW);
        let counts = listed.is_some() || !(is_doubtful || self.departed.contains(&origin.publisher));
        let sender = SeenPublisher {
            origin,
            by: qos,
            is_latched: qos.latched || before.is_some_and(|before| before.is_latched),
            is_listed: listed.is_some(),
            latest: counts.then(|| arrival.clone()),
        };
        self.senders.truncate(LIMIT - 1);
        self.senders.insert(0, sender);
        Some(arrival)
    }

    /// Forgets the messages of the publishers that have left. Where GIDs do not tell whose a message is, all go when
    /// any publisher does. It then returns true, since the latched ones must be fetched again.
    pub(super) fn follow(&mut self, publishers: Vec<Endpoint>) -> bool {
        let is_present = |gid: &Gid| publishers.iter().any(|publisher| publisher.gid == *gid);
        let left: Vec<_> =
            self.present.iter().map(|known| known.gid).filter(|gid| !is_present(gid)).collect();
        for sender in &mut self.senders {
            sender.is_listed |= is_present(&sender.origin.publisher);
            GIDS_MATCH.fetch_or(sender.is_listed, Relaxed);
        }
        let (gids_match, now) = (GIDS_MATCH.load(Relaxed), Instant::now());
        let is_unknown = !gids_match && !left.is_empty() && !self.senders.is_empty();
        self.unknown_left = is_unknown.then_some(now).or(self.unknown_left);
        for sender in self.senders.iter_mut().filter(|sender| !is_present(&sender.origin.publisher)) {
            let is_overdue =
                |latest: &Arrival| (gids_match || publishers.is_empty()) && now > latest.received + SKEW;
            sender.latest.take_if(|latest| sender.is_listed || is_unknown || is_overdue(latest));
        }
        self.departed.splice(..0, left);
        self.departed.truncate(LIMIT);
        self.present = publishers;
        is_unknown
    }

    /// Whether a message counts whose publisher the graph should show, but has not yet.
    pub(super) fn has_unconfirmed(&self) -> bool {
        (GIDS_MATCH.load(Relaxed) || self.present.is_empty())
            && self.senders.iter().any(|sender| sender.latest.is_some() && !sender.is_listed)
    }

    pub(super) fn ever_heard(&self) -> bool {
        !self.senders.is_empty()
    }

    /// The newest message that counts. Volatile ones from before `since` do not.
    pub(super) fn newest(&self, since: Option<Instant>) -> Option<&Arc<Arrival>> {
        let now = Instant::now();
        let counting = self.senders.iter().filter_map(|sender| {
            sender.latest.as_ref().filter(|latest| sender.is_latched || Some(latest.received) >= since)
        });
        counting.min_by_key(|latest| latest.elapsed(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ros::rcl::MessageType;

    /// No test of this process may let GIDs match, since that is remembered.
    #[test]
    fn where_gids_never_match_any_departure_ends_every_message() {
        let ty = MessageType::load("std_msgs/msg/Empty").unwrap();
        let graph = |ids: &[u8]| {
            let endpoint =
                |id: &u8| Endpoint { gid: [*id; _], type_name: ty.name().into(), qos: Qos::DEFAULT };
            ids.iter().map(endpoint).collect()
        };
        let hear = |senders: &mut Senders| {
            let origin = Origin { publisher: [9; _], sent: SystemTime::now(), number: None };
            senders.admit((Native::new(ty), origin), Qos::DEFAULT, SystemTime::UNIX_EPOCH).unwrap();
            senders.newest(None).is_some()
        };
        let mut senders = Senders::default();
        senders.follow(graph(&[1, 2]));
        assert!(hear(&mut senders));
        assert!(!senders.follow(graph(&[1, 2, 3])) && senders.newest(None).is_some());
        assert!(senders.follow(graph(&[2, 3])) && senders.newest(None).is_none());

        senders.unknown_left = Some(Instant::now() + Duration::from_secs(60));
        assert!(!hear(&mut senders), "it may be the last message of the one that left");
        senders.unknown_left = Some(Instant::now() - SKEW);
        assert!(hear(&mut senders));
    }
}
