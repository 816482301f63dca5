//! The services and the topic behind `ros2 param`.
//!
//! r2r's own cannot refuse a value of a parameter that is not a struct's field, nor mark one read-only.

use std::sync::Arc;

use parking_lot::Mutex;
use r2r::rcl_interfaces::{msg, srv};
use r2r::{ParameterValue, QosProfile};

use super::{Declaration, ParameterKind, Parameters, is_under};
use crate::ros::node::endpoints::{Endpoints, wall_stamp};

/// Lets other nodes read and change `parameters`.
pub fn serve(endpoints: &mut Endpoints, parameters: &Arc<Mutex<Parameters>>) -> r2r::Result<()> {
    let all = parameters.clone();
    endpoints.answer::<srv::GetParameters::Service>("~/get_parameters", move |request| {
        let all = all.lock();
        srv::GetParameters::Response { values: request.names.iter().map(|name| all.message(name)).collect() }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::GetParameterTypes::Service>("~/get_parameter_types", move |request| {
        let all = all.lock();
        let types = request.names.iter().map(|name| all.message(name).type_).collect();
        srv::GetParameterTypes::Response { types }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::DescribeParameters::Service>("~/describe_parameters", move |request| {
        let all = all.lock();
        let descriptors = request.names.iter().map(|name| all.describe(name)).collect();
        srv::DescribeParameters::Response { descriptors }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::ListParameters::Service>("~/list_parameters", move |request| {
        srv::ListParameters::Response { result: all.lock().list(&request.prefixes, request.depth) }
    })?;

    let set = setter(endpoints, parameters.clone())?;
    let set_each = set.clone();
    endpoints.answer::<srv::SetParameters::Service>("~/set_parameters", move |request| {
        srv::SetParameters::Response { results: request.parameters.chunks(1).map(&set_each).collect() }
    })?;
    endpoints.answer::<srv::SetParametersAtomically::Service>("~/set_parameters_atomically", move |request| {
        srv::SetParametersAtomically::Response { result: set(&request.parameters) }
    })
}

/// A function that makes all of the changes or none, and announces them.
fn setter(
    endpoints: &mut Endpoints,
    parameters: Arc<Mutex<Parameters>>,
) -> r2r::Result<impl Fn(&[msg::Parameter]) -> msg::SetParametersResult + Clone + Send + use<>> {
    let events = endpoints.publisher("/parameter_events", QosProfile::parameter_events().keep_last(100))?;
    let node = endpoints.name().full.clone();
    Ok(move |changes: &[msg::Parameter]| {
        let mut current = parameters.lock();
        let mut next = current.clone();
        let mut event = msg::ParameterEvent { stamp: wall_stamp(), node: node.clone(), ..Default::default() };
        for msg::Parameter { name, value } in changes {
            if let Err(error) = next.change(name, &from_message(value.clone())) {
                return msg::SetParametersResult { successful: false, reason: error.to_string() };
            }
            let list = match (current.0.contains_key(name), next.0.contains_key(name)) {
                (true, true) => &mut event.changed_parameters,
                (false, true) => &mut event.new_parameters,
                (_, false) => &mut event.deleted_parameters,
            };
            list.push(msg::Parameter { name: name.clone(), value: next.message(name) });
        }
        *current = next;
        if let Err(error) = events.publish(&event) {
            tracing::warn!("cannot announce a parameter's change: {error}");
        }
        msg::SetParametersResult { successful: true, reason: String::new() }
    })
}

impl Parameters {
    fn message(&self, name: &str) -> msg::ParameterValue {
        self.0.get(name).cloned().map(to_message).unwrap_or_default()
    }

    fn describe(&self, name: &str) -> msg::ParameterDescriptor {
        let mut descriptor = msg::ParameterDescriptor {
            name: name.into(),
            type_: self.message(name).type_,
            ..Default::default()
        };
        if let Some(declaration) = Declaration::of(name) {
            descriptor.description = declaration.description.into();
            descriptor.read_only = declaration.read_only;
            descriptor.dynamic_typing = matches!(declaration.kind, ParameterKind::Any);
            if !declaration.read_only {
                descriptor.additional_constraints = "A change takes effect at the next start.".into();
            }
            if let ParameterKind::Number { min, max, .. } = declaration.kind {
                let range = msg::FloatingPointRange { from_value: min, to_value: max, step: 0.0 };
                descriptor.floating_point_range.push(range);
            }
        }
        descriptor
    }

    /// The names at most `depth` levels under one of `prefixes`. No prefix means all, and depth 0 any.
    fn list(&self, prefixes: &[String], depth: u64) -> msg::ListParametersResult {
        let near = |rest: &str| depth == 0 || rest.split('.').count() as u64 <= depth;
        let wanted = |name: &&String| {
            let under = |prefix: &String| is_under(name, prefix) && near(&name[prefix.len() + 1..]);
            (prefixes.is_empty() && near(name)) || prefixes.contains(name) || prefixes.iter().any(under)
        };
        let names: Vec<String> = self.0.keys().filter(wanted).cloned().collect();
        let parents: indexmap::IndexSet<_> =
            names.iter().filter_map(|name| Some(name.rsplit_once('.')?.0)).collect();
        msg::ListParametersResult { prefixes: parents.into_iter().map(Into::into).collect(), names }
    }
}

macro_rules! conversions {
    ($($variant:ident, $type:ident, $field:ident;)+) => {
        fn to_message(value: ParameterValue) -> msg::ParameterValue {
            match value {
                ParameterValue::NotSet => msg::ParameterValue::default(),
                $(ParameterValue::$variant($field) => {
                    msg::ParameterValue { type_: msg::ParameterType::$type as u8, $field, ..Default::default() }
                })+
            }
        }

        fn from_message(message: msg::ParameterValue) -> ParameterValue {
            $(if message.type_ == msg::ParameterType::$type as u8 {
                return ParameterValue::$variant(message.$field);
            })+
            ParameterValue::NotSet
        }
    };
}

conversions! {
    Bool, PARAMETER_BOOL, bool_value;
    Integer, PARAMETER_INTEGER, integer_value;
    Double, PARAMETER_DOUBLE, double_value;
    String, PARAMETER_STRING, string_value;
    ByteArray, PARAMETER_BYTE_ARRAY, byte_array_value;
    BoolArray, PARAMETER_BOOL_ARRAY, bool_array_value;
    IntegerArray, PARAMETER_INTEGER_ARRAY, integer_array_value;
    DoubleArray, PARAMETER_DOUBLE_ARRAY, double_array_value;
    StringArray, PARAMETER_STRING_ARRAY, string_array_value;
}
