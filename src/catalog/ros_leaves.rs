//! RosAction, RosService, RosPublish and RosSubscribe: their ports, and the validation that every command shares.

use std::sync::Arc;
use std::time::Duration;

use super::built::{Built, Latency};
use super::kind::{Kind, Provider};
use super::port::Direction::{Input, Output};
use super::port::Port;
use super::ros_backend::RosOperation::{self, Action, Publish, Service, Subscribe};
use super::ros_backend::{RosBackend, RosLeaf};
use super::spec::Spec;
use crate::blackboard::{FromValue, Mismatch, ServerTimeout, Text, Type, Value};
use crate::source::Fault;

/// The middleware reserves memory by the depth.
const MAX_DEPTH: u32 = 10_000;

/// One of the ROS leaves.
pub(super) struct RosLeafKind {
    operation: RosOperation,
    pub id: &'static str,
    /// The key that selects it in a manifest.
    pub selector: &'static str,
    /// The port that names its action, service or topic, and so takes the value of that key.
    pub name_port: &'static str,
    /// The message that its condition tests.
    subject: &'static str,
}

#[rustfmt::skip]
pub(super) static LEAVES: [RosLeafKind; 4] = [
    RosLeafKind { operation: Action, id: "RosAction", selector: "action", name_port: "action", subject: "result" },
    RosLeafKind { operation: Service, id: "RosService", selector: "service", name_port: "service", subject: "response" },
    RosLeafKind { operation: Publish, id: "RosPublish", selector: "publish", name_port: "topic", subject: "msg" },
    RosLeafKind { operation: Subscribe, id: "RosSubscribe", selector: "subscribe", name_port: "topic", subject: "msg" },
];

pub(crate) fn is_ros_leaf(id: &str) -> bool {
    ros_operation(id).is_some()
}

pub(crate) fn ros_operation(id: &str) -> Option<RosOperation> {
    LEAVES.iter().find(|leaf| leaf.id == id).map(|leaf| leaf.operation)
}

impl RosLeafKind {
    pub fn kind(&'static self, backend: Arc<dyn RosBackend>) -> Kind {
        let Self { name_port, subject, .. } = self;
        let text = |port, description: &str| Port::input::<Text>(port).describe(description);
        let seconds = |port, description| Port::input::<Duration>(port).optional().describe(description);
        let server_timeout = Port::input::<ServerTimeout>("server_timeout")
            .optional()
            .describe("Seconds for the server to appear, and again to answer");
        let min_server_timeout = seconds("min_server_timeout", "Raises a shorter server_timeout");
        let optional =
            text("optional", "Fields that the type may lack, or whose keys may have no value").optional();
        let request = [server_timeout, min_server_timeout, optional];
        let condition = text("condition", &format!("A script on `{subject}` that must be true")).optional();
        let qos = [
            text("reliability", "reliable or best_effort").optional(),
            text("durability", "volatile or transient_local").optional(),
            Port::input::<u32>("depth").optional().describe("How many messages are kept"),
        ];
        let kind = |example: &str, own: &[&[Port]]| {
            let name = text(name_port, &format!("The name of the {name_port}"));
            let ports = [name, text("type", &format!("Such as {example}"))].into_iter().chain(own.concat());
            let kind = Kind::action(self.id, ports, move |spec| self.build(&*backend, spec));
            Kind { provider: Provider::Extension, ..kind }
        };
        let answer = Port::message(subject, Output);
        let outcome = Port::output::<Text>("outcome")
            .describe("succeeded, failed, aborted, cancelled, rejected, timed_out, lost, halted or error");
        match self.operation {
            Action => {
                let messages = [Port::message("goal", Input), Port::message("feedback", Output), answer];
                let update =
                    Port::input::<bool>("update").optional().describe("Send the goal again when it changes");
                let update_if = text("update_if", "A script that must be true for an update").optional();
                kind(
                    "nav2_msgs/action/Spin",
                    &[&messages, &[condition, outcome, update, update_if], &request],
                )
                .with_worker_ports()
                .describe("Sends a goal, and cancels it when halted")
            }
            Service => {
                let ports = [Port::message("request", Input), answer, condition, outcome];
                kind("std_srvs/srv/SetBool", &[&ports, &request])
                    .with_worker_ports()
                    .describe("Calls a service")
            }
            Publish => kind("std_msgs/msg/String", &[&[Port::message("msg", Input)], &qos])
                .describe("Publishes a message"),
            Subscribe => {
                let max_age = Port::input::<MaxAge>("max_age").optional();
                let max_age = max_age.describe("Seconds after which a message is too old, or inf");
                let consume = Port::input::<bool>("consume").optional().describe("Gives each message once");
                let wait = seconds("wait", "Seconds to stay RUNNING for a message");
                kind("std_msgs/msg/String", &[&[answer, condition, max_age, wait, consume], &qos])
                    .as_condition()
                    .describe("Reads the latest message of a topic")
            }
        }
    }

