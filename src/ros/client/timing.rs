//! Every time constant of the clients, with its reason.

use std::time::Duration;

use tokio::time::Instant;

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// A leaf's own limits.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// For the server to appear, and again for each answer that it owes.
    pub server: Duration,
    /// For a goal to end once it is cancelled.
    pub halt: Duration,
}

/// Matching follows discovery without an event of its own, so a leaf that waits for its server looks this often.
pub const CONNECT_PERIOD: Duration = ms(10);
/// The longest that a topic's endpoint and its peer are given to connect, once both are in the graph.
pub const CONNECTING: Duration = Duration::from_secs(1);
/// How long after its discovery a server's status is waited for. One that has had no goal yet publishes none.
pub const STATUS_WAIT: Duration = ms(180);
/// How long a server is out of the graph before it counts as lost. Its last reply can arrive after the news.
pub const LOSS_GRACE: Duration = ms(250);
/// How long after sending a goal a second server that answers nothing is waited for. A killed server stays in the
/// graph until its lease runs out. If it does accept later, its status gives the goal away.
pub const SECOND_SERVER: Duration = ms(1000);

/// When a cancel or a request for a result is first repeated. The period then doubles.
pub const FIRST_REPEAT: Duration = ms(100);
/// The longest period between two cancels.
pub const SLOWEST_CANCEL: Duration = ms(1000);
/// How long an unanswered repeat keeps its place in the window, and so keeps other goals' cancels waiting.
pub const REPEAT_HOLD: Duration = ms(50);
/// How long a cancel goes unanswered before its server counts as silent. A healthy one answers in milliseconds.
pub const SILENCE: Duration = ms(500);
/// How long a cancelled goal's result is awaited after its terminal status. A server may still be cleaning up.
pub const CANCELED_RESULT: Duration = ms(50);

/// How long servers must keep denying an accepted goal. rclcpp accepts a goal a moment before it knows it.
pub const DENIAL_SPAN: Duration = ms(250);
/// How long a goal that its server does not seem to run is still reported. A server that is still deciding denies a
/// goal just as one that has dropped it does.
pub const UNCONFIRMED_SPAN: Duration = ms(30_000);
/// How long a Nav2 server is left alone after a goal. It parks a goal that arrives while its thread is ending, until
/// yet another goal comes. Nav2's own client takes about this long.
pub const NAV2_HANDOVER: Duration = ms(20);
/// How long that thread may take to end on a loaded machine.
pub const NAV2_PARKING: Duration = ms(1000);

/// The least time between two feedback messages that are passed on. Of those in between, the last one counts.
pub const FEEDBACK_PERIOD: Duration = ms(5);
/// The least time between two notes that differ only in their feedback.
pub const NOTE_PERIOD: Duration = ms(200);

/// A status can be older than the result that ended a goal. One that is not corrected in this time is true.
pub const STALE_STATUS: Duration = ms(250);
/// How long a remote process has to show that it is alive. A new participant never hears a dead one.
pub const REMOTE_PROCESS: Duration = ms(1500);
/// How long each newly seen server is watched for orphans. A dead process's goal may still be in its queue.
pub const ORPHAN_WATCH: Duration = ms(30_000);
/// When a search asks a silent server again. The period then triples, since a busy server queues only ten cancels.
pub const FIRST_ASKING: Duration = ms(1000);
/// How often the graph is searched for new servers, once discovery is over.
pub const SEARCH_PERIOD: Duration = ms(1000);
/// The same for a graph that has not changed for this long, in case the news of a change was lost.
pub const QUIET_SEARCH_PERIOD: Duration = ms(5000);

/// The time after `span`, however long that is.
pub fn after(start: Instant, span: Duration) -> Instant {
    start + span.min(Duration::from_secs(u32::MAX.into()))
}

pub fn seconds(span: Duration) -> String {
    format!("{} s", span.as_secs_f64())
}
