//! An installed message type, for a rehearsal to check and complete its values with.

use std::time::Duration;

use crate::blackboard::{Text, Value};
use crate::catalog::{Interface, RosOperation};
use crate::ros::message::{FieldPath, constant_name, read};
use crate::ros::rcl::{ActionType, MessageType, Native, ServiceType};

/// The type of the message that a leaf's `port` stands for.
pub(super) fn message_type(operation: RosOperation, name: &str, port: &str) -> Option<&'static MessageType> {
    Some(match (operation, port) {
        (RosOperation::Action, "goal") => ActionType::load(name).ok()?.goal,
        (RosOperation::Action, "feedback") => ActionType::load(name).ok()?.feedback,
        (RosOperation::Action, _) => ActionType::load(name).ok()?.result,
        (RosOperation::Service, "request") => ServiceType::load(name).ok()?.request(),
        (RosOperation::Service, _) => ServiceType::load(name).ok()?.response(),
        (RosOperation::Publish | RosOperation::Subscribe, _) => MessageType::load(name).ok()?,
    })
}

impl Interface for &'static MessageType {
    fn literal(&self, path: &str, text: &str) -> Option<Value> {
        FieldPath::parse(self, path).and_then(|path| path.literal(text)).ok()
    }

    fn fill(&self, parts: &[(Text, Value)], now: Duration) -> Result<Value, (usize, String)> {
        let mut message = Native::new(self);
        for (index, (path, value)) in parts.iter().enumerate() {
            let written = FieldPath::parse(self, path).and_then(|path| path.write(&mut message, value, now));
            written.map_err(|cause| (index, cause.to_string()))?;
        }
        Ok(read(message.view()))
    }

    fn default(&self, path: &str) -> Option<Value> {
        FieldPath::parse(self, path).and_then(|path| path.default(self)).ok()
    }

    fn constant_name(&self, value: i64) -> Option<&'static str> {
        constant_name(self, &Value::Int(value))
    }
}
