use GoalStatus::{Aborted, Canceled, Canceling, Executing, Succeeded, Unknown};

use super::*;
use crate::ros::rcl::MessageType;

const A: Gid = [1; _];
const B: Gid = [2; _];
/// Names of senders that the graph never shows.
const HANDLES: [Gid; 2] = [[8; _], [9; _]];
const TIMEOUTS: Timeouts = Timeouts { server: Duration::from_secs(5), halt: Duration::from_secs(5) };

fn listed(sender: Gid, status: GoalStatus) -> GoalEvent {
    GoalEvent::Listed(Listing { sender, accepted: 1, status })
}

/// A goal on a fake clock, whose requests go out as they fall due.
struct Rig {
    goal: Goal,
    now: Instant,
    requests: Vec<Channel>,
}

impl Rig {
    fn sent_to(servers: &[Gid]) -> Self {
        let now = Instant::now();
        Self { goal: Goal::new(servers.to_vec(), TIMEOUTS, false, now), now, requests: Vec::new() }
    }

    fn executing_on(server: Gid) -> Self {
        let mut rig = Self::sent_to(&[server]);
        rig.on(GoalEvent::Reply { accepted: true });
        rig.on(listed(server, Executing));
        rig
    }

    fn send(&mut self) {
        while let Some(channel) =
            self.goal.must_ask_for_result().then_some(Channel::Result).or(self.goal.due(self.now))
        {
            self.goal.requested(channel, Some(self.requests.len() as i64), self.now);
            self.requests.push(channel);
        }
    }

    fn on(&mut self, event: GoalEvent) {
        self.goal.on(event, self.now);
        self.send();
    }

    fn halt(&mut self) {
        self.goal.cancel(self.now);
        self.send();
    }

    fn wait(&mut self, milliseconds: u64) {
        let end = self.now + Duration::from_millis(milliseconds);
        while self.now < end {
            self.now = self.goal.next_deadline(self.now).map_or(end, |next| next.min(end));
            self.send();
        }
    }

    fn latest(&self, channel: Channel) -> i64 {
        self.requests.iter().rposition(|sent| *sent == channel).unwrap() as i64
    }

    fn count(&self, channel: Channel) -> usize {
        self.requests.iter().filter(|sent| **sent == channel).count()
    }

    fn result(&mut self, status: GoalStatus) {
        let result = Native::new(MessageType::load("std_msgs/Empty").unwrap());
        self.on(GoalEvent::Result(self.latest(Channel::Result), status, result));
    }

    /// For a while, one server answers each new request with "unknown".
    fn deny_all(&mut self) {
        let mut answered = self.requests.len();
        for _ in 0..300 {
            self.wait(10);
            while let Some(channel) = self.requests.get(answered).copied() {
                let (number, result) =
                    (answered as i64, Native::new(MessageType::load("std_msgs/Empty").unwrap()));
                answered += 1;
                self.on(match channel {
                    Channel::Cancel => GoalEvent::Cancel(number, CancelReply::UnknownGoal),
                    _ => GoalEvent::Result(number, Unknown, result),
                });
            }
        }
    }

    fn end(&self) -> Option<End> {
        self.goal.end(self.now)
    }

    fn phase(&self) -> Phase {
        self.goal.worker_phase(self.now)
    }

    fn trouble(&self) -> Option<Trouble> {
        self.goal.trouble(self.now)
    }
}

#[test]
fn a_running_goal_costs_one_request_and_no_timer() {
    let mut rig = Rig::executing_on(A);
    assert_eq!(rig.goal.next_deadline(rig.now), None);
    rig.wait(60_000);
    rig.result(Succeeded);
    assert_eq!((rig.end(), rig.requests), (Some(End::Terminal(Succeeded)), vec![Channel::Result]));
}

#[test]
fn a_cancel_that_overtakes_its_goal_ends_nothing_and_is_repeated_on_acceptance() {
    let mut rig = Rig::sent_to(&[A]);
    rig.halt();
    rig.deny_all();
    assert_eq!(rig.end(), None);
    let (early, before) = (rig.latest(Channel::Cancel), rig.count(Channel::Cancel));
    rig.on(GoalEvent::Reply { accepted: true });
    assert_eq!(rig.count(Channel::Cancel), before + 1);
    for _ in 0..2 {
        rig.on(GoalEvent::Cancel(early, CancelReply::UnknownGoal));
        rig.wait(500);
    }
    assert_eq!(rig.end(), None);
}

#[test]
fn a_goal_that_cannot_be_cancelled_again_has_not_ended() {
    let mut rig = Rig::executing_on(A);
    rig.halt();
    rig.on(listed(A, Canceling));
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::NotCancelable));
    rig.wait(60_000);
    assert_eq!(rig.end(), None);
    assert!(rig.count(Channel::Cancel) >= 60 && rig.count(Channel::Result) < 15);
}

