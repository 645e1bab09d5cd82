//! Tests of the YAML reader, in each dialect.

use super::*;
use crate::syntax::{FileKind, Nesting, SourceFile};

fn go(text: &str) -> Value {
    first_document(&Text::sample(text)).unwrap_or_else(|error| panic!("{text}: {error:?}")).value
}

fn python(text: &str) -> String {
    documents(&Text::sample(text), Dialect::Python).values[0].outline()
}

fn fault(text: &str) -> SyntaxError {
    first_document(&Text::sample(text)).expect_err(text)
}

#[test]
fn scalars_resolve_by_dialect() {
    let text = "[n, off, fAlse, 0777, 089, 0o17, 0x20, 1_000, 50.0, 1e2, 0.5, 1:30, 2024-01-02, ~, '1', -inf]";
    assert_eq!(
        go(text).outline(),
        r#"[false,false,"fAlse",511,89,15,32,1000,50,100,0.5,"1:30","2024-01-02",null,"1","-inf"]"#
    );
    assert_eq!(
        python(text),
        r#"["n",false,"fAlse",511,"089","0o17",32,1000,50.0,"1e2",0.5,90,"2024-01-02",null,"1","-inf"]"#
    );
}

#[test]
fn tags_resolve_by_dialect() {
    let text = "[!vault abc, !unsafe 1, !!str 1, !!int '1', !!binary YWJj]";
    assert_eq!(go(text).outline(), r#"["abc","1","1",1,"abc"]"#);
    assert_eq!(python(text), r#"[?,"1","1",1,"abc"]"#);
}

#[test]
fn merges_override_earlier_keys_only_in_go() {
    let text = "a: 1\n<<: [{a: 2}, {a: 3}]\n";
    assert_eq!(go(text).outline(), r#"{"a":1,"a":3,"a":2}"#);
    assert_eq!(python(text), r#"{"a":3,"a":2,"a":1}"#);
}

#[test]
fn go_takes_what_libyaml_does_not() {
    assert_eq!(go(r#"[a:, "it\'s", !!str, b]"#).outline(), r#"["a:","it's","b"]"#);
    assert_eq!(go("a: |\n  b").outline(), r#"{"a":"b"}"#);
    assert_eq!(go("!t[a, b").outline(), r#""b""#);
    assert_eq!(go("a: |\n  b\n ").outline(), r#"{"a":"b\n"}"#);
}

#[test]
fn python_takes_what_go_does_not() {
    assert_eq!(python("%YAML 1.2\n---\n[a?b, \"\\/\"]"), r#"["a?b","/"]"#);
}

#[test]
fn spans_cover_values_as_written() {
    let value = go(
        "é: &x !!str 'q' # note\nb:\n- 1\n- *x\n\n# note\nc: |\n  t\n\nd:\n\"e\": [1, {f: 2}]\ng: &y\n  h: 1\n",
    );
    let sources: Vec<_> = value.entries().iter().map(|entry| entry.value.span.source()).collect();
    assert_eq!(sources, ["'q'", "- 1\n- *x", "|\n  t", "", "[1, {f: 2}]", "h: 1"]);
    assert_eq!(value.entry("e").unwrap().span().source(), "\"e\": [1, {f: 2}]");
}

#[test]
fn each_byte_of_a_string_maps_to_its_source() {
    for (text, meaning, nesting) in [
        ("a: x needle", "x needle", Nesting::Direct),
        ("a: x\n\n  needle", "x\nneedle", Nesting::Quoted),
        ("a: 'it''s  \n  needle'", "it's needle", Nesting::Quoted),
        ("a: \"\\u00e9\\\n  \\ needle\\n\"", "é needle\n", Nesting::Quoted),
        ("a: |\r\n   x\r\n\r\n    needle\r\n", "x\n\n needle\n", Nesting::Block(3)),
        ("a: >-\n  x\n  y\n\n  needle\n", "x y\nneedle", Nesting::Quoted),
    ] {
        let value = go(text);
        let string = value.text_at("a").unwrap();
        assert_eq!(string.as_str(), meaning);
        let at = string.find("needle").unwrap();
        let span = string.span_of(at..at + 6);
        assert_eq!((span.source(), span.nesting), ("needle", nesting), "{text}");
    }
}

#[test]
fn embedded_documents_keep_their_place() {
    let outer = go("a: |\n  b: |\n    c: 50\n");
    let middle = first_document(outer.text_at("a").unwrap()).unwrap().value;
    let inner = first_document(middle.text_at("b").unwrap()).unwrap().value;
    let span = &inner.get("c").unwrap().span;
    assert_eq!((span.source(), span.start().line, span.nesting), ("50", 3, Nesting::Block(4)));
}

#[test]
fn faults_name_their_cause_and_line() {
    for (text, line, words) in [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\n\t\nb: 1\n", 2, "tab"),
        ("a: 1\nb 2\nc: 3\n", 2, "no `: `"),
        ("a:\n  b:2\n  c: 3\n", 2, "no `: `"),
        ("a: 1\n  b: 2\n", 2, "indented"),
        ("a:\n    b: 1\n  c: 2\n", 3, "line up"),
        ("a: b: c\n", 1, "needs quotes"),
        ("a: >10%\n", 1, "`>`"),
        ("a: *.example\n", 1, "`*`"),
        ("a: %b\n", 1, "`%`"),
        ("a: {{ b }}\n", 1, "`{{`"),
        ("a: \"b\nc: 1\n", 1, "never closed"),
        ("a: [b\nc: 1\n", 1, "not closed"),
        ("a: \"C:\\k\"\n", 1, "backslash"),
        ("a: \"\\/\"\n", 1, "`\\/`"),
        ("a: [b?c]\n", 1, "`?`"),
        ("%YAML 1.2\n---\n", 1, "version"),
        ("a: .inf\n", 1, "infinity"),
        ("~: 1\n", 1, "key cannot be empty"),
        ("<<: 5\n", 1, "merges"),
        ("a: *b\n", 1, "no anchor"),
        ("a: &b [*b]\n", 1, "its own"),
        ("a: 1\n---\n\u{1}\n", 3, "U+0001"),
        ("a\0:\0", 1, "UTF-16"),
    ] {
        let error = fault(text);
        assert!(error.message.contains(words) && !error.past_limit, "{text}: {error:?}");
        assert_eq!(error.span.start().line, line, "{text}");
    }
    let latin1 = SourceFile::decode("f", FileKind::Given, b"a: 1 # caf\xE9\n");
    assert!(first_document(&Text::of_file(&latin1)).unwrap_err().message.contains("UTF-8"));
}

#[test]
fn the_kubelet_ignores_what_follows_the_first_document() {
    let ignored = |text| {
        first_document(&Text::sample(text)).unwrap().ignored.map(|span| span.source().to_owned())
    };
    assert_eq!(ignored("a: 1 # note\n---\n# note\n"), None);
    assert_eq!(ignored("a: 1\n---\nb: c: [\n").unwrap(), "b: c: [");
    assert_eq!(ignored("  a: 1\nb: 2\n").unwrap(), "b: 2");
    assert_eq!(ignored("---\n---\nb: 2\n").unwrap(), "b: 2");
}

#[test]
fn go_goes_on_after_a_broken_document() {
    let text = Text::sample("%YAML 1.1\n---\na: 1\n---\nb: [\n---\n---\nc: 3\n");
    let counts = [Dialect::Go, Dialect::Python].map(|dialect| {
        let documents = documents(&text, dialect);
        assert!(documents.error.is_some());
        documents.values.len()
    });
    assert_eq!(counts, [2, 1]);
}

#[test]
fn limits_are_ours_unless_go_refuses_too() {
    assert!(fault(&"[".repeat(300)).past_limit);
    assert!(!fault(&"[".repeat(200_000)).past_limit);
    assert!(!fault(&"- ".repeat(200_000)).past_limit);
    let mut bomb = String::from("a0: &a0 [x, x]\n");
    for level in 1..64 {
        bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    assert!(!fault(&bomb).past_limit);
    assert!(documents(&Text::sample(&bomb), Dialect::Python).error.unwrap().past_limit);
}
