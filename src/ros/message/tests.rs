use std::time::Duration;

use super::*;
use crate::blackboard::Value;
use crate::ros::rcl::Native;

const NOW: Duration = Duration::new(12, 34);

fn path(ty: &str, field: &str) -> Result<FieldPath> {
    FieldPath::parse(MessageType::load(ty).unwrap(), field)
}

/// Writes the literals in order.
fn build(ty: &str, fields: &[(&str, &str)]) -> Result<Native> {
    let mut message = Native::new(MessageType::load(ty).unwrap());
    for (field, text) in fields {
        let path = path(ty, field)?;
        path.write(&mut message, &path.literal(text)?, NOW)?;
    }
    Ok(message)
}

fn get(message: &Native, field: &str) -> Value {
    FieldPath::parse(message.ty(), field).unwrap().read(message.view()).unwrap()
}

fn stored(ty: &str, field: &str, text: &str) -> String {
    get(&build(ty, &[(field, text)]).unwrap(), field).to_string()
}

#[track_caller]
fn assert_refused(ty: &str, field: &str, text: &str, cause: &str) {
    let error = build(ty, &[(field, text)]).err().expect("it was accepted").to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn integers_take_their_whole_range_and_no_more() {
    let ranges: [(&str, i128, i128); 8] = [
        ("Int8", -128, 127),
        ("UInt8", 0, 255),
        ("Int16", -32768, 32767),
        ("UInt16", 0, 65535),
        ("Int32", i32::MIN.into(), i32::MAX.into()),
        ("UInt32", 0, u32::MAX.into()),
        ("Int64", i64::MIN.into(), i64::MAX.into()),
        ("UInt64", 0, u64::MAX.into()),
    ];
    for (name, min, max) in ranges {
        let ty = format!("std_msgs/{name}");
        for inside in [min, max].map(|limit| limit.to_string()) {
            assert_eq!(stored(&ty, "data", &inside), inside);
        }
        for outside in [(min - 1).to_string(), (max + 1).to_string(), "1.5".into(), "nan".into()] {
            assert_refused(&ty, "data", &outside, &format!("an integer from {min} to {max}"));
        }
    }
}

#[test]
fn scalars_are_read_in_their_usual_spellings() {
    for (ty, text, value) in [
        ("Int32", " 0x1F ", "31"),
        ("Int32", "1e3", "1000"),
        ("Int32", "010", "10"),
        ("Bool", "True", "true"),
        ("Bool", "0", "false"),
        ("Float64", "-.inf", "-inf"),
        ("Float32", "2", "2"),
        ("String", " 007 ", " 007 "),
    ] {
        assert_eq!(stored(&format!("std_msgs/{ty}"), "data", text), value);
    }
    assert_refused("std_msgs/Bool", "data", "2", "true or false");
    assert_refused("std_msgs/Float32", "data", "1e39", "within 3.4e38");
    assert_refused("std_msgs/Float64", "data", "1e999", "a number");
    assert_refused("std_msgs/Float64", "data", "", "a number");
    assert_refused("std_msgs/String", "data", "a\0b", "NUL");
}

#[test]
fn strings_in_a_list_stay_as_written() {
    assert_eq!(
        stored("sensor_msgs/JointState", "name", "[1.10, no, 'a, b', ~]"),
        r#"["1.10", "no", "a, b", "~"]"#
    );
}

#[test]
fn lengths_are_checked() {
    assert_refused("sensor_msgs/Imu", "orientation_covariance", "[1, 2]", "exactly 9 items, not 2");
    assert_refused("shape_msgs/SolidPrimitive", "dimensions", "[1, 2, 3, 4]", "at most 3 items, not 4");
    assert_refused("shape_msgs/SolidPrimitive", "dimensions[3]", "1", "from [0] to [2]");
    assert_refused(
        "type_description_interfaces/FieldType",
        "nested_type_name",
        &"é".repeat(128),
        "at most 255 bytes",
    );
}

#[test]
fn a_wrong_path_is_explained() {
    for (field, cause) in [
        ("poses[0].positon.x", "did you mean `position`?"),
        ("poses[0].q", "its fields are position, orientation"),
        ("poses.position", "as in `poses[0]`"),
        ("header[0]", "not a list"),
        ("header.frame_id.x", "has no fields"),
        ("poses[-1]", "takes an index"),
        ("poses[4000000000]", "takes an index"),
        ("header.", "has no field ``"),
    ] {
        assert_refused("geometry_msgs/PoseArray", field, "1", cause);
    }
}

#[test]
fn a_fault_in_a_literal_is_placed() {
    let ty = "geometry_msgs/PoseArray";
    assert_refused(
        ty,
        "poses",
        "[{}, {position: {x: far}}]",
        "at `[1].position.x`: `far` does not fit float64",
    );
    assert_refused(ty, "poses", "[{positon: {}}]", "did you mean `position`?");
    assert_refused(ty, "poses", "[{position: {x: 1, x: 2}}]", "given twice");
    assert_refused(ty, "poses", "[{", "cannot read");
    assert_refused(ty, "poses", "", "a list");
    assert_refused(ty, "header", "map", "a message");
    assert_refused(ty, "poses", &"[".repeat(1_000_000), "nested");
}

#[test]
fn yaml_past_its_limits_is_refused_in_a_literal_and_in_text_from_the_blackboard() {
    let path = FieldPath::parse(MessageType::load("std_msgs/Int32MultiArray").unwrap(), "data").unwrap();
    let aliases = format!("[&a [{}]{}]", "1,".repeat(2000), ",*a".repeat(2000));
    for (text, cause) in [(aliases, "larger than the limit"), ("[{a: ".repeat(2000), "nested deeper")] {
        assert!(path.literal(&text).unwrap_err().to_string().contains(cause));
        assert!(path.check(&text.as_str().into()).unwrap_err().to_string().contains(cause));
    }
    let long = format!("[{}]", "1,".repeat(10_000));
    assert_eq!(path.literal(&long).unwrap().length(), Some(10_000));
    assert!(path.check(&long.as_str().into()).unwrap_err().to_string().contains("limit of 16 KiB"));
}

#[test]
fn writing_an_item_keeps_the_others_and_fills_the_gap_with_defaults() {
    let message =
        build("nav_msgs/Path", &[("poses[0].header.frame_id", "a"), ("poses[2].header.frame_id", "c")])
            .unwrap();
    assert_eq!(get(&message, "poses[0].header.frame_id"), "a".into());
    assert_eq!(get(&message, "poses[1].pose.orientation.w"), 1.0.into());
    assert_eq!(get(&message, "poses[2].header.frame_id"), "c".into());
    let beyond = path("nav_msgs/Path", "poses[3]").unwrap().read(message.view());
    assert_eq!(beyond.unwrap_err().to_string(), "there is no item [3] in a list of 3");
}

#[test]
fn lists_of_numbers_and_strings_keep_their_items_as_they_grow() {
    for (ty, field, items, expected) in [
        ("test_msgs/UnboundedSequences", "int16_values", ["1", "3"], "[1, 0, 3]"),
        ("test_msgs/UnboundedSequences", "string_values", ["a", "c"], "[a, '', c]"),
        ("test_msgs/WStrings", "unbounded_sequence_of_wstrings", ["ä", "ç"], "[ä, '', ç]"),
    ] {
        let grown = build(ty, &[(&format!("{field}[0]"), items[0]), (&format!("{field}[2]"), items[1])]);
        assert_eq!(get(&grown.unwrap(), field), get(&build(ty, &[(field, expected)]).unwrap(), field));
    }
}

#[test]
fn times_are_given_in_seconds() {
    let duration = |text| stored("builtin_interfaces/Duration", "", text);
    assert_eq!(duration("1.5"), "{sec: 1, nanosec: 500000000}");
    assert_eq!(duration("-0.25"), "{sec: -1, nanosec: 750000000}");
    assert_eq!(duration("0.9999999999"), "{sec: 1, nanosec: 0}");
    assert_eq!(duration("{nanosec: 7}"), "{sec: 0, nanosec: 7}");
    assert_eq!(
        stored("std_msgs/Header", "", "{stamp: now}"),
        r#"{stamp: {sec: 12, nanosec: 34}, frame_id: ""}"#
    );
    assert_refused("builtin_interfaces/Duration", "", "now", "a number of seconds");
    assert_refused("builtin_interfaces/Duration", "", "3e9", "68 years");
    assert_refused("std_msgs/Header", "stamp", "-1", "`now`, or 0 to");
}

#[test]
fn a_quaternion_has_a_yaw() {
    for fields in [[("orientation.yaw", "-2.5")], [("orientation", "{yaw: -2.5}")]] {
        let pose = build("geometry_msgs/Pose", &fields).unwrap();
        assert_eq!(get(&pose, "orientation.z"), (-1.25_f64).sin().into());
        assert!(matches!(get(&pose, "orientation.yaw"), Value::Float(yaw) if (yaw + 2.5).abs() < 1e-12));
    }
    assert_refused("geometry_msgs/Pose", "orientation", "{yaw: 1, w: 1}", "either");
    assert_refused("geometry_msgs/Pose", "orientation.yaw", "nan", "finite");
}

#[test]
fn constants_can_be_named() {
    assert_eq!(stored("shape_msgs/SolidPrimitive", "type", "CYLINDER"), "3");
    assert_eq!(
        stored("sensor_msgs/NavSatFix", "status", "{status: STATUS_NO_FIX}"),
        "{status: -1, service: 0}"
    );
    assert_eq!(stored("std_msgs/Int8", "data", "action_msgs/msg/GoalStatus.STATUS_ABORTED"), "6");
    assert_refused("shape_msgs/SolidPrimitive", "type", "CILINDER", "did you mean `CYLINDER`?");
}

#[test]
fn a_message_survives_the_blackboard() {
    let text = "{header: {frame_id: é}, fields: [{name: x, count: 1}], data: [0, 255], is_dense: true}";
    let value = read(build("sensor_msgs/PointCloud2", &[("", text)]).unwrap().view());
    let mut copy = build("sensor_msgs/PointCloud2", &[]).unwrap();
    path("sensor_msgs/PointCloud2", "").unwrap().write(&mut copy, &value, NOW).unwrap();
    assert_eq!(read(copy.view()), value);
    assert_eq!(get(&copy, "data"), Value::Bytes(vec![0, 255].into()));
}

#[test]
fn a_message_fits_another_type_by_its_field_names() {
    let point = read(build("geometry_msgs/Point", &[("y", "2")]).unwrap().view());
    assert_eq!(path("geometry_msgs/Twist", "linear").unwrap().check(&point), Ok(()));
    assert!(path("geometry_msgs/Pose", "").unwrap().check(&point).is_err());
}

#[test]
fn a_list_of_poses_fits_a_list_of_goals() {
    let Ok(ty) = MessageType::load("nav_msgs/Goals") else {
        return eprintln!("skipped: this ROS has no nav_msgs/Goals");
    };
    let poses = get(&build("nav_msgs/Path", &[("poses[1].pose.position.x", "2")]).unwrap(), "poses");
    let mut goals = Native::new(ty);
    path(ty.name(), "").unwrap().write(&mut goals, &poses, NOW).unwrap();
    assert_eq!(get(&goals, "goals"), poses);
}

#[test]
fn an_empty_message_has_no_fields() {
    assert_eq!(stored("std_msgs/Empty", "", "{}"), "{}");
}

#[test]
fn a_summary_shows_that_it_is_cut() {
    let message = build("std_msgs/Int8MultiArray", &[("data[9999]", "1")]).unwrap();
    assert_eq!(summary(message.view().field(1), 10), "[0, 0, 0, …");
}

#[test]
fn a_selection_converts_only_what_it_names() {
    let odometry =
        build("nav_msgs/Odometry", &[("pose.pose.position.x", "2"), ("child_frame_id", "c")]).unwrap();
    let select = |paths: &[&str]| {
        Selection::new(odometry.ty(), paths).map(|selection| selection.read(odometry.view()).to_string())
    };
    assert_eq!(
        select(&["pose.pose.position.x", "child_frame_id", "pose.pose.orientation.yaw"]).unwrap(),
        r#"{pose: {pose: {position: {x: 2}, orientation: {yaw: 0}}}, child_frame_id: "c"}"#
    );
    assert_eq!(
        select(&["header.stamp.sec", "header.stamp"]).unwrap(),
        "{header: {stamp: {sec: 0, nanosec: 0}}}"
    );
    assert!(select(&["pose.covariance.length"]).unwrap().starts_with("{pose: {covariance: [0, 0,"));
    assert!(select(&["pose.pos"]).unwrap_err().to_string().contains("did you mean `pose`?"));
}

#[test]
fn a_list_may_be_joined_by_semicolons() {
    for (text, list) in [("0.1;0.2;0.3", "[0.1, 0.2, 0.3]"), (" 1; 2; ", "[1, 2]"), ("7", "[7]"), ("", "[]")]
    {
        assert_eq!(stored("std_msgs/Float64MultiArray", "data", text), list);
    }
    assert_eq!(stored("sensor_msgs/JointState", "name", "a: b;1.10;;#c"), r##"["a: b", "1.10", "", "#c"]"##);
    assert_eq!(stored("sensor_msgs/JointState", "name", "['a;b']"), r#"["a;b"]"#);
    assert_eq!(stored("std_msgs/String", "data", "a;b"), "a;b");
    assert_refused("std_msgs/Float64MultiArray", "data", "1;two", "at `[1]`: `two` does not fit");
    assert_refused("sensor_msgs/Imu", "orientation_covariance", "1;2", "a value is missing");
}

#[test]
fn poses_may_be_spelled_as_in_nav2() {
    let nine = "1500000000;map;1.5;2.0;0;0;0;0;1";
    let header = r#"{stamp: {sec: 1, nanosec: 500000000}, frame_id: "map"}"#;
    let pose = "{position: {x: 1.5, y: 2, z: 0}, orientation: {x: 0, y: 0, z: 0, w: 1}}";
    let stamped = format!("{{header: {header}, pose: {pose}}}");
    assert_eq!(stored("geometry_msgs/Pose", "position", "1;2;3"), "{x: 1, y: 2, z: 3}");
    assert_eq!(stored("geometry_msgs/Pose", "orientation", "0;0;1;0"), "{x: 0, y: 0, z: 1, w: 0}");
    assert_eq!(stored("geometry_msgs/PoseStamped", "", nine), stamped);
    assert_eq!(
        stored("nav_msgs/Path", "poses", &format!("{nine};{nine}")),
        format!("[{stamped}, {stamped}]")
    );
    assert_eq!(
        stored("nav_msgs/Path", "", &format!("1500000000;map;{nine}")),
        format!("{{header: {header}, poses: [{stamped}]}}")
    );
    assert_eq!(
        stored("std_msgs/Header", "", "now;odom"),
        r#"{stamp: {sec: 12, nanosec: 34}, frame_id: "odom"}"#
    );
    let json = r#"json:{"__type": "geometry_msgs::msg::Point", "x":1, "y":2.5}"#;
    assert_eq!(stored("geometry_msgs/Pose", "position", json), "{x: 1, y: 2.5, z: 0}");

    assert_refused("geometry_msgs/PoseStamped", "", "0;map;1;2;3", "`orientation`: `x`: a value is missing");
    assert_refused("geometry_msgs/Point", "", "1;2;3;4;5", "2 values too many");
    assert_refused("geometry_msgs/PoseStamped", "", "map;0;1;2;0;0;0;0;1", "a whole number of nanoseconds");
}

#[test]
fn text_from_the_blackboard_may_be_joined_by_semicolons() {
    let mut path_message = build("nav_msgs/Path", &[]).unwrap();
    let poses = path("nav_msgs/Path", "poses").unwrap();
    let nine = Value::from("0;map;1.5;2.0;0;0;0;0;1");
    for value in [nine.clone(), vec![nine].into()] {
        poses.write(&mut path_message, &value, NOW).unwrap();
        assert_eq!(get(&path_message, "poses[0].pose.position.x"), 1.5.into());
    }
    let refusal = poses.check(&"0;".repeat(10_000).into()).unwrap_err().to_string();
    assert!(refusal.contains("longer than 16 KiB"), "{refusal}");
}
