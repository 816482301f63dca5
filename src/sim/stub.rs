//! What is known of a leaf that the world answers for: its ports, and the types of its messages.

use std::time::Duration;

use super::fields;
use crate::blackboard::{Blackboard, ServerTimeout, Slot, Text, Value};
use crate::catalog::{Binding, Direction, Interface, RosOperation, Spec, Wire, ros_operation};
use crate::load::{DefaultTimeouts, Replaced};
use crate::text::nearest;
use crate::tree::{Category, Condition, Input, NodeId};

/// The ports that say how a leaf works, and not what it asks for.
const SETTINGS: [&str; 3] = ["urgent", "halt_timeout", "server_timeout"];

/// One instance of a leaf, or of a stubbed subtree, that the world answers for.
pub struct Stub {
    /// Its place in the tree.
    pub node: NodeId,
    /// Its name, or else its ID.
    pub name: Text,
    /// Its class.
    pub category: Category,
    /// What it does, if it is a ROS leaf.
    pub operation: Option<RosOperation>,
    /// Whether it is launched and halted by the halting rules.
    pub is_worker: bool,
    /// Whether that is so of the real node too. Of a subtree or a leaf without code, it is not known.
    pub is_known: bool,
    /// Whether its worker is a goal on an action server.
    pub sends_goal: bool,
    /// Whether its ports are declared.
    pub is_declared: bool,
    /// Whether it is RUNNING while its topic connects, before its first result.
    pub connects: bool,
    /// How long it stays RUNNING instead of failing.
    pub wait: Option<Duration>,
    /// Whether it has a `wait` whose length only the run decides.
    pub has_open_wait: bool,
    /// Its action, service or topic.
    pub server: Option<Input<Text>>,
    /// How long it waits for its server.
    pub server_timeout: Duration,
    /// How long its worker may take to halt.
    pub halt_timeout: Duration,
    /// Whether the tree is told how each call has ended.
    pub tells_outcome: bool,
    /// Whether it sends its goal again when that changes.
    pub updates: bool,
    /// Whether it takes each message once.
    pub consumes: bool,
    /// The age at which a message is too old for it.
    pub max_age: Option<Duration>,
    /// The attributes that it reads when it starts, the shallowest first.
    pub inputs: Vec<(Text, Input<Value>)>,
    /// The attributes that it writes. Where the ports are not known, those are all that hold a key.
    pub outputs: Vec<(Text, Slot)>,
    /// Whether it is LookupTransform or TransformPose.
    pub(super) is_transform: bool,
    /// Whether only an answer can say how it ends, as for a condition, or for a call that has one.
    pub(super) needs_answer: bool,
    /// What it asks of the message that answers it.
    pub(super) condition: Option<Condition>,
    /// The attributes that the condition reads, each up to the first list in it, and the deepest first.
    pub(super) tested: Vec<String>,
    /// The inputs whose keys may have no value.
    optional: Vec<Text>,
    /// A manifest's input ports.
    locals: Vec<(Text, Input<Value>)>,
    /// The field that each of a manifest's ports stands for.
    aliases: Vec<(Text, Text)>,
    /// The ports that an answer can have data for.
    answered: Vec<Text>,
    types: Vec<(&'static str, Box<dyn Interface>)>,
}

/// The ports of the message that a ROS leaf sends, and of the one that answers it.
pub(super) fn message_ports(operation: Option<RosOperation>) -> (&'static str, &'static str) {
    match operation {
        Some(RosOperation::Action) => ("goal", "result"),
        Some(RosOperation::Service) => ("request", "response"),
        Some(RosOperation::Publish) => ("msg", ""),
        Some(RosOperation::Subscribe) => ("", "msg"),
        None => ("", ""),
    }
}

/// A port that is fixed at load. The real leaf has reported a faulty one.
pub(super) fn setting<T: crate::blackboard::FromValue>(spec: &mut Spec, port: &str) -> Option<T> {
    spec.constant(port).ok().flatten()
}

/// See [`Stub::tested`]. `port` has the message that `condition` judges.
fn tested(condition: &Condition, port: &str) -> Vec<String> {
    let attribute = |path: &String| {
        let path = path.split('[').next().unwrap_or(path);
        let path =
            path.strip_suffix("length").filter(|rest| rest.is_empty() || rest.ends_with('.')).unwrap_or(path);
        format!("{port}.{path}").trim_end_matches('.').to_owned()
    };
    let mut all = Vec::from_iter(condition.reads().iter().map(attribute));
    all.sort_by_key(|path| std::cmp::Reverse(fields::depth(path)));
    all
}

impl Stub {
    pub(super) fn new(
        node: NodeId,
        replaced: &Replaced,
        is_worker: bool,
        timeouts: DefaultTimeouts,
        spec: &mut Spec,
    ) -> Self {
        let operation = ros_operation(spec.id()).filter(|_| replaced.is_worker.is_some());
        let (sent, received) = message_ports(operation);
        let mut answered: Vec<_> =
            spec.output_ports().filter(|port| operation.is_none() || *port != "outcome").cloned().collect();
        let is_transform =
            replaced.is_worker == Some(false) && super::transform::LEAVES.contains(&spec.id().as_str());
        answered.extend(is_transform.then(|| "transform".into()));
        let typed = operation.and_then(|operation| Some((operation, setting::<Text>(spec, "type")?)));
        let interface = |port: &'static str| {
            let (operation, name) = typed.as_ref().filter(|_| !port.is_empty())?;
            Some((port, spec.backend().interface(*operation, name.trim(), port)?))
        };
        let feedback = if operation == Some(RosOperation::Action) { "feedback" } else { "" };
        let types: Vec<_> = [sent, received, feedback].into_iter().filter_map(interface).collect();
        let optional: Vec<_> =
            spec.text("optional").iter().flat_map(|all| all.split_whitespace()).map(Text::from).collect();
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for Wire { attribute, direction, binding } in spec.wires() {
            let (port, path) = fields::split(&attribute);
            if SETTINGS.contains(&port)
                || (operation.is_some() && ![sent, received, feedback].contains(&port))
            {
                continue;
            }
            let interface = types.iter().find(|(own, _)| *own == port).map(|(_, interface)| interface);
            if optional.contains(&attribute)
                && interface.is_some_and(|interface| interface.default(path).is_none())
            {
                continue;
            }
            let input = match binding {
                Binding::Key(slot) => Input::Key(slot),
                Binding::Literal(text) => {
                    let typed = interface.and_then(|interface| interface.literal(path, &text));
                    Input::Literal(typed.unwrap_or_else(|| fields::guess(&text)))
                }
            };
            if let (Input::Key(slot), true) = (&input, direction != Direction::Input) {
                answered.extend((!answered.iter().any(|known| known == port)).then(|| port.into()));
                outputs.push((attribute.clone(), *slot));
            }
            inputs.extend((direction != Direction::Output).then_some((attribute, input)));
        }
        inputs.sort_by_key(|(attribute, _)| fields::depth(attribute));
        let is_output = |name: &Text| {
            replaced.fields.iter().any(|(port, field)| port == name && fields::split(field).0 != sent)
        };
        let names = ["action", "service", "topic"].into_iter().filter(|_| operation.is_some());
        let consumes = operation.is_some() && setting(spec, "consume") == Some(true);
        let condition = typed.as_ref().and_then(|(operation, name)| {
            let backend = spec.backend();
            spec.condition("condition", received, |word| backend.constant(*operation, name.trim(), word))
                .ok()?
        });
        // A leaf that is played whole names its service in `service_name`, as Nav2's do.
        let is_whole_goal = replaced.is_whole && !inputs.iter().any(|(port, _)| port == "service_name");
        Self {
            tested: condition.as_ref().map_or_else(Vec::new, |condition| tested(condition, received)),
            condition,
            sends_goal: is_worker && operation.map_or(is_whole_goal, |it| it == RosOperation::Action),
            node,
            name: spec.name().clone(),
            category: replaced.category,
            operation,
            is_worker,
            server: names.into_iter().find_map(|port| spec.optional(port).ok().flatten()),
            server_timeout: (setting(spec, "server_timeout")
                .map_or(timeouts.server, |ServerTimeout(time)| time))
            .max(setting(spec, "min_server_timeout").unwrap_or_default()),
            halt_timeout: setting(spec, "halt_timeout").unwrap_or(timeouts.halt),
            tells_outcome: operation.is_some() && is_worker && spec.has("outcome"),
            consumes,
            updates: operation.is_some() && setting(spec, "update") == Some(true),
            wait: setting(spec, "wait").filter(|wait: &Duration| {
                (operation.is_some() || is_transform) && !is_worker && !wait.is_zero()
            }),
            is_known: replaced.is_worker.is_some(),
            is_declared: replaced.is_declared,
            connects: !is_worker && !consumes && (operation.is_some() || is_transform || replaced.is_whole),
            has_open_wait: is_transform && spec.has("wait") && setting::<Duration>(spec, "wait").is_none(),
            max_age: setting(spec, "max_age"),
            locals: spec.locals().iter().filter(|(name, _)| !is_output(name)).cloned().collect(),
            aliases: replaced.fields.to_vec(),
            inputs,
            optional,
            is_transform,
            needs_answer: match operation {
                None => is_transform || replaced.category == Category::Condition,
                Some(_) => is_worker && spec.has("condition"),
            },
            outputs,
            answered,
            types,
        }
    }

