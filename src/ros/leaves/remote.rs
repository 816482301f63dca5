//! GetParameter, SetParameter and Lifecycle: workers that make a few calls to the standard services of a node.

mod lifecycle;
mod parameters;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;

use super::{LeavesInner, Live};
use crate::blackboard::{FromValue, Text, Value};
use crate::catalog::{Built, RemoteLeaf, RemoteOperation, Spec};
use crate::ros::client::{ServiceClient, Timeouts};
use crate::ros::message::FieldPath;
use crate::ros::rcl::{self, Name, Native, ServiceType};
use crate::source::Fault;
use crate::tree::{Failure, LeafContext};
use crate::worker::{Action, Job, Outcome, Work};

/// A service's name below its node, and its type.
type ServiceName = (&'static str, &'static str);

/// The services that an operation calls. The last is the one that does its work.
fn services(operation: &RemoteOperation) -> &'static [ServiceName] {
    match operation {
        RemoteOperation::GetParameter(..) => &[parameters::GET],
        RemoteOperation::SetParameter(..) => &[parameters::DESCRIBE, parameters::SET],
        RemoteOperation::Lifecycle(_) => &[lifecycle::GET_STATE, lifecycle::CHANGE_STATE],
    }
}

pub(super) fn build(leaf: RemoteLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let (services, node) = (services(&leaf.operation), leaf.node.literal());
    for (service, ty) in services {
        ServiceType::load(ty).map_err(|cause| spec.fault("", cause))?;
        let named = node.map_or(Ok(()), |node| Name::check(&format!("{node}/{service}")));
        named.map_err(|cause| spec.fault("node", cause))?;
    }
    let Some(Live { ros, timeouts }) = live else { return Ok(Built::placeholder()) };
    let connect =
        |node| services.iter().map(|service| client(ros, node, *service)).collect::<rcl::Result<Vec<_>>>();
    let _clients = node.map(connect).transpose().map_err(|cause| spec.fault("node", cause))?;
    let timeouts = Timeouts { server: leaf.server_timeout.unwrap_or(timeouts.server), ..*timeouts };
    spec.worker(Remote { ros: ros.clone(), timeouts, leaf, _clients })
}

fn service_name(ros: &LeavesInner, node: &str, (service, _): ServiceName) -> rcl::Result<Name> {
    ros.node.service_name(&format!("{node}/{service}"))
}

fn client(ros: &LeavesInner, node: &Text, service: ServiceName) -> rcl::Result<Arc<ServiceClient>> {
    ros.clients.service(&service_name(ros, node, service)?, ServiceType::load(service.1)?)
}

struct Remote {
    ros: Arc<LeavesInner>,
    timeouts: Timeouts,
    leaf: RemoteLeaf,
    /// Keeps a node that is known at load connected.
    _clients: Option<Vec<Arc<ServiceClient>>>,
}

impl Action for Remote {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let (node, services) = (cx.get(&self.leaf.node)?, services(&self.leaf.operation));
        let server = service_name(&self.ros, &node, services[services.len() - 1])?;
        let (ros, timeouts, urgent) = (self.ros.clone(), self.timeouts, self.leaf.urgent);
        let caller = move |job| RemoteClient { ros, node, timeouts, urgent, job };
        Ok(match &self.leaf.operation {
            RemoteOperation::GetParameter(name, port) => {
                let (name, port) = (cx.get(name)?, *port);
                let get = move |job: Job| {
                    parameters::get(caller(job.clone()), name)
                        .map(move |value| value.map(|value| job.output(port, value)))
                };
                work(server, get)
            }
            RemoteOperation::SetParameter(name, value) => {
                let (name, is_literal, value) = (cx.get(name)?, value.literal().is_some(), cx.get(value)?);
                work(server, move |job| parameters::set(caller(job), name, value, is_literal))
            }
            RemoteOperation::Lifecycle(state) => {
                let state = cx.get(state)?;
                work(server, move |job| lifecycle::bring_to(caller(job), state))
            }
        })
    }
}

fn work<F>(server: Name, calls: impl FnOnce(Job) -> F + Clone + Send + 'static) -> Work
where
    F: Future<Output = Outcome> + Send + 'static,
{
    Work::repeatable(move || Work::task(crate::runtime::handle(), calls).on_server(server.as_text().clone()))
}

/// One worker's calls to one node. After a halt it makes no more.
struct RemoteClient {
    ros: Arc<LeavesInner>,
    node: Text,
    timeouts: Timeouts,
    urgent: bool,
    job: Job,
}

impl RemoteClient {
    /// Sends a request that has these fields, and gives the response.
    async fn call(&self, service: ServiceName, fields: &[(&str, Value)]) -> Result<Native, Failure> {
        let mut request = Native::new(ServiceType::load(service.1)?.request());
        for (path, value) in fields {
            FieldPath::parse(request.ty(), path)?.write(&mut request, value, Duration::ZERO)?;
        }
        let client = client(&self.ros, &self.node, service)?;
        Ok(client
            .call(request, self.timeouts, self.urgent, &self.job)
            .await
            .map_err(|failure| failure.reason)?)
    }
}

fn field<T: FromValue>(response: &Native, path: &str) -> Result<T, Failure> {
    Ok(T::from_value(&FieldPath::parse(response.ty(), path)?.read(response.view())?)?)
}
