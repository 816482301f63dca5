//! What Nav2's actions and services do beyond their ROS leaves: they count as recoveries, and the tree can cancel them.

use super::inherited_output;
use crate::blackboard::Slot;
use crate::catalog::Spec;
use crate::tree::{Input, Output};
use crate::{
    Behavior, Built, Children, Failure, Kind, Leaf, LeafContext, Port, State, Status, Text, ThisNode,
    TickContext, TickResult, Value,
};

const CANCELS: [(&str, &str); 7] = [
    ("CancelControl", "follow_path"),
    ("CancelSpin", "spin"),
    ("CancelBackUp", "backup"),
    ("CancelWait", "wait"),
    ("CancelDriveOnHeading", "drive_on_heading"),
    ("CancelAssistedTeleop", "assisted_teleop"),
    ("CancelComputeAndTrackRoute", "compute_and_track_route"),
];

pub(super) fn kinds() -> impl Iterator<Item = Kind> {
    let ports = [
        Port::input::<Text>("server_name").optional(),
        Port::input::<bool>("is_recovery").default("false"),
        inherited_output("error_code_id"),
    ];
    let request = Kind::decorator("Nav2Request", ports, |spec| {
        // A server that is not known at load cannot be named by a node that cancels.
        let server: Option<Text> = spec.constant("server_name").ok().flatten();
        Ok(Built::parent(RecoveryRequest {
            cancels: server.map(|server| cancels_of(&server, spec)),
            cancels_seen: 0,
            is_recovery: spec.input("is_recovery")?,
            recoveries: spec.key("@number_recoveries"),
            error_code: spec.output("error_code_id"),
        }))
    });
    let cancel = |(id, server)| {
        let timeout = Port::input::<Value>("server_timeout").optional().describe("Has no effect");
        let kind = Kind::action(id, [Port::input::<Text>("server_name").default(server), timeout], |spec| {
            let server: Text = spec.constant("server_name")?.unwrap_or_default();
            Ok(Built::leaf(CancelLeaf(cancels_of(&server, spec))))
        });
        kind.describe("Cancels this tree's goals on a server. Their nodes succeed")
    };
    CANCELS.into_iter().map(cancel).chain([request])
}

/// The entry that is written to cancel the tree's goals on `server`.
fn cancels_of(server: &str, spec: &mut Spec) -> Slot {
    spec.key(&format!("@_cancel:{}", server.trim_start_matches('/')))
}

struct CancelLeaf(Slot);

impl Leaf for CancelLeaf {
    fn tick(&mut self, cx: &mut LeafContext) -> Result<Status, Failure> {
        // As any of Nav2's actions, it acts once until it is reset.
        if !cx.previous().is_some_and(Status::is_finished) {
            cx.set(self.0.into(), true)?;
            cx.wake_at(cx.now());
        }
        Ok(Status::Success)
    }

    fn state(&mut self, _: &mut State) {}
}

struct RecoveryRequest {
    cancels: Option<Slot>,
    cancels_seen: u64,
    is_recovery: Input<bool>,
    recoveries: Slot,
    error_code: Output,
}

impl Behavior for RecoveryRequest {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        let cancels = self.cancels.map_or(0, |slot| cx.leaf_context(this).blackboard().writes(slot));
        match this.previous() {
            Some(Status::Running) if cancels != self.cancels_seen => {
                self.halt(this, children, cx);
                return Ok(Status::Success);
            }
            Some(Status::Running) => {}
            Some(status) if status.is_finished() => return Ok(status),
            _ if cx.read(this, &self.is_recovery)? => {
                let count: i64 = cx.leaf_context(this).blackboard().read(self.recoveries).unwrap_or(0);
                cx.write(this, self.recoveries.into(), count.saturating_add(1))?;
            }
            _ => {}
        }
        self.cancels_seen = cancels;
        children.tick_and_reset(0, cx)
    }

    fn halt(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) {
        children.reset_all(cx);
        if !cx.is_forcing() {
            // The context keeps the error, and the halt goes on.
            let _ = cx.write(this, self.error_code, 0);
        }
    }

    fn state(&mut self, state: &mut State) {
        if let Some(slot) = self.cancels.filter(|_| state.is_running()) {
            state.writes_seen(slot, &mut self.cancels_seen);
        }
    }
}
