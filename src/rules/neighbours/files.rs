//! The files that the kubelet opens, on the disk that `--root` names.

use crate::finding::{Example, Finding, Needs, OsSet, Repeats, Rule, Severity, Symptom, When};
use crate::kubelet::{Config, FileFault, Key, Known, flag, gate, key};
use crate::machine::SKIPPED_DROP_IN;
use crate::syntax::Text;

const UNIT_PATH: &str = "etc/systemd/system/kubelet.service";

/// For the examples of rules that need `--root`.
pub(super) const UNIT: (&str, &str) = (
    UNIT_PATH,
    "[Service]\nExecStart=/usr/bin/kubelet --config=/config.yaml --kubeconfig=/etc/kubelet.conf\n",
);

pub static UNUSABLE_FILE: Rule = Rule {
    name: "unusable-file",
    severity: Severity::Error,
    when: When::ALWAYS.on(OsSet::Linux).needs(Needs::Root).logged(UNUSABLE_FILE_LOGS),
    supersedes: &[],
    summary: "a file that the kubelet needs is absent, damaged or out of date",
    explanation: "The kubelet exits without its config, client CA, serving certificate or credential provider, and \
        starts no pod without its `resolvConf`. It needs a kubeconfig whose certificate has not expired, or else a \
        bootstrap kubeconfig to get one with. kubeadm deletes the latter after joining, so a node that was off while \
        its certificate ran out complains of `bootstrap-kubelet.conf`.",
    failing: Example::files(&[UNIT]).with_options("--root ."),
    passing: Example::config("").with_files(&[UNIT]).with_options("--root ."),
};

