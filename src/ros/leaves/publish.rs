//! RosPublish.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::fields::MessageTemplate;
use super::publisher::{Outgoing, TopicPublisher};
use super::qos::QosChoice;
use super::{Live, load_type, topic};
use crate::blackboard::Text;
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::rcl::MessageType;
use crate::source::Fault;
use crate::tree::{Failure, Leaf, LeafContext, Status};
use crate::worker::RunHold;

/// How often a leaf asks whether its publisher has connected.
const POLL_PERIOD: Duration = Duration::from_millis(10);

pub(super) fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let qos = QosChoice::for_publisher(&leaf);
    let ty = load_type(&leaf, spec, MessageType::load)?;
    let template = MessageTemplate::of(spec, "msg", ty);
    let Some((ros, topic)) = topic(&leaf, spec, live)? else { return Ok(Built::placeholder()) };
    let publisher = ros.topics.publisher(&topic, ty, qos).map_err(|cause| spec.fault("topic", cause))?;
    let note = arcstr::format!("connecting to the subscribers of {topic}");
    Ok(Built::leaf(Publish {
        template,
        publisher,
        note,
        connecting: None,
        has_sent: false,
        hold: Weak::new(),
    }))
}

/// Queues a message, and gives SUCCESS in the same tick, once its publisher has connected.
struct Publish {
    template: Arc<MessageTemplate>,
    publisher: Arc<TopicPublisher>,
    note: Text,
    /// When it was first ticked.
    connecting: Option<Instant>,
    /// From then on it does not wait, or each new subscriber would halt what follows it in a reactive sequence.
    has_sent: bool,
    /// Shared by its messages that have not gone out.
    hold: Weak<RunHold>,
}

impl Leaf for Publish {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let draft = self.template.draft(cx)?;
        draft.check()?;
        if !self.has_sent
            && !cx.is_halting()
            && self.publisher.is_connecting(*self.connecting.get_or_insert_with(Instant::now))
        {
            cx.wake_at(cx.now() + POLL_PERIOD);
            return Ok(cx.explain(Status::Running, &self.note));
        }
        let hold = match self.hold.upgrade() {
            Some(hold) => hold,
            None => Arc::new(cx.hold_run(self.publisher.topic.as_text().clone())?),
        };
        (self.has_sent, self.hold) = (true, Arc::downgrade(&hold));
        let message = Outgoing { bytes: draft.bytes(), draft, branch: cx.branch_flag(), _hold: hold };
        self.publisher.post(message, cx.is_halting())?;
        Ok(Status::Success)
    }
}
