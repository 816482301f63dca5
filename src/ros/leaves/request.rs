//! RosAction and RosService: workers that send one request, and judge its answer.

use std::sync::{Arc, OnceLock};

use super::attempt::{Attempt, Offer, Reporter};
use super::fields::{Draft, MessageTemplate, Reader, Test};
use super::{LeavesInner, Live, load_type};
use crate::blackboard::{Text, Value};
use crate::catalog::answer::{BadAnswer, explanation};
use crate::catalog::{Built, RosLeaf, Spec};
use crate::ros::client::{ActionClient, NoAnswer, ServiceClient, Timeouts};
use crate::ros::message::{constant_name, summary};
use crate::ros::rcl::{self, ActionType, GoalStatus, Name, Native, ServiceType};
use crate::source::Fault;
use crate::tree::{Condition, Failure, Input, LeafContext, Output, Status};
use crate::worker::{Action, Job, Outcome, Update, Work};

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
    let ((sent, request), (received, answer_type)) = match &protocol {
        Protocol::Action(ty, _) => (("goal", ty.goal), ("result", ty.result)),
        Protocol::Service(ty) => (("request", ty.request()), ("response", ty.response())),
    };
    let template = MessageTemplate::of(spec, sent, request);
    let (answer, test) = Reader::with_condition(spec, received, answer_type, leaf.condition);
    let Some(Live { ros, timeouts }) = live else {
        return Ok(Built::placeholder());
    };
    let timeouts = Timeouts {
        server: leaf
            .server_timeout
            .unwrap_or(timeouts.server)
            .max(leaf.min_server_timeout.unwrap_or_default()),
        halt: leaf.halt_timeout.unwrap_or(timeouts.halt),
    };
    let defaults = answer.defaults(answer_type);
    let requester =
        Arc::new(Requester { ros: ros.clone(), protocol, answer, defaults, timeouts, urgent: leaf.urgent });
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
    let (outcome, updates) = (spec.output("outcome"), leaf.update);
    spec.worker(RequestLeaf {
        requester,
        name,
        target,
        template,
        test,
        outcome,
        updates,
        update_if: leaf.update_if,
        sent: None,
        attempt: Arc::default(),
    })
}

enum Protocol {
    /// With what is taken from its feedback.
    Action(ActionType, Reader),
    Service(ServiceType),
}

/// What the workers of one leaf have in common.
struct Requester {
    ros: Arc<LeavesInner>,
    protocol: Protocol,
    answer: Reader,
    /// What the answer's keys get if there is none.
    defaults: Vec<(Output, Value)>,
    timeouts: Timeouts,
    urgent: bool,
}

/// A server, and its client once that has been needed.
struct LeafServer {
    written: Text,
    name: Name,
    client: OnceLock<LeafClient>,
}

enum LeafClient {
    Action(Arc<ActionClient>),
    Service(Arc<ServiceClient>),
}

struct RequestLeaf {
    requester: Arc<Requester>,
    name: Input<Text>,
    /// The latest one.
    target: Option<Arc<LeafServer>>,
    template: Arc<MessageTemplate>,
    test: Option<Test>,
    outcome: Output,
    updates: bool,
    update_if: Option<Condition>,
    /// The newest goal, while the leaf runs and updates it.
    sent: Option<Draft>,
    /// The newest worker's.
    attempt: Arc<Attempt>,
}

impl RequestLeaf {
    fn work(&mut self, target: Arc<LeafServer>, draft: Draft) -> Work {
        (self.sent, self.attempt) = (self.updates.then(|| draft.clone()), Arc::default());
        let (requester, attempt) = (self.requester.clone(), self.attempt.clone());
        let make = move || {
            let server = target.name.as_text().clone();
            attempt.begin();
            let work = Work::task(crate::runtime::handle(), move |job| async move {
                requester.perform(&target, draft, &attempt, job).await
            });
            work.on_server(server)
        };
        // A leaf that updates its goal wants the newest.
        if self.updates { make() } else { Work::repeatable(make) }
    }

    fn start(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        let name = cx.get(&self.name)?;
        let target = match self.target.take().filter(|target| target.written == name) {
            Some(target) => target,
            None => self.requester.target(name)?,
        };
        let target = self.target.insert(target).clone();
        Ok(self.work(target, self.template.draft(cx)?))
    }

    fn judge(&self, outcome: Outcome, cx: &mut LeafContext) -> Result<Status, Failure> {
        outcome?;
        match (&self.test, self.attempt.subject.get()) {
            (Some(test), Some(subject)) => {
                test.objection(subject, cx)?.map_or(Ok(Status::Success), |reason| Err(reason.into()))
            }
            _ => Ok(Status::Success),
        }
    }

    /// Leaves nothing of an earlier answer in the keys.
    fn without_answer(&mut self, outcome: &str, cx: &mut LeafContext) {
        // A key that cannot take the default could not have taken an answer either.
        self.requester.defaults.iter().for_each(|(port, value)| _ = cx.set(*port, value.clone()));
        self.end(outcome, cx);
    }

    fn end(&mut self, outcome: &str, cx: &mut LeafContext) {
        self.sent = None;
        if self.outcome.slot().is_some() {
            // The port has made it a key for text.
            let _ = cx.set(self.outcome, outcome);
        }
    }
}

