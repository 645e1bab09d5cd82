//! Settings that the kubelet refuses without another.

use super::refuse::{dies, refuse};
use crate::finding::{Example, Finding, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, Gate, flag, gate, key};

pub static MISSING_COMPANION: Rule = Rule {
    name: "missing-companion",
    severity: Severity::Error,
    when: When::ALWAYS.logged(MISSING_COMPANION_LOGS),
    supersedes: &[],
    summary: "a setting needs another that is not set",
    explanation: "Some settings mean nothing alone, and the kubelet exits rather than guess: `systemCgroups` needs \
        `cgroupRoot`, a serving certificate needs its key, `--exit-on-lock-contention` needs `--lock-file`. \
        Add the other setting, or remove the first.",
    failing: Example::config("systemCgroups: /system.slice\n"),
    passing: Example::config("systemCgroups: /system.slice\ncgroupRoot: /\n"),
};

const MISSING_COMPANION_LOGS: &[Symptom] = &[
    Symptom::exit("was specified and cgroupRoot").about("systemCgroups cgroupRoot"),
    Symptom::exit("enableSystemLogHandler is required for")
        .about("enableSystemLogQuery enableSystemLogHandler"),
    Symptom::exit("is required when MemoryQoS"),
    Symptom::exit("is enabled, CrashLoopBackOff"),
    Symptom::exit("no lock file specified").about("--exit-on-lock-contention --lock-file"),
    Symptom::exit("Failed to listen and serve: open : no such file")
        .about("tlsPrivateKeyFile tlsCertFile")
        .means("only one of `tlsCertFile` and `tlsPrivateKeyFile` is set")
        .help("set both, or neither"),
];

const CHECKS: &[fn(&Config) -> Option<Finding>] =
    &[cgroup_root, log_handler, lock_file, allowlist_policy, authentication, run_once];

/// Gates that need a field. Its default is given only if the gate is on when the config file is read.
const FIELDS_OF_GATES: [(Gate, Field); 2] = [
    (gate!("KubeletCrashLoopBackOffMax"), Field::CrashLoopBackOffMaxContainerRestartPeriod),
    (gate!("KubeletEnsureSecretPulledImages"), Field::ImagePullCredentialsVerificationPolicy),
];

pub fn check(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    findings.extend(CHECKS.iter().filter_map(|check| check(config)));
    findings.extend(
        FIELDS_OF_GATES.into_iter().filter_map(|(gate, field)| field_of_gate(config, gate, field)),
    );
    findings
}

fn cgroup_root(config: &Config) -> Option<Finding> {
    let (cgroups, root) =
        (config.filled(key!(SystemCgroups))?.origin, config.empty(key!(CgroupRoot))?);
    let name = config.name_beside(Field::CgroupRoot, cgroups);
    let finding = refuse(
        config,
        &MISSING_COMPANION,
        &[cgroups, root],
        format!("`{cgroups}` needs `{name}`, which is not set"),
    );
    Some(finding.help(format!("set `{name}`, usually to `/`, or remove `{cgroups}`")))
}

fn log_handler(config: &Config) -> Option<Finding> {
    let query = config.switched(key!(EnableSystemLogQuery), true)?;
    let handler = config.switched(key!(EnableSystemLogHandler), false)?;
    let fault = format!("`{query}` needs the log handler, but {}", config.state(handler, false));
    Some(
        refuse(config, &MISSING_COMPANION, &[query, handler], fault)
            .help("give both the same value"),
    )
}

fn lock_file(config: &Config) -> Option<Finding> {
    let flag = config.switched(flag!("exit-on-lock-contention"), true)?;
    let file = flag!("lock-file");
    if !config.lacks_flag(file) && config.empty(file).is_none() {
        return None;
    }
    let finding = refuse(
        config,
        &MISSING_COMPANION,
        &[flag],
        format!("`{flag}` needs `--lock-file`, which is not set"),
    );
    Some(
        finding.help(
            "name a file, such as `--lock-file=/var/run/lock/kubelet.lock`, or remove the flag",
        ),
    )
}

fn allowlist_policy(config: &Config) -> Option<Finding> {
    const POLICY: &str = "NeverVerifyAllowlistedImages";
    let list = config
        .get(key!(PreloadedImagesVerificationAllowlist))
        .filter(|list| !list.items.is_empty())?
        .origin;
    let policy = config
        .choice(key!(ImagePullCredentialsVerificationPolicy))
        .filter(|policy| policy.value != POLICY)?;
    let fault = format!(
        "`{list}` needs the policy `{POLICY}`, but {}",
        config.state(policy.origin, format!("`{}`", policy.value))
    );
    let advice = format!("set `{}` to `{POLICY}`, or remove the list", policy.origin);
    Some(refuse(config, &MISSING_COMPANION, &[list, policy.origin], fault).help(advice))
}

/// From 1.18 the kubelet starts, and answers every request with 401.
fn authentication(config: &Config) -> Option<Finding> {
    if config.target.since(18) {
        return None;
    }
    let anonymous = config.switched(key!(AuthenticationAnonymousEnabled), false)?;
    let webhook = config.switched(key!(AuthenticationWebhookEnabled), false)?;
    let authority = config.empty(key!(AuthenticationX509ClientCaFile))?;
    let fault = "anonymous access and the token webhook are off, and there is no client CA, which leaves no way to authenticate";
    let name = config.name_beside(
        Field::AuthenticationX509ClientCaFile,
        if anonymous.is_users() { anonymous } else { webhook },
    );
    let finding = refuse(config, &MISSING_COMPANION, &[anonymous, webhook, authority], fault);
    Some(finding.help(format!("set `{name}` to the cluster's CA certificate")))
}

fn run_once(config: &Config) -> Option<Finding> {
    let once = config.switched(key!(RunOnce), true)?;
    let finding = if config.target.since(32) {
        refuse(
            config,
            &MISSING_COMPANION,
            &[once],
            format!("`{once}` needs the run-once mode, which was removed in 1.32"),
        )
    } else {
        config.empty(key!(StaticPodPath)).and(config.empty(key!(StaticPodUrl)))?;
        dies(
            config,
            &MISSING_COMPANION,
            &[once],
            format!("`{once}` is on, but there are no static pods to run"),
        )
    };
    Some(finding.help(format!("remove `{once}`")))
}

fn field_of_gate(config: &Config, gate: Gate, field: Field) -> Option<Finding> {
    config.given(Field::FeatureGates)?;
    if config
        .given(field)
        .is_some_and(|setting| !setting.value.is_zero() || setting.origin.is_users())
        || config.is_partial()
    {
        return None;
    }
    let on =
        config.get(gate).filter(|gate| gate.value && field.exists(config.target.version))?.origin;
    let fault = format!(
        "the `{gate}` feature gate needs `{}`, which gets no default when only a flag turns the gate on",
        field.path()
    );
    Some(refuse(config, &MISSING_COMPANION, &[on], fault).help("turn the gate on in a config file"))
}
