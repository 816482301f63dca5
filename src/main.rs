//! The `bt_exec` binary.

fn main() -> std::process::ExitCode {
    bt_exec::cli::main(bt_exec::Registry::new())
}
