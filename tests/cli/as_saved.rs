//! Every source, as people really save it, gives the clean files' findings at the same places.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::repo::Repo;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Trailing spaces after a backslash or a backtick, or in a here-document's last line, mean something.
fn with_trailing_spaces(text: &str) -> Vec<u8> {
    let is_plain = |line: &str| {
        !line.is_empty() && !line.ends_with(['\\', '`', '@']) && !line.ends_with("EOF")
    };
    let pad = |line| format!("{line}{}\n", if is_plain(line) { "  " } else { "" });
    text.lines().map(pad).collect::<String>().into()
}

fn copy(folder: &Path, repo: &Repo, place: &str, save: fn(&str) -> Vec<u8>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = format!("{place}/{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            copy(&entry.path(), repo, &name, save);
        } else if let Ok(text) = std::fs::read_to_string(entry.path()) {
            repo.write(&name, save(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n")));
        }
    }
}

/// Each finding's file, start and rule, with its message.
fn findings(fixture: &Path, save: fn(&str) -> Vec<u8>) -> Vec<(String, String)> {
    let expected = std::fs::read(fixture.join("expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let options = expected["options"].as_array().into_iter().flatten().flat_map(Value::as_str);
    let repo = Repo::new();
    copy(fixture, &repo, "mein Knoten ü", save);
    let mut command = repo.command("--format json --allow-empty");
    command.args(options).arg(".").current_dir(repo.path("mein Knoten ü"));
    let report = crate::repo::Outcome::of(&mut command).json();
    let brief = |value: &Value| {
        let place =
            format!("{}:{}:{} {}", value["file"], value["line"], value["column"], value["rule"]);
        (place, value["message"].to_string())
    };
    report["findings"].as_array().unwrap().iter().map(brief).collect()
}

/// A fixture may differ only if a finding has one of the `causes` in its message.
#[track_caller]
fn assert_reads_the_same(save: fn(&str) -> Vec<u8>, causes: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/repos");
    let mut differences = Vec::new();
    for fixture in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (clean, saved) = (findings(&fixture, |text| text.into()), findings(&fixture, save));
        if saved.iter().any(|(_, message)| causes.iter().any(|cause| message.contains(cause))) {
            continue;
        }
        let [clean, saved] = [clean, saved]
            .map(|findings| findings.into_iter().map(|(place, _)| place).collect::<BTreeSet<_>>());
        let name = fixture.file_name().unwrap().display();
        differences.extend(clean.difference(&saved).map(|lost| format!("{name}: lost {lost}")));
        differences.extend(saved.difference(&clean).map(|new| format!("{name}: new {new}")));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn with_a_byte_order_mark() {
    assert_reads_the_same(|text| format!("\u{feff}{text}").into(), &["byte order mark"]);
}

#[test]
fn with_windows_line_ends() {
    assert_reads_the_same(|text| text.replace('\n', "\r\n").into(), &["carriage return", "CRLF"]);
}

#[test]
fn in_utf16() {
    assert_reads_the_same(utf16, &["UTF-16"]);
}

#[test]
fn without_a_final_newline() {
    assert_reads_the_same(|text| text.trim_end().into(), &[]);
}

#[test]
fn with_spaces_at_the_ends_of_lines() {
    // Terraform refuses a space after `<<EOT`.
    assert_reads_the_same(with_trailing_spaces, &["does not parse (expected newline"]);
}

#[test]
fn with_a_comment_that_is_not_ascii() {
    let save = |text: &str| {
        let is_json = text.trim_start().starts_with(['{', '[']) && !text.contains('=');
        format!("{text}{}", if is_json || text.starts_with('{') { "" } else { "\n# größer 😀\n" })
            .into()
    };
    assert_reads_the_same(save, &[]);
}
