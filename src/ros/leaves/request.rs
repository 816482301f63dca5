//! RosAction and RosService: workers that send one request, and judge its answer.

use std::sync::{Arc, OnceLock};

use super::fields::{Draft, Reader, Template, Test};
use super::{Live, Shared, load_type};
use crate::blackboard::{Text, Value};
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::client::{ActionClient, ServiceClient, Timeouts};
use crate::ros::message::summary;
use crate::ros::rcl::{self, ActionType, GoalStatus, Name, Native, ServiceType};
use crate::source::Fault;
use crate::tree::{Failure, Input, LeafContext, Status};
use crate::worker::{Action, Job, Outcome, Work};

pub(super) fn build_action(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let ty = load_type(&leaf, spec, ActionType::load)?;
    let feedback = Reader::of(spec, "feedback", ty.feedback);
    build(leaf, spec, live, Protocol::Action(ty, feedback))
}

pub(super) fn build_service(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>) -> Result<Built, Fault> {
    let ty = load_type(&leaf, spec, ServiceType::load)?;
    build(leaf, spec, live, Protocol::Service(ty))
}

fn build(leaf: RosLeaf, spec: &mut Spec, live: Option<&Live>, protocol: Protocol) -> Result<Built, Fault> {
    let port = leaf.name_port;
    let ((sent, request), (received, answer)) = match &protocol {
        Protocol::Action(ty, _) => (("goal", ty.goal), ("result", ty.result)),
        Protocol::Service(ty) => (("request", ty.request()), ("response", ty.response())),
    };
    let template = Template::of(spec, sent, request);
    let (answer, test) = Reader::with_condition(spec, received, answer, leaf.condition);
    let Some(Live { ros, timeouts }) = live else {
        return Ok(Built::placeholder());
    };
    let timeouts = Timeouts {
        server: leaf.server_timeout.unwrap_or(timeouts.server),
        halt: leaf.halt_timeout.unwrap_or(timeouts.halt),
    };
    let requester = Arc::new(Requester { ros: ros.clone(), protocol, answer, timeouts, urgent: leaf.urgent });
    let name = spec.input::<Text>(port)?;
    let connect = |name: Text| {
        let target = requester.target(name)?;
        requester.client(&target)?;
        rcl::Result::Ok(target)
    };
    // A key's value at load is only a guess at the server, so a bad one is no fault yet.
    let target = match spec.constant(port).ok().flatten().map(connect) {
        Some(Err(cause)) if leaf.name.is_some() => return Err(spec.fault(port, cause)),
        target => target.and_then(Result::ok),
    };
    spec.worker(RequestLeaf { requester, name, target, template, test, subject: Arc::default() })
}

enum Protocol {
    /// With what is taken from its feedback.
    Action(ActionType, Reader),
    Service(ServiceType),
}

/// What the workers of one leaf have in common.
struct Requester {
    ros: Arc<Shared>,
    protocol: Protocol,
    answer: Reader,
    timeouts: Timeouts,
    urgent: bool,
}

/// A server, and its client once that has been needed.
struct Target {
    written: Text,
    name: Name,
    client: OnceLock<Client>,
}

enum Client {
    Action(Arc<ActionClient>),
    Service(Arc<ServiceClient>),
}

struct RequestLeaf {
    requester: Arc<Requester>,
    name: Input<Text>,
    /// The latest one.
    target: Option<Arc<Target>>,
    template: Arc<Template>,
    test: Option<Test>,
    /// What the condition reads of the current worker's answer.
    subject: Arc<OnceLock<Value>>,
}

impl Action for RequestLeaf {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let name = cx.get(&self.name)?;
        let target = match self.target.take().filter(|target| target.written == name) {
            Some(target) => target,
            None => self.requester.target(name)?,
        };
        let target = self.target.insert(target).clone();
        let (draft, server) = (self.template.draft(cx)?, target.name.as_text().clone());
        self.subject = Arc::default();
        let (requester, subject) = (self.requester.clone(), self.subject.clone());
        let work = Work::task(crate::runtime::handle(), move |job| async move {
            requester.perform(&target, draft, &subject, job).await
        });
        Ok(work.on_server(server))
    }

    fn conclude(&mut self, outcome: Outcome, cx: &mut LeafContext) -> Result<Status, Failure> {
        outcome?;
        match (&self.test, self.subject.get()) {
            (Some(test), Some(subject)) => {
                test.objection(subject, cx)?.map_or(Ok(Status::Success), |reason| Err(reason.into()))
            }
            _ => Ok(Status::Success),
        }
    }
}

impl Requester {
    fn target(&self, written: Text) -> rcl::Result<Arc<Target>> {
        let name = match self.protocol {
            Protocol::Action(..) => self.ros.node.topic_name(&written)?,
            Protocol::Service(_) => self.ros.node.service_name(&written)?,
        };
        Ok(Arc::new(Target { written, name, client: OnceLock::new() }))
    }

    fn client<'a>(&self, target: &'a Target) -> rcl::Result<&'a Client> {
        if let Some(client) = target.client.get() {
            return Ok(client);
        }
        let client = match self.protocol {
            Protocol::Action(ty, _) => Client::Action(self.ros.clients.action(&target.name, ty)?),
            Protocol::Service(ty) => Client::Service(self.ros.clients.service(&target.name, ty)?),
        };
        Ok(target.client.get_or_init(|| client))
    }

    async fn perform(&self, target: &Target, draft: Draft, subject: &OnceLock<Value>, job: Job) -> Outcome {
        let request = draft.build((self.ros.clock)())?;
        let (name, Self { timeouts, urgent, .. }) = (&target.name, self);
        let on_feedback = |feedback: &Native| {
            if let Protocol::Action(_, reader) = &self.protocol {
                reader.read(feedback).outputs.into_iter().for_each(|(port, value)| job.feedback(port, value));
            }
        };
        let (status, answer) = match self.client(target)? {
            Client::Action(action) => action.run(request, *timeouts, *urgent, &job, on_feedback).await?,
            Client::Service(service) => {
                (GoalStatus::Succeeded, service.call(request, *timeouts, *urgent, &job).await?)
            }
        };
        if job.is_halted() {
            return Ok(());
        }
        let reading = self.answer.read(&answer);
        reading.outputs.into_iter().for_each(|(port, value)| job.output(port, value));
        if let Some(value) = reading.subject {
            subject.get_or_init(|| value);
        }
        let reason = match status {
            GoalStatus::Succeeded if reports_failure(&answer) => {
                format!("{name} answered with success = false")
            }
            GoalStatus::Succeeded => return reading.gap.map_or(Ok(()), |gap| Err(gap.into())),
            GoalStatus::Canceled => format!("goal on {name} was cancelled by someone else"),
            _ => format!("goal aborted by action server {name}"),
        };
        Err(format_args!("{reason}{}", explanation(&answer)).into())
    }
}

fn reports_failure(answer: &Native) -> bool {
    let success = answer.ty().position("success").map(|index| answer.view().field(index));
    success.is_some_and(|field| {
        field.kind() == rcl::FieldType::single(rcl::ItemType::Bool) && field.scalar() == false.into()
    })
}

/// What an answer says of its failure, in the fields that interfaces commonly have for that.
fn explanation(answer: &Native) -> String {
    let part = |name| {
        let text = summary(answer.view().field(answer.ty().position(name)?), 200);
        (!text.is_empty() && text != "0").then(|| format!("; {name}: {text}"))
    };
    ["error_code", "error_msg", "error_string", "message"].into_iter().filter_map(part).collect()
}
