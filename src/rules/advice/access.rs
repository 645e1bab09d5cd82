//! Who can use the kubelet's API: too many, or not even the API server.

use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::kubelet::{Config, Layer, Origin, flag, key};
use crate::values::go;

pub static OPEN_KUBELET_API: Rule = Rule {
    name: "open-kubelet-api",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "the kubelet's API lets callers do anything, or lets in anonymous ones",
    explanation: "With `AlwaysAllow`, whoever gets past authentication can run commands in every container on the \
        node. Without `--config` that is the default, and so is anonymous access. Anonymous access with `Webhook` \
        authorization is an info, as RBAC still decides. A kubelet that listens only on loopback gives no finding.",
    failing: Example::config("authorization: {mode: AlwaysAllow}\n"),
    passing: Example::config("authorization: {mode: Webhook}\n"),
};

pub static READ_ONLY_PORT: Rule = Rule {
    name: "read-only-port",
    severity: Severity::Warning,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "the read-only port serves pod specs to anyone",
    explanation: "The port has no TLS and no authentication, and pod specs often hold secrets in their environment. \
        It is off by default with `--config`, but without, even with `--config-dir`, it is open on 10255. Opening it \
        on purpose is an info.",
    failing: Example::args(&["--authorization-mode=Webhook"]),
    passing: Example::args(&["--authorization-mode=Webhook", "--read-only-port=0"]),
};

pub static NO_CLIENT_CA: Rule = Rule {
    name: "no-client-ca",
    severity: Severity::Info,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "the kubelet cannot verify the API server's client certificate",
    explanation: "A config file turns anonymous access off. The API server identifies itself with a certificate, so \
        without a client CA `kubectl logs` and `exec` get 401. Installers such as kubeadm fill it in, so a \
        file on its own that sets neither authentication nor DNS gives no finding.",
    failing: Example::config("authentication:\n  anonymous: {enabled: false}\n"),
    passing: Example::config(
        "authentication:\n  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}\n",
    ),
};

pub static UNREACHABLE_KUBELET_API: Rule = Rule {
    name: "unreachable-kubelet-api",
    severity: Severity::Info,
    when: When::UNLESS_REFUSED,
    supersedes: &[],
    summary: "a setting cuts off kubectl logs and exec, or metrics",
    explanation: "Hardening can take away more than it seems to. The debugging handlers include logs, exec and port \
        forwarding. The API server dials the node's address, so the kubelet must listen there. metrics-server and \
        Prometheus present tokens, which need the authentication webhook.",
    failing: Example::config("enableDebuggingHandlers: false\n"),
    passing: Example::config("enableProfilingHandler: false\n"),
};

fn is_local(config: &Config) -> bool {
    let address = config.get(key!(Address)).and_then(|text| go::parse_ip(&text));
    address.is_some_and(|address| address.is_loopback())
}

fn is_server_off(config: &Config) -> bool {
    config.switched(key!(EnableServer), false).is_some()
}

pub fn open_api(config: &Config) -> Option<Finding> {
    if is_server_off(config) || is_local(config) {
        return None;
    }
    always_allow(config).or_else(|| anonymous(config))
}

pub fn unreachable_api(config: &Config) -> Vec<Finding> {
    if let Some(off) = config.switched(key!(EnableServer), false) {
        return vec![cut_off(config, off, false, "`kubectl logs`, `exec` and metrics do not work")];
    }
    let handlers = config.switched(key!(EnableDebuggingHandlers), false).map(|off| {
        cut_off(config, off, false, "`kubectl logs`, `exec` and `port-forward` do not work")
    });
    [listening_address(config), tokens(config), handlers].into_iter().flatten().collect()
}

/// "`readOnlyPort` is 10255", or that it defaults to that for want of a config file.
fn stated(config: &Config, origin: &Origin, value: impl std::fmt::Display) -> String {
    match origin.layer {
        Layer::Default if !config.has_config_file() => {
            format!("without `--config`, `{}` defaults to {value}", config.name(origin))
        }
        _ => config.state(origin, value),
    }
}

fn uses_webhook(config: &Config) -> bool {
    config.get(key!(AuthorizationMode)).is_some_and(|mode| mode.as_str() == "Webhook")
}

