//! RosSubscribe.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::fields::{Reader, Reading, Test};
use super::inbox::{Heard, Inbox, InboxMode, Mail, Sample};
use super::predictor::Predictor;
use super::qos::QosChoice;
use super::subscription::TopicSubscription;
use super::{Live, load_type, topic};
use crate::blackboard::Text;
use crate::catalog::answer::waited_in_vain;
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::rcl::MessageType;
use crate::source::Fault;
use crate::tree::{Failure, Leaf, LeafContext, Status};

pub(super) fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let ty = load_type(&leaf, spec, MessageType::load)?;
    let choice = QosChoice::for_subscription(&leaf, ty);
    let (topic, RosLeaf { condition, max_age, wait, consume, .. }) = (topic(&leaf, spec, live), leaf);
    let predictor = condition.as_ref().map(|condition| Predictor::of(condition, "msg"));
    let (reader, test) = Reader::with_condition(spec, "msg", ty, condition);
    let Some((ros, topic)) = topic? else { return Ok(Built::placeholder()) };
    let subscription =
        ros.topics.subscription(&topic, ty, choice).map_err(|cause| spec.fault("topic", cause))?;
    let mode = match (consume, wait, max_age) {
        (true, ..) => InboxMode::Events,
        (_, Some(_), None) => InboxMode::LatestOfRun,
        _ => InboxMode::Latest,
    };
    let limit = |age: Duration| {
        (age, arcstr::format!("the latest message on {topic} is older than {} s", age.as_secs_f64()))
    };
    let max_age = max_age.filter(|age| *age != Duration::MAX).map(limit);
    let note = arcstr::format!("waiting for a message on {topic}");
    let inbox = Inbox::new(topic, reader, predictor, mode, max_age);
    subscription.listen(inbox.clone());
    let judge = MessageTest { inbox, test };
    let (ticked, connecting, waiting) = (None, None, None);
    let has_answered = consume;
    Ok(Built::leaf(Subscribe {
        subscription,
        judge,
        wait,
        note,
        ticked,
        connecting,
        has_answered,
        waiting,
        paused: Duration::ZERO,
    }))
}

/// The reason to fail, if there is one.
type Objection = Option<Text>;

/// Gives a leaf's verdict on what it has heard, and writes its outputs.
struct MessageTest {
    inbox: Arc<Inbox>,
    test: Option<Test>,
}

impl MessageTest {
    fn sample(&self, sample: &Sample, cx: &mut LeafContext) -> Result<Objection, Failure> {
        let Reading { outputs, gap, subject } = &sample.reading;
        outputs.iter().try_for_each(|(port, value)| cx.set(*port, value.clone()))?;
        match (gap, &self.test, subject) {
            (None, Some(test), Some(subject)) => Ok(test.objection(subject, cx)?.cloned()),
            _ => Ok(gap.clone()),
        }
    }

    /// As things stand now.
    fn present(&self, heard: &Heard, cx: &mut LeafContext) -> Result<Objection, Failure> {
        match heard {
            Ok(sample) => match self.inbox.too_old(|| sample.age + sample.received.elapsed()) {
                Some(reason) => Ok(Some(reason.clone())),
                None => self.sample(sample, cx),
            },
            Err(silence) => Ok(Some(silence.clone())),
        }
    }

    /// The first verdict since the previous tick that differs from that tick's, or else the present one.
    fn change(
        &self,
        passed: Option<bool>,
        mail: &mut Mail,
        cx: &mut LeafContext,
    ) -> Result<Objection, Failure> {
        while let Some((passed, heard)) = passed.zip(mail.pop()) {
            // It counts as of its arrival, even if it has aged or its publisher has left since.
            let objection =
                heard.map_or_else(|reason| Ok(Some(reason)), |sample| self.sample(&sample, cx))?;
            if objection.is_none() != passed {
                if !mail.is_empty() || mail.verdict != Some(!passed) {
                    cx.wake_at(cx.now());
                }
                return Ok(objection);
            }
        }
        mail.clear();
        let objection = self.present(&mail.latest, cx)?;
        mail.verdict = Some(objection.is_none());
        Ok(objection)
    }

