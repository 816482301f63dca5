//! The services and the topic behind `ros2 param`.
//!
//! r2r's own cannot refuse a value of a parameter that is not a struct's field, nor mark one read-only.

use std::sync::Arc;

use parking_lot::Mutex;
use r2r::rcl_interfaces::{msg, srv};
use r2r::{ParameterValue, QosProfile};

use super::{Error, MAX_BYTES, MAX_COUNT, ParameterDeclaration, ParameterKind, Parameters, is_under, size};
use crate::ros::node::endpoints::{Endpoints, wall_stamp};

/// Larger changes are not announced, since the middleware keeps a hundred events for a slow subscriber.
const MAX_EVENT_BYTES: usize = 256 << 10;

/// Lets other nodes read and change `parameters`. A request past the limits gets an empty answer, or one refusal.
pub fn serve(endpoints: &mut Endpoints, parameters: &Arc<Mutex<Parameters>>) -> r2r::Result<()> {
    let all = parameters.clone();
    endpoints.answer::<srv::GetParameters::Service>("~/get_parameters", move |request| {
        srv::GetParameters::Response { values: all.lock().read(&request.names, Parameters::message) }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::GetParameterTypes::Service>("~/get_parameter_types", move |request| {
        srv::GetParameterTypes::Response {
            types: all.lock().read(&request.names, |all, name| all.message(name).type_),
        }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::DescribeParameters::Service>("~/describe_parameters", move |request| {
        srv::DescribeParameters::Response {
            descriptors: all.lock().read(&request.names, Parameters::describe),
        }
    })?;
    let all = parameters.clone();
    endpoints.answer::<srv::ListParameters::Service>("~/list_parameters", move |request| {
        let list = || all.lock().list(&request.prefixes, request.depth);
        srv::ListParameters::Response {
            result: (request.prefixes.len() <= MAX_COUNT).then(list).unwrap_or_default(),
        }
    })?;

    let set = setter(endpoints, parameters.clone())?;
    let set_each = set.clone();
    endpoints.answer::<srv::SetParameters::Service>("~/set_parameters", move |request| {
        let each = if request.parameters.len() <= MAX_COUNT { 1 } else { usize::MAX };
        srv::SetParameters::Response { results: request.parameters.chunks(each).map(&set_each).collect() }
    })?;
    endpoints.answer::<srv::SetParametersAtomically::Service>("~/set_parameters_atomically", move |request| {
        srv::SetParametersAtomically::Response { result: set(&request.parameters) }
    })
}

/// A parameter's value as an entry would hold it.
pub fn value_of(message: msg::ParameterValue) -> crate::blackboard::Value {
    super::to_value(&from_message(message))
}

/// A function that makes all of the changes or none, and announces them.
fn setter(
    endpoints: &mut Endpoints,
    parameters: Arc<Mutex<Parameters>>,
) -> r2r::Result<impl Fn(&[msg::Parameter]) -> msg::SetParametersResult + Clone + Send + use<>> {
    let events = endpoints.publisher("/parameter_events", QosProfile::parameter_events().keep_last(100))?;
    let node = endpoints.name().full.clone();
    Ok(move |changes: &[msg::Parameter]| {
        let refuse = |error: Error| msg::SetParametersResult { successful: false, reason: error.to_string() };
        if changes.len() > MAX_COUNT {
            return refuse(Error::TooMuch);
        }
        let mut current = parameters.lock();
        // A single change that fails has changed nothing.
        let before = (changes.len() > 1).then(|| current.clone());
        let mut event = msg::ParameterEvent { stamp: wall_stamp(), node: node.clone(), ..Default::default() };
        let mut bytes = 0;
        for msg::Parameter { name, value } in changes {
            let (existed, value) = (current.values.contains_key(name), from_message(value.clone()));
            if let Err(error) = current.change(name, &value) {
                before.into_iter().for_each(|before| *current = before);
                return refuse(error);
            }
            bytes += size(name, &value);
            let list = match (existed, current.values.contains_key(name)) {
                (true, true) => &mut event.changed_parameters,
                (false, true) => &mut event.new_parameters,
                (_, false) => &mut event.deleted_parameters,
            };
            list.push(msg::Parameter { name: name.clone(), value: current.message(name) });
        }
        if bytes <= MAX_EVENT_BYTES
            && let Err(error) = events.publish(&event)
        {
            tracing::warn!("cannot announce a parameter's change: {error}");
        }
        msg::SetParametersResult { successful: true, reason: String::new() }
    })
}

impl Parameters {
    /// What `one` gives for each name. A request that names a large value again and again gets nothing.
    fn read<T>(&self, names: &[String], one: impl Fn(&Self, &str) -> T) -> Vec<T> {
        let mut sizes = names.iter().filter_map(|name| Some(size(name, self.values.get(name)?)));
        let fits = names.len() <= MAX_COUNT.max(self.values.len())
            && sizes.try_fold(MAX_BYTES.max(self.bytes), usize::checked_sub).is_some();
        names.iter().filter(|_| fits).map(|name| one(self, name)).collect()
    }

    fn message(&self, name: &str) -> msg::ParameterValue {
        self.values.get(name).cloned().map(to_message).unwrap_or_default()
    }

    fn describe(&self, name: &str) -> msg::ParameterDescriptor {
        let mut descriptor = msg::ParameterDescriptor {
            name: name.into(),
            type_: self.message(name).type_,
            ..Default::default()
        };
        if let Some(declaration) = ParameterDeclaration::of(name, self.table) {
            descriptor.description = declaration.description.into();
            descriptor.read_only = declaration.read_only;
            descriptor.dynamic_typing = matches!(declaration.kind, ParameterKind::Any);
            if !declaration.read_only {
                descriptor.additional_constraints =
                    format!("A change takes effect at the next {}.", self.table.read_at);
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
        let names: Vec<String> = self.values.keys().filter(wanted).cloned().collect();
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
