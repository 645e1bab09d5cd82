//! Tests of the PowerShell reader.

use super::*;
use crate::syntax::HOLE;

/// The arguments of each `k`, apart by `|`, with `?` for a hole.
fn outline(script: &str) -> String {
    let commands = commands(&Text::sample(script));
    let runs = commands.iter().filter(|command| command.name.ends_with('k'));
    let join = |command: &Command| command.words().map(Text::as_str).collect::<Vec<_>>().join("|");
    runs.map(join).collect::<Vec<_>>().join(";").replace(HOLE, "?")
}

#[test]
fn arguments_lose_quotes_comments_and_redirections() {
    assert_eq!(
        outline(
            "<# k no #>\r\n& \"C:\\a b\\k\" --a=\"\" `\r\n  'it''s' --b=c,d<1 2>&1 >log # note\r\nk --% \"x y\" $z"
        ),
        "--a=|it's|--b=c,d<1;x y|$z"
    );
}

#[test]
fn commas_reach_a_program() {
    assert_eq!(outline("k --a=b, c --d 'e','f' --g=\"h\",i"), "--a=b,|c|--d|e,f|--g=h,i");
}

#[test]
fn expressions_are_holes() {
    assert_eq!(
        outline("k --a=$(hostname) $env:X\\y $z.Name (f 1) \"`$a $($b[0])\""),
        "--a=?|?\\y|?|?|$a ?"
    );
}

#[test]
fn strings_and_arrays_are_followed() {
    assert_eq!(
        outline("[string]$global:A = 'x' + \"y\"; $b = @(\n$a\n'z', 5\n); $b += 'w'; k @b"),
        "xy|z|5|w"
    );
    assert_eq!(outline("$a = 'x',\n 'y'\nk ($a -join ' ') \"$a\""), "x y|x y");
    assert_eq!(outline("$a = @\"\nx \"y\"\n\"@\n$exe = Join-Path $d k; & $exe $a"), "x \"y\"");
}

#[test]
fn what_may_not_have_run_is_unknown() {
    assert_eq!(
        outline("$a = @('x'); $b = 1; if ($c) { $a += 'y'; $b = 2; k $b }; k $a $b"),
        "2;x|?|?"
    );
    assert_eq!(outline("Param([string] $a = 'x')\n$b = 1\nfunction f($b) { k $a $b }"), "?|?");
}

#[test]
fn a_blank_after_a_backtick_is_seen() {
    let command = &commands(&Text::sample("k --a ` \n  --b"))[0];
    assert_eq!(command.broken_continuation.as_ref().unwrap().start().column, 7);
}

#[test]
fn command_lines_split_as_windows_does() {
    let words = split_command_line(&Text::sample(r#""C:\a b\k" --a="" --b=\"c\" "d\\" e"#));
    assert_eq!(words, [r"C:\a b\k", "--a=", "--b=\"c\"", "d\\", "e"]);
}
