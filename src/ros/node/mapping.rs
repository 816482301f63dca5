//! Which action is served, and which blackboard keys stand for its fields.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::blackboard::{Text, Value, ValueSource};
use crate::executor::Snapshot;
use crate::load::{Caller, Loaded};
use crate::ros::message::FieldPath;
use crate::ros::node::parameters::Parameters;
use crate::ros::rcl::{ActionType, MessageType, Native};
use crate::text::{nearest, printable};

/// The `serve` parameters, checked against the action's type.
pub struct ServedAction {
    pub name: String,
    pub ty: ActionType,
    pub goal: Mapping,
    pub feedback: Mapping,
    pub result: Mapping,
    /// Whether a new goal ends the one that is on.
    pub preempts: bool,
    pub choice: Option<TreeChoice>,
    /// Whether each key has been found in use by one of the trees to choose from.
    are_keys_used: AtomicBool,
}

/// How a goal names its tree.
pub struct TreeChoice {
    field: FieldPath,
    /// The IDs that it may name.
    pub trees: Vec<String>,
}

impl TreeChoice {
    fn read(parameters: &Parameters, goal: &'static MessageType) -> Result<Option<Self>, String> {
        let (field, mut trees) = (parameters.text("serve.tree_field"), parameters.texts("serve.trees"));
        trees.retain(|id| !id.is_empty());
        match (field.is_empty(), trees.is_empty()) {
            (true, true) => return Ok(None),
            (true, false) => return Err("`serve.trees` needs the parameter `serve.tree_field`".into()),
            (false, true) => {
                return Err(
                    "`serve.tree_field` needs the parameter `serve.trees`, the IDs that it may name".into()
                );
            }
            (false, false) => {}
        }
        let blame = |cause: &dyn std::fmt::Display| format!("parameter `serve.tree_field`: {cause}");
        let path = FieldPath::parse(goal, &field).map_err(|cause| blame(&cause))?;
        match path.default(goal) {
            Ok(Value::Text(_)) => Ok(Some(Self { field: path, trees })),
            _ => Err(blame(&format_args!("`{field}` is not a string"))),
        }
    }

    /// The ID that `goal` names, if that is one of the trees.
    pub fn of(&self, goal: &Native) -> Result<String, String> {
        let name = self.field.read(goal.view()).map_err(|cause| cause.to_string())?;
        if let Some(id) = self.trees.iter().find(|id| name == id.as_str().into()) {
            return Ok(id.clone());
        }
        let name = name.abridged(100);
        let hint = match nearest(&name, &self.trees) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the choices are {}", self.trees.join(", ")),
        };
        Err(format!("`{}` is not one of the served trees; {hint}", printable(&name)))
    }
}

impl ServedAction {
    /// `None` if no action is to be served.
    pub fn read(parameters: &Parameters) -> Result<Option<Self>, String> {
        let unset = ["".into(), false.into(), Vec::new().into(), vec!["".into()].into()];
        if parameters.family("serve.").all(|(_, value)| unset.contains(&value)) {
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
            preempts: parameters.flag("serve.preempt"),
            choice: TreeChoice::read(parameters, ty.goal)?,
            are_keys_used: AtomicBool::new(false),
        }))
    }
}

impl Caller for ServedAction {
    fn supplied_keys(&self) -> Vec<(Text, ValueSource)> {
        self.goal.pairs.iter().map(|pair| (pair.key.clone(), ValueSource::Of(pair.path.key_type()))).collect()
    }

    /// A mapping whose key no tree uses would silently carry no value.
    fn unknown_keys(&self, tree: &Loaded, check: &dyn Fn(&str) -> Option<Loaded>) -> Vec<String> {
        let (mut read, mut written) = (tree.keys_read(), tree.keys_written());
        let Some(choice) = &self.choice else {
            return self.unused(&read, written.as_deref(), "the tree never");
        };
        // The other trees are read only until that has come out well once, since it would delay each goal.
        if self.are_keys_used.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let mut others = choice.trees.iter().filter(|id| **id != *tree.outline.tree_id);
        loop {
            let unused = self.unused(&read, written.as_deref(), "no served tree");
            self.are_keys_used.store(unused.is_empty(), Ordering::Relaxed);
            let Some(id) = others.next().filter(|_| !unused.is_empty()) else { return unused };
            // A tree that has faults of its own may be the one that uses them.
            let Some(other) = check(id) else { return Vec::new() };
            read.extend(other.keys_read());
            written = written.zip(other.keys_written()).map(|(these, those)| [these, those].concat());
        }
    }
}

impl ServedAction {
    /// One sentence for each mapping whose key is not among those that trees read, or are known to write.
    fn unused(&self, read: &[Text], written: Option<&[Text]>, subject: &str) -> Vec<String> {
        let given = || self.feedback.pairs.iter().chain(&self.result.pairs);
        let unknown = |pair: &Pair, known: &[Text], verb| {
            let Pair { parameter, key, .. } = pair;
            (!known.contains(key)).then(|| {
                let hint = nearest(key, known).map(|name| format!("; did you mean `{name}`?"));
                format!("parameter `{parameter}`: {subject} {verb} `{key}`{}", hint.unwrap_or_default())
            })
        };
        // A goal's field may go straight back to its client.
        let read: Vec<_> = read.iter().chain(given().map(|pair| &pair.key)).cloned().collect();
        let unread = self.goal.pairs.iter().filter_map(|pair| unknown(pair, &read, "reads"));
        unread.chain(given().filter_map(|pair| unknown(pair, written?, "writes"))).collect()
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
