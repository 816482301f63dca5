//! The logic of GoalUpdater and the selectors, in which a topic's message overrides a port.

use super::messages::{Pose, given};
use super::{inherited, inherited_output, judged, set_changed};
use crate::tree::{Input, Output};
use crate::{
    Behavior, Built, Children, Failure, Kind, LeafContext, Port, State, Status, Text, ThisNode, TickContext,
    TickResult,
};

pub(super) fn kinds() -> [Kind; 2] {
    let updater =
        [inherited::<Pose>("input_goal"), inherited::<Pose>("update"), inherited_output("output_goal")];
    let selector = [
        Port::input::<Text>("default").default(""),
        inherited::<Text>("choice"),
        Port::output::<Text>("selected"),
    ];
    [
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
