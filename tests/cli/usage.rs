//! Commands, inputs and the exit status.

use std::io::Read;
use std::process::Stdio;

use insta_cmd::assert_cmd_snapshot;

use crate::repo::{Outcome, Repo, config};

#[test]
fn a_clean_file_passes_and_the_summary_says_what_was_assumed() {
    let outcome = Repo::of("maxPods: 50\n").run("");
    assert_eq!(outcome.status, 0);
    assert!(outcome.stdout.starts_with("No findings in 1 file (1 node).\nKubernetes 1."));
    assert!(outcome.stdout.contains(" was assumed; say otherwise with -k,"));
    assert!(!Repo::of("").run("-k 1.34 --os linux").stdout.contains("assumed"));
}

#[test]
fn fail_on_sets_the_least_severity_that_fails() {
    let (warning, error) = (Repo::of("maxpods: 50\n"), Repo::of("maxPods: many\n"));
    let options = ["", "--fail-on info", "--fail-on error", "--fail-on never"];
    assert_eq!(options.map(|option| warning.run(option).status), [1, 1, 0, 0]);
    assert_eq!(options.map(|option| error.run(option).status), [1, 1, 1, 0]);
}

#[test]
fn a_missing_file_fails_the_run_and_the_others_are_still_checked() {
    assert_cmd_snapshot!(
        Repo::of("maxpods: 50\n")
            .command("-k 1.34 --os linux --format short gone.yaml config.yaml")
    );
}

#[test]
fn nothing_to_check_fails_unless_it_is_allowed() {
    let repo = Repo::new().with("pod.yaml", "kind: Pod\n");
    repo.run("").assert_fails_with("nothing to check");
    assert_eq!(repo.json("pod.yaml")["failures"][0]["file"], "pod.yaml");
    assert_eq!(repo.run("--allow-empty pod.yaml").status, 0);
}

#[test]
fn after_an_option_a_commands_name_is_a_path() {
    let repo = Repo::new().with("rules/config.yaml", config("maxpods: 50\n"));
    assert_eq!(repo.findings("rules"), ["rules/config.yaml:3 warning wrong-case-field"]);
    assert_eq!(repo.run("check rules").status, 1);
}

#[test]
fn bad_usage_is_refused_with_the_reason() {
    let repo = Repo::of("");
    repo.run("-k 1.7").assert_fails_with("older than 1.8");
    repo.run("-k latest").assert_fails_with("not a Kubernetes version");
    repo.run("--node cores=4").assert_fails_with("--node");
    repo.run("--root nowhere").assert_fails_with("--root must be a folder");
    repo.run("--ignore unknown-feild").assert_fails_with("did you mean `unknown-field`?");
    repo.run("--unsafe-fixes").assert_fails_with("--fix");
    repo.run("--fix -").assert_fails_with("--diff shows");
    repo.run("--diff --format json").assert_fails_with("only a diff");
}

#[test]
fn standard_input_has_its_own_name_or_the_given_one() {
    let repo = Repo::new();
    let piped = |args| repo.command(&format!("-k 1.34 --os linux --format short {args}"));
    assert_cmd_snapshot!(piped("-").pass_stdin(config("maxpods: 50\n")));
    assert_cmd_snapshot!(piped("--stdin-filename a/b.yaml -").pass_stdin(config("maxpods: 50\n")));
}

#[test]
fn verbose_lists_each_node_on_standard_error() {
    let repo = Repo::of("").with(".kubelet-lint.yaml", "kubernetes-version: 1.30\n");
    assert_cmd_snapshot!(repo.command("--verbose"));
}

#[test]
fn colour_follows_the_option_then_the_environment() {
    let repo = Repo::of("maxpods: 50\n");
    let has_colour = |args, variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        Outcome::of(repo.command(args).envs(variables)).stdout.contains('\u{1b}')
    };
    assert!(!has_colour("", &[]));
    assert!(has_colour("", &["CLICOLOR_FORCE"]));
    assert!(!has_colour("", &["CLICOLOR_FORCE", "NO_COLOR"]));
    assert!(has_colour("--color always", &["NO_COLOR"]));
    assert!(!has_colour("--color never", &["CLICOLOR_FORCE"]));
    assert!(!has_colour("--color always --format json", &[]));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let settings: String =
        (0..1000).map(|index| format!("{}{index}: 1\n", "key".repeat(60))).collect();
    let repo = Repo::of(&settings);
    let mut command = repo.command("-k 1.34 --format short");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(1), &[][..]));
}

#[test]
fn a_command_after_an_option_is_pointed_out() {
    Repo::of("").run("-k 1.34 effective config.yaml").assert_fails_with("put the command before");
}

#[test]
fn help_describes_each_command() {
    let help = Repo::new().run("help").stdout;
    assert!(help.contains("  rules        List the rules\n"), "{help}");
}

#[test]
fn a_mistyped_command_gets_a_suggestion() {
    Repo::new().run("efective").assert_fails_with("did you mean `kubelet-lint effective`?");
}

#[test]
fn every_commands_help_fits_80_columns() {
    let commands =
        ["check", "why", "effective", "diff", "upgrade", "migrate", "allocatable", "explain"];
    for command in commands {
        let help = Repo::new().run(&format!("{command} -h")).stdout;
        assert_eq!(help.lines().find(|line| line.chars().count() > 80), None, "{command}");
    }
}

#[test]
fn a_person_gets_the_infos_only_on_request() {
    let repo = Repo::new().with("kubelet", "KUBELET_EXTRA_ARGS=--max-pods=50\n");
    let lists_it =
        |args: &str| repo.run(&format!("-k 1.34 {args}")).stdout.contains("info[deprecated-flags]");
    assert!(!lists_it("") && !lists_it("--format short --min-severity warning"));
    assert!(["--min-severity info", "--fail-on info", "--format short"].into_iter().all(lists_it));
    assert!(repo.run("-k 1.34").stdout.contains("--min-severity info lists it."));
    assert!(repo.run("-k 1.34 --format junit").stdout.contains(r#"failures="0""#));
}

#[test]
fn a_cluster_that_sets_nothing_passes_and_a_tree_with_none_does_not() {
    let repo = Repo::new().with("a.txt", "a\n").with("b.txt", "b\n");
    repo.run("").assert_fails_with("found no kubelet settings in 2 files");
    repo.write(
        "cluster.yaml",
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: a}\n",
    );
    assert_eq!(repo.run("").status, 0);
}

#[test]
fn a_config_without_a_header_is_judged_under_any_name() {
    for name in ["kubelet.yaml", "other.yaml"] {
        let repo = Repo::new().with(name, "maxPods: 5\ncgroupDriver: systemd\n");
        assert!(repo.findings(name).contains(&format!("{name}:1 warning bad-header")), "{name}");
    }
}
