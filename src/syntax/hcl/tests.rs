//! Tests of the HCL parser and evaluator.

use super::*;
use crate::syntax::{self, SyntaxError, Text};

fn parse(text: &Text) -> Result<syntax::Value, SyntaxError> {
    Ok(tree(&body(text)?, &text.span()))
}

fn outline(text: &str) -> String {
    parse(&Text::sample(text)).unwrap().outline()
}

/// Each expression with its value, in which every name is unknown.
#[track_caller]
fn assert_values(cases: &[(&str, &str)]) {
    for (expression, value) in cases {
        assert_eq!(
            outline(&format!("a = {expression}\n")),
            format!("{{\"a\":{value}}}"),
            "{expression}"
        );
    }
}

#[test]
fn blocks_nest_and_dynamic_ones_are_expanded() {
    let text = "a \"b\" {\n  dynamic \"c\" {\n    for_each = [1, 2]\n    content {\n      d = c.value\n    }\n  }\n}\n";
    assert_eq!(outline(text), r#"{"a":{"b":{"c":{"d":1},"c":{"d":2}}}}"#);
}

#[test]
fn strings_are_unescaped_and_unknown_tags_are_holes() {
    assert_values(&[
        (r#""\"${f("}")}\" $${B} 5% \u00e9""#, r#""\"?\" ${B} 5% é""#),
        (r#""%{ if b }c%{ endif }""#, r#""?""#),
        (r#""${1 + 1}""#, "2"),
        (r#""a${null}""#, "?"),
    ]);
}

#[test]
fn a_here_document_loses_its_margin_and_a_tilde_trims_one_line() {
    assert_values(&[
        ("<<-EOT\n    b:\n      c: ${d}\n  EOT", r#""b:\n  c: ?\n""#),
        (
            "<<EOT\nb:\n%{ for c in [1, 2] ~}\n  - ${c}\n%{ endfor ~}\nEOT",
            r#""b:\n  - 1\n  - 2\n""#,
        ),
    ]);
    assert_eq!(outline("a = <<EOT\n  EOT\nb = <<EOT\nd\nEOT\n"), r#"{"a":?,"b":"d\n"}"#);
}

#[test]
fn an_unknown_that_stands_for_lines_leaves_the_rest_readable() {
    let text = "a = <<EOT\nb:\n  c:\n${join(\"\\n\", concat([], d))}\n  e: 1\nEOT\n";
    let tree = parse(&Text::sample(text)).unwrap();
    let document = syntax::document::first(tree.text_at("a").unwrap()).unwrap().value;
    assert_eq!(document.at("b.e").unwrap().outline(), "1");
}

#[test]
fn values_beside_a_string_become_strings() {
    assert_values(&[
        (r#"true ? 1 : "b""#, r#""1""#),
        (r#"true ? { b = 1, c = "d" } : {}"#, r#"{"b":"1","c":"d"}"#),
        (r#"true ? { b = 1, c = "d" } : { b = 2, c = "e" }"#, r#"{"b":1,"c":"d"}"#),
        (r#"tolist([1, "b"])"#, r#"["1","b"]"#),
    ]);
}

#[test]
fn what_cannot_be_followed_is_unknown_and_never_empty() {
    assert_values(&[
        ("[for b in c : b]", "?"),
        ("[for b in [1, 2] : b if b == 1 || c]", "[1,?]"),
        ("concat([2], e)", "[2,?]"),
        ("merge(b, { c = 1 })", r#"{"?":?,"c":1}"#),
        ("merge({ c = 1 }, b).c", "?"),
        ("length(concat([2], e))", "?"),
        ("lookup(merge(b, {}), \"c\", 1)", "?"),
        ("try(b.c, 1)", "?"),
        ("try({}.c, 1)", "1"),
        ("b ? 1 : 1", "1"),
        ("\"a${1 / 3}\"", r#""a?""#),
    ]);
}

#[test]
fn decoded_base64_has_the_places_of_its_text() {
    let tree = parse(&Text::sample("a = \"b: ${base64gzip(\"hidden\")}\"\n")).unwrap();
    let (_, blob) = tree.text_at("a").unwrap().cut(' ').unwrap();
    assert!(blob.starts_with("H4sI"));
    assert_eq!(blob.plain().unwrap().span().source(), "hidden");
    assert!(blob.slice(1..blob.len()).plain().is_none());
}

#[test]
fn deep_or_broken_text_is_an_error() {
    for piece in ["[", "{", "\"${", "a(", ")", "<<", "é\\"] {
        let error = parse(&Text::sample(&format!("a = 1\nb = {}", piece.repeat(9999))));
        assert_eq!(error.unwrap_err().span.line(), 2, "{piece}");
    }
    assert!(
        parse(&Text::sample(&format!("a {}{{\n}}\n", "b ".repeat(9999)))).unwrap_err().past_limit
    );
}
