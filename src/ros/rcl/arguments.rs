//! What the ROS arguments of the command line ask for: parameter values and log levels.

use std::ffi::c_int;
use std::ptr;

use r2r::ParameterValue;
use r2r_rcl::*;

use super::{Context, Result, allocator, c_string, check, items, text};

/// A parameter's value from `-p` or a parameter file.
pub struct Override {
    /// The nodes that it is meant for, such as `/**/name`.
    pub nodes: String,
    /// The parameter.
    pub name: String,
    /// Its value.
    pub value: ParameterValue,
}

/// Parses a command line, and lists its parameter values. The error is rcl's complaint about an argument.
pub fn parameter_overrides(arguments: &[&str]) -> Result<Vec<Override>> {
    let owned = arguments.iter().map(|argument| c_string(argument)).collect::<Result<Vec<_>>>()?;
    let argv: Vec<_> = owned.iter().map(|argument| argument.as_ptr()).collect();
    let mut table = ptr::null_mut();
    // SAFETY: `argv` holds valid strings that outlive the call. `parsed` is finalised only after a successful
    // parse. `table` is our own copy, or null, and is freed after the last read of it.
    unsafe {
        let mut parsed = rcl_get_zero_initialized_arguments();
        check(rcl_parse_arguments(argv.len() as c_int, argv.as_ptr(), allocator(), &mut parsed))?;
        let copied = check(rcl_arguments_get_param_overrides(&parsed, &mut table));
        rcl_arguments_fini(&mut parsed);
        copied?;
        let Some(all) = table.as_ref() else { return Ok(Vec::new()) };
        let mut overrides = Vec::new();
        for (nodes, entry) in
            items(all.node_names, all.num_nodes).iter().zip(items(all.params, all.num_nodes))
        {
            let values = items(entry.parameter_values, entry.num_params);
            for (name, variant) in items(entry.parameter_names, entry.num_params).iter().zip(values) {
                overrides.push(Override { nodes: text(*nodes), name: text(*name), value: value(variant) });
            }
        }
        rcl_yaml_node_struct_fini(table);
        Ok(overrides)
    }
}

impl Context {
    /// The lowest severity that the arguments have `logger` log, as in `rcl_interfaces/msg/Log`.
    pub fn log_level(&self, logger: &str) -> i32 {
        const INFO: i32 = 20;
        // SAFETY: the levels are our own copy, and are freed after the last read of them.
        let (default, named) = unsafe {
            let mut levels = rcl_get_zero_initialized_log_levels();
            if check(rcl_arguments_get_log_levels(&(*self.0).global_arguments, &mut levels)).is_err() {
                return INFO;
            }
            let named = items(levels.logger_settings, levels.num_logger_settings).iter();
            let found = (
                levels.default_logger_level as i32,
                named.map(|one| (text(one.name), one.level as i32)).collect::<Vec<_>>(),
            );
            rcl_log_levels_fini(&mut levels);
            found
        };
        // A logger has the level of its nearest ancestor that has one.
        let ancestors =
            named.into_iter().filter(|(name, _)| format!("{logger}.").starts_with(&format!("{name}.")));
        let nearest = ancestors.max_by_key(|(name, _)| name.len()).map(|(_, level)| level);
        nearest.into_iter().chain([default]).find(|level| *level > 0).unwrap_or(INFO)
    }
}

/// False after `--disable-rosout-logs`.
pub fn rosout_enabled() -> bool {
    // SAFETY: this only reads a flag.
    unsafe { rcl_logging_rosout_enabled() }
}

/// # Safety
/// `variant` comes from a live `rcl_params_t`.
unsafe fn value(variant: &rcl_variant_t) -> ParameterValue {
    // SAFETY: each pointer of a variant is null or valid.
    unsafe {
        if let Some(value) = variant.bool_value.as_ref() {
            ParameterValue::Bool(*value)
        } else if let Some(value) = variant.integer_value.as_ref() {
            ParameterValue::Integer(*value)
        } else if let Some(value) = variant.double_value.as_ref() {
            ParameterValue::Double(*value)
        } else if !variant.string_value.is_null() {
            ParameterValue::String(text(variant.string_value))
        } else if let Some(array) = variant.byte_array_value.as_ref() {
            ParameterValue::ByteArray(items(array.values, array.size).to_vec())
        } else if let Some(array) = variant.bool_array_value.as_ref() {
            ParameterValue::BoolArray(items(array.values, array.size).to_vec())
        } else if let Some(array) = variant.integer_array_value.as_ref() {
            ParameterValue::IntegerArray(items(array.values, array.size).to_vec())
        } else if let Some(array) = variant.double_array_value.as_ref() {
            ParameterValue::DoubleArray(items(array.values, array.size).to_vec())
        } else if let Some(array) = variant.string_array_value.as_ref() {
            ParameterValue::StringArray(
                items(array.data, array.size).iter().map(|item| text(*item)).collect(),
            )
        } else {
            ParameterValue::NotSet
        }
    }
}