    /// Whether its worker runs on a server, which can go on after the node has given it up.
    pub fn is_remote(&self) -> bool {
        self.sends_goal || self.operation == Some(RosOperation::Service)
    }

    /// Whether starting it asks for something, unlike a condition.
    pub fn is_call(&self) -> bool {
        self.category != Category::Condition && !self.is_transform
    }

    /// The attribute of the bool `success` that its answer has or, if the type is not known, may have.
    pub(super) fn success_flag(&self) -> Option<Text> {
        let received = message_ports(self.operation.filter(|_| self.is_worker)).1;
        let has_flag =
            |interface: &dyn Interface| matches!(interface.default("success"), Some(Value::Bool(_)));
        (!received.is_empty() && self.interface(received).is_none_or(has_flag))
            .then(|| arcstr::format!("{received}.success"))
    }

    /// Whether its result depends on the value that it writes to this output.
    pub(crate) fn judges(&self, output: &str) -> bool {
        self.success_flag().is_some_and(|flag| flag == output)
            || self.tested.iter().any(|path| fields::contains(output, path))
    }

    /// Whether its action, service or topic is written as `name`.
    pub fn has_server(&self, name: &str) -> bool {
        let own = self.server.as_ref().and_then(Input::literal);
        own.is_some_and(|own| own.trim_start_matches('/') == name.trim_start_matches('/'))
    }

