//! Which action is served, and which blackboard keys stand for its fields.

use std::time::Duration;

use crate::blackboard::{Text, Value, ValueSource};
use crate::executor::Snapshot;
use crate::load::{Caller, Loaded};
use crate::ros::message::FieldPath;
use crate::ros::node::parameters::Parameters;
use crate::ros::rcl::{ActionType, MessageType, Native};
use crate::text::nearest;

/// The `serve` parameters, checked against the action's type.
pub struct ServedAction {
    pub name: String,
    pub ty: ActionType,
    pub goal: Mapping,
    pub feedback: Mapping,
    pub result: Mapping,
}

impl ServedAction {
    /// `None` if no action is to be served.
    pub fn read(parameters: &Parameters) -> Result<Option<Self>, String> {
        if parameters.family("serve.").all(|(_, value)| value == "".into()) {
            return Ok(None);
        }
        let required = |name| {
            let value = Some(parameters.text(name)).filter(|value| !value.is_empty());
            value.ok_or_else(|| format!("serving an action needs the parameter `{name}`"))
        };
        let name = required("serve.action")?;
        let ty = ActionType::load(&required("serve.type")?)
            .map_err(|cause| format!("parameter `serve.type`: {cause}"))?;
        Ok(Some(Self {
            name,
            ty,
            goal: Mapping::new(parameters, "serve.goal.", ty.goal)?,
            feedback: Mapping::new(parameters, "serve.feedback.", ty.feedback)?,
            result: Mapping::new(parameters, "serve.result.", ty.result)?,
        }))
    }
}

impl Caller for ServedAction {
    fn supplied_keys(&self) -> Vec<(Text, ValueSource)> {
        self.goal.pairs.iter().map(|pair| (pair.key.clone(), ValueSource::Of(pair.path.key_type()))).collect()
    }

    /// A mapping whose key the tree does not use would silently carry no value.
    fn unknown_keys(&self, tree: &Loaded) -> Vec<String> {
        let given = || self.feedback.pairs.iter().chain(&self.result.pairs);
        let unknown = |pair: &Pair, known: &[Text], verb| {
            let Pair { parameter, key, .. } = pair;
            (!known.contains(key)).then(|| {
                let hint = nearest(key, known).map(|name| format!("; did you mean `{name}`?"));
                format!("parameter `{parameter}`: the tree never {verb} `{key}`{}", hint.unwrap_or_default())
            })
        };
        let (mut read, written) = (tree.keys_read(), tree.keys_written());
        // A goal's field may go straight back to its client.
        read.extend(given().map(|pair| pair.key.clone()));
        let unread = self.goal.pairs.iter().filter_map(|pair| unknown(pair, &read, "reads"));
        unread.chain(given().filter_map(|pair| unknown(pair, written.as_ref()?, "writes"))).collect()
    }
}

/// Fields of one message type, and their keys.
pub struct Mapping {
    ty: &'static MessageType,
    /// Shallower fields first, so that a part overrides its whole.
    pairs: Vec<Pair>,
}

struct Pair {
    parameter: String,
    field: String,
    path: FieldPath,
    key: Text,
}

impl Mapping {
    fn new(parameters: &Parameters, prefix: &str, ty: &'static MessageType) -> Result<Self, String> {
        let pair = |(field, key): (&str, Value)| {
            let (parameter, key) = (format!("{prefix}{field}"), key.to_string());
            let path =
                FieldPath::parse(ty, field).map_err(|cause| format!("parameter `{parameter}`: {cause}"))?;
            // A key may be written as it is in a tree.
            match key.trim_start_matches(['{', '@']).trim_end_matches('}') {
                "" => Err(format!("parameter `{parameter}` must name a blackboard key")),
                key => Ok(Pair { parameter, field: field.into(), path, key: key.into() }),
            }
        };
        let mut pairs = parameters.family(prefix).map(pair).collect::<Result<Vec<_>, _>>()?;
        pairs.sort_by_key(|pair| pair.path.depth());
        Ok(Self { ty, pairs })
    }

    /// The entries that `message` gives.
    pub fn read(&self, message: &Native) -> Result<Vec<(Text, Value)>, String> {
        let entry = |pair: &Pair| match pair.path.read(message.view()) {
            Ok(value) => Ok((pair.key.clone(), value)),
            Err(cause) => Err(format!("`{}`: {cause}", pair.parameter)),
        };
        self.pairs.iter().map(entry).collect()
    }

    /// The value of each key.
    pub fn values(&self, snapshot: Option<&Snapshot>) -> Vec<Option<Value>> {
        self.pairs.iter().map(|pair| snapshot?.get(&pair.key).cloned()).collect()
    }

    /// The message of [`values`](Self::values), and the first that did not fit. A field without one has its default.
    pub fn write(&self, values: &[Option<Value>], now: Duration) -> (Native, Option<String>) {
        let (mut message, mut misfit) = (Native::new(self.ty), None);
        for (pair, value) in self.pairs.iter().zip(values) {
            if let Some(Err(cause)) = value.as_ref().map(|value| pair.path.write(&mut message, value, now)) {
                misfit.get_or_insert_with(|| {
                    format!("`{}` does not fit `{}`: {cause}", pair.key, pair.parameter)
                });
            }
        }
        (message, misfit)
    }

    /// Writes `field` if no key stands for it, the type has it, and `value` fits.
    pub fn fill_unmapped(&self, message: &mut Native, field: &str, value: &Value) {
        if let (true, Ok(path)) =
            (self.pairs.iter().all(|pair| pair.field != field), FieldPath::parse(self.ty, field))
        {
            let _ = path.write(message, value, Duration::ZERO);
        }
    }
}
