//! Tells the crate which ROS 2 it is built for.

use std::env;

/// A few of rcl's functions are not in the bindings, so the compiler cannot check them against another release.
const KNOWN: [&str; 3] = ["humble", "jazzy", "lyrical"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(humble)");
    if env::var_os("CARGO_FEATURE_ROS").is_none() {
        return;
    }
    println!("cargo::rerun-if-env-changed=ROS_DISTRO");
    let distro = env::var("ROS_DISTRO").unwrap_or_default();
    if distro == "humble" {
        println!("cargo::rustc-cfg=humble");
    } else if !KNOWN.contains(&distro.as_str()) {
        println!("cargo::error=ROS_DISTRO is {distro:?}. Source one of these: {}.", KNOWN.join(", "));
    }
}