const UNUSABLE_FILE_LOGS: &[Symptom] = &[
    Symptom::exit("failed to read kubelet config file {path..}, error: {fault..}")
        .about("--config")
        .means("the config file `{path}` cannot be read")
        .help("restore it; on a kubeadm node, `kubeadm init` or `kubeadm join` writes it")
        .clues(&[Symptom::clue("no such file").means("the config file `{path}` does not exist")]),
    Symptom::exit("kubelet dropin directory {path}: lstat")
        .about("--config-dir")
        .means("the drop-in folder `{path}` does not exist")
        .help("create the folder, or remove the flag"),
    Symptom::exit("unable to load client CA file {path}: ")
        .about("authentication.x509.clientCAFile")
        .means("the client CA `{path}` is absent, or holds no certificate")
        .help("copy the cluster's CA certificate there, or correct the path"),
    Symptom::exit("unable to load bootstrap kubeconfig")
        .about("--kubeconfig --bootstrap-kubeconfig")
        .means(
            "the kubeconfig is absent or has no client certificate, and the bootstrap \
             kubeconfig is no use",
        )
        .help("join the node again, or give it a bootstrap kubeconfig with a new token")
        .clues(&[
            Symptom::clue("client certificate in {path} is expired: {day}").means(
                "the client certificate of `{path}` expired on {day}, and there is no \
             bootstrap kubeconfig to get another",
            ),
            Symptom::clue("client certificate is expired: {day}").means(
                "the client certificate expired on {day}, and there is no bootstrap kubeconfig \
             to get another",
            ),
            Symptom::clue("context was not found for specified context: {name}")
                .means("the kubeconfig's `current-context` is `{name}`, and it has no such context")
                .help("correct `current-context` in the kubeconfig"),
            Symptom::clue("unable to read client-{part} {path} for")
                .means("the kubeconfig needs `{path}`, which cannot be read"),
            Symptom::clue("unable to read certificate-authority {path} for")
                .means("the kubeconfig needs `{path}`, which cannot be read")
                .help("copy the cluster's CA certificate there"),
            Symptom::clue("unable to load TLS {part} from existing bootstrap client config").means(
                "the client certificate or key that the kubeconfig names, usually \
             `kubelet-client-current.pem`, is empty or damaged",
            ),
            Symptom::clue("unable to read existing bootstrap client config")
                .means("the kubeconfig is damaged, or has no usable context")
                .help(
                    "restore it, or join the node again, or give it a bootstrap kubeconfig with a \
             new token",
                ),
            Symptom::clue("stat {path}: no such file").means(
                "the kubeconfig is absent or has no client certificate, and `{path}` does not \
             exist",
            ),
        ]),
    Symptom::exit("invalid kubeconfig: {fault..}")
        .about("--kubeconfig --bootstrap-kubeconfig")
        .means("the kubeconfig cannot be used ({fault})")
        .help("restore it, or join the node again"),
    Symptom::exit(
        "invalid kubeconfig: error loading config file {path}: no kind {kind} is registered",
    )
    .about("--kubeconfig")
    .means("`{path}` is no kubeconfig")
    .help("name the kubeconfig in `--kubeconfig`, and the kubelet's settings in `--config`"),
    Symptom::exit("unable to acquire file lock on {path}")
        .about("--lock-file")
        .means("the lock file `{path}` cannot be made")
        .help("create its folder, or correct the path"),
    Symptom::exit("unable to load kubeconfig: {fault..}")
        .about("--kubeconfig --bootstrap-kubeconfig")
        .means("the kubeconfig cannot be used ({fault})")
        .help("restore it, or join the node again"),
    Symptom::exit("failed to initialize client certificate {part}: {fault..}")
        .about("--kubeconfig --bootstrap-kubeconfig")
        .means(
            "the saved client certificate, `kubelet-client-current.pem`, is damaged \
             ({fault})",
        )
        .help(
            "delete it, and join the node again, or give it a bootstrap kubeconfig with a \
             new token",
        ),
    Symptom::exit("failed to initialize kubelet client: {fault..}")
        .vague()
        .about("--kubeconfig --bootstrap-kubeconfig")
        .means("the kubeconfig's certificates cannot be used ({fault})")
        .help("restore them, or join the node again"),
    Symptom::exit("failed to initialize server certificate {part}: {fault..}")
        .means(
            "the saved serving certificate, `kubelet-server-current.pem`, is damaged \
             ({fault})",
        )
        .help("delete it, and the kubelet asks for a new one"),
    Symptom::exit("error reading {path}, certificate and key must be supplied as a pair")
        .means("`{path}` is absent, and the other half of its pair is there")
        .help("delete the other half, and the kubelet makes a new pair"),
    Symptom::exit("failed to initialize file based certificate manager: {fault..}")
        .about("tlsCertFile tlsPrivateKeyFile")
        .means("the serving certificate or its key cannot be used")
        .help(
            "restore the pair; if it is the kubelet's own, delete `kubelet.crt` and \
             `kubelet.key` in /var/lib/kubelet/pki, and it makes a new one",
        )
        .clues(&[
            Symptom::clue("does not match public key")
                .means("the serving key is not that of the serving certificate"),
            Symptom::clue(
                "missing content for serving cert \
             \"kubelet-server-cert-files::{certificate}::{key}",
            )
            .means("`{certificate}` or `{key}` is empty"),
            Symptom::clue("open {path}: ")
                .means("`{path}`, a part of the serving pair, cannot be read"),
        ]),
    Symptom::exit("Failed to listen and serve: open /{path}: ")
        .about("tlsCertFile tlsPrivateKeyFile")
        .means("`/{path}`, a part of the serving pair, cannot be read")
        .help("restore the file, or correct the path"),
    Symptom::exit("Failed to listen and serve: tls: {fault..}")
        .about("tlsCertFile tlsPrivateKeyFile")
        .means("the serving certificate or its key cannot be used ({fault})")
        .help(
            "restore the pair; if it is the kubelet's own, delete `kubelet.crt` and \
             `kubelet.key` in /var/lib/kubelet/pki, and it makes a new one",
        ),
    Symptom::exit("plugin binary directory {path..}did not exist")
        .about("--image-credential-provider-bin-dir --image-credential-provider-config")
        .means(
            "the folder of the credential providers' programs is not given, or does not \
             exist",
        )
        .help("name it with `--image-credential-provider-bin-dir`"),
    Symptom::exit("plugin binary executable {path..}did not exist")
        .about("--image-credential-provider-bin-dir --image-credential-provider-config")
        .means("a credential provider's program does not exist")
        .help(
            "install it in `--image-credential-provider-bin-dir` under the provider's \
             name, with mode 755",
        ),
    Symptom::exit("error inspecting binary executable")
        .about("--image-credential-provider-bin-dir --image-credential-provider-config")
        .means("a credential provider's program is absent, or is not executable")
        .help(
            "install it in `--image-credential-provider-bin-dir` under the provider's \
             name, with mode 755",
        ),
    Symptom::exit("Failed to register CRI auth plugins: unable to {fault..}: no such file")
        .about("--image-credential-provider-config --image-credential-provider-bin-dir")
        .means("the credential providers' config does not exist")
        .help("restore the file, or correct the path"),
    Symptom::repeated("Could not open resolv conf file", Repeats::NO_PODS)
        .about("resolvConf")
        .means("the file that `resolvConf` names does not exist")
        .help(
            "name the file that lists the node's DNS servers, or start the service that \
             writes this one",
        ),
];

