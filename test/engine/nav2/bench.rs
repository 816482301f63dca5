//! Ticks a tree of Nav2's nodes, in which the main tree's entries stand for ROS.

use std::sync::Arc;
use std::time::Duration;

use bt_exec::blackboard::{Scope, Slot};
use bt_exec::catalog::{Binding, RosBackend, RosLeaf, RosOperation, Spec};
use bt_exec::source::Fault;
use bt_exec::tree::Tree;
use bt_exec::{Built, Failure, Kind, Leaf, LeafContext, Loader, Port, State, Status, Text, Value};
use parking_lot::Mutex;

use crate::support::document;

/// The next script to run, and then the ROS leaves that have started or been halted.
type Notes = Arc<Mutex<(Text, Vec<String>)>>;

/// A ROS leaf. The entry of its name holds `S`, `F` or a message. Without one it runs or, for a topic, fails.
struct Scripted {
    name: Text,
    answer: Slot,
    fields: Vec<(Slot, Slot)>,
    is_topic: bool,
    notes: Notes,
}

impl Leaf for Scripted {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        match cx.previous() {
            _ if self.is_topic => {}
            Some(status) if status.is_finished() => return Ok(status),
            Some(_) => {}
            None => self.notes.lock().1.push(self.name.to_string()),
        }
        for &(from, to) in &self.fields {
            if let Some(value) = cx.blackboard().get(from).cloned() {
                cx.set(to.into(), value)?;
            }
        }
        Ok(match cx.blackboard().get(self.answer) {
            None if self.is_topic => Status::Failure,
            None => Status::Running,
            Some(answer) if *answer == "R".into() => Status::Running,
            Some(answer) => (*answer != "F".into()).into(),
        })
    }

    fn halt(&mut self, _: &mut LeafContext) {
        self.notes.lock().1.push(format!("!{}", self.name));
    }

    fn state(&mut self, _: &mut State) {}
}

struct Backend(Notes);

impl RosBackend for Backend {
    fn build(&self, leaf: RosLeaf, spec: &mut Spec) -> Result<Built, Fault> {
        let (name, mut fields) = (spec.name().clone(), Vec::new());
        for field in [spec.fields("msg"), spec.fields("result")].concat() {
            if let Binding::Key(to) = field.binding {
                fields.push((spec.key(format!("@{name}.{}", field.path).trim_end_matches('.')), to));
            }
        }
        let (answer, is_topic) = (spec.key(&format!("@{name}")), leaf.operation == RosOperation::Subscribe);
        Ok(Built::leaf(Scripted { name, answer, fields, is_topic, notes: self.0.clone() }))
    }
}

struct Function<F>(F);

impl<F: FnMut(&mut LeafContext) -> Result<(), Failure> + Send + 'static> Leaf for Function<F> {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        self.0(cx).map(|()| Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}

/// Finds the source frame in the target frame at the entry `TARGET_SOURCE`.
fn lookup() -> Kind {
    let ports =
        ["target_frame", "source_frame", "max_age", "wait"].map(|name| Port::input::<Value>(name).optional());
    Kind::action("LookupTransform", ports.into_iter().chain([Port::output::<Value>("pose")]), |spec| {
        let (target, source) = (spec.input::<Text>("target_frame")?, spec.input::<Text>("source_frame")?);
        let pose = spec.output("pose");
        Ok(Built::leaf(Function(move |cx: &mut LeafContext| {
            let key = format!("{}_{}", cx.get(&target)?, cx.get(&source)?);
            let slot = cx.blackboard().resolve(Scope::ROOT, &key);
            let found = cx.blackboard().require(slot)?.clone();
            Ok(cx.set(pose, found)?)
        })))
    })
}

/// Each step runs a script, ticks `body` 0.1 s after the last, and asserts the status's initial and the ROS leaves that
/// started or, with `!`, were halted. A further word that starts with `?` begins a condition that must then hold.
///
/// The steps are then repeated from each saved state.
#[track_caller]
pub fn assert_steps(body: &str, steps: &[(&str, &str)]) {
    let (notes, mut registry) = (Notes::default(), super::registry());
    registry.set_ros_backend(Backend(notes.clone()));
    let shared = notes.clone();
    registry.add(lookup()).add(Kind::action("NextScript", [], move |spec| {
        let (notes, script) = (shared.clone(), spec.key("script"));
        Ok(Built::leaf(Function(move |cx: &mut LeafContext| {
            Ok(cx.set(script.into(), notes.lock().0.clone())?)
        })))
    }));
    let xml =
        format!(r#"<ReactiveSequence><NextScript/><Script code="{{script}}"/>{body}</ReactiveSequence>"#);
    let mut tree =
        Loader::new(&registry).load(&document(&xml)).unwrap_or_else(|faults| panic!("{faults:#}")).tree;
    let time = |index: usize| Duration::from_millis(100) * index as u32;
    let take = |tree: &mut Tree, index: usize| {
        let (script, expected) = steps[index];
        let (expected, condition) = expected.split_once(" ?").unwrap_or((expected, "true"));
        notes.lock().0 = if script.is_empty() { "0" } else { script }.into();
        let status = tree.tick(time(index)).unwrap();
        let seen =
            notes.lock().1.drain(..).fold(status.as_str()[..1].to_owned(), |all, note| all + " " + &note);
        assert_eq!(seen, expected, "at step {index}");
        let mut copy = bt_exec::blackboard::Blackboard::default();
        for (_, key, value) in tree.blackboard().entries().filter(|(scope, ..)| *scope == Scope::ROOT) {
            let slot = copy.resolve(Scope::ROOT, key);
            copy.set(slot, value.clone()).unwrap();
        }
        let script =
            bt_exec::script::Script::compile(&condition.into(), &mut (&mut copy, Scope::ROOT)).unwrap();
        assert!(script.test(&mut copy).unwrap(), "at step {index}: {:#?}", Vec::from_iter(copy.entries()));
        tree.save().unwrap()
    };
    let states: Vec<_> = (0..steps.len()).map(|index| take(&mut tree, index)).collect();
    for (index, state) in states.iter().enumerate() {
        tree.restore(state, time(index)).unwrap();
        (index + 1..steps.len()).for_each(|later| _ = take(&mut tree, later));
    }
}
