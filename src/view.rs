//! Viewers of a run: the live topics, recordings and their report, the terminal view and Groot2's protocol.
//!
//! They work from the executor's snapshots, so none can delay a tick. Those that run in the node are started
//! inside a tokio runtime.

mod calls;
mod capture;
mod decode;
mod encode;
mod format;
mod groot2;
mod live;
mod payload;
mod record;
mod report;
mod state;
mod task;
#[cfg(test)]
mod tests;
mod text;
mod watch;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use groot2::serve_groot2;
pub use live::{LiveTopics, OUTLINE_TOPIC, TICKS_TOPIC, publish_live};
pub use record::{RunFile, Storage, newest_recording, record};
pub use report::{report, report_calls, report_entry};
pub use task::ViewerTask;
pub use watch::{WatchInput, watch};

/// Why a viewer cannot do its work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A recording cannot be opened or read.
    #[error("{}: {cause}", path.display())]
    Read {
        /// The recording.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is damaged, of a newer version, or no recording.
    #[error("{}:{line}: {}", path.display(), crate::text::printable(cause))]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Counts from 1.
        line: usize,
        /// What is wrong there.
        cause: String,
    },
    /// A recording has no such node or entry, or a folder has no recording.
    #[error("{}: {}", path.display(), crate::text::printable(cause))]
    NotFound {
        /// The recording or the folder.
        path: PathBuf,
        /// What it lacks, and the nearest name that it has.
        cause: String,
    },
    /// The limit for one recording is zero, or above that for all of them.
    #[error("the limit for one recording must be above 0 and at most the limit for the folder")]
    Limits,
    /// Groot2's port cannot be opened.
    #[error("cannot serve Groot2 on {address}: {cause}")]
    Bind {
        /// The address asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// The signal for a file that is too large cannot be caught.
    #[error("cannot start the recorder: {0}")]
    Signal(io::Error),
    /// The terminal cannot be used.
    #[error("cannot use the terminal: {0}")]
    Terminal(io::Error),
}
