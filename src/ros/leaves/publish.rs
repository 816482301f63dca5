//! RosPublish.

use std::sync::Arc;

use super::fields::Template;
use super::publisher::TopicPublisher;
use super::qos::QosChoice;
use super::{Live, load_type, topic};
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::rcl::{MessageType, Qos};
use crate::source::Fault;
use crate::tree::{Failure, Leaf, LeafContext, Status};

pub(super) fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let qos = QosChoice::of(&leaf).or(Qos::DEFAULT);
    let ty = load_type(&leaf, spec, MessageType::load)?;
    let template = Template::of(spec, "msg", ty);
    let Some((ros, topic)) = topic(&leaf, spec, live)? else { return Ok(Built::placeholder()) };
    let publisher = ros.topics.publisher(&topic, ty, qos).map_err(|cause| spec.fault("topic", cause))?;
    spec.ready_when(ros.topics.publisher_readiness(&publisher));
    Ok(Built::leaf(Publish { template, publisher }))
}

/// Queues a message, and gives SUCCESS in the same tick.
struct Publish {
    template: Arc<Template>,
    publisher: Arc<TopicPublisher>,
}

impl Leaf for Publish {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let draft = self.template.draft(cx)?;
        draft.check()?;
        self.publisher.post(draft)?;
        Ok(Status::Success)
    }
}
