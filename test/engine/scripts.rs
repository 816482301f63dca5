//! The script language, where it goes beyond the corpus.

mod in_trees;
mod limits;

use bt_exec::Value;
use bt_exec::blackboard::{Blackboard, Scope, Uses};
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

/// Asserts that each expression gives the value that is shown as the text beside it.
#[track_caller]
fn assert_gives(cases: &[(&str, &str)]) {
    for (code, shown) in cases {
        let (before, last) = code.rsplit_once("; ").unwrap_or(("0", code));
        let value = evaluate(&format!("{before}; out := {last}"));
        assert_eq!(value.map(|value| value.to_string()).as_deref(), Ok(*shown), "{code}");
    }
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (code, cause) in cases {
        let error = evaluate(&format!("out := 0; {code}")).expect_err(code);
        assert!(error.contains(cause), "{code}: {error}");
    }
}

#[test]
fn lists_records_and_their_operators() {
    assert_gives(&[
        (r#"[1, "it's", [2.5], {x: 1, 'a b': 2},]"#, r#"[1, "it's", [2.5], {x: 1, a b: 2}]"#),
        ("name := 'b'; {a: 1, b: 2}[name]", "2"),
        ("{'3': 'three'}[1 + 2]", "three"),
        ("[1] + [2] + []", "[1, 2]"),
        ("[7 % 3, -1 % 3, 5.5 % 2, 2 + 7 % 4 * 2]", "[1, 2, 1.5, 8]"),
        ("[[1, {a: 2, b: 3}] == [1.0, {b: 3, a: 2}], [1] == [1, 2], {a: 1} != {a: 'x'}]", "[1, 0, 1]"),
    ]);
    assert_refused(&[
        ("[1] + 2", "expected a list"),
        ("[1] < [2]", "expected a number"),
        ("{a: 1, a: 2}", "syntax: the field `a` is given twice"),
        ("[1 2]", "syntax: expected `,` or `]`"),
    ]);
}

#[test]
fn changing_a_part_changes_no_copy() {
    assert_gives(&[
        ("a := {p: [1, 2]}; b := a; b.p[1] = 5; b.p[0] += 1; [a, b]", "[{p: [1, 2]}, {p: [2, 5]}]"),
        ("a := [1]; b := a; a = a + [2]; a += a; [a, b]", "[[1, 2, 1, 2], [1]]"),
        ("t := {}; k := 'cup'; t[k] = 1; t.box := 2; t", "{cup: 1, box: 2}"),
        ("job.goal.x := 1; job", "{goal: {x: 1}}"),
        (
            "p := pose(0, 0, 0); p.position.x = '2'; p.orientation.yaw = 1; [p.position.x, round(yaw(p) * 1e6)]",
            "[2, 1000000]",
        ),
    ]);
    assert_refused(&[
        ("scan.vaild = 0", "no field `vaild`; did you mean `valid`?"),
        ("scan.ranges[2] = 0", "index 2 is outside a list of 2"),
        ("out.x := 1", "an integer has no field `x`"),
        ("p := pose(0, 0, 0); p.x := 1", "geometry_msgs/msg/Pose has no field `x`"),
        ("p := pose(0, 0, 0); p.position.x = 'far'", "expected a number"),
        ("map([1], x -> out = x)", "syntax: nothing can be assigned after `->`"),
    ]);
}

#[test]
fn logic_skips_a_right_side_that_assigns_nothing() {
    assert_gives(&[
        ("[0 && nothing, 1 || scan.ranges[9], len([]) > 0 && [][0]]", "[0, 1, 0]"),
        ("a := 0; 0 && 1 + (a = 2); a", "2"),
    ]);
}

#[test]
fn nan_is_neither_true_nor_false() {
    assert_gives(&[
        ("n := 0 / 0; [!n, !!n, n && 1, n || 0, n && 0, n || 1]", "[NaN, NaN, NaN, NaN, 0, 1]"),
        (
            "n := 0 / 0; [min([1, n]), max(n, 1), any([0, n]), all([1, n]), filter([n, 1], x -> x)]",
            "[NaN, NaN, NaN, NaN, [1]]",
        ),
        (
            "l := [0 / 0, 2, 1]; [sort_by(l, x -> x), min_by(l, x -> x), max_by(l, x -> x)]",
            "[[1, 2, NaN], 1, 2]",
        ),
    ]);
    assert_refused(&[("0 / 0 ? 1 : 2", "is NaN"), ("pose(0 / 0, 0, 0)", "a finite number")]);
}

#[test]
fn functions_of_numbers_lists_and_text() {
    assert_gives(&[
        (
            "[abs(-2), min(3, 1, 2), max([1, 4]), clamp(5, 0, 1), sqrt(9), pow(2, 3), hypot(3, 4)]",
            "[2, 1, 4, 1, 3, 8, 5]",
        ),
        ("floor(-1.5) .. ' ' .. ceil(1.2) .. ' ' .. round(2.5)", "-2 2 3"),
        (
            "map([asin(1), acos(0.5), atan2(1, -1), wrap_angle(radians(370)), wrap_angle(-pi)], a -> round(degrees(a)))",
            "[90, 60, 135, 10, 180]",
        ),
        ("sin(pi / 6) == 0.5 && cos(pi()) == -1 && tan(pi / 4) == 1", "1"),
        ("[len([1, 2]), len('né'), len({a: 1}), sum([]), sum(scan.poses, p -> p.x)]", "[2, 2, 1, 0, 7]"),
        (
            "[contains([1, 'a'], 'a'), contains([[1]], [2]), contains('dock', 'oc'), contains(scan, 'valid')]",
            "[1, 0, 1, 1]",
        ),
        (
            "l := [1, 2, 3]; [slice(l, 1), slice(l, 0, -1), slice(l, 2, 1), slice(l, -9, 9), slice('größe', 2, 4)]",
            r#"[[2, 3], [1, 2], [], [1, 2, 3], "öß"]"#,
        ),
        ("reverse(keys({a: 1, b: 2}))", r#"["b", "a"]"#),
        ("x := 10; map([1, 2], a -> map([x], x -> a + x))", "[[11], [12]]"),
        ("[any([], x -> 1), all([], x -> 0), any([1, 2], x -> x > 1), all([1, 0])]", "[0, 1, 1, 0]"),
        (
            "l := ['bb', 'c', 'aa']; [sort_by(l, s -> s), sort_by(l, s -> len(s)), max_by(l, s -> len(s))]",
            r#"[["aa", "bb", "c"], ["c", "bb", "aa"], "bb"]"#,
        ),
        ("format('{} of {}: {:.2f} {{}} {}', 1 + 1, 2.5, pi, ['a'])", r#"2 of 2.5: 3.14 {} ["a"]"#),
        (
            "[split('a,,b', ','), split('', ','), join([1.0, 'x'], '-'), number(' 2.5')]",
            r#"[["a", "", "b"], [], "1-x", 2.5]"#,
        ),
        (
            "[exists(scan), exists(nothing), exists('scan'), exists(scan.ranges[2]), exists(nothing.x)]",
            "[1, 0, 1, 0, 0]",
        ),
    ]);
    assert_refused(&[
        ("max_by([], x -> x)", "`max_by`: the list is empty"),
        ("clamp(1, 2, 0)", "no number lies from 2 up to 0"),
        ("number('3abc')", "`number`: expected a number"),
        ("lenn([])", "syntax: there is no function `lenn`; did you mean `len`?"),
        ("pose(1, 2)", "syntax: `pose` cannot take 2 arguments; write `pose(x, y, yaw)` or"),
        ("now(1)", "syntax: `now` cannot take 1 argument;"),
        ("map([1], 2)", "syntax: expected `item -> ...`"),
        ("abs(x -> x)", "syntax: `->` belongs in"),
        ("format('{} {}', 1)", "syntax: the template has 2 `{}`"),
        ("exists(1 + a)", "syntax: `exists` takes one key"),
    ]);
}

#[test]
fn an_entry_may_be_named_like_a_function_or_pi() {
    assert_gives(&[("pi := 3; len := 2; max := 1; [pi, len, max(max, len), floor(pi())]", "[3, 2, 2, 3]")]);
}

#[test]
fn poses() {
    for condition in [
        "compose(pose(1, 2, pi / 2), pose(3, 0, pi / 2)) == pose(1, 5, pi)",
        "compose(pose(0, 0, 0, pi / 2, 0, pi / 2), {y: 1, z: 2}) == {x: 2, y: 0, z: 1}",
        "p := pose(1, 2, 3, 0.4, 0.5, 0.6); compose(p, inverse(p)) == pose(0, 0, 0) && yaw(p) == 0.6",
        "pose(0, 0, 1).orientation.yaw == 1 && yaw({orientation: {yaw: 2}}) == 2",
        "distance(stamped(pose(3, 4, 0), 'map'), {x: 0}) == 5",
        "compose(stamped(pose(1, 0, 0), 'map'), pose(1, 0, 0)) == stamped(pose(2, 0, 0), 'map')",
        "path_length({poses: [pose(0, 0, 0), pose(3, 4, 0), pose(3, 0, 0)]}) == 9 && path_length([]) == 0",
        "t := {header: {frame_id: 'map'}, child_frame_id: 'base', transform: {translation: {x: 1}}};
         compose(t, stamped({x: 1}, 'base')).point.x == 2 && inverse(t).header.frame_id == 'base'",
    ] {
        let (before, last) = condition.rsplit_once(';').unwrap_or(("0", condition));
        assert_eq!(evaluate(&format!("{before}; out := {last}")), Ok(1.0.into()), "{condition}");
    }
    for call in ["distance(a, b)", "compose(a, b)", "path_length([a, b])", "stamped(a, 'odom')"] {
        let code = format!("a := stamped(pose(0, 0, 0), 'map'); b := stamped(pose(0, 0, 0), 'odom'); {call}");
        assert_refused(&[(&code, "the frames `map` and `odom` differ")]);
    }
    assert_refused(&[("distance(scan, scan)", "expected a pose"), ("yaw({x: 1})", "a pose or a quaternion")]);
}

#[test]
fn a_script_tells_whether_it_uses_the_clock_or_random_numbers() {
    for (code, clock, random) in
        [("now := random", false, false), ("0 && now()", true, false), ("random()", false, true)]
    {
        let script = Script::compile(&code.into(), &mut (&mut Blackboard::default(), Scope::ROOT)).unwrap();
        assert_eq!(script.uses(), Uses { clock, random }, "{code}");
    }
}
