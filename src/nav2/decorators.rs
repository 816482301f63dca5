//! SingleTrigger and PathLongerOnApproach, and the logic of GoalUpdater and the selectors.

use super::memory::Seen;
use super::messages::{NavPath, Pose, distance, given};
use super::{inherited, inherited_output};
use crate::blackboard::FromValue;
use crate::geometry::Isometry;
use crate::tree::{Input, Output};
use crate::{
    Behavior, Built, Children, Failure, Kind, LeafContext, Port, State, Status, Text, ThisNode, TickContext,
    TickResult, Value,
};

pub(super) fn kinds() -> [Kind; 4] {
    let approach = [
        Port::input::<Value>("path"),
        Port::input::<f64>("prox_len")
            .default("3.0")
            .describe("The length below which a path is an approach"),
        Port::input::<f64>("length_factor").default("2.0").describe("How many times as long a detour is"),
    ];
    let updater =
        [inherited::<Pose>("input_goal"), inherited::<Pose>("update"), inherited_output("output_goal")];
    let selector = [
        Port::input::<Text>("default").default(""),
        inherited::<Text>("choice"),
        Port::output::<Text>("selected"),
    ];
    [
        Kind::decorator("SingleTrigger", [], |_| Ok(Built::parent(SingleTrigger)))
            .describe("Runs its child once, and then fails until it is reset"),
        Kind::decorator("PathLongerOnApproach", approach, |spec| {
            let (path, near, factor) =
                (spec.input("path")?, spec.input("prox_len")?, spec.input("length_factor")?);
            Ok(Built::parent(PathLongerOnApproach { path, near, factor, old: Seen::default() }).occasional())
        })
        .describe(
            "Runs its child when a short path is replaced by a much longer one, and otherwise succeeds",
        ),
        Kind::control("Nav2GoalUpdater", 2..=2, updater, |spec| {
            let (input, update) = (spec.input("input_goal")?, spec.input("update")?);
            Ok(Built::parent(GoalUpdater { input, update, output: spec.output("output_goal") }))
        }),
        Kind::decorator("Nav2Selector", selector, |spec| {
            let (default, choice) = (spec.input("default")?, spec.input("choice")?);
            Ok(Built::parent(Selector { default, choice, selected: spec.output("selected") }))
        }),
    ]
}

/// A parent's status from a leaf's: an error is FAILURE with its reason.
pub(super) fn judged(result: Result<Status, Failure>, this: ThisNode, cx: &mut TickContext) -> Status {
    result.unwrap_or_else(|failure| cx.explain(this, Status::Failure, failure.reason()))
}

/// Writes `value` unless the entry holds it already, so that viewers see no change.
pub(super) fn set_changed(output: Output, value: Value, cx: &mut LeafContext) -> Result<(), Failure> {
    let is_held = output.slot().is_some_and(|slot| cx.blackboard().get(slot) == Some(&value));
    if is_held { Ok(()) } else { Ok(cx.set(output, value)?) }
}

struct SingleTrigger;

impl Behavior for SingleTrigger {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        match this.previous().is_some_and(Status::is_finished) {
            true => Ok(Status::Failure),
            false => children.tick_and_reset(0, cx),
        }
    }

    fn state(&mut self, _: &mut State) {}
}

struct PathLongerOnApproach {
    path: Input<Value>,
    near: Input<f64>,
    factor: Input<f64>,
    old: Seen,
}

impl PathLongerOnApproach {
    fn is_detour(&self, cx: &mut LeafContext) -> Result<bool, Failure> {
        let Some((old, new)) = self.old.0.as_ref().zip(self.path.peek(cx.blackboard())) else {
            return Ok(false);
        };
        let (old, new) = (NavPath::from_value(old)?.poses, NavPath::from_value(new)?.poses);
        if old.0.len() == new.0.len() {
            return Ok(false);
        }
        let (old, new) = (old.isometries()?, new.isometries()?);
        let length =
            |poses: &[Isometry]| poses.windows(2).map(|pair| distance(pair[0], pair[1])).sum::<f64>();
        Ok(old.last() == new.last()
            && length(&old) < cx.get(&self.near)?
            && length(&new) > length(&old) * cx.get(&self.factor)?)
    }
}

impl Behavior for PathLongerOnApproach {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let status = match self.is_detour(&mut cx.leaf_context(this)) {
            Ok(true) => children.tick_and_reset(0, cx)?,
            other => judged(other.map(|_| Status::Success), this, cx),
        };
        if status.is_finished() {
            self.old.update(self.path.peek(cx.leaf_context(this).blackboard()));
        }
        Ok(status)
    }

    fn state(&mut self, state: &mut State) {
        state.field(&mut self.old.0);
    }
}

/// Its first child writes `update`, and its second is the user's.
struct GoalUpdater {
    input: Input<Pose>,
    update: Input<Pose>,
    output: Output,
}

impl GoalUpdater {
    fn choose(&self, cx: &mut LeafContext) -> Result<(), Failure> {
        let input = cx.get(&self.input)?;
        let update = given(&self.update, cx)?.filter(|update| update.stamp() > input.stamp());
        set_changed(self.output, update.unwrap_or(input).value, cx)
    }
}

impl Behavior for GoalUpdater {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        children.tick_optional(0, cx)?;
        match self.choose(&mut cx.leaf_context(this)) {
            Ok(()) => children.tick_and_reset(1, cx),
            Err(failure) => Ok(judged(Err(failure), this, cx)),
        }
    }

    fn state(&mut self, _: &mut State) {}
}

/// Its child writes `choice`, which stays when the publisher leaves.
struct Selector {
    default: Input<Text>,
    choice: Input<Text>,
    selected: Output,
}

impl Selector {
    fn select(&self, cx: &mut LeafContext) -> Result<Status, Failure> {
        let choices = [given(&self.choice, cx)?, given(&self.default, cx)?];
        let selected = choices.into_iter().flatten().find(|name| !name.is_empty());
        set_changed(
            self.selected,
            selected.ok_or("nothing is selected, and there is no default")?.into(),
            cx,
        )?;
        Ok(Status::Success)
    }
}

impl Behavior for Selector {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        Ok(match children.tick_optional(0, cx)? {
            Status::Running => Status::Running,
            _ => judged(self.select(&mut cx.leaf_context(this)), this, cx),
        })
    }

    fn state(&mut self, _: &mut State) {}
}