const EXITS: &str = "the kubelet exits";
const RESTORE: &str = "restore the file, or correct the path";
const REJOIN: &str = "join the node again, or give it a bootstrap kubeconfig with a new token";

/// The file that the certificate manager renews, and prefers to any other.
const CURRENT_CERTIFICATE: &str = "kubelet-client-current.pem";

type Path<'a> = Option<Known<'a, &'a Text>>;

fn fault<'a>(config: &'a Config, path: &str) -> Option<&'a FileFault> {
    config.node.facts.host.as_ref()?.faults.get(path)
}

fn describe(fault: &FileFault) -> String {
    match fault {
        FileFault::Absent => "does not exist".into(),
        FileFault::IsFolder => "is a folder".into(),
        FileFault::Empty => "is empty".into(),
        FileFault::NotPem => "holds no PEM certificate".into(),
        FileFault::IsLink => "is a link".into(),
        FileFault::NotKey => "holds no PEM private key".into(),
        FileFault::OtherKey(certificate) => {
            format!("holds a key that does not fit the certificate in `{certificate}`")
        }
        FileFault::Lacks(part) => format!("has no {part}"),
        FileFault::NotYaml => "is not valid YAML".into(),
        FileFault::NotExecutable => "is not executable".into(),
        FileFault::Expired(day) => format!("has a certificate that expired on {day}"),
        FileFault::NoCertificate => "has no client certificate".into(),
        FileFault::Names(path, fault) => format!("needs `{path}`, which {}", describe(fault)),
    }
}

fn unusable(config: &Config, path: Path, outcome: &str, help: &str) -> Option<Finding> {
    let Known { value, origin } = path?;
    let fault = describe(fault(config, value)?);
    let message = format!("`{value}`, the `{origin}`, {fault}, so {outcome}");
    Some(config.blame(&UNUSABLE_FILE, &[origin], message).help(help))
}

pub fn check(config: &Config) -> Vec<Finding> {
    let needed: [(Path, &str, &str); 4] = [
        (
            config.get(flag!("config")),
            EXITS,
            "restore it; on a kubeadm node, `kubeadm init` or `kubeadm join` writes it",
        ),
        (config.get(flag!("image-credential-provider-config")), EXITS, RESTORE),
        (
            config.get(key!(AuthenticationX509ClientCaFile)),
            EXITS,
            "copy the cluster's CA certificate there, or correct the path",
        ),
        (
            config.get(key!(ResolvConf)),
            "no pod starts",
            "name the file that lists the node's DNS servers, or start the service that writes this one",
        ),
    ];
    let named = needed
        .into_iter()
        .filter_map(|(path, outcome, help)| unusable(config, path, outcome, help));
    named
        .chain(drop_in_folder(config))
        .chain(
            kubeconfig(config)
                .or_else(|| renewed(config, CURRENT_CERTIFICATE, key!(RotateCertificates))),
        )
        .chain(renewed(config, "kubelet-server-current.pem", key!(ServerTlsBootstrap)))
        .chain(serving_pair(config))
        .chain(own_pair(config))
        .chain(providers(config))
        .collect()
}

fn drop_in_folder(config: &Config) -> Option<Finding> {
    let folder = config.get(flag!("config-dir"))?;
    if *fault(config, &folder)? != FileFault::IsLink {
        return unusable(config, Some(folder), EXITS, "create the folder, or remove the flag");
    }
    let message = format!(
        "`{}`, the `{}`, is a link, which the kubelet does not follow, so it reads no drop-in",
        folder.value, folder.origin
    );
    let help = format!("write `{}/` with its final slash, or name the real folder", folder.value);
    Some(config.blame(&SKIPPED_DROP_IN, &[folder.origin], message).help(help))
}

/// A certificate that the kubelet renews. It gets one that is absent, but not one that is damaged.
fn renewed(config: &Config, name: &str, switch: Key<bool>) -> Option<Finding> {
    let origin = config.switched(switch, true)?;
    config.filled(flag!("kubeconfig"))?;
    let path = format!("{}/{name}", config.flag_or_default(flag!("cert-dir"))?);
    let fault = describe(fault(config, &path).filter(|fault| **fault != FileFault::Absent)?);
    let message = format!("`{path}`, which `{origin}` keeps, {fault}, so {EXITS}");
    Some(
        config
            .blame(&UNUSABLE_FILE, &[origin], message)
            .help("delete it, and the kubelet asks for a new one"),
    )
}

