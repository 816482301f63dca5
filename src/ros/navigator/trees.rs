//! The trees that are kept from one navigation to the next.

use std::sync::Arc;

use parking_lot::Mutex;

use super::actions::NavigateAction;
use super::parameters::entries;
use crate::blackboard::{Text, Value};
use crate::load::Loaded;
use crate::ros::node::parameters::Parameters;
use crate::ros::node::starter::{StartError, Starter};

pub const RECOVERIES: &str = "number_recoveries";

pub struct Trees {
    pub starter: Arc<Starter>,
    /// As of the node's `configure`.
    pub parameters: Parameters,
    /// For each action, its default tree and the latest other one, unless they are running.
    kept: Mutex<Vec<(&'static str, String, Loaded)>>,
}

impl Trees {
    pub fn new(starter: Arc<Starter>, parameters: Parameters) -> Self {
        Self { starter, parameters, kept: Mutex::default() }
    }

    pub fn default_of(&self, action: &NavigateAction) -> String {
        self.parameters.text(action.tree)
    }

    /// The entries that each goal starts with, beside its target.
    pub fn counters(&self) -> Vec<(Text, Value)> {
        let keys = self.parameters.texts("error_code_names").into_iter().chain([RECOVERIES.into()]);
        keys.map(|key| (key.into(), Value::Int(0))).collect()
    }

    /// A kept tree, or else a new one.
    pub async fn take(&self, action: &NavigateAction, tree: &str) -> Result<Loaded, StartError> {
        let is_wanted = |(name, path, _): &mut (_, String, _)| *name == action.name && path == tree;
        // It stays until the new one is there, and so do its subscriptions and clients.
        let kept = self.kept.lock().extract_if(.., is_wanted).next();
        match kept {
            Some((.., loaded)) if !self.parameters.flag("always_reload_bt_xml") => Ok(loaded),
            _ if tree.trim_start().starts_with('<') => {
                Err(self.starter.refuse("a tree must be named by the path of its file".into()))
            }
            _ => {
                let entries = [entries(&self.parameters), self.counters()].concat();
                let key = self.parameters.text(action.key).into();
                self.starter
                    .load(&self.parameters, tree.into(), |loader| {
                        loader.entries(entries).supplied_keys([key])
                    })
                    .await
            }
        }
    }

    /// The tree, ready to run for `target`.
    pub async fn prepare(
        &self,
        action: &NavigateAction,
        tree: &str,
        target: Value,
    ) -> Result<Loaded, StartError> {
        let mut loaded = self.take(action, tree).await?;
        let entries = self.counters().into_iter().chain([(self.parameters.text(action.key).into(), target)]);
        let entries = entries.map(|(key, value)| (key, Some(value)));
        // The last goal's path must not pass for this one's.
        for (key, value) in entries.chain([(self.parameters.text("path_blackboard_id").into(), None)]) {
            loaded.set(&key, value).map_err(|cause| self.starter.refuse(format!("{tree}: {cause}")))?;
        }
        Ok(loaded)
    }

    pub fn keep(&self, action: &NavigateAction, tree: String, loaded: Loaded) {
        let (default, mut kept) = (self.default_of(action), self.kept.lock());
        kept.retain(|(name, path, _)| *name != action.name || (*path == default) != (tree == default));
        kept.push((action.name, tree, loaded));
    }
}
