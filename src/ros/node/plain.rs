//! The role of the node `bt_exec`: it runs its one tree on `~/start`, at start-up, or for a served goal.

use std::sync::Arc;

use tracing::info;

use super::endpoints::Endpoints;
use super::mapping::ServedAction;
use super::mission::Mission;
use super::parameters::{self, Table};
use super::serve::Served;
use super::starter::Starter;
use super::{NodeRole, StartUpError, services};
use crate::ros::rcl;

pub struct Plain {
    name: String,
    mission: Mission,
    served: Option<Served>,
}

impl NodeRole for Plain {
    const NAME: &str = "bt_exec";
    const PARAMETERS: Table = parameters::EXECUTOR;

    fn new(
        endpoints: &mut Endpoints,
        companion: &rcl::Node,
        starter: Arc<Starter>,
    ) -> Result<Self, StartUpError> {
        let action = ServedAction::read(&starter.parameters.lock())?.map(Arc::new);
        let mission = Mission { starter, action: action.clone() };
        services::offer(endpoints, &mission)?;
        let served = action.map(|action| Served::start(action, companion, mission.clone())).transpose()?;
        Ok(Self { name: endpoints.name().full.clone(), mission, served })
    }

    /// Loading shows the tree's faults early, and connects its leaves.
    async fn work(&self) {
        let starter = &self.mission.starter;
        let parameters = starter.parameters.lock().clone();
        if parameters.flag("autostart") {
            // A refusal has been logged, or is due to a start or stop that came first.
            // A simulator that starts with the node may take any time to come up.
            if let Ok(mut permit) = starter.executor.admit()
                && permit.unless_stopped(starter.clock.started(&parameters)).await.is_ok()
            {
                let _ = self.mission.start(permit).await;
            }
        } else if let Some((action, choice)) =
            self.mission.action.as_ref().and_then(|action| Some((&action.name, action.choice.as_ref()?)))
        {
            let mut fault = None;
            // Viewers are shown the tree that is loaded last.
            for id in choice.trees.iter().rev() {
                if self.mission.load(&parameters, Some(id.clone()), Vec::new()).await.is_err() {
                    fault = starter.fault.lock().clone();
                }
            }
            match fault {
                None => info!("{} are loaded; send a goal to {action} to run one", choice.trees.join(", ")),
                fault => *starter.fault.lock() = fault,
            }
        } else if let Ok(loaded) = self.mission.load(&parameters, None, Vec::new()).await {
            info!("{} is loaded; call {}/start to run it", loaded.outline.tree_id, self.name);
        }
    }

    async fn close(&self) {
        futures::future::OptionFuture::from(self.served.as_ref().map(Served::close)).await;
    }
}
