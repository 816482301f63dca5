//! RosPublish.

use std::sync::Arc;

use super::fields::Template;
use super::outlet::{Outbox, Outlet};
use super::qos::Wish;
use super::{Live, load_type, topic};
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::rcl::{MessageType, Qos};
use crate::source::Fault;
use crate::tree::{Failure, Leaf, LeafContext, Status};

pub(super) fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let qos = Wish::of(&leaf).or(Qos::DEFAULT);
    let ty = load_type(&leaf, spec, MessageType::load)?;
    let template = Template::of(spec, "msg", ty);
    let Some((ros, topic)) = topic(&leaf, spec, live)? else { return Ok(Built::placeholder()) };
    let outlet = ros.topics.outlet(&topic, ty, qos).map_err(|cause| spec.fault("topic", cause))?;
    spec.ready_when(ros.topics.outlet_readiness(&outlet));
    Ok(Built::leaf(Publish { template, outlet, outbox: ros.topics.outbox.clone() }))
}

/// Queues a message, and gives SUCCESS in the same tick.
struct Publish {
    template: Arc<Template>,
    outlet: Arc<Outlet>,
    outbox: Arc<Outbox>,
}

impl Leaf for Publish {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let draft = self.template.draft(cx)?;
        draft.check()?;
        self.outbox.post(&self.outlet, draft)?;
        Ok(Status::Success)
    }
}
