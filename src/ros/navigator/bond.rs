//! The heartbeat by which Nav2's lifecycle manager knows that the node lives. The manager's own is not listened to.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::compose;
use crate::geometry::header;
use crate::ros::rcl::{self, Clock, MessageType, Node, Publisher, Qos};
use crate::ros::vital;

/// What Nav2's servers announce, in seconds. The manager goes by its own.
const TIMEOUT: f64 = 4.0;

/// The topic, which is advertised before the first heartbeat is due.
#[derive(Clone)]
pub struct BondTopic {
    publisher: std::sync::Arc<Publisher>,
    ty: &'static MessageType,
    id: String,
    period: Duration,
    clock: Clock,
}

/// Dropping it breaks the bond.
pub struct Bond {
    topic: BondTopic,
    instance: String,
    heartbeat: JoinHandle<()>,
}

impl BondTopic {
    pub fn new(node: &Node, period: Duration, clock: Clock) -> rcl::Result<Self> {
        let ty = MessageType::load("bond/msg/Status")?;
        let publisher =
            Publisher::new(node, &node.topic_name("bond")?, ty, Qos { depth: 5, ..Qos::DEFAULT })?.into();
        let id = node.owner().rsplit('/').next().unwrap_or_default().into();
        Ok(Self { publisher, ty, id, period, clock })
    }

    pub fn form(&self) -> Bond {
        let instance = uuid::Uuid::new_v4().to_string();
        let (topic, own) = (self.clone(), instance.clone());
        let heartbeat = vital::spawn_task("the bond", async move {
            loop {
                topic.publish(&own, true);
                sleep(topic.period).await;
            }
        });
        Bond { topic: self.clone(), instance, heartbeat }
    }

    fn publish(&self, instance: &str, active: bool) {
        let fields = [
            ("header", header("".into(), (self.clock)().as_nanos() as i64)),
            ("id", self.id.as_str().into()),
            ("instance_id", instance.into()),
            ("active", active.into()),
            ("heartbeat_timeout", TIMEOUT.into()),
            ("heartbeat_period", self.period.as_secs_f64().into()),
        ];
        // This fails only once the node has left the graph.
        let _ = self.publisher.publish(&compose(self.ty, fields));
    }
}

impl Drop for Bond {
    fn drop(&mut self) {
        self.heartbeat.abort();
        self.topic.publish(&self.instance, false);
    }
}
