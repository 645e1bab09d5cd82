//! Every parser ends without a panic on any text, and its spans slice to their source.
//!
//! Set `PROPTEST_CASES` and `PROPTEST_RNG_SEED` to search for longer, or elsewhere.

mod checks;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Text;

const COMMON: &str = "a¦b¦é¦😀¦1¦ ¦ ¦  ¦\n¦\n¦\r\n¦\r¦\t¦\"¦'¦\\¦#¦,¦-¦=¦:¦{¦}¦[¦]¦\u{FDD0}¦\u{A0}";
const YAML: &str = "k: ¦k:\n  ¦- ¦|\n  ¦>-\n ¦|+\n¦&x ¦*x¦<<: ¦!!str¦!t ¦? ¦---\n¦...\n¦\\n¦\\'¦\\u00e9¦\\ud83d¦\u{85}¦\u{2028}¦\u{FEFF}¦%¦.5¦\"k\":";
const JSON: &str = "{\"k\":¦[¦\"s\"¦,¦]¦}¦0¦.5¦e3¦null¦\\u00e9¦\\/";
const INI: &str = "[g]\n¦k=¦True¦None¦;¦['a']";
const MIME: &str = "Content-Type: x; boundary=a\n¦Content-Type: x\n¦--a\n¦--a--";
const HCL: &str = "k = ¦k {¦${¦%{¦<<E\n¦<<-E\n¦E\n¦(¦)¦join(¦concat(¦/*¦*/¦//";
const SHELL: &str =
    "A=¦A+=¦$A¦${A}¦$(¦$¦(¦)¦`¦<<E\n¦<<¦E\n¦<¦>¦2¦;¦&&¦|¦if ¦fi¦else ¦function ¦tee ¦\\\n";
const POWERSHELL: &str =
    "$a¦$a = ¦+=¦+¦$(¦${¦$¦@¦@(¦@\"\n¦\n\"@¦(¦)¦`¦`\n¦<#¦#>¦>¦&¦|¦;¦.¦-join¦--% ¦param¦Join-Path ";
const SYSTEMD: &str = "A=¦A=¦[S]\n¦\\\n¦\\ \n¦;¦%¦%%¦%H¦\\x4¦\\u00e9¦\\1¦$¦$A¦${¦$(¦)";
const TEMPLATE: &str = "{{¦}}¦{{ x }}¦{{ if x }}¦{{ else }}¦{{ end }}¦{% if x %}¦{% endif %}¦{#¦#}¦${¦$¦%{¦%¦<%¦%>¦nindent 2¦k: ¦- ¦\\\n";
const HELM: &str = "{{¦{{- ¦ -}}¦}}¦{{ if .Values.a }}¦{{ range $a, $b := .Values.b }}¦{{ else }}¦{{ end }}¦{{ define \"a\" }}¦{{ include \"a\" . ¦{{ .Values.b ¦| nindent 2¦| toYaml¦| quote¦(¦)¦$a¦ := ¦/*¦*/";

fn text_of(words: &'static str) -> impl Strategy<Value = String> {
    let words: Vec<_> = words.split('¦').chain(COMMON.split('¦')).collect();
    prop::collection::vec(prop::sample::select(words), 0..24).prop_map(|words| words.concat())
}

pub(super) fn seeded() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    let rng_seed =
        if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, ..config }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn yaml_survives(text in text_of(YAML)) {
        checks::yaml(&Text::sample(&text));
    }

    #[test]
    fn json_survives(text in text_of(JSON)) {
        checks::json(&Text::sample(&text));
    }

    #[test]
    fn shell_survives(text in text_of(SHELL)) {
        checks::shell(&Text::sample(&text));
    }

    #[test]
    fn powershell_survives(text in text_of(POWERSHELL)) {
        checks::powershell(&Text::sample(&text));
    }

    #[test]
    fn template_survives(text in text_of(TEMPLATE)) {
        checks::template(&Text::sample(&text));
    }

    #[test]
    fn helm_survives(text in text_of(HELM)) {
        checks::helm(&Text::sample(&text));
    }

    #[test]
    fn unit_survives(text in text_of(SYSTEMD)) {
        checks::unit(&Text::sample(&text));
    }

    #[test]
    fn env_survives(text in text_of(SYSTEMD)) {
        checks::env(&Text::sample(&text));
    }

    #[test]
    fn ini_survives(text in text_of(INI)) {
        checks::ini(&Text::sample(&text));
    }

    #[test]
    fn mime_survives(text in text_of(MIME)) {
        checks::mime(&Text::sample(&text));
    }

    #[test]
    fn batch_survives(text in "(set |A|=|%|!|\\^|\"|<| |é|\n){0,40}") {
        checks::batch(&Text::sample(&text));
    }

    #[test]
    fn hcl_and_toml_survive(text in text_of(HCL)) {
        checks::hcl(&Text::sample(&text));
        checks::toml(&Text::sample(&text));
    }
}