impl Action for RequestLeaf {
    fn prepare(&mut self, cx: &mut LeafContext) -> Result<Work, Failure> {
        self.start(cx).inspect_err(|_| self.without_answer("error", cx))
    }

    fn update(&mut self, cx: &mut LeafContext) -> Result<Update, Failure> {
        let is_changed = self.sent.as_mut().is_some_and(|sent| !sent.is_current(cx));
        let Some(target) = self.target.as_ref().filter(|_| is_changed).cloned() else {
            return Ok(Update::Keep);
        };
        if !self.update_if.as_ref().map_or(Ok(true), |condition| cx.test(&condition.script))? {
            return Ok(Update::Keep);
        }
        let draft = self.template.draft(cx).inspect_err(|_| self.without_answer("error", cx))?;
        Ok(match self.attempt.offer(&draft, cx.wakeup()?) {
            Offer::Taken => {
                self.sent = Some(draft);
                Update::Keep
            }
            Offer::TooEarly => Update::Outdated,
            Offer::Replaces => Update::Replace(self.work(target, draft)),
            Offer::TooLate => Update::Keep,
        })
    }

    fn conclude(&mut self, outcome: Outcome, cx: &mut LeafContext) -> Result<Status, Failure> {
        let verdict = self.judge(outcome, cx);
        match (&verdict, self.attempt.ending()) {
            (Ok(_), _) => self.end("succeeded", cx),
            (Err(_), Some(Ok(_))) => self.end(self.attempt.failure(), cx),
            (Err(_), _) => self.without_answer(self.attempt.failure(), cx),
        }
        verdict
    }

    fn halted(&mut self, cx: &mut LeafContext) {
        self.end("halted", cx);
    }
}

impl Requester {
    fn target(&self, written: Text) -> rcl::Result<Arc<LeafServer>> {
        let name = match self.protocol {
            Protocol::Action(..) => self.ros.node.topic_name(&written)?,
            Protocol::Service(_) => self.ros.node.service_name(&written)?,
        };
        Ok(Arc::new(LeafServer { written, name, client: OnceLock::new() }))
    }

    fn client<'a>(&self, target: &'a LeafServer) -> rcl::Result<&'a LeafClient> {
        if let Some(client) = target.client.get() {
            return Ok(client);
        }
        let client = match self.protocol {
            Protocol::Action(ty, _) => LeafClient::Action(self.ros.clients.action(&target.name, ty)?),
            Protocol::Service(ty) => LeafClient::Service(self.ros.clients.service(&target.name, ty)?),
        };
        Ok(target.client.get_or_init(|| client))
    }

    async fn exchange(
        &self,
        target: &LeafServer,
        draft: Draft,
        reporter: &Reporter<'_>,
    ) -> Result<(GoalStatus, Native), NoAnswer> {
        let (request, Self { timeouts, urgent, .. }) = ((reporter.build)(&draft)?, self);
        match self.client(target).map_err(|cause| cause.to_string())? {
            LeafClient::Action(action) => {
                action.run(request, *timeouts, *urgent, reporter.job, reporter).await
            }
            LeafClient::Service(service) => {
                Ok((GoalStatus::Succeeded, service.call(request, *timeouts, *urgent, reporter.job).await?))
            }
        }
    }

    async fn perform(&self, target: &LeafServer, draft: Draft, attempt: &Attempt, job: Job) -> Outcome {
        let feedback = if let Protocol::Action(_, reader) = &self.protocol { Some(reader) } else { None };
        let build = |draft: &Draft| draft.build((self.ros.clock)());
        let reporter = Reporter { attempt, job: &job, feedback, build: &build };
        let ending = self.exchange(target, draft, &reporter).await;
        attempt.end(ending.as_ref().map(|(status, _)| *status).map_err(|failure| failure.cause));
        let (status, answer) = ending.map_err(|failure| failure.reason)?;
        // Once the leaf has been failed, the answer is too late. After a halt, only a pause still has use for a success.
        if (status != GoalStatus::Succeeded && job.is_halted()) || attempt.ending() != Some(Ok(status)) {
            return Ok(());
        }
        let (name, reading) = (&target.name, self.answer.read(&answer));
        let missing = self.defaults.iter().filter(|_| reading.gap.is_some()).cloned();
        missing.chain(reading.outputs).for_each(|(port, value)| job.output(port, value));
        if let Some(value) = reading.subject {
            attempt.subject.get_or_init(|| value);
        }
        let fault = match status {
            GoalStatus::Succeeded if reports_failure(&answer) => BadAnswer::Unsuccessful,
            GoalStatus::Succeeded => return reading.gap.map_or(Ok(()), |gap| Err(gap.into())),
            GoalStatus::Canceled => BadAnswer::Cancelled,
            _ => BadAnswer::Aborted,
        };
        let details = explanation(
            |field, limit| Some(summary(answer.view().field(answer.ty().position(field)?), limit)),
            |code| constant_name(answer.ty(), &Value::Int(code)),
        );
        Err((fault.reason(name) + &details).into())
    }
}

fn reports_failure(answer: &Native) -> bool {
    let success = answer.ty().position("success").map(|index| answer.view().field(index));
    success.is_some_and(|field| {
        field.kind() == rcl::FieldType::single(rcl::ItemType::Bool) && field.scalar() == false.into()
    })
}
