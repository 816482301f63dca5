//! Parameter values from `-p` and `--params-file`.

use r2r::ParameterValue::{NotSet, StringArray};

use super::{Error, Parameters, Table};
use crate::ros::rcl::arguments::parameter_overrides;

/// The parameters of the node with the fully qualified name `node`. A later argument overrides an earlier one.
pub fn from_arguments(
    table: Table,
    arguments: &[String],
    node: &str,
    warn: impl Fn(&str),
) -> Result<Parameters, String> {
    let mut values = indexmap::IndexMap::new();
    let mut misplaced = None;
    // rcl groups values by node pattern, which loses their order, so it is given one argument at a time.
    for [option, operand] in parameter_arguments(arguments) {
        for given in
            parameter_overrides(&["--ros-args", option, operand]).map_err(|error| error.to_string())?
        {
            let (pattern, name) = (parts(&given.nodes), parts(node));
            if matches(&pattern, &name) {
                values.insert(given.name, given.value);
            } else if pattern.len() == 1 && pattern.last() == name.last() {
                misplaced = Some(pattern[0].to_owned());
            }
        }
    }
    if let Some(name) = misplaced {
        warn(&format!(
            "the parameters under `{name}` do not apply to {node}; write `/**/{name}` to match any namespace"
        ));
    }
    let mut parameters = Parameters::defaults(table);
    for (name, value) in values {
        // rcl gives no value for an empty list.
        let value = if value == NotSet { StringArray(Vec::new()) } else { value };
        match parameters.set(&name, &value) {
            // Other names may be meant for other nodes.
            Err(error @ Error::Unknown { .. }) if name.split('.').next() != Some("serve") => {
                warn(&error.to_string())
            }
            other => other.map_err(|error| error.to_string())?,
        }
    }
    Ok(parameters)
}

fn parameter_arguments(arguments: &[String]) -> Vec<[&str; 2]> {
    let mut found = Vec::new();
    let mut for_ros = false;
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(argument) = rest.next() {
        match argument {
            "--ros-args" => for_ros = true,
            "--" => for_ros = false,
            "-p" | "--param" | "--params-file" if for_ros => {
                found.extend(rest.next().map(|next| [argument, next]))
            }
            _ => {}
        }
    }
    found
}

fn parts(name: &str) -> Vec<&str> {
    name.split('/').filter(|part| !part.is_empty()).collect()
}

/// In a pattern, `*` stands for one part of a name and `**` for any number.
fn matches(pattern: &[&str], name: &[&str]) -> bool {
    match (pattern, name) {
        (["**", rest @ ..], _) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        ([wanted, pattern @ ..], [part, name @ ..]) => {
            (*wanted == "*" || wanted == part) && matches(pattern, name)
        }
        _ => pattern.is_empty() && name.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::{matches, parts};

    #[test]
    fn node_patterns_match_as_in_rclcpp() {
        let fits = |pattern| matches(&parts(pattern), &parts("/fleet/a/bt_exec"));
        for pattern in
            ["/**", "/**/bt_exec", "/fleet/**", "/*/*/bt_exec", "fleet/a/bt_exec", "/**/a/**/bt_exec"]
        {
            assert!(fits(pattern), "{pattern}");
        }
        for pattern in ["bt_exec", "/*", "/*/bt_exec", "/**/other", "/fleet/b/bt_exec", "/fleet/a"] {
            assert!(!fits(pattern), "{pattern}");
        }
    }
}
