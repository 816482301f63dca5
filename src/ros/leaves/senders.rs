//! The latest message of each publisher of a topic, for as long as that publisher is there.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use crate::ros::rcl::{Endpoint, Gid, Native, Origin, Qos};

/// How many publishers are remembered.
const LIMIT: usize = 64;
/// How far a message and the graph's news of its publisher can overtake each other.
const SKEW: Duration = Duration::from_millis(100);
/// How long a message still counts that may be from a publisher that has left. It spans the period of most topics.
const DOUBT: Duration = Duration::from_secs(1);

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
    /// Since when it may be one that has left, if it has not been heard since.
    doubted: Option<Instant>,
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
        // Only a latched message's age depends on the publisher's clock.
        let is_history = qos.latched && origin.sent < since;
        // A publisher reaches each subscription that asks for no more than it offers.
        if let Some(sender) = known.map(|index| &mut self.senders[index])
            && origin.sent <= sender.origin.sent
            && sender.by != qos
        {
            sender.is_latched |= qos.latched;
            sender.doubted.take_if(|_| is_history);
            self.settle_doubts(Instant::now());
            return None;
        }
        let before = known.map(|index| self.senders.remove(index));
        let listed = self.present.iter().find(|publisher| publisher.gid == origin.publisher);
        GIDS_MATCH.fetch_or(listed.is_some(), Relaxed);
        let age = origin.sent.elapsed().ok().filter(|_| is_history).unwrap_or_default();
        let numbers = origin.number.zip(before.as_ref().and_then(|before| before.origin.number));
        let lost = numbers.map_or(0, |(number, previous)| number.saturating_sub(previous + 1));
        let received = Instant::now();
        let arrival = Arc::new(Arrival { message, received, age, lost, is_taken: Arc::default() });
        let counts = listed.is_some() || !self.departed.contains(&origin.publisher);
        let sender = SeenPublisher {
            origin,
            by: qos,
            is_latched: qos.latched || before.is_some_and(|before| before.is_latched),
            is_listed: listed.is_some(),
            doubted: self
                .unknown_left
                .filter(|left| !is_history && listed.is_none() && received < *left + SKEW),
            latest: counts.then(|| arrival.clone()),
        };
        self.senders.truncate(LIMIT - 1);
        self.senders.insert(0, sender);
        self.settle_doubts(received);
        Some(arrival)
    }

    /// Forgets the messages of the publishers that have left. Where GIDs do not tell whose a message is, all are in
    /// doubt when any publisher leaves. It then returns true, since the latched ones must be fetched again.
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
            sender.latest.take_if(|latest| sender.is_listed || is_overdue(latest));
            sender.doubted = sender.doubted.or(is_unknown.then_some(now));
        }
        self.departed.splice(..0, left);
        self.departed.truncate(LIMIT);
        self.present = publishers;
        self.settle_doubts(now);
        is_unknown
    }

    /// Forgets the messages in doubt, once each publisher that is left has been heard or their time is up.
    fn settle_doubts(&mut self, now: Instant) {
        let heard = self.senders.iter().filter(|sender| sender.doubted.is_none()).count();
        for sender in &mut self.senders {
            if sender.doubted.is_some_and(|since| heard >= self.present.len() || now >= since + DOUBT) {
                sender.latest = None;
            }
        }
    }

    /// Whether a message counts that is in doubt, or whose publisher the graph should show but has not yet.
    pub(super) fn has_unconfirmed(&self) -> bool {
        let should_list = GIDS_MATCH.load(Relaxed) || self.present.is_empty();
        let mut counting = self.senders.iter().filter(|sender| sender.latest.is_some());
        counting.any(|sender| sender.doubted.is_some() || should_list && !sender.is_listed)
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
    fn where_gids_never_match_a_departure_ends_the_messages_of_those_not_heard_again() {
        let ty = MessageType::load("std_msgs/msg/Empty").unwrap();
        let graph = |ids: &[u8]| {
            let endpoint =
                |id: &u8| Endpoint { gid: [*id; _], type_name: ty.name().into(), qos: Qos::DEFAULT };
            ids.iter().map(endpoint).collect()
        };
        let hear = |senders: &mut Senders, id: u8| {
            let origin = Origin { publisher: [id; _], sent: SystemTime::now(), number: None };
            senders.admit((Native::new(ty), origin), Qos::DEFAULT, SystemTime::UNIX_EPOCH).unwrap();
        };
        let counting = |senders: &Senders| -> Vec<_> {
            let counting = senders.senders.iter().filter(|sender| sender.latest.is_some());
            counting.map(|sender| sender.origin.publisher[0]).collect()
        };
        let mut senders = Senders::default();
        assert!(!senders.follow(graph(&[1, 2, 3])));
        [11, 12, 13].into_iter().for_each(|id| hear(&mut senders, id));
        assert!(senders.follow(graph(&[2, 3])) && senders.has_unconfirmed());

        senders.unknown_left = Some(Instant::now() + Duration::from_secs(60));
        hear(&mut senders, 11);
        senders.unknown_left = Some(Instant::now() - SKEW);
        senders
            .senders
            .iter_mut()
            .for_each(|sender| sender.doubted = sender.doubted.map(|_| Instant::now() + 60 * DOUBT));
        hear(&mut senders, 12);
        assert_eq!(counting(&senders), [12, 11, 13], "the first may have been the last of the one that left");
        hear(&mut senders, 13);
        assert_eq!(counting(&senders), [13, 12]);

        assert!(senders.follow(graph(&[3])));
        senders.settle_doubts(Instant::now() + DOUBT);
        assert!(counting(&senders).is_empty() && !senders.has_unconfirmed());
    }
}
