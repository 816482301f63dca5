//! ROS time: the system's, or that of `/clock`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use r2r::QosProfile;
use r2r::rosgraph_msgs::msg::Clock;

use super::endpoints::Endpoints;
use super::parameters::Parameters;
use crate::executor::SimClock;
use crate::ros::rcl;

/// How often a start looks whether `/clock` has been heard.
const LISTEN_PERIOD: Duration = Duration::from_millis(5);

#[derive(Clone, Default)]
pub struct RosClock {
    simulation: SimClock,
    simulated: Arc<AtomicBool>,
}

impl RosClock {
    /// Listens to `/clock` once `use_sim_time` has been set.
    pub fn new(endpoints: &mut Endpoints, parameters: &Arc<Mutex<Parameters>>) -> Self {
        let clock = Self::default();
        clock.choose(&parameters.lock());
        let (parameters, simulation) = (parameters.clone(), clock.simulation.clone());
        endpoints.subscribe_when(
            "/clock",
            move || parameters.lock().flag("use_sim_time"),
            QosProfile::default().best_effort().keep_last(1),
            move |Clock { clock }| {
                simulation.set(Duration::new(clock.sec.try_into().unwrap_or(0), clock.nanosec))
            },
        );
        clock
    }

    /// Follows `use_sim_time` from now on, and returns the clock for timer nodes if it is set.
    pub fn choose(&self, parameters: &Parameters) -> Option<SimClock> {
        let simulated = parameters.flag("use_sim_time");
        self.simulated.store(simulated, Ordering::Relaxed);
        simulated.then(|| self.simulation.clone())
    }

    /// Returns once timers can run. Until `/clock` is first heard, no Timeout would fire.
    pub async fn started(&self, parameters: &Parameters) {
        let is_missing = || parameters.flag("use_sim_time") && self.simulation.time().is_none();
        if is_missing() {
            tracing::info!("`use_sim_time` is set: the run waits for the first message on /clock");
        }
        while is_missing() {
            tokio::time::sleep(LISTEN_PERIOD).await;
        }
    }

    /// The ROS time of a moment that has just passed. Simulated time is zero until it is first heard.
    pub fn at(&self, moment: SystemTime) -> Duration {
        if self.simulated.load(Ordering::Relaxed) {
            self.simulation.time().unwrap_or_default()
        } else {
            moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
        }
    }

    pub fn now(&self) -> Duration {
        self.at(SystemTime::now())
    }

    pub fn reader(&self) -> rcl::Clock {
        let clock = self.clone();
        Arc::new(move || clock.now())
    }
}
