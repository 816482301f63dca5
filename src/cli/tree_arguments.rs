//! The arguments that `check` and `sim` share.

use clap::Args;

use crate::blackboard::{Text, Value};
use crate::catalog::Registry;
use crate::load::Loader;
use crate::yaml;

#[derive(Args)]
pub(super) struct TreeArguments {
    /// A path, package://pkg/path, or the XML itself
    pub tree: String,
    /// The tree to run, in place of the file's main_tree_to_execute
    #[arg(long, value_name = "ID")]
    main: Option<String>,
    /// A manifest (YAML) or a node model (XML)
    #[arg(long = "nodes", value_name = "FILE")]
    nodes: Vec<String>,
    /// An entry that the blackboard starts with; VALUE is YAML
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_entry)]
    entries: Vec<(Text, Value)>,
}

impl TreeArguments {
    pub fn loader<'a>(&self, registry: &'a Registry) -> Loader<'a> {
        let loader = Loader::new(registry).main_tree(self.main.as_deref().unwrap_or_default());
        loader.node_files(&self.nodes).entries(self.entries.clone())
    }
}

fn parse_entry(text: &str) -> Result<(Text, Value), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.into(), yaml::parse_value(value, yaml::LOAD_BYTES).map_err(|cause| cause.to_string())?))
}
