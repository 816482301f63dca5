//! What one RosSubscribe has heard since its latest tick.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::fields::{Reader, Reading};
use super::predictor::Predictor;
use super::senders::{Arrival, Senders};
use super::size;
use super::subscription::Listener;
use crate::blackboard::Text;
use crate::ros::rcl::Name;
use crate::runtime;
use crate::worker::Wakeup;

/// How many messages, and about how many bytes of them, a leaf keeps for its next ticks.
const MAX_MESSAGES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;

/// What a leaf needs of one message.
pub(super) struct Sample {
    pub(super) reading: Reading,
    pub(super) received: Instant,
    /// How old it was when it came.
    pub(super) age: Duration,
    pub(super) is_taken: Arc<AtomicBool>,
    bytes: usize,
}

impl Drop for Sample {
    fn drop(&mut self) {
        size::free(std::mem::take(&mut self.reading), self.bytes);
    }
}

/// A message, or the reason why none counts.
pub(super) type Heard = Result<Arc<Sample>, Text>;

/// A leaf's `max_age`, with the reason that it gives.
pub(super) type AgeLimit = (Duration, Text);

/// Which messages a leaf counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InboxMode {
    /// The latest.
    Latest,
    /// The latest, unless it is volatile and from before the run.
    LatestOfRun,
    /// Each that is published during the run.
    Events,
}

/// Converts messages for one leaf, and wakes the tree when they change its verdict.
pub(super) struct Inbox {
    this: Weak<Self>,
    topic: Name,
    reader: Reader,
    pub(super) mode: InboxMode,
    max_age: Option<AgeLimit>,
    /// When the run's tree was loaded, or started again.
    began: Mutex<Instant>,
    pub(super) mail: Mutex<Mail>,
}

pub(super) struct Mail {
    pub(super) latest: Heard,
    /// Each change of the verdict or, for events, each message. A reason then stands for those that were lost.
    queue: VecDeque<Heard>,
    bytes: usize,
    pub(super) predictor: Option<Predictor>,
    has_condition: bool,
    /// The verdict that the leaf will give once it has seen the queue, if that is known.
    pub(super) verdict: Option<bool>,
    /// Left by each tick, and used once, so that a leaf that is no longer ticked wakes nobody.
    pub(super) wakeup: Option<Wakeup>,
    /// Before the leaf's first tick, nothing is a change.
    pub(super) is_ticked: bool,
    /// Whether a task waits for the latest message to expire.
    has_timer: bool,
}

impl Inbox {
    /// `predictor` is `Some(None)` for a condition that cannot be predicted.
    pub(super) fn new(
        topic: Name,
        reader: Reader,
        predictor: Option<Option<Predictor>>,
        mode: InboxMode,
        max_age: Option<AgeLimit>,
    ) -> Arc<Self> {
        let mail = Mutex::new(Mail {
            latest: Err(arcstr::format!("no new message on {topic}")),
            queue: VecDeque::new(),
            bytes: 0,
            has_condition: predictor.is_some(),
            predictor: predictor.flatten(),
            verdict: Some(false),
            wakeup: None,
            is_ticked: false,
            has_timer: false,
        });
        let began = Instant::now().into();
        Arc::new_cyclic(|this| Self { this: this.clone(), topic, reader, mode, max_age, began, mail })
    }

    /// Forgets the events from before `began`. Returns whether that is another run than the last.
    pub(super) fn begin_again(&self, began: Instant) -> bool {
        let is_new = std::mem::replace(&mut *self.began.lock(), began) != began;
        let mail = &mut *self.mail.lock();
        while is_new
            && mail.queue.front().is_some_and(|first| !first.as_ref().is_ok_and(|one| one.received >= began))
        {
            mail.pop();
        }
        is_new
    }

    /// The reason to refuse a message of that age, if there is one.
    pub(super) fn too_old(&self, age: impl FnOnce() -> Duration) -> Option<&Text> {
        self.max_age.as_ref().filter(|(limit, _)| age() > *limit).map(|(_, reason)| reason)
    }

    fn convert(&self, arrival: &Arrival) -> Arc<Sample> {
        let reading = self.reader.read(&arrival.message);
        let values = reading.outputs.iter().map(|(_, value)| value).chain(&reading.subject);
        let (bytes, is_taken) = (values.map(size::bytes).sum(), arrival.is_taken.clone());
        Arc::new(Sample { reading, received: arrival.received, age: arrival.age, is_taken, bytes })
    }

    /// Notes a latest message that has grown too old. Returns when it will, if that is still to come and matters.
    fn expire(&self, mail: &mut Mail) -> Option<Instant> {
        let ((limit, reason), latest) = self.max_age.as_ref().zip(mail.latest.as_ref().ok())?;
        let expiry = latest.received + limit.saturating_sub(latest.age);
        if mail.verdict != Some(false) && Instant::now() >= expiry {
            mail.note(Err(reason.clone()), Some(false));
        }
        (mail.verdict != Some(false)).then_some(expiry)
    }

