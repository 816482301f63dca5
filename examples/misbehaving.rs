//! The node, with leaves that break the rules. The tests use it to show that the node survives them.

use bt_exec::Registry;

/// As a panic's payload, it panics again in the code that has caught it.
struct Unruly;

impl Drop for Unruly {
    fn drop(&mut self) {
        panic!("the gripper is jammed");
    }
}

fn main() -> std::process::ExitCode {
    let mut nodes = Registry::new();
    nodes.threaded("Panics", [], |_| panic!("the gripper is jammed"));
    nodes.instant("PanicsAtOnce", [], |_| panic!("the gripper is jammed"));
    nodes.instant("PanicsTheTickThread", [], |_| std::panic::panic_any(Unruly));
    nodes.threaded("IgnoresHalt", [], |_| {
        loop {
            std::thread::park();
        }
    });
    bt_exec::cli::main(nodes)
}
