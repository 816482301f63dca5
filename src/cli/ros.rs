//! The commands that need ROS, and what a build without it does in their place.

use crate::catalog::Registry;
#[cfg(feature = "ros")]
pub(crate) use crate::ros::{cancel_orphans, navigate, operate, read_parameter_files, run, watch};
#[cfg(not(feature = "ros"))]
use std::process::ExitCode;

#[cfg(not(feature = "ros"))]
pub fn run(_: Registry) -> ExitCode {
    watch(None)
}

#[cfg(not(feature = "ros"))]
pub use run as navigate;

#[cfg(not(feature = "ros"))]
pub fn cancel_orphans(_: &str, _: std::time::Duration, _: std::time::Duration, _: &[String]) -> ExitCode {
    watch(None)
}

#[cfg(not(feature = "ros"))]
pub fn operate(_: &str, _: crate::operate::Operate) -> ExitCode {
    watch(None)
}

#[cfg(not(feature = "ros"))]
pub fn watch(_: Option<String>) -> ExitCode {
    eprintln!("error: this build has no ROS support; see --help for the commands that need none");
    ExitCode::FAILURE
}

#[cfg(not(feature = "ros"))]
pub fn read_parameter_files<'a>(
    _: &'a Registry,
    _: &[String],
    _: &str,
    _: impl Fn(&str),
) -> Result<(crate::load::Loader<'a>, String, f64), String> {
    Err("this build has no ROS support, which --params-file needs".into())
}

/// Has the ROS leaves checked against the installed interfaces, if ROS is sourced.
#[cfg_attr(not(feature = "ros"), expect(unused_mut))]
pub fn with_type_checks(mut registry: Registry) -> Registry {
    #[cfg(feature = "ros")]
    if crate::ament::prefixes().next().is_some() {
        crate::ros::register_checks(&mut registry);
    }
    registry
}
