//! The commands that need ROS, and what a build without it does in their place.

use super::{ExitCode, Registry};

pub fn run(_: Registry) -> ExitCode {
    watch(None)
}

pub fn watch(_: Option<String>) -> ExitCode {
    eprintln!("error: this build has no ROS support; see --help for the commands that need none");
    ExitCode::FAILURE
}

pub fn with_type_checks(registry: Registry) -> Registry {
    registry
}
