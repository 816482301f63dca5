//! GetParameter, SetParameter and Lifecycle: their ports.

use crate::blackboard::{ServerTimeout, Text, Value};
use crate::catalog::ros_leaves::setting;
use crate::catalog::{Kind, LifecycleState, Port, RemoteLeaf, RemoteOperation, Spec};
use crate::source::Fault;

pub(super) fn kinds() -> [Kind; 3] {
    let parameter = || Port::input::<Text>("parameter").describe("The parameter's name");
    [
        kind("GetParameter", vec![parameter(), Port::output::<Value>("value")], |spec| {
            Ok(RemoteOperation::GetParameter(spec.input("parameter")?, spec.output("value")))
        })
        .describe("Reads a parameter of any node"),
        kind("SetParameter", vec![parameter(), Port::input::<Value>("value")], |spec| {
            Ok(RemoteOperation::SetParameter(spec.input("parameter")?, spec.input("value")?))
        })
        .describe("Sets a parameter of any node"),
        kind(
            "Lifecycle",
            vec![Port::input::<LifecycleState>("state").describe(LifecycleState::NAMES)],
            |spec| spec.input("state").map(RemoteOperation::Lifecycle),
        )
        .describe("Brings a managed node to a state"),
    ]
}

fn kind(id: &str, own: Vec<Port>, operation: fn(&mut Spec) -> Result<RemoteOperation, Fault>) -> Kind {
    let node = Port::input::<Text>("node").describe("The node's name");
    let timeout = Port::input::<ServerTimeout>("server_timeout").optional();
    let timeout = timeout.describe("Seconds for the node to appear, and again for each answer");
    let kind = Kind::action(id, [node].into_iter().chain(own).chain([timeout]), move |spec| {
        let leaf = RemoteLeaf {
            operation: operation(spec)?,
            node: spec.input("node")?,
            server_timeout: setting(spec, "server_timeout").map(|ServerTimeout(time)| time),
            urgent: setting(spec, "urgent").unwrap_or(false),
        };
        // A worker reads this itself, but a placeholder would not.
        setting::<std::time::Duration>(spec, "halt_timeout");
        Ok(spec.backend().build_remote(leaf, spec)?.working())
    });
    kind.with_worker_ports()
}
