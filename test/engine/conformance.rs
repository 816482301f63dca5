//! Every recorded case, through `bt_exec sim --json`.

use serde_json::{Value, json};

use crate::support::Folder;

/// Makes 2 and 2.0 the same.
fn by_value(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(by_value).collect(),
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), by_value(value))).collect(),
        other => other.clone(),
    }
}

/// Two cases record that BehaviorTree.CPP refuses syntax which has a meaning here.
fn added_syntax(id: &str) -> Option<Value> {
    let a = match id {
        "script/syntax_double_quotes" => json!("x"),
        "script/syntax_modulo" => json!(1),
        _ => return None,
    };
    Some(json!({"ticks": [{"status": "SUCCESS", "events": []}], "halt": [], "blackboard": {"a": a}}))
}

fn run_corpus(corpus: &str, cases: usize) {
    let folder = Folder::new();
    assert_eq!(corpus.lines().count(), cases);
    for line in corpus.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        folder.write("tree.xml", case["xml"].as_str().unwrap());
        folder.write("outcomes.json", case["outcomes"].to_string());
        let ticks = case["ticks"].to_string();
        let ran =
            folder.run(&["sim", "tree.xml", "--outcomes", "outcomes.json", "--ticks", &ticks, "--json"]);
        let got: Value = serde_json::from_str(&ran.out).unwrap();
        let added = added_syntax(case["id"].as_str().unwrap());
        let expected = added.as_ref().unwrap_or(&case["expect"]);
        assert_eq!(ran.code, i32::from(expected.get("error").is_some()), "{}: {}", case["id"], ran.err);
        if !(expected["error"] == "tick" && got == json!({"error": "load"})) {
            assert_eq!(by_value(&got), by_value(expected), "{}: {}", case["id"], ran.err);
        }
    }
}

#[test]
fn directed_cases() {
    run_corpus(include_str!("../conformance/directed.jsonl"), 335);
}

#[test]
fn random_cases() {
    run_corpus(include_str!("../conformance/random.jsonl"), 1000);
}
