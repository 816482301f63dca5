//! The tick thread: takes commands, and does one run after another.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::session::Session;
use super::{Command, Shared, StopReport};

pub(super) struct Driver {
    shared: Arc<Shared>,
    inbox: Receiver<Command>,
}

impl Driver {
    pub fn new(shared: Arc<Shared>, inbox: Receiver<Command>) -> Self {
        Self { shared, inbox }
    }

    pub fn serve(self) {
        // The latest run is kept while it has workers left, to go on reporting them.
        let mut previous: Option<Session> = None;
        let mut runs = 0;
        loop {
            previous.take_if(|session| session.run.crew.stragglers().is_empty());
            let patience = if previous.is_some() { Duration::from_millis(100) } else { Duration::MAX };
            let command = self.inbox.recv_timeout(patience);
            previous.iter_mut().for_each(Session::follow_up);
            match command {
                Ok(Command::Start(loaded, settings, ended)) => {
                    runs += 1;
                    let mut session = Session::new(&self.shared, runs, *loaded, settings, previous.take());
                    let last = session.perform();
                    // Under the lock, so that these are exactly the stops that came during the run.
                    let mut current = self.shared.current.lock();
                    let stops: Vec<_> = self.inbox.try_iter().collect();
                    *current = None;
                    self.shared.feed.publish(last.clone());
                    drop(current);
                    for command in stops {
                        if let Command::Stop(reply) = command {
                            let _ =
                                reply.send(StopReport { was_running: true, left: session.run.stragglers() });
                        }
                    }
                    let _ = ended.send(last);
                    previous = Some(session);
                }
                Ok(Command::Stop(reply)) => {
                    let left = previous.as_ref().map(|session| session.run.stragglers()).unwrap_or_default();
                    let _ = reply.send(StopReport { was_running: false, left });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}
