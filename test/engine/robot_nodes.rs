//! LoadYaml, and what is known of the other nodes for a robot without ROS.

use crate::support::{Folder, assert_says, assert_trace, check, document};

/// What a rehearsal says of loading `file` in a tree that lies beside it.
fn load(content: &[u8], file: &str) -> String {
    let folder = Folder::new();
    folder.write("trees/data.yaml", content);
    let tree = format!(r#"<LoadYaml file="{file}" value="{{v}}"/>"#);
    let ran = folder.run(&["sim", &folder.write("trees/tree.xml", document(&tree))]);
    ran.out + &ran.err
}

#[test]
fn a_yaml_file_is_read_however_it_was_saved() {
    let clean = "# Regal\nA1: {x: 1.5, tags: [a, b]}\n";
    let utf16 = [0xff, 0xfe].into_iter().chain(clean.encode_utf16().flat_map(u16::to_le_bytes)).collect();
    let latin1 = [b"# T\xfcr\n", clean.as_bytes()].concat();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for content in [clean.into(), windows.into(), clean.replace('\n', "\r").into(), utf16, latin1] {
        let content: Vec<u8> = content;
        assert_says(&[load(&content, "data.yaml")], &[r#"SUCCESS  v = {A1: {x: 1.5, tags: ["a", "b"]}}"#]);
    }
}

#[test]
fn a_bad_yaml_file_is_reported_with_its_line() {
    for (content, file, says) in [
        (&b"a: 1\nb: 2\na: 3\n"[..], "data.yaml", "data.yaml:3: …`a`"),
        (b"a: 1\r\nb:\r\n", "data.yaml", "data.yaml:2: a value is missing"),
        (b"a: 1\nb: T\xfcr\n", "data.yaml", "data.yaml:2: this is not UTF-8"),
        (b"", "missing.yaml", "cannot read …trees/missing.yaml"),
        (b"", ".", "not a regular file"),
        (b"", "package://no_such_package/a.yaml", "`no_such_package` is not in AMENT_PREFIX_PATH"),
    ] {
        assert_says(&[load(content, file)], &[says]);
    }
}

#[test]
fn their_ports_are_checked() {
    let faults = check(
        r#"<Sequence>
        <Lifecycle node="a" state="activ"/>
        <SetParameter node="a" parameter="b"/>
        <LookupTransform target_frame="map" source_frame="base" time="-1"/>
        <TransformPose target_frame="map" pose="{x: 1, y: 2, yaw: 0}"/>
        </Sequence>"#,
    );
    assert_says(
        &faults,
        &[
            ":2:…unconfigured, inactive, active or finalized",
            ":3:…`value`",
            ":4:…a stamp",
            ":5:…a pose with a frame",
        ],
    );
}

#[test]
fn a_rehearsal_scripts_them_like_other_ros_leaves() {
    let tree = r#"<Sequence><LookupTransform target_frame="map" source_frame="base"/>
        <Lifecycle node="a" state="active"/><GetParameter node="a" parameter="b"/></Sequence>"#;
    assert_trace(tree, "'*': S", &["S LookupTransform:S Lifecycle:S GetParameter:S"]);
}

#[test]
fn the_types_of_a_lookup_are_followed() {
    let faults = check(
        r#"<Sequence><LookupTransform target_frame="map" source_frame="base" pose="{p}" transform="{t}"/>
        <ScriptCondition code="p.pose.position.x > t.transform.translation.x"/>
        <ScriptCondition code="p.position.x > 0"/>
        <ScriptCondition code="t.pose.position.x > 0"/></Sequence>"#,
    );
    assert_says(&faults, &[":3:…PoseStamped…`position`", ":4:…TransformStamped…`pose`"]);
}