    pub(super) fn interface(&self, port: &str) -> Option<&dyn Interface> {
        self.types.iter().find(|(own, _)| *own == port).map(|(_, interface)| &**interface)
    }

    /// Whether the type of its messages is installed.
    pub(crate) fn is_typed(&self) -> bool {
        !self.types.is_empty()
    }

    /// The value that an installed type gives an attribute by default.
    pub(crate) fn default(&self, attribute: &str) -> Option<Value> {
        let (port, path) = fields::split(attribute);
        self.interface(port)?.default(path)
    }

    /// Whether an answer can have this value for an output, as far as an installed type says.
    pub(crate) fn can_give(&self, attribute: &str, value: &Value) -> bool {
        let (port, path) = fields::split(attribute);
        let part = [(path.into(), value.clone())];
        self.interface(port).is_none_or(|interface| interface.fill(&part, Duration::ZERO).is_ok())
    }

    /// The value as an output's field holds it, where an installed type says. A `float32` is rounded.
    pub(crate) fn as_given(&self, attribute: &str, value: &Value) -> Value {
        let data = self.data(&[(attribute.into(), value.clone())]).ok();
        data.and_then(|data| fields::get(&data, attribute)).unwrap_or_else(|| value.clone())
    }

    /// Whether a message that is there can make it fail.
    pub(crate) fn may_refuse(&self) -> bool {
        self.condition.is_some() || self.may_lack_item()
    }

    /// Whether an output is an item of a list, which may be too short.
    pub(crate) fn may_lack_item(&self) -> bool {
        self.outputs.iter().any(|(output, _)| output.contains('['))
    }

    /// Whether it has [read](Self::read) a key's value that is unknown, or whose field's type is not installed.
    pub(super) fn has_unchecked(&self, read: &Value) -> bool {
        let Value::Message(read) = read else { return false };
        let is_typed = self.is_typed();
        let keys = self.inputs.iter().filter(|(_, input)| input.literal().is_none());
        keys.filter_map(|(attribute, _)| read.get(attribute)).any(|value| !is_typed || value.is_unknown())
    }

