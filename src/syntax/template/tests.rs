//! Tests of how a template's tags are masked.

use super::*;
use crate::syntax::document;

fn masked(text: &str, syntaxes: &[Syntax]) -> String {
    mask(&Text::sample(text), syntaxes).unwrap().text.replace(HOLE, "?")
}

fn tree(text: &str) -> String {
    let masked = mask(&Text::sample(text), Syntax::ALL).unwrap().text;
    document::first(&masked).unwrap_or_else(|error| panic!("{masked}\n{error:?}")).value.outline()
}

#[test]
fn plain_text_is_no_template() {
    for text in ["a: {b: {c: 1}}", "a: 10% # $HOME\n# {{ x }}", "a: $5 {{ b"] {
        assert!(mask(&Text::sample(text), Syntax::ALL).is_none(), "{text}");
    }
}

#[test]
fn expressions_become_holes() {
    assert_eq!(
        tree(
            "a: {{ x | f(\"y\") }}/z\nb: \"${X:=${Y}}\"\nc: $Z{# note #}\nd: <%= @x %>\ne:${list}\n"
        ),
        r#"{"a":"?/z","b":"?","c":"?","d":"?","e":"?"}"#
    );
}

#[test]
fn units_and_scripts_keep_their_variables() {
    assert_eq!(
        masked("k $A ${B} $${C} ${d} ${#E[@]} {{ f }}", Syntax::ENGINES),
        "k $A ${B} ${C} ? ${#E[@]} ?"
    );
}

#[test]
fn branches_make_their_list_or_map_incomplete() {
    for (text, expected) in [
        ("a:\n{% for x in y %}\n- b\n{% endfor %}\nc: 1\n", r#"{"a":["?"],"c":1}"#),
        ("a: 1\n{{- if .x }}\nb:\n  c: 1\n{{- else }}\nb: 2\n{{- end }}\n", r#"{"a":1,"?":"?"}"#),
        ("a:\n- b\n%{ if x ~}\n- c\nd: 1\n%{ endif ~}\n", r#"{"a":["b","?"],"?":"?"}"#),
        ("z: 1\n{% if x %}\na:\n{% else %}\nb:\n{% endif %}\n  c: 1\n", r#"{"z":1,"?":{"c":1}}"#),
        (
            "a: {% if x %}1{% else %}b{% endif %}\n{% if x %}c: 1{% endif %}\n",
            r#"{"a":"?","?":"?"}"#,
        ),
        ("a: 1\n{% if x %}\n{% set y = 1 %}\n{% endif %}\n", r#"{"a":1}"#),
        (
            "{\n\"a\": {{ x }},\n{% if x %}\n\"b\": 1,\n{% endif %}\n\"c\": 2}",
            r#"{"a":?,"?":?,"c":2}"#,
        ),
    ] {
        assert_eq!(tree(text), expected, "{text}");
    }
}

#[test]
fn a_line_that_is_an_expression_follows_its_neighbours() {
    for (text, expected) in [
        ("a: 1\n{{ x }}\n", r#"{"a":1,"?":"?"}"#),
        ("{{ x }}\na: 1\n", r#"{"?":"?","a":1}"#),
        ("a:\n  {{ x }}\nb: 1\n", r#"{"a":"?","b":1}"#),
        ("a:\n{{ x }}\nb: 1\n", r#"{"a":"?","?":"?","b":1}"#),
        ("a:\n  - b\n{{ x | indent 2 }}\n", r#"{"a":["b","?"]}"#),
        ("a:\n- b\n{{ x }}\n", r#"{"a":["b","?"],"?":"?"}"#),
        ("a: {{- x | nindent 2 }}\n  b: 1\n", r#"{"a":{"?":"?","b":1}}"#),
        ("- a: 1\n  {{ x }}\n", r#"[{"a":1,"?":"?"}]"#),
        ("a: |\n  b\n${x}\n  c\n", r#"{"a":"b\n?\nc\n"}"#),
    ] {
        assert_eq!(tree(text), expected, "{text}");
    }
}

#[test]
fn a_conditional_document_leaves_its_neighbours_whole() {
    let text = "a: 1\n{% if x %}\n---\nb: 2\n{% endif %}\n---\nc: 3\n";
    assert_eq!(masked(text, Syntax::ALL), "a: 1\n---\n?: ?\n---\nc: 3\n");
}

#[test]
fn continued_lines_stay_continued() {
    let unit = "k \\\n{% if x %}\n  -a \\\n{% endif %}\n  {{ y }}\n  -b \\\n{% if x %}\n  -c\n{% endif %}\nd\n";
    assert_eq!(masked(unit, Syntax::ENGINES), "k \\\n  ? \\\n  ? \\\n  -b \\\n  ?\nd\n");
}

#[test]
fn a_condition_around_the_whole_file_is_dropped() {
    assert_eq!(tree("# note\n{{- if .x }}\na: 1\n{{- end }}\n"), r#"{"a":1}"#);
    assert_eq!(tree("{{ if .x }}\na: 1\n{{ else }}\na: 2\n{{ end }}\n"), r#"{"?":"?"}"#);
}

#[test]
fn spans_stay_in_the_template() {
    let masked =
        mask(&Text::sample("{% if x %}\na: 1\n{% endif %}\nb: 50\n"), Syntax::ALL).unwrap();
    let value = document::first(&masked.text).unwrap().value;
    let span = &value.get("b").unwrap().span;
    assert_eq!((span.source(), span.start().line, masked.has_branches), ("50", 4, true));
}

#[test]
fn placeholders_are_told_from_mistakes() {
    for word in ["<value>", "SUBNET", "__X__", "POD_CIDR", "/etc/<node name>.pem", "@@IP@@"] {
        assert!(is_placeholder(word), "{word}");
    }
    for word in [
        "SYSTEMD",
        "BEST_EFFORT",
        "SINGLE_NUMA_NODE",
        "TLS_AES_128_GCM_SHA256",
        "10%",
        "a<10%,b<5%",
        "100MB",
        "pods",
    ] {
        assert!(!is_placeholder(word), "{word}");
    }
}

#[test]
fn placeholder_values_become_holes() {
    let text = Text::sample(
        "a: \"SUBNET\" # note\nmaxPods: MAX_PODS\nb:\n- @DNS@\nPOD_CIDR: x\n# c: <d>\n",
    );
    let masked = mask_placeholders(&text).unwrap();
    assert_eq!(
        masked.replace(HOLE, "?"),
        "a: \"?\" # note\nmaxPods: ?\nb:\n- ?\nPOD_CIDR: x\n# c: <d>\n"
    );
    assert!(mask_placeholders(&Text::sample("a: 10%\n")).is_none());
}