/// With no server, only the watch for a new certificate opens the pair.
fn opens_serving_pair(config: &Config) -> bool {
    config.switched(key!(EnableServer), false).is_none()
        || config.is_on(gate!("ReloadKubeletServerCertificateFile"))
            && config.switched(key!(ServerTlsBootstrap), false).is_some()
}

fn serving_pair(config: &Config) -> impl Iterator<Item = Finding> {
    let opened = [key!(TlsCertFile), key!(TlsPrivateKeyFile)]
        .into_iter()
        .filter(|_| opens_serving_pair(config));
    opened.filter_map(|key| unusable(config, config.get(key), EXITS, RESTORE))
}

fn kubeconfig(config: &Config) -> Option<Finding> {
    let own = config.filled(flag!("kubeconfig"))?;
    let own_fault = fault(config, &own)?;
    if let Some(bootstrap) = config.filled(flag!("bootstrap-kubeconfig")) {
        let is_fatal = |file_fault: &&FileFault| !matches!(file_fault, FileFault::NoCertificate);
        let other = describe(fault(config, &bootstrap).filter(is_fatal)?);
        let message = format!(
            "`{}`, the `{}`, {}, and `{}` {other}, so {EXITS}",
            own.value,
            own.origin,
            describe(own_fault),
            bootstrap.value
        );
        return Some(
            config.blame(&UNUSABLE_FILE, &[own.origin, bootstrap.origin], message).help(REJOIN),
        );
    }
    let (path, cause) = match own_fault {
        FileFault::Names(path, cause) => (path.as_str(), &**cause),
        cause => ("", cause),
    };
    let is_in_use = path.ends_with(CURRENT_CERTIFICATE)
        || config.switched(key!(RotateCertificates), false).is_some();
    match cause {
        _ if !config.lacks_flag(flag!("bootstrap-kubeconfig")) => None,
        FileFault::NoCertificate => None,
        FileFault::Expired(_) if !is_in_use => None,
        FileFault::Expired(_) => {
            unusable(config, Some(own), "the API server turns the kubelet away", REJOIN)
        }
        _ => unusable(config, Some(own), EXITS, "restore it, or join the node again"),
    }
}

/// Without a certificate of the user's or the cluster's, the kubelet makes a pair, unless any of one is there.
fn own_pair(config: &Config) -> Option<Finding> {
    config.switched(key!(ServerTlsBootstrap), false)?;
    let origin = config.empty(key!(TlsCertFile))?;
    let folder = config.flag_or_default(flag!("cert-dir"))?;
    let [certificate, key] = ["crt", "key"].map(|ending| format!("{folder}/kubelet.{ending}"));
    let fault = match [&certificate, &key].map(|path| fault(config, path)) {
        [None, None] | [Some(FileFault::Absent), Some(FileFault::Absent)] => return None,
        [_, Some(FileFault::Absent)] => format!("`{certificate}` is there without `{key}`"),
        [Some(FileFault::Absent), _] => format!("`{key}` is there without `{certificate}`"),
        _ if !opens_serving_pair(config) => return None,
        [Some(fault), _] => format!("`{certificate}` {}", describe(fault)),
        [None, Some(fault)] => format!("`{key}` {}", describe(fault)),
    };
    let finding = config.blame(&UNUSABLE_FILE, &[origin], format!("{fault}, so {EXITS}"));
    Some(finding.help("delete `kubelet.crt` and `kubelet.key`, and the kubelet makes a new pair"))
}

fn providers(config: &Config) -> Vec<Finding> {
    let Some(folder) = config.filled(flag!("image-credential-provider-bin-dir")) else {
        return Vec::new();
    };
    let finding = |name: &Text| {
        let path = format!("{}/{name}", folder.value);
        let message = format!(
            "`{path}`, the program of this credential provider, {}, so {EXITS}",
            describe(fault(config, &path)?)
        );
        let finding = UNUSABLE_FILE
            .at(name.span(), message)
            .help("install it under the provider's name, with mode 755");
        Some(finding.related(folder.origin.span(), "the kubelet looks for it here"))
    };
    config.node.provider_names().filter_map(finding).collect()
}