    /// Has the tree woken when the latest message grows too old. A timer of the tree's would tick it each `max_age`.
    pub(super) fn watch_age(&self, mail: &mut Mail) {
        if mail.has_timer || self.expire(mail).is_none() {
            return;
        }
        mail.has_timer = true;
        let this = self.this.clone();
        let next = move || {
            let this = this.upgrade()?;
            let mail = &mut *this.mail.lock();
            let expiry = this.expire(mail).filter(|_| mail.wakeup.is_some());
            mail.has_timer = expiry.is_some();
            // An older message can take the latest one's place, and the leaf can be gone long before the expiry.
            expiry.map(|expiry| expiry.min(Instant::now() + Duration::from_millis(100)))
        };
        runtime::handle().spawn(async move {
            while let Some(time) = next() {
                tokio::time::sleep_until(time.into()).await;
            }
        });
    }

    fn lose(&self, mail: &mut Mail, cause: &str) {
        if !matches!(mail.queue.back(), Some(Err(_))) {
            mail.push(Err(arcstr::format!("messages on {} were lost: {cause}", self.topic)));
            mail.wake();
        }
    }
}

impl Listener for Inbox {
    fn hear(&self, arrival: &Arc<Arrival>) {
        if self.mode != InboxMode::Events || arrival.elapsed(Instant::now()) > self.began.lock().elapsed() {
            return;
        }
        let sample = self.convert(arrival);
        let mail = &mut *self.mail.lock();
        if arrival.lost > 0 {
            self.lose(mail, "they did not arrive, or came faster than `depth` allows");
        }
        while mail
            .queue
            .front()
            .is_some_and(|first| first.as_ref().is_ok_and(|one| one.is_taken.load(Relaxed)))
        {
            mail.pop();
        }
        if !mail.has_room(1) {
            return self.lose(mail, "too many were waiting to be consumed");
        }
        if mail.predict(&sample) != Some(false) {
            mail.wake();
        }
        mail.push(Ok(sample));
    }

    fn update(&self, senders: &Senders, silence: &Text) {
        let newest = match self.mode {
            InboxMode::Latest => senders.newest(None),
            InboxMode::LatestOfRun => senders.newest(Some(*self.began.lock())),
            InboxMode::Events => return,
        };
        let is_known = |arrival: &Arc<Arrival>| {
            self.mail
                .lock()
                .latest
                .as_ref()
                .is_ok_and(|latest| Arc::ptr_eq(&latest.is_taken, &arrival.is_taken))
        };
        if newest.is_some_and(is_known) {
            return;
        }
        let latest = newest.map(|arrival| self.convert(arrival)).ok_or_else(|| silence.clone());
        let mail = &mut *self.mail.lock();
        self.expire(mail);
        // Another publisher's message that comes to count again has aged meanwhile.
        let is_earlier =
            |sample: &Sample| mail.latest.as_ref().is_ok_and(|known| sample.received < known.received);
        let age = |sample: &Sample| {
            sample.age + if is_earlier(sample) { sample.received.elapsed() } else { Duration::ZERO }
        };
        let heard =
            latest.clone().and_then(|sample| self.too_old(|| age(&sample)).cloned().map_or(Ok(sample), Err));
        let verdict = heard.as_ref().map_or(Some(false), |sample| mail.predict(sample));
        // A leaf that is connecting waits for any message, whatever its verdict.
        if mail.latest.is_err() && latest.is_ok() {
            mail.wake();
        }
        mail.latest = latest;
        mail.note(heard, verdict);
    }
}

impl Mail {
    fn predict(&mut self, sample: &Sample) -> Option<bool> {
        match (&sample.reading.gap, self.has_condition) {
            (None, true) => self.predictor.as_mut()?.holds(&sample.reading),
            (gap, _) => Some(gap.is_none()),
        }
    }

    /// Queues a change of the verdict. Other messages are kept too, in half of the room, if the tick may yet find them one.
    fn note(&mut self, heard: Heard, verdict: Option<bool>) {
        let is_change = std::mem::replace(&mut self.verdict, verdict) != verdict || verdict.is_none();
        let may_be_one = || heard.is_ok() && self.predictor.as_ref().is_some_and(Predictor::can_err);
        // The history of a latched topic says how things stood, and only its end how they stand.
        let is_news = self.is_ticked && heard.as_ref().ok().is_none_or(|sample| sample.age.is_zero());
        if is_news && ((is_change && self.has_room(1)) || (may_be_one() && self.has_room(2))) {
            self.push(heard);
        }
        if is_change {
            self.wake();
        }
    }

    /// Whether less than one `share`th of the room is taken.
    fn has_room(&self, share: usize) -> bool {
        self.queue.len() < MAX_MESSAGES / share && self.bytes < MAX_BYTES / share
    }

    fn wake(&mut self) {
        self.wakeup.take().inspect(Wakeup::wake);
    }

    fn push(&mut self, heard: Heard) {
        self.bytes += heard.as_ref().map_or(0, |sample| sample.bytes);
        self.queue.push_back(heard);
    }

    pub(super) fn pop(&mut self) -> Option<Heard> {
        self.queue.pop_front().inspect(|heard| self.bytes -= heard.as_ref().map_or(0, |sample| sample.bytes))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn clear(&mut self) {
        while self.pop().is_some() {}
    }
}
