//! The ports of the ROS leaves. They are known without ROS, so that trees can be checked and rehearsed anywhere;
//! the `ros` module gives them their builders.

use std::time::Duration;

use super::kind::{Kind, Provider};
use super::port::Direction::{Input, Output};
use super::port::Port;
use crate::blackboard::Text;

/// Each leaf's ID, under the manifest key that selects it, with the port that takes that key's value.
pub(crate) const LEAVES: [(&str, &str, &str); 4] = [
    ("action", "RosAction", "action"),
    ("service", "RosService", "service"),
    ("publish", "RosPublish", "topic"),
    ("subscribe", "RosSubscribe", "topic"),
];

pub(crate) fn is_ros_leaf(id: &str) -> bool {
    LEAVES.iter().any(|(_, leaf, _)| *leaf == id)
}

pub(super) fn kinds() -> [Kind; 4] {
    let name = |port, what: &str| Port::input::<Text>(port).describe(&format!("The name of the {what}"));
    let type_name = |example: &str| Port::input::<Text>("type").describe(&format!("Such as {example}"));
    let seconds = |port, description| Port::input::<Duration>(port).optional().describe(description);
    let server_timeout =
        || seconds("server_timeout", "Seconds for the server to appear, and again to answer");
    let condition = |subject: &str| {
        Port::input::<Text>("condition")
            .optional()
            .describe(&format!("A script on `{subject}` that must be true"))
    };
    let qos = || {
        [
            Port::input::<Text>("reliability").optional().describe("reliable or best_effort"),
            Port::input::<Text>("durability").optional().describe("volatile or transient_local"),
            Port::input::<u32>("depth").optional().describe("How many messages are kept"),
        ]
    };

    let action = [
        name("action", "action"),
        type_name("nav2_msgs/action/Spin"),
        Port::message("goal", Input),
        Port::message("feedback", Output),
        Port::message("result", Output),
        condition("result"),
        server_timeout(),
    ];
    let service = [
        name("service", "service"),
        type_name("std_srvs/srv/SetBool"),
        Port::message("request", Input),
        Port::message("response", Output),
        condition("response"),
        server_timeout(),
    ];
    let topic = |direction| {
        [name("topic", "topic"), type_name("std_msgs/msg/String"), Port::message("msg", direction)]
    };
    let listening = [
        condition("msg"),
        seconds("max_age", "Seconds after which a message is too old"),
        seconds("wait", "Seconds to stay RUNNING for a message"),
    ];
    let worker = |id, ports: &[Port], subject| {
        let kind = Kind::action(id, ports.to_vec(), move |spec| {
            spec.condition("condition", subject, |_| None)?;
            spec.without_ros().map(|built| built.working())
        });
        kind.with_worker_ports()
    };
    let subscribe =
        Kind::action("RosSubscribe", topic(Output).into_iter().chain(listening).chain(qos()), |spec| {
            spec.condition("condition", "msg", |_| None)?;
            spec.without_ros().map(|built| if spec.has("wait") { built.waiting() } else { built })
        });
    let publish =
        Kind::action("RosPublish", topic(Input).into_iter().chain(qos()), |spec| spec.without_ros());
    [
        worker("RosAction", &action, "result").describe("Sends a goal, and cancels it when halted"),
        worker("RosService", &service, "response").describe("Calls a service"),
        publish.describe("Publishes a message"),
        subscribe.as_condition().describe("Reads the latest message of a topic"),
    ]
    .map(|kind| Kind { provider: Provider::Extension, ..kind })
}