    /// Reports each faulty attribute, and goes on without it, so that one pass finds them all.
    fn build(&self, backend: &dyn RosBackend, spec: &mut Spec) -> Result<Built, Fault> {
        let Self { operation, name_port, subject, .. } = *self;
        let is_worker = matches!(operation, Action | Service);
        let Some(type_name) = setting::<Text>(spec, "type") else { return Ok(Built::placeholder()) };
        let type_name = Text::from(type_name.trim());
        let condition =
            spec.condition("condition", subject, |name| backend.constant(operation, &type_name, name));
        if operation == Action && !spec.has("update") {
            spec.sends_once("goal");
        }
        let update_if = spec.condition("update_if", "", |_| None);
        let leaf = RosLeaf {
            operation,
            type_name,
            name_port,
            name: if is_worker {
                spec.input(name_port)?.literal().cloned()
            } else {
                setting(spec, name_port)
            },
            condition: condition.map_err(|fault| spec.report(fault)).unwrap_or_default(),
            server_timeout: setting(spec, "server_timeout").map(|ServerTimeout(time)| time),
            min_server_timeout: setting(spec, "min_server_timeout"),
            halt_timeout: setting(spec, "halt_timeout"),
            urgent: setting(spec, "urgent").unwrap_or(false),
            update: setting(spec, "update").unwrap_or(false),
            update_if: update_if.map_err(|fault| spec.report(fault)).unwrap_or_default(),
            reliable: choice(spec, "reliability", ["best_effort", "reliable"]),
            latched: choice(spec, "durability", ["volatile", "transient_local"]),
            depth: depth(spec),
            max_age: setting(spec, "max_age").map(|MaxAge(age)| age),
            wait: setting(spec, "wait").filter(|wait: &Duration| !wait.is_zero()),
            consume: setting(spec, "consume").unwrap_or(false),
        };
        if leaf.update {
            spec.updates();
        }
        let waits = leaf.wait.is_some();
        let lacks_max_age =
            operation == Subscribe && !spec.has("max_age") && !leaf.consume && leaf.latched != Some(true);
        let built = Built { lacks_max_age, latency: Latency::Instant, ..backend.build(leaf, spec)? };
        Ok(if is_worker {
            built.working()
        } else if waits {
            built.waiting()
        } else {
            built
        })
    }
}

/// A time, or `inf`.
#[derive(Clone)]
pub(super) struct MaxAge(pub Duration);

impl FromValue for MaxAge {
    const TYPE: Type = Duration::TYPE;

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let is_infinite = match value {
            Value::Text(text) => text.trim().trim_start_matches('.').eq_ignore_ascii_case("inf"),
            other => *other == Value::Float(f64::INFINITY),
        };
        if is_infinite { Ok(Self(Duration::MAX)) } else { Duration::from_value(value).map(Self) }
    }
}

/// An attribute that is fixed at load. In a tree that the main one does not use, a key has no value yet, which is no fault.
pub(super) fn setting<T: FromValue>(spec: &mut Spec, port: &str) -> Option<T> {
    spec.constant(port).unwrap_or_else(|fault| {
        if spec.is_in_main_tree() {
            spec.report(fault);
        }
        None
    })
}

fn choice(spec: &mut Spec, port: &str, [no, yes]: [&str; 2]) -> Option<bool> {
    let text: Text = setting(spec, port)?;
    if [no, yes].iter().any(|word| text.eq_ignore_ascii_case(word)) {
        return Some(text.eq_ignore_ascii_case(yes));
    }
    spec.report(spec.fault(port, format_args!("`{port}` is `{yes}` or `{no}`, not `{text:.60}`")));
    None
}

fn depth(spec: &mut Spec) -> Option<u32> {
    let depth = setting(spec, "depth")?;
    if (1..=MAX_DEPTH).contains(&depth) {
        return Some(depth);
    }
    spec.report(spec.fault("depth", format_args!("`depth` must be from 1 to {MAX_DEPTH}")));
    None
}
