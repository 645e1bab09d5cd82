use super::*;
use crate::syntax::document;

const VALUES: &str = "pods: 50\nbig: 1000000\nblank: ''\noff_: false\nname: a\n\
    reserved: {memory: 1Gi, cpu: 1}\nlist: [x, z]\npools: {b: {pods: 2}, a: {pods: 1}}\n";
const HELPERS: &str = "{{/* Use {{ if .a }}\n{{ include \"pods\" . }} */}}\n\
    {{- define \"pods\" -}}\npods: {{ .pods }}\n{{- end }}\n\
    {{- define \"open\" -}}\na:\n  {{- .Release.Name | nindent 2 }}\n{{- end }}\n\
    {{ define \"endless\" }}{{ include \"endless\" . }}{{ include \"endless\" . }}{{ end }}";

fn filled(template: &str) -> String {
    let values = document::all(&Text::sample(VALUES)).values.remove(0);
    let file = |path: &str| {
        Some(Text::sample(if path == "files/a" { "a: {{ .Values.name }}" } else { "b: 1\n" }))
    };
    let text = Text::sample(template);
    let templates = [Text::sample(HELPERS), text.clone()];
    let chart = Chart::new(values, &templates, &file, |it| it.contains("kubelet"));
    chart.fill(&text).unwrap_or(text).to_string()
}

#[test]
fn what_the_values_settle_is_filled_in() {
    let cases = [
        ("a: {{ .Values.pods }} {{ $.Values.reserved.memory | quote }}", "a: 50 \"1Gi\""),
        ("{{ default 7 .Values.none }} {{ .Values.pods | default 7 | int }}", "7 50"),
        ("{{ (.Values.none).deeper | default \"x\" }} {{ index .Values \"name\" }}", "x a"),
        ("a:\n  {{- toYaml .Values.reserved | nindent 2 }}", "a:\n  memory: \"1Gi\"\n  cpu: 1"),
        ("{{ join \",\" .Values.list }} {{ toJson .Values.list }}", "x,z [\"x\", \"z\"]"),
        ("{{ with .Values.reserved -}}\n {{ .cpu }}\n{{- end }}", "1"),
        ("{{ range $k, $v := .Values.pools }}{{ $k }}={{ .pods }},{{ end }}", "a=1,b=2,"),
        ("{{ if .Values.off_ }}a{{ else if eq .Values.name \"a\" }}b{{ else }}c{{ end }}", "b"),
        ("{{- $p := .Values.pools.a }}{{ include \"pods\" $p | indent 1 }}", " pods: 1"),
        ("{{ template \"pods\" (dict \"pods\" .Values.pods) }}", "pods: 50"),
        ("{{ $a := merge (dict \"b\" 1) $ }}{{ $a.b }} {{ $a.Values.pods }}", "1 50"),
        ("{{ tpl (.Files.Get \"files/a\") . }}", "a: a"),
        ("{{ .Files.Get \"files/b\" | indent 2 -}}\n c: 2", "  b: 1\n  c: 2"),
        ("{{ if .Values.off_ }}a: {{ .Values.pods }}{{ end }}", "a: 50"),
        ("{{ include \"open\" . | indent 4 }}", "    a:\n      {{- .Release.Name | nindent 6 }}"),
    ];
    for (template, expected) in cases {
        assert_eq!(filled(template), expected, "{template}");
    }
}

#[test]
fn what_may_come_out_otherwise_stays_a_tag() {
    let templates = [
        "{{ .Values.big }} {{ .Values.blank }} {{ .Values.none }} {{ .Release.Name }}",
        "{{ .Values.name | upper }} {{ .Values.list }} {{ `{{ later }}` }}",
        "a {{ if .Values.off_ }}{{ .Values.pods }}{{ end }}",
        "{{ if .Values.off_ }}kubelet{{ else }}b{{ end }}",
        "{{ range .Values.list }}{{ . }}{{ break }}{{ end }}",
        "{{ if .Values.pods }}never closed",
        "{{ include \"endless\" . }}",
    ];
    for template in templates {
        assert_eq!(filled(template), template);
    }
}

#[test]
fn what_the_template_changes_is_unknown() {
    assert_eq!(
        filled(
            "{{ $_ := unset .Values.reserved \"cpu\" }}{{ .Values.reserved.cpu }} {{ .Values.pods }}"
        ),
        "{{ .Values.reserved.cpu }} 50"
    );
    assert_eq!(filled("{{ $a := 1 }}{{ $a = 2 }}{{ $a }}"), "{{ $a }}");
    assert_eq!(
        filled("{{ $_ := set .Values \"pods\" 1 }}{{ .Values.pods }}"),
        "{{ .Values.pods }}"
    );
    assert_eq!(
        filled("{{ $a := .Values.reserved }}{{ $_ := unset $a \"cpu\" }}{{ $a.cpu }}"),
        "{{ $a.cpu }}"
    );
}
