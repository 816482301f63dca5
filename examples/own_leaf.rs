//! The node, with a threaded action of its own.
//!
//!     cargo run --example own_leaf -- --ros-args -p autostart:=true -p tree:=examples/own_leaf.xml

use std::time::Duration;

use bt_exec::{Port, Registry};

fn main() -> std::process::ExitCode {
    let mut nodes = Registry::new();
    let ports = [Port::input::<u32>("degrees"), Port::output::<u32>("reached")];
    nodes.threaded("WarmUp", ports, |call| {
        for degrees in 20..=call.get("degrees")? {
            // A halt ends the wait at once, and whatever is returned after it is discarded.
            if call.wait_for_halt(Duration::from_millis(50)) {
                break;
            }
            call.progress("reached", degrees)?;
        }
        Ok(())
    });
    bt_exec::cli::main(nodes)
}
