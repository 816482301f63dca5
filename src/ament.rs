//! The packages of the sourced ROS installation.

use std::path::PathBuf;

/// The path that `name` stands for: itself, or the file of a ROS package for `package://pkg/path`.
pub fn locate(name: &str) -> Result<PathBuf, String> {
    match name.strip_prefix("package://").map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
        Some((package, path)) => Ok(share_folder(package)?.join(path.trim_start_matches('/'))),
        None => Ok(name.into()),
    }
}

/// The prefixes of the sourced ROS installation. An empty entry would mean the working directory, which is no part of it.
pub fn prefixes() -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .filter(|prefix| !prefix.as_os_str().is_empty())
        .collect::<Vec<_>>()
        .into_iter()
}

/// The share folder of an installed ROS package.
pub fn share_folder(package: &str) -> Result<PathBuf, String> {
    prefixes()
        .map(|prefix| prefix.join("share"))
        .find(|share| share.join("ament_index/resource_index/packages").join(package).is_file())
        .map(|share| share.join(package))
        .ok_or_else(|| {
            format!("the package `{package}` is not in AMENT_PREFIX_PATH; is its workspace sourced?")
        })
}
