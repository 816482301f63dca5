//! What the node would load, given some parameter files. No graph is needed.

use std::sync::Arc;

use super::mapping::ServedAction;
use super::parameters;
use crate::catalog::Registry;
use crate::load::Loader;

/// The loader, the `tree` and the `tick_rate` that the node with the full name `node` would get from `files`.
pub fn read_parameter_files<'a>(
    registry: &'a Registry,
    files: &[String],
    node: &str,
    warn: impl Fn(&str),
) -> Result<(Loader<'a>, String, f64), String> {
    let options = files.iter().flat_map(|file| ["--params-file", file]);
    let arguments: Vec<_> = ["--ros-args"].into_iter().chain(options).map(String::from).collect();
    let parameters = parameters::from_arguments(parameters::EXECUTOR, &arguments, node, warn)?;
    let action = ServedAction::read(&parameters)?;
    let mut loader =
        parameters.loader(registry).main_tree(&parameters.text("main_tree")).caller(action.map(Arc::new));
    loader.timeouts.server = parameters.seconds("server_timeout");
    loader.timeouts.halt = parameters.seconds("halt_timeout");
    Ok((loader, parameters.text("tree"), parameters.number("tick_rate")))
}
