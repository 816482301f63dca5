//! What a rehearsal's Log leaves say.

use std::fmt::Debug;
use std::sync::mpsc::{self, Receiver, Sender};

use tracing::field::Field;
use tracing::subscriber::{self, DefaultGuard};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::catalog::LOG_TARGET;

/// Collects the messages of this thread's Log leaves for as long as it lives.
pub(super) struct Logged {
    lines: Receiver<String>,
    _subscribed: DefaultGuard,
}

impl Logged {
    pub fn collect() -> Self {
        let (sender, lines) = mpsc::channel();
        Self {
            lines,
            _subscribed: subscriber::set_default(tracing_subscriber::registry().with(Forward(sender))),
        }
    }

    /// Those since the last call, each with its level.
    pub fn take(&self) -> impl Iterator<Item = String> {
        self.lines.try_iter()
    }
}

struct Forward(Sender<String>);

impl<S: Subscriber> Layer<S> for Forward {
    fn on_event(&self, event: &Event, _: Context<S>) {
        if event.metadata().target() == LOG_TARGET {
            let level = event.metadata().level();
            event.record(&mut |_: &Field, text: &dyn Debug| drop(self.0.send(format!("[{level}] {text:?}"))));
        }
    }
}
