//! YAML, wherever it is read: its values, its positions and its limits.

use bt_exec::yaml::{DEPTH, LOAD_BYTES, TICK_BYTES, parse_value};
use bt_exec::{Loader, Registry, Run, Value};

use crate::support::{Folder, assert_says, check, document};

/// Lists that are short enough for any entry point, each with what its refusal says.
fn past_the_limits() -> [(String, &'static str); 5] {
    let levels = |count, uses| {
        let level = |n: usize| format!(", &a{} [{}]", n + 1, format!("*a{n}, ").repeat(uses));
        format!("[&a0 [1]{}]", (0..count).map(level).collect::<String>())
    };
    [
        (levels(30, 9), "aliases expanded, is larger than the limit"),
        (levels(100, 1), "nested deeper than the limit of 64"),
        ("[{a: ".repeat(2000) + &"}]".repeat(2000), "nested deeper than the limit of 64"),
        ("[".repeat(DEPTH + 1) + &"]".repeat(DEPTH + 1), "nested deeper than the limit of 64"),
        ("[&a [*a]]".into(), "inside its own anchor"),
    ]
}

#[test]
fn files_and_arguments_are_refused_past_the_limits() {
    for (text, cause) in past_the_limits() {
        let folder = Folder::new();
        folder.write("tree.xml", document("<AlwaysSuccess/>"));
        folder.write("bad.yaml", format!("# line 1\nA: {text}"));
        for (arguments, place) in [
            (["check", "tree.xml", "--nodes", "bad.yaml"], "bad.yaml:2:"),
            (["sim", "tree.xml", "--outcomes", "bad.yaml"], "bad.yaml:2:"),
            (["check", "tree.xml", "--set", &format!("a={text}")], "--set"),
        ] {
            let ran = folder.run(&arguments);
            assert_ne!(ran.code, 0);
            assert_says(&[ran.out + &ran.err], &[&format!("{place}…{cause}")]);
        }
    }
}

/// The error of the first tick of a Loop over `text` from the blackboard.
fn loop_error(text: &str) -> Option<String> {
    let tree = document(r#"<Loop queue="{text}"><AlwaysSuccess/></Loop>"#);
    let loaded = Loader::new(&Registry::new()).entries([("text".into(), text.into())]).load(&tree).unwrap();
    Run::new(loaded, Default::default()).tick(Default::default()).err().map(|error| error.cause.to_string())
}

#[test]
fn a_queue_is_refused_past_the_limits() {
    for (text, cause) in past_the_limits() {
        assert_says(&check(&format!(r#"<Loop queue="{text}"><AlwaysSuccess/></Loop>"#)), &[cause]);
        assert_says(&[loop_error(&text).unwrap()], &[cause]);
    }
}

#[test]
fn a_queue_from_the_blackboard_has_a_lower_limit_than_one_in_the_tree() {
    for text in [format!("[{}1]", "1,".repeat(TICK_BYTES / 2)), "1;".repeat(TICK_BYTES / 2 + 1)] {
        assert_says(&check(&format!(r#"<Loop queue="{text}"><AlwaysSuccess/></Loop>"#)), &[]);
        assert_says(&[loop_error(&text).unwrap()], &["limit of 16 KiB"]);
        assert_eq!(loop_error(&text.replacen("1,1,", "", 1).replacen("1;", "", 1)), None);
    }
}

#[test]
fn text_within_the_limits_is_read() {
    let read = |text: &str| parse_value(text, LOAD_BYTES);
    assert_eq!(read("[&a {x: 1}, *a]").unwrap(), read("- x: 1\n- x: 1").unwrap());
    assert!(read(&("[".repeat(DEPTH) + &"]".repeat(DEPTH))).is_ok());
    assert!(read(&"a".repeat(LOAD_BYTES + 1)).unwrap_err().message.contains("limit of 4096 KiB"));
    for (text, value) in [
        ("True", Value::Bool(true)),
        ("-12", Value::Int(-12)),
        ("0x1F", Value::Int(31)),
        ("18446744073709551615", Value::UInt(u64::MAX)),
        ("-1.5e3", Value::Float(-1500.0)),
        ("-.inf", Value::Float(f64::NEG_INFINITY)),
        ("'1'", "1".into()),
        ("!!str 1", "1".into()),
        ("007", "007".into()),
        ("no", "no".into()),
        ("nan", "nan".into()),
    ] {
        assert_eq!(read(text).unwrap(), value, "{text}");
    }
}

#[test]
fn an_error_is_placed_after_text_that_is_not_ascii() {
    let text = "# größer 日本\né: 'ü' # ñ\nb: |\n  日本\nc: [ö ö, \"ä\"]\nb: 1";
    let error = parse_value(text, LOAD_BYTES).unwrap_err();
    assert_eq!((&text[error.offset..], error.message.as_str()), ("b: 1", "`b` is given twice"));
}
