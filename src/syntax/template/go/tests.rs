//! Tests of the Go template engine.

use super::*;
use crate::syntax::{HOLE, document};

const VALUES: &str = "Values:\n  pods: 50\n  blank: ''\n  off_: false\n  name: a\n  \
    reserved: {memory: 1Gi, cpu: 1}\n  list: [x, z]\n  pools: {b: {pods: 2}, a: {pods: 1}}\n";

fn rendered(template: &str) -> Text {
    let values = document::all(&Text::sample(VALUES)).values.remove(0);
    render(&Text::sample(template), &values).0
}

#[track_caller]
fn assert_renders(cases: &[(&str, &str)]) {
    for (template, expected) in cases {
        assert_eq!(rendered(template).replace(HOLE, "?"), *expected, "{template}");
    }
}

#[test]
fn blocks_and_variables_follow_go() {
    assert_renders(&[
        ("a {{- /* {b: {c: 1}} */ -}} d", "ad"),
        ("{{ with .Values.reserved -}}\n {{ .cpu }}\n{{- end }}", "1"),
        ("{{ range $k, $v := .Values.pools }}{{ $k }}={{ .pods }},{{ end }}", "a=1,b=2,"),
        ("{{ if .Values.off_ }}a{{ else if eq .Values.name \"a\" }}b{{ else }}c{{ end }}", "b"),
        ("{{ $a := 1 }}{{ if true }}{{ $a = 2 }}{{ $a := 3 }}{{ end }}{{ $a }}", "2"),
        ("{{ range 4 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ . }}{{ end }}", "023"),
        ("{{ range .Values.list }}{{ . }}{{ break }}{{ end }}", "x"),
        ("{{ define \"a\" }}{{ .b }}{{ end }}{{ template \"a\" (dict \"b\" 1) }}", "1"),
        ("{{ tpl \"{{ .Values.name }}\" . }} {{ `{{ later }}` }}", "a {{ later }}"),
    ]);
}

#[test]
fn a_map_is_changed_for_all_who_hold_it() {
    assert_renders(&[
        (
            "{{ $a := .Values.reserved }}{{ $_ := unset $a \"cpu\" }}{{ toJson .Values.reserved }}",
            "{\"memory\":\"1Gi\"}",
        ),
        ("{{ $_ := set (deepCopy .Values) \"pods\" 1 }}{{ .Values.pods }}", "50"),
        ("{{ merge (dict \"a\" false \"b\" 1) (dict \"a\" 2 \"b\" 3) }}", "map[a:2 b:1]"),
        ("{{ mergeOverwrite (dict \"a\" 1) (dict \"a\" false) }}", "map[a:false]"),
    ]);
}

/// The expected texts are those of Helm 4.2.
#[test]
fn values_are_printed_as_go_prints_them() {
    assert_renders(&[
        ("{{ float64 1234567 }} {{ float64 1234567 | toYaml }}", "1.234567e+06 1234567"),
        ("{{ printf \"%d %s %5s %v\" 1.0 2 \"a\" nil }}", "%!d(float64=1) %!s(int=2)     a <nil>"),
        ("{{ int \"0x10\" }} {{ int \"1.0\" }} {{ int \"1.5\" }} {{ mulf 110 1.1 }}", "16 1 0 121"),
        ("{{ print 1 2 \"a\" 3 }} {{ cat \"a\" nil 1 }}", "1 2a3 a 1"),
        ("{{ toYaml \"1\" }} {{ toYaml \"a: b\" }} {{ toYaml \"10%\" }}", "\"1\" 'a: b' 10%"),
        (
            "{{ pick .Values \"list\" \"reserved\" | toYaml }}",
            "list:\n- x\n- z\nreserved:\n  cpu: 1\n  memory: 1Gi",
        ),
    ]);
}

#[test]
fn what_an_undecided_branch_writes_or_changes_is_unknown() {
    assert_renders(&[
        ("a: 1\n{{- if now }}\nb: 2\n{{- end }}\nc: 3", "a: 1\n?: ?\nc: 3"),
        ("{{ $a := 1 }}{{ if now }}{{ $a = 2 }}{{ end }}a: {{ $a }}", "a: ?"),
        ("{{ if now }}{{ $_ := set .Values \"pods\" 1 }}{{ end }}a: {{ .Values.pods }}", "a: ?"),
        (
            "{{ $a := list 1 }}{{ if now }}{{ $a = append $a 2 }}{{ end }}a: {{ toJson $a }}",
            "a: [1,?]",
        ),
        ("a: {{ range .Values.list }}{{ if now }}{{ break }}{{ end }}{{ . }}{{ end }}", "a: ?"),
        ("a: {{ .Values.name | sha256sum | default 1 }}", "a: ?"),
        ("{{ if .Values.pods }}never closed", "?"),
    ]);
}

#[test]
fn a_value_keeps_its_place_through_functions() {
    let text = rendered("a: {{ toYaml .Values.reserved | fromYaml | toJson | trim | nindent 2 }}");
    let tree = document::all(&text).values.remove(0);
    let memory = tree.at("a.memory").unwrap();
    assert_eq!((memory.span.line(), memory.span.source()), (6, "1Gi"));
}

#[test]
fn what_never_ends_is_stopped() {
    for template in [
        "{{ define \"a\" }}{{ include \"a\" . }}{{ include \"a\" . }}{{ end }}{{ include \"a\" . }}",
        "{{ $a := dict }}{{ $_ := set $a \"a\" $a }}{{ toYaml $a }}",
        "{{ $a := \"a\" }}{{ range 64 }}{{ $a = repeat 16 $a }}{{ end }}",
        "{{ range 100000 }}{{ range 100000 }}{{ end }}{{ end }}",
    ] {
        assert_eq!(rendered(template).replace(HOLE, "?"), "?", "{template}");
    }
}
