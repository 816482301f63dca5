//! The commands that operate a running node. They are declared here, since a build without ROS must know them too.

/// What to ask of the node.
#[derive(clap::Subcommand)]
pub(crate) enum Operate {
    /// Start a running executor's tree
    Start,
    /// Stop the run, and wait until its goals have ended
    Stop,
    /// Pause the run, and wait until its goals have ended
    Pause,
    /// Go on with a paused run
    Resume,
    /// Run until the next leaf would start, and pause there
    Step,
    /// Print the run's state and its running leaves
    Status,
    /// Pause before a node starts, in this run and later ones. Without a node, list the breakpoints
    Break {
        /// Remove the breakpoints on these nodes, or all of them
        #[arg(long)]
        clear: bool,
        /// A node's name, ID or path
        nodes: Vec<String>,
    },
    /// End a leaf's goal, and make the leaf give this result once
    Force {
        /// Its name, ID or path
        leaf: String,
        /// `none` takes back a result that has not been given yet
        #[arg(value_parser = ["success", "failure", "none"], ignore_case = true)]
        result: String,
    },
    /// Print an entry of the blackboard in YAML, or all entries
    Get {
        /// A key or a part of one, such as `found[0].score` or `Fetch/grasp`
        key: Option<String>,
    },
    /// Write an entry of the blackboard
    Set {
        /// A key or a part of one
        key: String,
        /// The value, in YAML
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
}
