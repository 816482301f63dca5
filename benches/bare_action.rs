//! The least that an action's server or client can be in Rust, as a yardstick for the time from goal to goal.
//!
//! `bare_action server|client TYPE COUNT` serves or sends that many goals on `/work`. The server prints the median
//! time from one goal's end to the next one's arrival, in seconds.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bt_exec::blackboard;
use ros::rcl::{
    ActionEvents, ActionNames, ActionServer, ActionType, CancelClient, CancelReply, Context, Gid, GoalClient,
    GoalId, GoalStatus, Listing, Native, Node,
};

// The layer over rcl is private to the library, so it is compiled again here, with what it uses.
#[path = "../src"]
#[allow(dead_code, unused_imports)]
mod private {
    pub mod ament;
    pub mod runtime;
    pub mod text;
    pub mod ros {
        pub mod rcl;
        pub mod vital;
    }
}
use private::{ament, ros, runtime, text};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Long enough for the request for a goal's result to arrive before its end.
const GOAL_TIME: Duration = Duration::from_millis(5);
const PATIENCE: Duration = Duration::from_secs(30);

fn serve(node: &Node, ty: ActionType, count: usize) -> Outcome {
    let (arrived, arrivals) = channel();
    let clock = Arc::new(|| Duration::ZERO);
    let _server = ActionServer::new(node, "/work", ty, clock, Duration::from_secs(10), move |goal| {
        _ = arrived.send((Instant::now(), goal.accept()))
    })?;
    let (mut gaps, mut ended) = (Vec::new(), None);
    for _ in 0..count {
        let (arrival, goal) = arrivals.recv_timeout(PATIENCE)?;
        gaps.extend(ended.map(|ended: Instant| arrival - ended));
        sleep(GOAL_TIME);
        ended = Some(Instant::now());
        goal?.finish(GoalStatus::Succeeded, Native::new(ty.result));
    }
    gaps.sort();
    println!("{}", gaps[gaps.len() / 2].as_secs_f64());
    Ok(())
}

/// Tells of each reply.
struct Replies(Sender<()>);

impl ActionEvents for Replies {
    fn goal_reply(&self, _: i64, _: bool) {
        _ = self.0.send(());
    }

    fn result_reply(&self, _: i64, _: GoalStatus, _: Native) {
        _ = self.0.send(());
    }

    fn cancel_reply(&self, _: i64, _: CancelReply) {}
    fn status(&self, _: Gid, _: &mut dyn Iterator<Item = (GoalId, Listing)>) {}
    fn feedback(&self, _: GoalId, _: Native) {}
}

fn send(node: &Node, ty: ActionType, count: usize) -> Outcome {
    let (replied, replies) = channel();
    let (names, replies_to) =
        (ActionNames::of(node, &node.topic_name("/work")?)?, Arc::new(Replies(replied)));
    let client = GoalClient::new(node, &names, ty, Arc::<Replies>::downgrade(&replies_to))?;
    let _status = CancelClient::new(node, &names, Arc::<Replies>::downgrade(&replies_to))?;
    let deadline = Instant::now() + PATIENCE;
    while !client.is_connected() && Instant::now() < deadline {
        sleep(GOAL_TIME);
    }
    for id in (1..=count as u128).map(u128::to_be_bytes) {
        client.send_goal(id, Native::new(ty.goal))?;
        replies.recv_timeout(PATIENCE)?;
        client.request_result(id)?;
        replies.recv_timeout(PATIENCE)?;
    }
    Ok(())
}

fn main() -> Outcome {
    let [_, role, ty, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bare_action server|client TYPE COUNT".into());
    };
    let node = Node::new(Context::new(&[role])?, role, "/", Duration::ZERO)?;
    let outcome = if role == "server" { serve } else { send }(&node, ActionType::load(ty)?, count.parse()?);
    node.shutdown();
    outcome
}
