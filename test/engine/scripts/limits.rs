//! No script can hold up a stop, and large lists still fit.

use super::evaluate;
use crate::support::sim;

/// Gives `l` the 100,000 integers from 0.
fn long_list() -> String {
    format!("l := [{}];", (0..100_000).map(|item| item.to_string()).collect::<Vec<_>>().join(","))
}

#[test]
fn a_hundred_thousand_items_can_be_mapped_filtered_sorted_and_measured() {
    let code = "path := map(l, x -> stamped(pose(x, 0, 0), 'map'))";
    let tree = format!(
        r#"<Sequence><Script code="{}"/><Script code="{code}"/>
        <Script code="path = path + [path[0]]; l = sort_by(filter(map(l, x -> x * 2), x -> x % 4), x -> -x)"/>
        <ScriptCondition code="path_length(path) == 199998 && len(l) == 50000 && l[0] == 199998"/></Sequence>"#,
        long_list()
    );
    assert_eq!(sim(&tree, "{}").tick().unwrap(), bt_exec::Status::Success);
}

/// Were each append a copy, the steps would run out.
#[test]
fn appending_does_not_copy() {
    let appends = "l = l + [1]; l += [2]; l[0] = 3; job.l = job.l + [4];".repeat(500);
    let code = format!("{} job := {{l: l}}; {appends} out := len(l) + len(job.l)", long_list());
    assert_eq!(evaluate(&code), Ok(201_500.0.into()));
}

#[test]
fn work_is_bounded_in_every_form() {
    let text = format!("s := 'x'; {} t := s + '';", "s += s;".repeat(22));
    let shared = (0..40).fold("a == a".to_owned(), |inner, _| format!("any([[a, a]], a -> {inner})"));
    for code in [
        "any(l, a -> any(l, b -> any(l, c -> 0)))".to_owned(),
        "map(l, a -> l + l)".into(),
        "map(l, a -> contains(l, -1))".into(),
        "map(l, a -> reverse(l))".into(),
        "map(l, a -> join(l, ''))".into(),
        format!("{text} map(l, a -> s == t)"),
        format!("{text} map(l, a -> s .. a)"),
        format!("{text} sort_by(map(slice(l, 0, 30), a -> s), a -> a)"),
        format!("a := 1; {shared}"),
        format!("a := 1; {}", shared.replace("a == a", "len(format('{}', a))")),
    ] {
        let error = evaluate(&format!("{} {code}", long_list())).unwrap_err();
        assert!(error.contains("limit of 10000000 steps"), "{code}: {error}");
    }
}

#[test]
fn no_loop_can_grow_a_value_without_bound() {
    for (step, cause) in [
        ("<Script code='l = l + l'/>", "limit of 4000000 values"),
        ("<Script code='l = [l, l]'/>", "limit of 4000000 values"),
        (
            "<Sequence><Script code='r.a := r'/><Script code='r.b := r'/></Sequence>",
            "limit of 10000000 steps",
        ),
        ("<Script code='l = [l]'/>", "deeper than the limit of 64"),
        ("<Script code='l[0] = l'/>", "deeper than the limit of 64"),
        ("<Script code='r = {a: r}'/>", "deeper than the limit of 64"),
        ("<SetBlackboard output_key='r.a' value='{r}'/>", "deeper than the limit of 64"),
    ] {
        let tree = format!(
            "<Sequence><Script code='l := [1]; r := {{a: 1}}'/><Repeat num_cycles='-1'>{step}</Repeat></Sequence>"
        );
        let mut sim = sim(&tree, "{}");
        let error = (0..100).find_map(|_| sim.tick().err()).expect(step);
        assert!(error.cause.contains(cause), "{step}: {error}");
    }
}

#[test]
fn a_string_cannot_grow_without_bound() {
    let error = evaluate(&format!("out := 'x'; {}", "out += out;".repeat(40))).unwrap_err();
    assert!(error.contains("grown past"), "{error}");
}

#[test]
fn nesting_is_refused_past_the_limit_in_every_form() {
    let forms: [fn(usize) -> String; 10] = [
        |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth)),
        |depth| format!("{}1", "-".repeat(depth)),
        |depth| format!("1{}", " + 1".repeat(depth)),
        |depth| format!("{}1", "a := ".repeat(depth)),
        |depth| format!("{}1", "0 ? 0 : ".repeat(depth)),
        |depth| format!("{}0{}", "0 * scan.ranges[".repeat(depth / 3), "]".repeat(depth / 3)),
        |depth| format!("len({}{})", "[".repeat(depth / 2 - 2), "]".repeat(depth / 2 - 2)),
        |depth| format!("len({}1{})", "{a: ".repeat(depth / 2 - 2), "}".repeat(depth / 2 - 2)),
        |depth| format!("{}1{}", "abs(".repeat(depth / 2), ")".repeat(depth / 2)),
        |depth| format!("{}1{}", "sum([1], x -> ".repeat(depth / 3), ")".repeat(depth / 3)),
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
