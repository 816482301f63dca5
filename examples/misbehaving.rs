//! The node, with leaves that break the rules. The tests use it to show that the node survives them.

use bt_exec::Registry;

fn main() -> std::process::ExitCode {
    let mut nodes = Registry::new();
    nodes.threaded("Panics", [], |_| panic!("the gripper is jammed"));
    nodes.instant("PanicsAtOnce", [], |_| panic!("the gripper is jammed"));
    nodes.threaded("IgnoresHalt", [], |_| {
        loop {
            std::thread::park();
        }
    });
    bt_exec::cli::main(nodes)
}