#[test]
fn the_status_stands_in_for_a_lost_acceptance() {
    let mut rig = Rig::sent_to(&[A]);
    rig.on(listed(A, Executing));
    rig.wait(6000);
    assert_eq!((rig.trouble(), rig.count(Channel::Result)), (None, 1));
}

#[test]
fn a_missing_result_is_asked_for_again_until_the_timeout() {
    let mut rig = Rig::executing_on(A);
    rig.on(listed(A, Aborted));
    rig.wait(4999);
    assert!(rig.end().is_none() && rig.count(Channel::Result) > 3);
    rig.wait(1);
    assert_eq!(rig.end(), Some(End::Terminal(Aborted)));
}

#[test]
fn one_denial_just_after_acceptance_is_not_believed() {
    let mut rig = Rig::sent_to(&[A]);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.result(Unknown);
    rig.wait(2000);
    assert_eq!(rig.end(), None);
    rig.deny_all();
    assert_eq!(rig.end(), Some(End::Unknown));
}

#[test]
fn a_lost_goal_never_ends_by_itself_and_is_cancelled_when_its_server_returns() {
    let mut rig = Rig::executing_on(A);
    rig.on(GoalEvent::Servers(vec![]));
    rig.wait(250);
    assert_eq!(rig.trouble(), Some(Trouble::Lost));
    rig.halt();
    rig.wait(3_600_000);
    assert_eq!((rig.end(), rig.count(Channel::Cancel)), (None, 0));
    rig.on(GoalEvent::Servers(vec![A]));
    assert_eq!(rig.count(Channel::Cancel), 1);
}

#[test]
fn a_result_that_arrives_just_after_its_server_left_counts() {
    let mut rig = Rig::executing_on(A);
    rig.on(GoalEvent::Servers(vec![]));
    rig.wait(100);
    assert_eq!(rig.trouble(), None);
    rig.result(Succeeded);
    assert_eq!(rig.end(), Some(End::Terminal(Succeeded)));
}

#[test]
fn a_restarted_server_settles_the_goal_only_once_the_old_one_has_left() {
    let mut rig = Rig::executing_on(A);
    rig.on(GoalEvent::Servers(vec![A, B]));
    rig.halt();
    rig.deny_all();
    assert_eq!(rig.end(), None);
    rig.on(GoalEvent::Servers(vec![B]));
    rig.deny_all();
    assert_eq!(rig.end(), Some(End::Unknown));
}

#[test]
fn a_server_that_rejected_the_goal_cannot_speak_for_the_one_that_has_it() {
    let mut rig = Rig::sent_to(&[A, B]);
    rig.on(GoalEvent::Reply { accepted: false });
    assert_eq!(rig.end(), None);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.on(listed(A, Executing));
    rig.halt();
    for servers in [vec![A, B], vec![B]] {
        rig.on(GoalEvent::Servers(servers));
        rig.deny_all();
        assert_eq!(rig.end(), None);
    }
}

#[test]
fn a_goal_that_two_servers_accept_must_end_on_both() {
    let mut rig = Rig::sent_to(&[A, B]);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.on(GoalEvent::Reply { accepted: true });
    assert_eq!(rig.trouble(), Some(Trouble::Duplicated));
    rig.halt();
    rig.result(Canceled);
    rig.wait(500);
    assert_eq!(rig.end(), None);
    rig.result(Canceled);
    assert_eq!(rig.end(), Some(End::Terminal(Canceled)));
}

#[test]
fn a_dead_server_that_is_still_in_the_graph_does_not_delay_a_result() {
    let mut rig = Rig::sent_to(&[A, B]);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.result(Succeeded);
    assert_eq!(rig.end(), Some(End::Terminal(Succeeded)));
}

#[test]
fn a_second_server_that_is_alive_is_waited_for_however_late_it_accepts() {
    let mut rig = Rig::sent_to(&[A, B]);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.halt();
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::Accepted));
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::UnknownGoal));
    for _ in 0..5 {
        rig.result(Canceled);
        rig.result(Unknown);
        rig.wait(1000);
        assert_eq!(rig.end(), None);
    }
    let cancels = rig.count(Channel::Cancel);
    rig.on(GoalEvent::Reply { accepted: true });
    assert_eq!((rig.end(), rig.count(Channel::Cancel)), (None, cancels + 1));
}

#[test]
fn one_rejection_is_final_only_if_the_other_server_shows_no_life() {
    for (replies, end) in [(1, Some(End::Rejected)), (2, None)] {
        let mut rig = Rig::sent_to(&[A, B]);
        rig.on(GoalEvent::Reply { accepted: false });
        (0..replies).for_each(|_| rig.result(Unknown));
        rig.wait(1000);
        assert_eq!(rig.end(), end);
    }
}

