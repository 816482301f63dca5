//! The tree that the parameters name.

use std::sync::Arc;
use std::time::Duration;

use super::mapping::ServedAction;
use super::parameters::Parameters;
use super::starter::{StartError, Started, Starter};
use crate::blackboard::{Text, Value};
use crate::executor::Permit;
use crate::load::Loaded;

#[derive(Clone)]
pub struct Mission {
    pub starter: Arc<Starter>,
    pub action: Option<Arc<ServedAction>>,
}

impl Mission {
    /// Loads the tree afresh and runs it. `entries` override those of the parameters.
    pub async fn start(&self, permit: Permit, entries: Vec<(Text, Value)>) -> Result<Started, StartError> {
        let parameters = self.starter.parameters.lock().clone();
        let period = Duration::from_secs_f64(parameters.number("tick_rate").recip());
        self.starter.start(permit, &parameters, period, self.load(&parameters, entries)).await
    }

    pub async fn load(
        &self,
        parameters: &Parameters,
        entries: Vec<(Text, Value)>,
    ) -> Result<Loaded, StartError> {
        let (tree, main_tree, action) =
            (parameters.text("tree"), parameters.text("main_tree"), self.action.clone());
        if tree.trim().is_empty() {
            return Err(self.starter.refuse("there is no tree to run: set the parameter `tree`".into()));
        }
        self.starter
            .load(parameters, tree, move |loader| {
                loader.main_tree(&main_tree).entries(entries).caller(action)
            })
            .await
    }
}
