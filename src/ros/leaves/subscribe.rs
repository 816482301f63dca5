//! RosSubscribe.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;

use super::fields::{Reader, Reading, Test};
use super::qos::QosChoice;
use super::subscription::{Arrival, Listener, TopicSubscription};
use super::topics::Topics;
use super::{Live, load_type, topic};
use crate::blackboard::Text;
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::rcl::MessageType;
use crate::source::Fault;
use crate::tree::{Failure, Leaf, LeafContext, Status};
use crate::worker::Wakeup;

/// How many messages a waiting leaf keeps from one tick to the next.
const BACKLOG: usize = 1000;
/// The least time between two early ticks for one leaf, so that a fast topic does not set the tick rate.
const WAKE_PERIOD: Duration = Duration::from_millis(10);

pub(super) fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let choice = QosChoice::of(&leaf);
    let ty = load_type(&leaf, spec, MessageType::load)?;
    let (topic, RosLeaf { condition, max_age, wait, .. }) = (topic(&leaf, spec, live), leaf);
    let (reader, test) = Reader::with_condition(spec, "msg", ty, condition);
    let Some((ros, topic)) = topic? else { return Ok(Built::placeholder()) };
    let subscription =
        ros.topics.subscription(&topic, ty, choice).map_err(|cause| spec.fault("topic", cause))?;
    let converter = Arc::new(Converter { reader, latest: ArcSwapOption::empty(), backlog: Mutex::default() });
    subscription.listen(converter.clone());
    spec.ready_when(Topics::subscription_readiness(&subscription));
    let limit = |age: Duration| {
        (age, arcstr::format!("the latest message on {topic} is older than {} s", age.as_secs_f64()))
    };
    let note = arcstr::format!("waiting for a message on {topic}");
    Ok(Built::leaf(Subscribe {
        subscription,
        converter,
        test,
        max_age: max_age.map(limit),
        wait,
        note,
        waiting: None,
    }))
}

/// What a leaf needs of one message.
struct Sample {
    reading: Reading,
    received: Instant,
    age: Duration,
}

/// Converts messages for one leaf, on the thread that receives them.
struct Converter {
    reader: Reader,
    latest: ArcSwapOption<Sample>,
    /// Present while the leaf waits.
    backlog: Mutex<Option<Backlog>>,
}

struct Backlog {
    wakeup: Wakeup,
    samples: VecDeque<Arc<Sample>>,
    woken: Option<Instant>,
}

impl Listener for Converter {
    fn hear(&self, arrivals: &[Arrival]) {
        let needed = if self.backlog.lock().is_some() { arrivals.len() } else { 1 };
        for Arrival { message, received, age } in &arrivals[arrivals.len().saturating_sub(needed)..] {
            let sample =
                Arc::new(Sample { reading: self.reader.read(message), received: *received, age: *age });
            self.latest.store(Some(sample.clone()));
            if let Some(backlog) = &mut *self.backlog.lock() {
                backlog.samples.drain(..(backlog.samples.len() + 1).saturating_sub(BACKLOG));
                backlog.samples.push_back(sample);
                if backlog.woken.is_none_or(|woken| *received >= woken + WAKE_PERIOD) {
                    backlog.woken = Some(*received);
                    backlog.wakeup.wake();
                }
            }
        }
    }
}

/// SUCCESS if the latest message passes. Otherwise FAILURE or, with `wait`, RUNNING until one does.
struct Subscribe {
    subscription: Arc<TopicSubscription>,
    converter: Arc<Converter>,
    test: Option<Test>,
    /// With the reason that it gives.
    max_age: Option<(Duration, Text)>,
    wait: Option<Duration>,
    note: Text,
    /// When the wait ends.
    waiting: Option<Instant>,
}

impl Subscribe {
    /// The reason why the latest message does not pass, if it does not.
    fn judge_latest(&self, cx: &mut LeafContext) -> Result<Option<Text>, Failure> {
        if let Some(silence) = self.subscription.silence() {
            return Ok(Some(silence));
        }
        let latest = self.converter.latest.load();
        let sample = latest.as_ref().ok_or("no message")?;
        self.judge(sample, || sample.age + sample.received.elapsed(), cx)
    }

    fn judge(
        &self,
        sample: &Sample,
        age: impl FnOnce() -> Duration,
        cx: &mut LeafContext,
    ) -> Result<Option<Text>, Failure> {
        if let Some((_, reason)) = self.max_age.as_ref().filter(|(limit, _)| age() > *limit) {
            return Ok(Some(reason.clone()));
        }
        let Reading { outputs, gap, subject } = &sample.reading;
        outputs.iter().try_for_each(|(port, value)| cx.set(*port, value.clone()))?;
        match (gap, &self.test, subject) {
            (None, Some(test), Some(subject)) => Ok(test.objection(subject, cx)?.cloned()),
            _ => Ok(gap.clone()),
        }
    }

    fn wait(&mut self, wait: Duration, cx: &mut LeafContext) -> Result<Status, Failure> {
        let now = Instant::now();
        let deadline = *self.waiting.get_or_insert(now + wait);
        let fresh = Backlog { wakeup: cx.wakeup()?, samples: VecDeque::new(), woken: None };
        let arrived = std::mem::take(&mut self.converter.backlog.lock().get_or_insert(fresh).samples);
        for sample in arrived {
            // It counts as of its arrival, even if its publisher has left since.
            if self.judge(&sample, || sample.age, cx)?.is_none() {
                return Ok(Status::Success);
            }
        }
        // The condition may also depend on the blackboard, so the latest message is tried at each tick.
        let Some(reason) = self.judge_latest(cx)? else { return Ok(Status::Success) };
        if now >= deadline {
            return Err(format_args!(
                "timed out: no message passed within {} s; {reason}",
                wait.as_secs_f64()
            )
            .into());
        }
        cx.wake_at(cx.now() + (deadline - now));
        Ok(cx.explain(Status::Running, &self.note))
    }
}

impl Leaf for Subscribe {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let Some(wait) = self.wait else {
            return Ok(self
                .judge_latest(cx)?
                .map_or(Status::Success, |reason| cx.explain(Status::Failure, &reason)));
        };
        let result = self.wait(wait, cx);
        if !matches!(result, Ok(Status::Running)) {
            self.halt(cx);
        }
        result
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.waiting = None;
        *self.converter.backlog.lock() = None;
    }
}