    /// The attribute that a name stands for: itself, unless it begins with a port of the manifest.
    pub fn attribute(&self, name: &str) -> Text {
        let (port, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
        let field = self.aliases.iter().find(|(own, _)| own == port);
        field.map_or(name.into(), |(_, field)| arcstr::format!("{field}{rest}"))
    }

    /// Makes an answer's data from output ports and fields, such as `result.x`. Installed types check and complete it.
    /// An error has the index of the part at fault.
    pub fn data(&self, parts: &[(Text, Value)]) -> Result<Value, (usize, String)> {
        let parts: Vec<_> = parts.iter().map(|(name, value)| (self.attribute(name), value.clone())).collect();
        for (index, (attribute, _)) in parts.iter().enumerate() {
            let port = fields::split(attribute).0;
            if !self.answered.iter().any(|known| known == port) {
                let aliases = self
                    .aliases
                    .iter()
                    .filter(|(_, field)| self.answered.iter().any(|port| port == fields::split(field).0));
                let names: Vec<_> =
                    self.answered.iter().chain(aliases.map(|(port, _)| port)).map(Text::as_str).collect();
                let hint = match nearest(port, names.iter().chain(&super::steps::KEYS)) {
                    Some(name) => format!("; did you mean `{name}`?"),
                    None if names.is_empty() => String::new(),
                    None => format!("; it has {}", names.join(", ")),
                };
                return Err((index, format!("`{}` has no output `{attribute}`{hint}", self.name)));
            }
        }
        self.assemble(&parts, Duration::ZERO)
    }

    /// The record of ports that has these attributes.
    fn assemble(&self, parts: &[(Text, Value)], now: Duration) -> Result<Value, (usize, String)> {
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|&index| fields::depth(&parts[index].0));
        let put = |whole, &index: &usize| fields::put(Some(whole), &parts[index].0, parts[index].1.clone());
        let mut record = order.iter().fold(Value::mapping([]), put);
        for (port, interface) in &self.types {
            let own: Vec<_> =
                order.iter().copied().filter(|&index| fields::split(&parts[index].0).0 == *port).collect();
            let paths: Vec<_> = own
                .iter()
                .map(|&index| (fields::split(&parts[index].0).1.into(), parts[index].1.clone()))
                .collect();
            if !own.is_empty() {
                let blame = |(at, cause): (usize, _)| (own[at], format!("`{}`: {cause}", parts[own[at]].0));
                record = fields::put(Some(record), port, interface.fill(&paths, now).map_err(blame)?);
            }
        }
        Ok(record)
    }

    /// The values that its inputs have now, by attribute. Only a ROS leaf must have them all.
    pub(super) fn read(&self, blackboard: &Blackboard) -> Result<Value, String> {
        let mut values = Vec::with_capacity(self.inputs.len());
        for (attribute, input) in &self.inputs {
            let is_output = || self.outputs.iter().any(|(output, _)| output == attribute);
            if input.peek(blackboard).is_none() && (self.optional.contains(attribute) || is_output()) {
                continue;
            }
            match input.get(blackboard) {
                Ok(value) => values.push((attribute.clone(), value)),
                Err(cause) if self.operation.is_some() => return Err(format!("`{attribute}`: {cause}")),
                Err(_) => {}
            }
        }
        let locals = self.locals.iter().filter(|(port, _)| self.attribute(port) == *port);
        values
            .extend(locals.filter_map(|(port, input)| Some((port.clone(), input.peek(blackboard)?.clone()))));
        Ok(Value::mapping(values))
    }

    /// The record of ports that it sends for what it has [read](Self::read).
    pub(super) fn message(&self, read: &Value, now: Duration) -> Result<Value, String> {
        let (mut parts, sent) = (fields::entries(read), message_ports(self.operation).0);
        parts.retain(|(_, value)| !value.is_unknown());
        if parts.is_empty() && !sent.is_empty() {
            parts.push((sent.into(), Value::mapping([])));
        }
        self.assemble(&parts, now).map_err(|(_, cause)| cause)
    }

    /// What it has read, under the names that the tree uses. Text that `message` has as a number or a bool is that.
    pub(super) fn given(&self, read: &Value, message: &Value) -> Vec<(Text, Value)> {
        let mut given = fields::entries(read);
        for (attribute, value) in &mut given {
            if let Value::Text(text) = value
                && let Some(sent) = fields::get(message, attribute).filter(|sent| sent.as_number().is_some())
            {
                // The literal keeps a float32's digits, and a constant's name.
                *value = if matches!(sent, Value::Bool(_)) { sent } else { fields::guess(text) };
            }
        }
        let port = |attribute: &Text| self.aliases.iter().position(|(_, field)| field == attribute);
        given.sort_by_key(|(attribute, _)| port(attribute).unwrap_or(usize::MAX));
        given
            .into_iter()
            .map(|(name, value)| (port(&name).map_or(name, |at| self.aliases[at].0.clone()), value))
            .collect()
    }
}
