//! The arguments that `check`, `sim` and `verify` share.

use clap::Args;

use crate::blackboard::{Text, Value};
use crate::catalog::Registry;
use crate::load::Loader;
use crate::text::printable;
use crate::yaml;

#[derive(Args)]
pub(super) struct TreeArguments {
    /// A path, package://pkg/path, or the XML itself
    #[arg(required_unless_present = "params_files")]
    tree: Option<String>,
    /// The tree to run, in place of the file's main_tree_to_execute
    #[arg(long, value_name = "ID")]
    main: Option<String>,
    /// A manifest (YAML) or a node model (XML)
    #[arg(long = "nodes", value_name = "FILE")]
    nodes: Vec<String>,
    /// A folder in which missing subtrees are looked up
    #[arg(long = "trees", value_name = "FOLDER")]
    trees: Vec<String>,
    /// An entry that the blackboard starts with; VALUE is YAML
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_entry)]
    entries: Vec<(Text, Value)>,
    /// A parameter file of the node; the other arguments override it or add to it
    #[arg(long = "params-file", value_name = "FILE")]
    params_files: Vec<String>,
    /// The full name of the node whose parameters to take from that file
    #[arg(long, value_name = "NAME", default_value = "/bt_exec", requires = "params_files")]
    node_name: String,
    /// Accept nodes that nothing declares, and take a missing subtree as a leaf
    #[arg(long)]
    allow_unknown: bool,
}

/// What the arguments and the parameter files ask for together.
pub(super) struct TreeRequest<'a> {
    pub loader: Loader<'a>,
    pub tree: String,
    pub tick_rate: Option<f64>,
}

impl TreeArguments {
    /// Those that a file of scenarios gives.
    pub fn of(subject: &crate::scenario::TestedTree) -> Self {
        Self {
            tree: subject.tree.clone(),
            main: subject.main.clone(),
            nodes: subject.nodes.clone(),
            trees: subject.trees.clone(),
            entries: Vec::new(),
            params_files: subject.params_files.clone(),
            node_name: subject.node_name.clone().unwrap_or("/bt_exec".into()),
            allow_unknown: subject.allow_unknown,
        }
    }

    /// As they can be typed into a shell.
    pub fn spelled(&self) -> String {
        let entries =
            Vec::from_iter(self.entries.iter().map(|(key, value)| format!("{key}={}", yaml::Flow(value))));
        let node_name = (self.node_name != "/bt_exec").then_some(&self.node_name);
        let options = [
            ("--main", self.main.as_slice()),
            ("--nodes", &self.nodes),
            ("--trees", &self.trees),
            ("--set", &entries),
            ("--params-file", &self.params_files),
            ("--node-name", node_name.map_or(&[], std::slice::from_ref)),
        ];
        let options =
            options.into_iter().flat_map(|(name, values)| values.iter().flat_map(move |value| [name, value]));
        let words = self
            .tree
            .as_deref()
            .into_iter()
            .chain(options)
            .chain(self.allow_unknown.then_some("--allow-unknown"));
        shlex::try_join(words).unwrap_or_default()
    }

    /// The error is ready to be printed.
    pub fn request<'a>(&self, registry: &'a Registry) -> Result<TreeRequest<'a>, String> {
        let (mut loader, mut tree, mut tick_rate) = (Loader::new(registry), String::new(), None);
        if !self.params_files.is_empty() {
            let warn = |warning: &str| eprintln!("warning: {}", printable(warning));
            let read = super::ros::read_parameter_files(registry, &self.params_files, &self.node_name, warn)
                .map_err(|cause| format!("error: {}", printable(&cause)))?;
            (loader, tree, tick_rate) = (read.0, read.1, Some(read.2));
            if self.tree.is_none() && self.main.is_none() && tree.trim().is_empty() {
                let node = printable(&self.node_name);
                return Err(format!("error: no parameter file gives {node} a `tree`; is --node-name right?"));
            }
        }
        let loader = (loader.main_tree(self.main.as_deref().unwrap_or_default()))
            .node_files(&self.nodes)
            .tree_folders(&self.trees)
            .entries(self.entries.clone())
            .allow_unknown(self.allow_unknown);
        Ok(TreeRequest { loader, tree: self.tree.clone().unwrap_or(tree), tick_rate })
    }
}

fn parse_entry(text: &str) -> Result<(Text, Value), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.into(), yaml::parse_value(value, yaml::LOAD_BYTES).map_err(|cause| cause.to_string())?))
}
