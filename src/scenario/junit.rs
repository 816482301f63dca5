//! Results as JUnit XML, which `colcon test-result` and CI services read.

use std::fmt::Write;
use std::time::Duration;

/// What became of one scenario, or of a file that could not be used.
pub struct TestCase {
    pub name: String,
    pub line: usize,
    pub time: Duration,
    pub verdict: CaseResult,
}

pub enum CaseResult {
    Passed,
    /// With one line, and with the whole account.
    Failed(String, String),
    /// It could not be run.
    Faulty(String),
}

/// XML cannot hold most control characters, even as references.
fn escape(text: &str) -> String {
    let is_legal = |c: char| c == '\n' || !(c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'));
    let legal: String = text
        .chars()
        .map(|c| if is_legal(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect();
    quick_xml::escape::escape(legal).into_owned()
}

/// How many of `cases` passed, failed, and could not be run.
pub fn counts<'a>(cases: impl IntoIterator<Item = &'a TestCase>) -> [usize; 3] {
    cases.into_iter().fold([0; 3], |mut counts, case| {
        counts[match case.verdict {
            CaseResult::Passed => 0,
            CaseResult::Failed(..) => 1,
            CaseResult::Faulty(_) => 2,
        }] += 1;
        counts
    })
}

/// One test suite for each file.
pub fn write(files: &[(String, Vec<TestCase>)]) -> String {
    let totals = |[passed, failed, faulty]: [usize; 3]| {
        format!(r#"tests="{}" failures="{failed}" errors="{faulty}""#, passed + failed + faulty)
    };
    let all = totals(counts(files.iter().flat_map(|(_, cases)| cases)));
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {all}>\n");
    // Writing to a string cannot fail.
    for (file, cases) in files {
        let file = escape(file);
        let _ = writeln!(xml, r#"  <testsuite name="{file}" {}>"#, totals(counts(cases)));
        for TestCase { name, line, time, verdict } in cases {
            let body = match verdict {
                CaseResult::Passed => String::new(),
                CaseResult::Failed(line, all) => {
                    format!(r#"<failure message="{}">{}</failure>"#, escape(line), escape(all))
                }
                CaseResult::Faulty(all) => {
                    format!(
                        r#"<error message="{}">{}</error>"#,
                        escape(all.lines().next().unwrap_or_default()),
                        escape(all)
                    )
                }
            };
            let (name, time) = (escape(name), time.as_secs_f64());
            let _ = writeln!(
                xml,
                r#"    <testcase name="{name}" classname="{file}" file="{file}" line="{line}" time="{time:.3}">{body}</testcase>"#
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