    /// Takes the oldest message that passes, and that no other leaf has taken.
    fn event(&self, mail: &mut Mail, cx: &mut LeafContext) -> Result<Objection, Failure> {
        let mut objection = mail.latest.clone().err();
        while let Some(heard) = mail.pop() {
            let sample = heard.inspect_err(|_| cx.wake_at(cx.now()))?;
            if sample.is_taken.load(Relaxed) {
                continue;
            }
            objection = self.present(&Ok(sample.clone()), cx)?;
            if objection.is_none() {
                sample.is_taken.store(true, Relaxed);
                // The verdict changes again with the next message, or for want of one.
                cx.wake_at(cx.now());
                break;
            }
        }
        Ok(objection)
    }
}

/// SUCCESS if a message passes. Otherwise FAILURE or, with `wait`, RUNNING until one does.
struct Subscribe {
    subscription: Arc<TopicSubscription>,
    judge: MessageTest,
    wait: Option<Duration>,
    note: Text,
    /// The number of the latest tick that gave a verdict, and whether it passed.
    ticked: Option<(u64, bool)>,
    /// When it was first ticked.
    connecting: Option<Instant>,
    /// From then on it does not wait to connect, since a guard that is RUNNING halts what it guards.
    has_answered: bool,
    /// When the wait ends.
    waiting: Option<Instant>,
    /// How long the tree had been paused in all, as of its latest tick.
    paused: Duration,
}

impl Subscribe {
    /// The verdict, or until when there is none because the subscription is connecting.
    fn verdict(&mut self, cx: &mut LeafContext) -> Result<Result<Objection, Instant>, Failure> {
        let (inbox, tick) = (&self.judge.inbox, cx.tick_number());
        // A new run's first tick never follows straight on the one before.
        let passed = self.ticked.filter(|(previous, _)| cx.follows(*previous)).map(|(_, passed)| passed);
        if passed.is_none() && cx.rerun().is_some_and(|began| inbox.begin_again(began)) {
            self.subscription.remind(&**inbox);
        }
        let mail = &mut *inbox.mail.lock();
        if mail.wakeup.is_none() {
            (mail.wakeup, mail.is_ticked) = (Some(cx.wakeup()?), true);
        }
        // What came and went during a pause has endangered nothing.
        if std::mem::replace(&mut self.paused, cx.time_paused()) != self.paused
            && inbox.mode != InboxMode::Events
        {
            mail.clear();
        }
        if !self.has_answered && !cx.is_halting() {
            let since = *self.connecting.get_or_insert_with(Instant::now);
            if let Some(until) = self.subscription.connecting_until(mail.latest.is_ok(), since) {
                if passed.is_none() {
                    mail.clear();
                }
                self.ticked = Some((tick, false));
                return Ok(Err(until));
            }
        }
        self.has_answered = true;
        let objection = match inbox.mode {
            InboxMode::Events => self.judge.event(mail, cx),
            _ => self.judge.change(passed, mail, cx),
        };
        self.ticked = Some((tick, matches!(objection, Ok(None))));
        mail.predictor.iter_mut().for_each(|predictor| predictor.follow(cx.blackboard()));
        inbox.watch_age(mail);
        objection.map(Ok)
    }
}

impl Leaf for Subscribe {
    fn reports_events(&self) -> bool {
        self.judge.inbox.mode == InboxMode::Events
    }

    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let waiting = self.waiting.take().map(|until| until + (cx.time_paused() - self.paused));
        let deadline = self.wait.map(|wait| waiting.unwrap_or_else(|| Instant::now() + wait));
        let until = match (self.verdict(cx)?, deadline) {
            (Ok(None), _) => return Ok(Status::Success),
            (Ok(Some(reason)), None) => return Ok(cx.explain(Status::Failure, &reason)),
            (Ok(Some(reason)), Some(deadline)) if Instant::now() >= deadline => {
                return Err(waited_in_vain(self.wait.unwrap_or_default(), &reason).into());
            }
            (Ok(Some(_)), Some(until)) | (Err(until), _) => until,
        };
        self.waiting = deadline;
        cx.wake_at(cx.now() + until.saturating_duration_since(Instant::now()));
        Ok(cx.explain(Status::Running, &self.note))
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.waiting = None;
    }
}
