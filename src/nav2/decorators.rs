//! SingleTrigger and PathLongerOnApproach.

use super::judged;
use super::memory::Seen;
use super::messages::{NavPath, distance};
use crate::blackboard::FromValue;
use crate::geometry::Isometry;
use crate::tree::Input;
use crate::{
    Behavior, Built, Children, Failure, Kind, LeafContext, Port, State, Status, ThisNode, TickContext,
    TickResult, Value,
};

pub(super) fn kinds() -> [Kind; 2] {
    let approach = [
        Port::input::<Value>("path"),
        Port::input::<f64>("prox_len")
            .default("3.0")
            .describe("The length below which a path is an approach"),
        Port::input::<f64>("length_factor").default("2.0").describe("How many times as long a detour is"),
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
    ]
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
