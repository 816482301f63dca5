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
    /// Loads the main tree afresh and runs it.
    pub async fn start(&self, permit: Permit) -> Result<Started, StartError> {
        self.start_tree(permit, None, Vec::new()).await
    }

    /// The same for the tree with the ID `chosen`, if there is one. `entries` override those of the parameters.
    pub async fn start_tree(
        &self,
        permit: Permit,
        chosen: Option<String>,
        entries: Vec<(Text, Value)>,
    ) -> Result<Started, StartError> {
        let parameters = self.starter.parameters.lock().clone();
        let period = Duration::from_secs_f64(parameters.number("tick_rate").recip());
        self.starter.start(permit, &parameters, period, self.load(&parameters, chosen, entries)).await
    }

    pub async fn load(
        &self,
        parameters: &Parameters,
        chosen: Option<String>,
        entries: Vec<(Text, Value)>,
    ) -> Result<Loaded, StartError> {
        let (tree, action) = (parameters.text("tree"), self.action.clone());
        let main_tree = chosen.unwrap_or_else(|| parameters.text("main_tree"));
        if tree.trim().is_empty() && (main_tree.is_empty() || parameters.texts("trees").is_empty()) {
            let other = if parameters.texts("trees").is_empty() { "" } else { " or `main_tree`" };
            return Err(self
                .starter
                .refuse(format!("there is no tree to run: set the parameter `tree`{other}")));
        }
        self.starter
            .load(parameters, tree, move |loader| {
                loader.main_tree(&main_tree).entries(entries).caller(action)
            })
            .await
    }
}
