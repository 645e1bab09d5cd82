//! Tests of the Jinja interpreter.

use super::*;
use crate::syntax::yaml::{self, Dialect};
use crate::syntax::{HOLE, Span, Text, Unknown, Value};

const VARIABLES: &str = r#"
n: 7
text: "7"
half: 2.5
nothing: null
"on": true
names: [b, A, a]
pairs: {z: 1, a: 2}
alias: "{{ n }}"
total: "{{ n + 1 }}"
circle: "{{ circle }}"
size: 5GB
kube_version: 1.30.4
"#;

struct Sample(Value);

impl Names for Sample {
    fn get(&self, name: &str, span: &Span) -> Result<Binding, Gap> {
        let presence = if name == "fact" { Presence::Unseen } else { Presence::Absent };
        let value = self.0.get(name).cloned().map(Binding::Written);
        value.ok_or(Gap { reason: Unknown::Host(span.clone()), presence })
    }
}

fn rendered(template: &str, notes: &mut Notes) -> Option<Text> {
    rendered_text(&Text::sample(template), notes)
}

fn rendered_text(text: &Text, notes: &mut Notes) -> Option<Text> {
    let variables = yaml::documents(&Text::sample(VARIABLES), Dialect::Python).values.remove(0);
    Interpreter::new(&Sample(variables), notes, &text.span()).render(text, &Options::default()).ok()
}

fn outline(template: &str) -> String {
    rendered(template, &mut Notes::default()).map_or("!".into(), |text| text.replace(HOLE, "?"))
}

/// The table has what ansible-core 2.19 wrote for each, or `!` where it failed.
#[test]
fn an_expression_gives_what_ansible_does_or_nothing() {
    let rows: Vec<_> =
        include_str!("expressions.tsv").lines().filter_map(|row| row.split_once('\t')).collect();
    let (mut wrong, mut unknown) = (Vec::new(), Vec::<&&str>::new());
    for (expression, real) in &rows {
        match outline(&format!("{{{{ {expression} }}}}")) {
            ours if ours == *real => {}
            ours if ours.contains(['?', '!']) => {
                unknown.extend((*real != "!").then_some(expression))
            }
            ours => wrong.push(format!("{expression}: {ours}, not {real}")),
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(unknown.len() * 20 < rows.len(), "{unknown:#?}");
}

#[test]
fn a_value_keeps_the_place_where_it_was_written() {
    let template = "{% for name, value in {'memory': size} | dictsort %}{{ [name, value] | join('=') | trim }}{% endfor %}";
    let text = rendered(template, &mut Notes::default()).unwrap();
    assert_eq!(text, "memory=5GB");
    let span = text.cut('=').unwrap().1.span();
    assert_eq!((span.source(), span.line()), ("5GB", 12));
}

#[test]
fn what_cannot_be_followed_is_unknown_and_never_empty() {
    for (template, expected) in [
        ("a:\n{% for one in fact %}\n- {{ one }}\n{% endfor %}\nb: 1\n", "a:\n- ?\nb: 1\n"),
        ("a: 1\n{% if fact %}\nb: 2\n{% endif %}\nc: 3\n", "a: 1\n?: ?\nc: 3\n"),
        ("{% set a = 1 %}{% if fact %}{% set a = 2 %}{% endif %}a={{ a }}", "a=?"),
        ("{{ (names + fact) | join(',') }}", "b,A,a,?"),
        ("{{ (pairs | combine(fact)).z }}", "?"),
        ("{{ (fact | combine(pairs)).z }}", "1"),
        ("{{ fact | default(1) }}", "?"),
        ("{{ circle }}", "?"),
        ("{{ 'a' if fact and not on else 'b' }}", "b"),
    ] {
        assert_eq!(outline(template), expected, "{template}");
    }
}

#[test]
fn each_branch_is_forced_on_once_unless_it_is_for_another_release() {
    let template = "{% if n > 9 %}a{% elif fact %}b{% else %}c{% endif %} {% if kube_version is version('1.24', '<') %}d{% endif %}.";
    let (template, mut notes) = (&Text::sample(template), Notes::default());
    assert_eq!(rendered_text(template, &mut notes).unwrap().replace(HOLE, "?"), "? .");
    notes.is_forcing = true;
    let forced = [(); 3].map(|()| rendered_text(template, &mut notes).unwrap().to_string());
    assert_eq!(forced, ["a .", "b .", "c ."]);
}

#[test]
fn endless_work_is_refused() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let doubling = format!("{{% set a = 1 %}}{}{{{{ a }}}}", "{% set a = [a, a] %}".repeat(40));
    let recursive = "{% macro a() %}{{ a() }}{{ a() }}{% endmacro %}{{ a() }}";
    for template in [endless, &doubling, recursive] {
        let mut notes = Notes::default();
        rendered(template, &mut notes);
        assert!(notes.limit.is_some(), "{template}");
    }
    let nested = format!("{}1{}", "(".repeat(400), ")".repeat(400));
    let chained = format!("{}1", "1+".repeat(100_000));
    for expression in ["'x' * 10**10", "range(99999)", "9 ** (9 ** 9)", &nested, &chained] {
        assert!(outline(&format!("{{{{ {expression} }}}}")).contains(['?', '!']));
    }
}