#[test]
fn an_adopted_goal_owes_nothing_to_a_server_that_does_not_have_it() {
    let mut rig = Rig::sent_to(&[]);
    rig.goal = Goal::adopted(vec![A, B], TIMEOUTS, rig.now);
    rig.on(listed(A, Executing));
    rig.halt();
    rig.wait(100);
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::UnknownGoal));
    rig.on(listed(A, Canceled));
    rig.wait(50);
    assert_eq!((rig.end(), rig.count(Channel::Result)), (Some(End::Terminal(Canceled)), 0));
}

#[test]
fn a_server_is_silent_until_it_speaks_of_the_goal() {
    let mut rig = Rig::executing_on(A);
    rig.on(GoalEvent::Servers(vec![A, B]));
    rig.halt();
    assert_eq!(rig.phase(), Phase::Working);
    // A restarted server answers, but cannot speak for the one that has the goal.
    rig.deny_all();
    assert_eq!(rig.phase(), Phase::Silent);
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::Refused));
    assert_eq!(rig.phase(), Phase::Working);
    rig.wait(1500);
    assert_eq!(rig.phase(), Phase::Silent);
}

#[test]
fn a_dropped_goal_is_unconfirmed_once_its_answer_is_overdue_and_ends_half_a_minute_later() {
    let mut rig = Rig::sent_to(&[A]);
    rig.halt();
    rig.deny_all();
    assert_eq!(rig.phase(), Phase::Silent);
    rig.deny_all();
    assert_eq!((rig.phase(), rig.end()), (Phase::Unconfirmed, None));
    (0..9).for_each(|_| rig.deny_all());
    assert_eq!(rig.end(), Some(End::Unknown));
}

#[test]
fn a_goal_that_is_accepted_after_its_denials_is_live_again() {
    let mut rig = Rig::sent_to(&[A]);
    rig.halt();
    (0..2).for_each(|_| rig.deny_all());
    rig.on(GoalEvent::Reply { accepted: true });
    rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), CancelReply::Accepted));
    assert_eq!((rig.phase(), rig.end()), (Phase::Working, None));
}

#[test]
fn a_goal_that_nav2_may_have_parked_is_unconfirmed_until_it_gives_feedback() {
    let mut rig = Rig::sent_to(&[]);
    rig.goal = Goal::new(vec![A], TIMEOUTS, true, rig.now);
    rig.on(GoalEvent::Reply { accepted: true });
    rig.halt();
    for reply in [CancelReply::Accepted, CancelReply::NotCancelable] {
        rig.wait(300);
        rig.on(GoalEvent::Cancel(rig.latest(Channel::Cancel), reply));
    }
    assert_eq!(rig.phase(), Phase::Unconfirmed);
    rig.on(GoalEvent::Feedback);
    assert_eq!(rig.phase(), Phase::Working);
}

#[test]
fn a_server_that_returns_under_a_new_name_has_the_same_copy_of_the_goal() {
    let mut rig = Rig::sent_to(&[A]);
    rig.on(listed(HANDLES[0], Executing));
    rig.on(listed(HANDLES[1], Executing));
    assert_eq!(rig.trouble(), None);
    rig.result(Succeeded);
    assert_eq!(rig.end(), Some(End::Terminal(Succeeded)));
}

#[test]
fn two_servers_are_told_apart_by_their_names_or_their_times_of_acceptance() {
    for (senders, times) in [([A, B], [1, 1]), (HANDLES, [1, 2])] {
        let mut rig = Rig::sent_to(&[A, B]);
        for (sender, accepted) in senders.into_iter().zip(times) {
            rig.on(GoalEvent::Listed(Listing { sender, accepted, status: Executing }));
        }
        assert_eq!(rig.trouble(), Some(Trouble::Duplicated));
    }
}

#[test]
fn denials_show_whether_an_unnamed_server_that_has_the_goal_is_the_one_that_left() {
    let mut rig = Rig::sent_to(&[A, B]);
    rig.on(GoalEvent::Reply { accepted: false });
    rig.on(GoalEvent::Reply { accepted: true });
    rig.on(listed(HANDLES[0], Executing));
    rig.on(GoalEvent::Servers(vec![B]));
    rig.wait(10_000);
    assert_eq!(rig.trouble(), None, "a server that has the goal keeps its result back");
    rig.deny_all();
    rig.halt();
    rig.deny_all();
    assert_eq!((rig.trouble(), rig.end()), (Some(Trouble::Lost), None));
    rig.on(GoalEvent::Servers(vec![A, B]));
    rig.on(listed(HANDLES[1], Canceled));
    rig.result(Canceled);
    assert_eq!(rig.end(), Some(End::Terminal(Canceled)));
}
