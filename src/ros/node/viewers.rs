//! Starts the viewers that the parameters ask for.

use std::net::{IpAddr, SocketAddr};

use r2r::std_msgs::msg::String as Json;
use r2r::{Publisher, QosProfile};

use super::StartUpError;
use super::endpoints::Endpoints;
use super::parameters::Parameters;
use crate::executor::Executor;
use crate::view::{self, LiveTopics, OUTLINE_TOPIC, Storage, TICKS_TOPIC, ViewerTask};

pub const OUTLINE_QOS: QosProfile = QosProfile::default().transient_local().keep_last(1);
pub const TICKS_QOS: QosProfile = QosProfile::default().keep_last(50);

pub struct Viewers(Vec<ViewerTask>);

impl Viewers {
    pub fn start(
        endpoints: &mut Endpoints,
        executor: &Executor,
        parameters: &Parameters,
        port: u16,
    ) -> Result<Self, StartUpError> {
        let topics = LivePublishers {
            outline: endpoints.publisher(&format!("~/{OUTLINE_TOPIC}"), OUTLINE_QOS)?,
            ticks: endpoints.publisher(&format!("~/{TICKS_TOPIC}"), TICKS_QOS)?,
        };
        let folder = parameters.text("record");
        let bytes = |name| (parameters.number(name) * 1e6) as u64;
        let storage = (!folder.is_empty()).then(|| Storage {
            folder: folder.into(),
            run_bytes: bytes("record_run_mb"),
            total_bytes: bytes("record_total_mb"),
        });
        let address = parameters.text("groot2_address");
        let address: IpAddr = address
            .parse()
            .map_err(|_| format!("parameter `groot2_address` must be an IP address, not `{address}`"))?;
        let name = &endpoints.name().full;
        let mut tasks = vec![view::publish_live(executor, name, topics)];
        if let Some(storage) = storage {
            tasks.push(view::record(executor, name, storage)?);
        }
        if port != 0 {
            tasks.push(view::serve_groot2(executor, SocketAddr::new(address, port))?);
        }
        Ok(Self(tasks))
    }

    /// Ends them, and waits at most a second for the last tick to be recorded and sent.
    pub async fn close(self) {
        futures::future::join_all(self.0.into_iter().map(ViewerTask::close)).await;
    }
}

struct LivePublishers {
    outline: Publisher<Json>,
    ticks: Publisher<Json>,
}

impl LiveTopics for LivePublishers {
    fn watched(&self) -> bool {
        self.ticks.get_inter_process_subscription_count().is_ok_and(|count| count > 0)
    }

    fn outline(&self, json: String) {
        publish(&self.outline, json);
    }

    fn ticks(&self, json: String) {
        publish(&self.ticks, json);
    }
}

fn publish(topic: &Publisher<Json>, data: String) {
    if let Err(cause) = topic.publish(&Json { data }) {
        tracing::debug!("cannot publish the live view: {cause}");
    }
}
