//! The services with which an operator pauses a run, steps through it, and reads and changes it.

use futures::FutureExt;
use futures::future::{BoxFuture, join_all, ready};
use r2r::rcl_interfaces::msg::{Parameter, ParameterType, ParameterValue, SetParametersResult};
use r2r::rcl_interfaces::srv::{GetParameters, SetParameters};
use tokio::task::spawn_blocking;

use super::endpoints::Endpoints;
use super::parameters::value_of;
use super::replies::verdict;
use crate::blackboard::Value;
use crate::executor::{Acknowledgement, Executor, Intervention, Snapshot, Written};
use crate::tree::Status;
use crate::yaml::Flow;

pub const BREAK: &str = "set_breakpoints";
pub const FORCE: &str = "force";
pub const GET: &str = "get_entries";
pub const SET: &str = "set_entries";

/// The most names in one request.
const MAX_NAMES: usize = 100;
/// The most bytes of values in one reply.
const MAX_BYTES: usize = 64 << 20;

type Intervene = fn(&Executor, Parameter) -> BoxFuture<'static, Acknowledgement>;

/// With `is_locked`, forcing and writing are refused.
pub fn offer(endpoints: &mut Endpoints, executor: &Executor, is_locked: bool) -> r2r::Result<()> {
    let triggers = [
        ("~/pause", Intervention::Pause),
        ("~/resume", Intervention::Resume),
        ("~/step", Intervention::Step),
    ];
    for (service, intervention) in triggers {
        let executor = executor.clone();
        endpoints.offer_trigger(service, move || executor.intervene(intervention.clone()))?;
    }
    let unless_forbidden = |change: Intervene| if is_locked { forbidden } else { change };
    for (service, change) in [
        (BREAK, set_breakpoint as Intervene),
        (FORCE, unless_forbidden(force)),
        (SET, unless_forbidden(write)),
    ] {
        let executor = executor.clone();
        let handler = move |request: &mut SetParameters::Request| {
            let answers: Vec<_> = match request.parameters.len() {
                ..=MAX_NAMES => request.parameters.drain(..).map(|one| change(&executor, one)).collect(),
                _ => vec![ready(Err(too_many())).boxed()],
            };
            join_all(answers).map(results)
        };
        endpoints.offer_slow::<SetParameters::Service, _>(&format!("~/{service}"), handler, |cause| {
            results(vec![Err(cause)])
        })?;
    }
    let executor = executor.clone();
    let handler = move |request: &mut GetParameters::Request| {
        let (names, snapshot) = (std::mem::take(&mut request.names), executor.inspect());
        snapshot
            .then(|snapshot| spawn_blocking(move || read(snapshot, &names)).map(Result::unwrap_or_default))
    };
    endpoints.offer_slow::<GetParameters::Service, _>(&format!("~/{GET}"), handler, |cause| {
        values(vec![Err(cause)])
    })
}

fn too_many() -> String {
    format!("a request may have at most {MAX_NAMES} names")
}

fn results(answers: Vec<Acknowledgement>) -> SetParameters::Response {
    let result = |(successful, reason)| SetParametersResult { successful, reason };
    SetParameters::Response { results: answers.into_iter().map(verdict).map(result).collect() }
}

fn values(answers: Vec<Acknowledgement>) -> GetParameters::Response {
    let value = |(is_set, string_value): (bool, _)| {
        let type_ = if is_set { ParameterType::PARAMETER_STRING as u8 } else { 0 };
        ParameterValue { type_, string_value, ..Default::default() }
    };
    GetParameters::Response { values: answers.into_iter().map(verdict).map(value).collect() }
}

fn forbidden(_: &Executor, _: Parameter) -> BoxFuture<'static, Acknowledgement> {
    ready(Err(
        "the parameter `no_overrides` is set, so results cannot be forced and entries cannot be written"
            .into(),
    ))
    .boxed()
}

fn set_breakpoint(
    executor: &Executor,
    Parameter { name, value }: Parameter,
) -> BoxFuture<'static, Acknowledgement> {
    let intervention = match (name.as_str(), value.bool_value) {
        ("", _) => Intervention::ListBreakpoints,
        ("*", false) => Intervention::Clear(None),
        (_, false) => Intervention::Clear(Some(name)),
        (_, true) => Intervention::Break(name),
    };
    executor.intervene(intervention).boxed()
}

fn force(executor: &Executor, Parameter { name, value }: Parameter) -> BoxFuture<'static, Acknowledgement> {
    let result = match value.string_value.to_lowercase().as_str() {
        "success" => Some(Status::Success),
        "failure" => Some(Status::Failure),
        "none" => None,
        other => {
            return ready(Err(format!("`string_value` must be success, failure or none, not `{other:.40}`")))
                .boxed();
        }
    };
    executor.intervene(Intervention::Force(name, result)).boxed()
}

fn write(executor: &Executor, Parameter { name, value }: Parameter) -> BoxFuture<'static, Acknowledgement> {
    let executor = executor.clone();
    let is_yaml = [ParameterType::PARAMETER_NOT_SET as u8, ParameterType::PARAMETER_STRING as u8]
        .contains(&value.type_);
    // A long value must not keep a stop from being heard.
    let parse =
        move || if is_yaml { Written::parse(&value.string_value) } else { Ok(value_of(value).into()) };
    async move {
        let value = spawn_blocking(parse).await.map_err(|cause| cause.to_string())??;
        executor.intervene(Intervention::Write(name, value)).await
    }
    .boxed()
}

/// Each value in YAML, with a ROS message's type in a comment. The empty name gives all entries, a line each.
fn read(snapshot: Option<Snapshot>, names: &[String]) -> GetParameters::Response {
    let Some(snapshot) = snapshot.filter(|snapshot| snapshot.run > 0) else {
        return values(vec![Err("no run has been started".into()); names.len().min(MAX_NAMES)]);
    };
    if names.len() > MAX_NAMES {
        return values(vec![Err(too_many())]);
    }
    let mut room = MAX_BYTES;
    let mut yaml = |value: &Value| {
        let text = Flow(value)
            .within(room)
            .ok_or_else(|| format!("a reply may have at most {} MiB; ask for a part", MAX_BYTES >> 20))?;
        room -= text.len();
        Ok::<_, String>(match value {
            Value::Message(message) if !message.shape.type_name.is_empty() => {
                format!("{text}  # {}", message.shape.type_name)
            }
            _ => text,
        })
    };
    let answer = |name: &String| {
        if !name.is_empty() {
            return yaml(snapshot.entry(name)?);
        }
        let lines = snapshot
            .named_entries()
            .map(|(name, value)| Ok(format!("{}: {}", Flow::key(&name), yaml(value)?)));
        Ok(lines.collect::<Result<Vec<_>, String>>()?.join("\n"))
    };
    values(names.iter().map(answer).collect())
}