fn always_allow(config: &Config) -> Option<Finding> {
    let mode =
        config.get(key!(AuthorizationMode)).filter(|mode| mode.as_str() == "AlwaysAllow")?.origin;
    let anonymous = config.switched(key!(AuthenticationAnonymousEnabled), true);
    let callers = match anonymous {
        Some(on) => format!(" and `{}` is on, so anyone who can reach the node", config.name(on)),
        None => ", so any caller with valid credentials".to_owned(),
    };
    let message = format!(
        "{}{callers} can run commands in its containers",
        stated(config, mode, "`AlwaysAllow`")
    );
    let origins: Vec<_> = [mode].into_iter().chain(anonymous).collect();
    let finding = config.blame(&OPEN_KUBELET_API, &origins, message);
    // A layer that cannot be seen may close it again.
    let finding = if config.is_partial() { finding.severity(Severity::Info) } else { finding };
    Some(finding.help("use `Webhook` authorization, with a client CA, and anonymous access off"))
}

fn anonymous(config: &Config) -> Option<Finding> {
    let on = config
        .switched(key!(AuthenticationAnonymousEnabled), true)
        .filter(|_| uses_webhook(config))?;
    let message = format!(
        "{}, so anyone may do what RBAC allows `system:anonymous`",
        stated(config, on, true)
    );
    Some(
        config
            .blame(&OPEN_KUBELET_API, &[on], message)
            .severity(Severity::Info)
            .help("turn it off, and set a client CA"),
    )
}

pub fn read_only_port(config: &Config) -> Option<Finding> {
    let port = config.get(key!(ReadOnlyPort)).filter(|port| port.value > 0 && !is_local(config))?;
    let message = format!(
        "{}, so anyone who can reach the node can read its pods' specs",
        stated(config, port.origin, port.value)
    );
    let severity =
        if port.origin.layer == Layer::Default { Severity::Warning } else { Severity::Info };
    let advice = format!("set `{}` to 0", config.name(port.origin));
    Some(config.blame(&READ_ONLY_PORT, &[port.origin], message).severity(severity).help(advice))
}

pub fn client_ca(config: &Config) -> Option<Finding> {
    let authority = config.empty(key!(AuthenticationX509ClientCaFile));
    let authority = authority.filter(|_| !is_server_off(config) && !config.is_overlay())?;
    config.switched(key!(AuthenticationAnonymousEnabled), false)?;
    let name = config.name(authority);
    let message = format!(
        "without `{name}`, the API server's certificate is refused, and `kubectl logs` and `exec` get 401"
    );
    let advice = "unless an installer adds it, set it to the cluster's CA certificate";
    Some(config.blame(&NO_CLIENT_CA, &[authority], message).help(advice))
}

fn cut_off(
    config: &Config,
    origin: &Origin,
    value: impl std::fmt::Display,
    outcome: &str,
) -> Finding {
    let message = format!("{}, so {outcome} on this node", config.state(origin, value));
    config
        .blame(&UNREACHABLE_KUBELET_API, &[origin], message)
        .help("remove the setting, unless that is meant")
}

fn listening_address(config: &Config) -> Option<Finding> {
    let written = config.get(key!(Address)).filter(|_| uses_webhook(config))?;
    let address = go::parse_ip(&written).filter(|address| !address.is_unspecified())?;
    let node_ip =
        config.get(flag!("node-ip")).and_then(|text| go::parse_ip(text.split(',').next()?));
    let outcome = match node_ip {
        _ if address.is_loopback() => {
            "only local callers reach the kubelet, and `kubectl logs` and `exec` need a tunnel"
        }
        Some(other) if other != address && !other.is_unspecified() => {
            "nothing listens at `--node-ip`, and `kubectl logs` and `exec` may fail"
        }
        _ => return None,
    };
    Some(cut_off(config, written.origin, address, outcome))
}

fn tokens(config: &Config) -> Option<Finding> {
    let off = config
        .switched(key!(AuthenticationWebhookEnabled), false)
        .filter(|_| uses_webhook(config))?;
    let message = format!(
        "{}, so the tokens of metrics-server and Prometheus are not accepted",
        stated(config, off, false)
    );
    Some(config.blame(&UNREACHABLE_KUBELET_API, &[off], message).help("turn it on"))
}
