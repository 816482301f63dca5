//! The command line: arguments and output.

mod check;
mod logged;
mod report;
mod ros;
mod sim;
mod test;
mod tick_log;
mod tree_arguments;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::catalog::Registry;
use crate::load::Loader;
use crate::operate::Operate;
use tree_arguments::TreeArguments;

/// Runs behavior trees on ROS 2. Without a command it is the node, which takes its parameters after --ros-args.
#[derive(Parser)]
#[command(version)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<CliCommand>,
}

#[derive(Subcommand)]
enum CliCommand {
    /// List every fault in a tree, and exit with 1 if there is one
    Check(TreeArguments),
    /// Run a tree on virtual time, with scripted leaves
    Sim(sim::SimArguments),
    /// Run the scenarios in YAML files, and exit with 1 unless all pass
    Test(test::TestArguments),
    /// Try every run of a tree, and prove or refute rules about it
    Verify(verify::VerifyArguments),
    /// Write the <TreeNodesModel> with which Groot2 can edit trees
    Model {
        /// Manifests whose nodes to include
        files: Vec<String>,
        /// The same as FILES
        #[arg(long = "nodes", value_name = "FILE")]
        nodes: Vec<String>,
        /// Write an XML Schema instead, with which text editors complete and validate trees
        #[arg(long)]
        xsd: bool,
    },
    /// Take the place of Nav2's bt_navigator, whose parameters follow --ros-args
    Navigator,
    /// Show a running executor's tree in the terminal
    Watch {
        /// The executor's node name [default: the one that is running]
        node: Option<String>,
    },
    #[command(flatten)]
    Operate(Operate),
    /// Cancel the goals that a dead executor has left running. The node has this done by itself when it crashes
    CancelOrphans {
        /// The executor's full node name
        #[arg(default_value = "/bt_exec")]
        node: String,
        /// How long DDS may take to find the servers
        #[arg(long, value_name = "SECONDS", default_value = "3.3", value_parser = sim::parse::<Duration>)]
        discovery_time: Duration,
        /// How late a server may accept a goal
        #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = sim::parse::<Duration>)]
        server_timeout: Duration,
        /// Stay until this action's server has answered, in case it is busy or frozen. May be repeated
        #[arg(long = "action", value_name = "NAME")]
        actions: Vec<String>,
    },
    /// Print a recorded run's failures, and each node's count and time
    Report(report::ReportArguments),
}

/// The whole of `bt_exec`, with the nodes of `registry`: the ROS node, or the command that the arguments name.
pub fn main(mut registry: Registry) -> ExitCode {
    registry.offer_library(crate::nav2::library());
    // ROS reads what follows `--ros-args` by itself.
    let node = Arg::new("executor")
        .long("node")
        .value_name("NAME")
        .default_value("/bt_exec")
        .help("The executor's node name");
    let command_line = CommandLine::command().mut_subcommands(|command| {
        if Operate::has_subcommand(command.get_name()) { command.arg(node.clone()) } else { command }
    });
    let matches =
        command_line.get_matches_from(std::env::args_os().take_while(|argument| argument != "--ros-args"));
    let arguments = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let result = match arguments.command {
        None => return ros::run(registry),
        Some(CliCommand::Navigator) => return ros::navigate(registry),
        Some(CliCommand::Watch { node }) => return ros::watch(node),
        Some(CliCommand::Operate(command)) => {
            let node = matches.subcommand().and_then(|(_, own)| own.get_one::<String>("executor"));
            return ros::operate(node.map_or("", String::as_str), command);
        }
        Some(CliCommand::CancelOrphans { node, discovery_time, server_timeout, actions }) => {
            return ros::cancel_orphans(&node, discovery_time, server_timeout, &actions);
        }
        Some(CliCommand::Check(arguments)) => check::main(&ros::with_type_checks(registry), &arguments),
        Some(CliCommand::Sim(arguments)) => sim::main(&ros::with_type_checks(registry), &arguments),
        Some(CliCommand::Test(arguments)) => test::main(&ros::with_type_checks(registry), &arguments),
        Some(CliCommand::Verify(arguments)) => {
            match verify::main(&ros::with_type_checks(registry), &arguments) {
                Ok(code) => return code,
                Err(cause) => Err(cause),
            }
        }
        Some(CliCommand::Model { files, nodes, xsd }) => {
            let loader = Loader::new(&registry).node_files(files).node_files(nodes);
            print(if xsd { loader.xsd() } else { loader.model() }.map_err(|faults| format!("{faults:#}")))
        }
        Some(CliCommand::Report(arguments)) => report::main(&arguments),
    };
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: cannot write the output: {cause}");
            ExitCode::FAILURE
        }
        _ => ExitCode::FAILURE,
    }
}

/// Prints a command's output or its error, and returns whether it succeeded.
fn print(result: Result<String, impl std::fmt::Display>) -> io::Result<bool> {
    match result {
        Ok(text) => writeln!(io::stdout(), "{}", text.trim_end()).map(|()| true),
        Err(cause) => writeln!(io::stderr(), "{cause}").map(|()| false),
    }
}
