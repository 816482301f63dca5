//! Tests of everything that needs no ROS, through the library and the command line.

mod check;
mod commands;
mod conformance;
mod executor;
mod files;
mod finally;
mod folders;
mod format3;
mod interventions;
mod launches;
mod libraries;
mod limits;
mod manifests;
mod nav2;
mod nodes;
mod own_nodes;
#[cfg(feature = "ros")]
mod parameter_files;
mod properties;
mod python;
mod rehearsals;
mod reports;
mod robot_nodes;
mod rules;
mod saving;
mod scenarios;
mod scripts;
mod support;
mod templates;
mod tf;
#[cfg(feature = "ros")]
mod types;
mod verify;
mod workers;
mod xsd;
mod yaml;
