//! The node, with a decorator of its own: `<Backoff retries="3" seconds="0.5">`.

use std::time::Duration;

use bt_exec::tree::Input;
use bt_exec::{Behavior, Built, Children, Kind, Port, Registry, State, Status};
use bt_exec::{ThisNode, TickContext, TickResult};

/// Tries its child again when it fails, after a pause that starts at `seconds` and doubles each time.
struct Backoff {
    retries: Input<u32>,
    seconds: Input<Duration>,
    failures: u32,
    resume: Duration,
}

impl Behavior for Backoff {
    fn tick(&mut self, this: ThisNode, mut children: Children, cx: &mut TickContext) -> TickResult {
        if !this.was_running() {
            (self.failures, self.resume) = (0, cx.now());
        }
        if cx.now() >= self.resume {
            let status = children.tick_and_reset(0, cx)?;
            if status != Status::Failure || self.failures >= cx.read(this, &self.retries)? {
                return Ok(status);
            }
            self.resume = cx.now() + cx.read(this, &self.seconds)? * 2u32.saturating_pow(self.failures);
            self.failures += 1;
        }
        cx.wake_at(self.resume);
        Ok(Status::Running)
    }

    fn state(&mut self, state: &mut State) {
        if state.is_running() {
            state.field(&mut self.failures);
            state.timer(&mut self.resume);
        }
    }
}

fn nodes() -> Registry {
    let mut nodes = Registry::new();
    let ports = [Port::input::<u32>("retries"), Port::input::<Duration>("seconds").default("1")];
    nodes.add(Kind::decorator("Backoff", ports, |spec| {
        let (retries, seconds) = (spec.input("retries")?, spec.input("seconds")?);
        Ok(Built::parent(Backoff { retries, seconds, failures: 0, resume: Duration::ZERO }))
    }));
    nodes
}

fn main() -> std::process::ExitCode {
    bt_exec::cli::main(nodes())
}

#[test]
fn the_pause_doubles() {
    let xml = r#"<root BTCPP_format="4"><BehaviorTree><Backoff retries="3"><AlwaysFailure/></Backoff></BehaviorTree></root>"#;
    let mut tree = bt_exec::Loader::new(&nodes()).load(xml).unwrap().tree;
    let mut times = vec![Duration::ZERO];
    while tree.tick(times[times.len() - 1]).unwrap() == Status::Running {
        times.push(tree.wake_time().unwrap());
    }
    assert_eq!(times, [0, 1, 3, 7].map(Duration::from_secs));
}
