//! The script language, where it goes beyond the corpus.

use bt_exec::Value;
use bt_exec::blackboard::{Blackboard, Scope};
use bt_exec::script::Script;

/// The value of `out` after `code`, with a message in `scan`.
fn evaluate(code: &str) -> Result<Value, String> {
    let mut blackboard = Blackboard::default();
    let [scan, out] = ["scan", "out"].map(|key| blackboard.resolve(Scope::ROOT, key));
    let message = "{ranges: [0.5, 2.5], valid: true, header: {frame_id: laser}, poses: [{x: 7}]}";
    blackboard.set(scan, bt_exec::yaml::parse_value(message, 1000).unwrap()).unwrap();
    let script = Script::compile(&code.into(), &mut (&mut blackboard, Scope::ROOT))
        .map_err(|error| format!("syntax: {error}"))?;
    script.run(&mut blackboard).map_err(|error| error.to_string())?;
    Ok(blackboard.get(out).unwrap().clone())
}

#[test]
fn reads_fields_and_items() {
    for (code, value) in [
        ("out := scan.ranges[0] + scan.ranges[scan.ranges.length - 1]", Value::from(3.0)),
        ("out := scan.header.frame_id .. '!'", "laser!".into()),
        ("out := scan.poses[0].x", 7.into()),
        ("out := scan.valid && scan.header.frame_id == 'laser'", 1.0.into()),
        ("p := scan.poses[0]; out := p.x", 7.into()),
        ("größe := 2; out := größe", 2.into()),
    ] {
        assert_eq!(evaluate(code), Ok(value), "{code}");
    }
}

#[test]
fn any_number_is_a_condition() {
    assert_eq!(evaluate("out := 2 && -1"), Ok(1.0.into()));
    assert_eq!(evaluate("out := 'x' ? 1 : 2"), Ok(1.into()));
}

#[test]
fn errors_name_their_cause() {
    for (code, cause) in [
        ("out := scan.ranges[2]", "index 2 is outside a list of 2"),
        ("out := scan.ranges[-1]", "index -1 is outside"),
        ("out := scan.ranges[0.5]", "expected an integer"),
        ("out := scan.range", "has no field `range`"),
        ("out := scan + 1", "`scan`: expected a number, found a message"),
        ("out := 7; out = 0.5", "`out`: expected an integer, found a real number"),
        ("out := '3abc' == 3", "expected a number"),
        ("1 + out := 2", "syntax: only a key, or a field or item of one, can be assigned to"),
        ("a := 1 b := 0", "syntax: expected an operator or `;`, found `b`"),
        ("out := 99999999999999999999", "syntax: `99999999999999999999` is not a valid number"),
    ] {
        let error = evaluate(code).unwrap_err();
        assert!(error.contains(cause), "{code}: {error}");
    }
}

#[test]
fn a_string_cannot_grow_without_bound() {
    let error = evaluate(&format!("out := 'x'; {}", "out += out;".repeat(40))).unwrap_err();
    assert!(error.contains("grown past"), "{error}");
}

#[test]
fn nesting_is_refused_past_the_limit_in_every_form() {
    let forms: [fn(usize) -> String; 6] = [
        |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth)),
        |depth| format!("{}1", "-".repeat(depth)),
        |depth| format!("1{}", " + 1".repeat(depth)),
        |depth| format!("{}1", "a := ".repeat(depth)),
        |depth| format!("{}1", "0 ? 0 : ".repeat(depth)),
        |depth| format!("{}0{}", "0 * scan.ranges[".repeat(depth / 3), "]".repeat(depth / 3)),
    ];
    for form in forms {
        assert!(evaluate(&format!("out := {}", form(250))).is_ok(), "{}", form(3));
        assert!(
            evaluate(&format!("out := {}", form(100_000))).unwrap_err().contains("limit of 256"),
            "{}",
            form(3)
        );
    }
}
