//! Launches and joins the workers of a run, by the halting rules.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::time::{Duration, Instant};

use super::job::Mailbox;
use super::mailbox::Phase;
use super::straggler::{Standing, Straggler};
use super::{Job, Wakeup, Work};
use crate::blackboard::Text;
use crate::tree::{NodeId, Outline};

/// What a leaf asks of the crew.
pub(crate) struct Request {
    node: NodeId,
    mailbox: Arc<Mailbox>,
    what: What,
}

enum What {
    Launch { work: Work, urgent: bool },
    Join { server: Option<Text>, halt_timeout: Option<Duration> },
}

impl Request {
    pub(super) fn launch(node: NodeId, mailbox: &Arc<Mailbox>, work: Work, urgent: bool) -> Self {
        Self { node, mailbox: mailbox.clone(), what: What::Launch { work, urgent } }
    }

    pub(super) fn halt(
        node: NodeId,
        mailbox: &Arc<Mailbox>,
        work: &Work,
        halt_timeout: Option<Duration>,
    ) -> Self {
        Self {
            node,
            mailbox: mailbox.clone(),
            what: What::Join { server: work.server.clone(), halt_timeout },
        }
    }
}

/// Work that a tick has started and that has not been launched.
struct Waiting {
    job: Job,
    work: Work,
    /// The worker that its note says it waits for.
    awaits: Option<NodeId>,
}

/// Owns a run's workers from the tick that starts them until they are joined. It lives on the tick thread.
pub(crate) struct Crew {
    outline: Arc<Outline>,
    /// `None` once it is known that no leaf can send any.
    requests: Option<Receiver<Request>>,
    wakeup: Wakeup,
    halt_timeout: Duration,
    waiting: Vec<Waiting>,
    stragglers: Vec<Straggler>,
    revision: u64,
}

impl Crew {
    pub fn new(
        outline: Arc<Outline>,
        requests: Receiver<Request>,
        wakeup: Wakeup,
        halt_timeout: Duration,
    ) -> Self {
        Self {
            outline,
            requests: Some(requests),
            wakeup,
            halt_timeout,
            waiting: Vec::new(),
            stragglers: Vec::new(),
            revision: 0,
        }
    }

    /// Takes over the workers that earlier runs left behind.
    pub fn inherit(&mut self, stragglers: Vec<Straggler>) {
        self.revision += 1;
        self.stragglers
            .extend(stragglers.into_iter().map(|straggler| Straggler { inherited: true, ..straggler }));
    }

    /// Gives up the workers that have not ended.
    pub fn bequeath(&mut self) -> Vec<Straggler> {
        std::mem::take(&mut self.stragglers)
    }

    pub fn stragglers(&self) -> &[Straggler] {
        &self.stragglers
    }

    /// A number that grows whenever the stragglers change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// When the first of the halting workers will count as stuck. `None` if none is halting.
    pub fn deadline(&self) -> Option<Instant> {
        let deadline = |straggler: &Straggler| match straggler.standing {
            Standing::Halting(deadline) => Some(deadline),
            _ => None,
        };
        self.stragglers.iter().filter_map(deadline).min()
    }

    /// Takes the leaves' requests, joins the workers that have ended, and launches what may be launched.
    /// It never blocks. Returns whether a worker was newly halted.
    #[inline]
    pub fn settle(&mut self) -> bool {
        (self.requests.is_some() || !self.stragglers.is_empty()) && self.attend()
    }

    fn attend(&mut self) -> bool {
        let mut halted = false;
        while let Some(requests) = &self.requests {
            match requests.try_recv() {
                Ok(request) => halted |= self.accept(request),
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => self.requests = None,
            }
        }
        if !self.stragglers.is_empty() {
            let now = Instant::now();
            self.stragglers.retain_mut(|straggler| {
                let (before, alive) = (straggler.standing, straggler.refresh(now));
                self.revision += u64::from(halted || !alive || straggler.standing != before);
                alive
            });
        }
        if !self.waiting.is_empty() {
            self.launch_waiting();
        }
        halted
    }

    fn accept(&mut self, Request { node, mailbox, what }: Request) -> bool {
        match what {
            What::Launch { work, urgent } => {
                let waiting =
                    Waiting { job: Job { mailbox, wakeup: self.wakeup.clone() }, work, awaits: None };
                if urgent {
                    waiting.launch()
                } else {
                    self.waiting.push(waiting)
                }
                false
            }
            What::Join { server, halt_timeout } => {
                let halt_timeout = halt_timeout.unwrap_or(self.halt_timeout);
                let (outline, standing) =
                    (self.outline.clone(), Standing::Halting(Instant::now() + halt_timeout));
                self.stragglers.push(Straggler {
                    outline,
                    node,
                    mailbox,
                    server,
                    halt_timeout,
                    standing,
                    inherited: false,
                });
                true
            }
        }
    }

    fn launch_waiting(&mut self) {
        let stuck: Vec<_> =
            self.stragglers.iter().filter(|other| other.standing == Standing::Stuck).collect();
        let halting = self.stragglers.iter().find(|other| other.is_halting());
        for mut waiting in std::mem::take(&mut self.waiting) {
            if let Some(stuck) = stuck.iter().find(|stuck| stuck.blocks(&waiting.work)) {
                waiting
                    .job
                    .conclude(Some(Phase::Ended), Err(format_args!("not launched, because {stuck}").into()));
            } else if let Some(halting) = halting {
                if waiting.awaits.replace(halting.node) != Some(halting.node) {
                    waiting.job.note(format!("waiting for {} to halt", halting.path()));
                }
                self.waiting.extend((!waiting.job.is_halted()).then_some(waiting));
            } else {
                waiting.launch();
            }
        }
    }
}

impl Waiting {
    fn launch(self) {
        if self.job.mailbox.launch() {
            if self.awaits.is_some() {
                self.job.mailbox.post(None, |report| report.note = None);
            }
            self.work.launch(self.job);
        }
    }
}
