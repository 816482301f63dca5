//! Service calls.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::connect::{Connection, connect};
use super::progress::{NoAnswer, NoAnswerCause, describe_end};
use super::timing::{LOSS_GRACE, Timeouts, after, seconds};
use super::window::Window;
use crate::ros::message::excerpt;
use crate::ros::rcl::{self, Client, GraphWatcher, Name, Native, Node, ServiceType};
use crate::worker::{EventKind, Job, Phase};

/// The client of one service.
pub struct ServiceClient {
    node: Node,
    name: Name,
    ty: ServiceType,
    client: Client,
    window: Window,
    pending: Arc<Mutex<FxHashMap<i64, oneshot::Sender<Native>>>>,
    /// Whether a server is in the graph.
    present: watch::Sender<bool>,
}

impl ServiceClient {
    pub(super) fn new(node: &Node, name: &Name, ty: ServiceType) -> rcl::Result<Arc<Self>> {
        let pending = Arc::<Mutex<FxHashMap<i64, oneshot::Sender<Native>>>>::default();
        let waiting = pending.clone();
        let client = Client::new(node, name, ty, move |request, response| {
            if let Some(call) = waiting.lock().remove(&request) {
                // The call may have ended just now.
                let _ = call.send(response);
            }
        })?;
        let present = watch::Sender::new(false);
        let service = Arc::new(Self {
            node: node.clone(),
            name: name.clone(),
            ty,
            client,
            window: Window::new(),
            pending,
            present,
        });
        node.watch_graph(Arc::<Self>::downgrade(&service));
        service.graph_changed();
        Ok(service)
    }

    /// Makes one call, and gives the response or the reason for having none.
    ///
    /// A call cannot be cancelled. Once the request is sent, a halt does not end the wait.
    pub async fn call(
        &self,
        request: Native,
        timeouts: Timeouts,
        urgent: bool,
        job: &Job,
    ) -> Result<Native, NoAnswer> {
        let ready = async {
            connect(self, job, timeouts.server).await?;
            self.window.enter(|| self.server(), job, timeouts.server, urgent).await
        };
        let place = tokio::select! {
            biased;
            () = job.halted() => return Err("halted before the request was sent".into()),
            place = ready => place?,
        };
        let (sender, response) = oneshot::channel();
        let number = {
            let mut pending = self.pending.lock();
            let number =
                self.client.send(&request).map_err(|error| format!("cannot call {}: {error}", self.name))?;
            pending.insert(number, sender);
            number
        };
        job.enter(Phase::Unconfirmed);
        job.add_event(EventKind::Request, || (self.name.as_text().clone(), Some(excerpt(request.view()))));
        job.note(format!("waiting for the reply of {}", self.name));
        let outcome = tokio::select! {
            biased;
            Ok(response) = response => Ok(response),
            () = self.lost() => {
                Err(NoAnswerCause::Lost.because(format!("{} is gone: it left the ROS graph without replying", self.server())))
            }
            () = sleep_until(after(Instant::now(), timeouts.server)) => {
                let limit = seconds(timeouts.server);
                Err(NoAnswerCause::TimedOut.because(format!("{} timed out: no reply within {limit}", self.server())))
            }
        };
        self.pending.lock().remove(&number);
        if outcome.is_ok() {
            place.answered();
        }
        job.add_event(EventKind::Reply, || describe_end(outcome.as_ref().map(|reply| ("answered", reply))));
        if job.is_halted() {
            match &outcome {
                Ok(_) => tracing::info!("{} has replied to a halted call", self.name),
                Err(NoAnswer { reason, .. }) => tracing::warn!("a halted call got no reply: {reason}"),
            }
        }
        // No pause may have a service called twice.
        job.keep_result();
        outcome
    }

    async fn lost(&self) {
        let mut present = self.present.subscribe();
        loop {
            // `self` holds the sender, so these waits cannot fail.
            let _ = present.wait_for(|present| !present).await;
            if timeout(LOSS_GRACE, present.wait_for(|present| *present)).await.is_err() {
                return;
            }
        }
    }
}

impl Connection for ServiceClient {
    const ROLE: &str = "service";

    fn name(&self) -> &Name {
        &self.name
    }

    fn type_name(&self) -> &str {
        self.ty.name()
    }

    fn is_connected(&self) -> bool {
        self.client.is_connected()
    }

    fn types_in_graph(&self) -> Vec<String> {
        self.node.service_types(&self.name).unwrap_or_default()
    }
}

impl GraphWatcher for ServiceClient {
    fn graph_changed(&self) {
        self.present.send_if_modified(|present| {
            let now = self.node.count_servers(&self.name).is_ok_and(|count| count > 0);
            std::mem::replace(present, now) != now
        });
    }
}
