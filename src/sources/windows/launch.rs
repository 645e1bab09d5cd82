//! The PowerShell and batch commands that give a kubelet its arguments.

use crate::kubelet::Extent;
use crate::kubelet::catalog::FlagSpec;
use crate::syntax::powershell::{self, Command, as_native_argument, split_command_line};
use crate::syntax::{HOLE, Span, Text, batch};

/// A script may write a script that builds a command; few go deeper.
const MAX_NESTED_SCRIPTS: usize = 3;

pub(super) struct Launch {
    /// What shows that this is a kubelet on Windows.
    pub(super) program: Span,
    pub(super) args: Vec<Text>,
    pub(super) extent: Extent,
    pub(super) broken_continuation: Option<Span>,
}

pub(super) fn in_batch(script: &Text) -> impl Iterator<Item = Launch> + use<> {
    batch::commands(script).into_iter().filter_map(|words| {
        let line = match program_name(&words[0]).as_str() {
            "sc" => service_line(&words[1..])?,
            "nssm" => nssm_line(&words[1..])?,
            "start" | "call" | "kubelet" | "kube-log-runner" => words,
            _ => return None,
        };
        let at = line
            .iter()
            .position(|word| !word.starts_with('-') && program_name(word) == "kubelet")?;
        // `start` takes a window's title first.
        let at =
            at + line[at + 1..].iter().take_while(|word| program_name(word) == "kubelet").count();
        Launch::new(&line[at], line[at + 1..].to_vec(), Extent::Complete)
    })
}

/// `depth` is how many scripts lie around this one.
pub(super) fn find(script: &Text, depth: usize) -> Vec<Launch> {
    let commands = powershell::commands(script);
    let mut launches = Vec::new();
    let mut installed = None;
    for command in &commands {
        if let Some(launch) = bootstrap(command).or_else(|| kubelet_run(command)) {
            // nssm's `AppParameters` replace those that the service was installed with.
            if program_name(&command.name) == "nssm" {
                installed = Some(launch);
            } else {
                launches.push(launch);
            }
        } else if depth < MAX_NESTED_SCRIPTS {
            let inner =
                inner_scripts(command).into_iter().filter(|inner| inner.contains("ubelet.exe"));
            launches.extend(inner.flat_map(|inner| find(&inner, depth + 1)));
        }
    }
    launches.extend(installed);
    if launches.is_empty() {
        launches.extend(commands.iter().find_map(argument_variable));
    }
    launches
}

impl Launch {
    /// `None` unless there are flags, and they do more than ask a question.
    fn new(program: &Text, args: Vec<Text>, extent: Extent) -> Option<Self> {
        let only_asks = args.iter().any(|word| word.starts_with("--version") || *word == "--help");
        let starts_kubelet = args.iter().any(|word| word.starts_with("--")) && !only_asks;
        starts_kubelet.then(|| Self {
            program: program.span(),
            args,
            extent,
            broken_continuation: None,
        })
    }
}

/// EKS's `Start-EKSBootstrap.ps1`, which adds flags and a file of its own.
fn bootstrap(command: &Command) -> Option<Launch> {
    let flags = command.parameter(&["-KubeletExtraArgs"])?;
    Launch::new(&command.name, split_all(&flags), Extent::Partial)
}

/// The kubelet that a command runs, or registers as a service.
fn kubelet_run(command: &Command) -> Option<Launch> {
    let native = || command.words().map(as_native_argument).collect::<Vec<_>>();
    let line = match program_name(&command.name).as_str() {
        "kubelet" | "kube-log-runner" => [vec![command.name.clone()], native()].concat(),
        "start-process" | "start" => {
            let mut positional = command.arguments.iter().cloned();
            let program = command.parameter(&["-FilePath"]).or_else(|| positional.next())?;
            let args =
                command.parameter(&["-ArgumentList", "-Args"]).or_else(|| positional.next())?;
            [program, split_all(&args)].concat()
        }
        "new-service" => split_all(&command.parameter(&["-BinaryPathName"])?),
        "sc" => service_line(&native())?,
        "nssm" => nssm_line(&native())?,
        _ => return None,
    };
    // A wrapper such as kube-log-runner takes the kubelet's whole command line after its own flags.
    let is_executable =
        |word: &Text| !word.starts_with('-') && word.to_lowercase().ends_with("kubelet.exe");
    let is_wrapped = program_name(line.first()?) != "kubelet";
    let at = if is_wrapped { line.iter().position(is_executable)? } else { 0 };
    let launch = Launch::new(&line[at], line[at + 1..].to_vec(), Extent::Complete)?;
    Some(Launch { broken_continuation: command.broken_continuation.clone(), ..launch })
}

/// The command line after `binPath=`, for `sc.exe`.
fn service_line(words: &[Text]) -> Option<Vec<Text>> {
    let at = words.iter().position(|word| word.to_lowercase().starts_with("binpath="))?;
    let attached = words[at].cut('=').map(|(_, line)| line).filter(|line| !line.is_empty());
    Some(split_command_line(attached.as_ref().or(words.get(at + 1))?))
}

/// The command line in `install SERVICE PROGRAM ...` or `set SERVICE AppParameters ...`.
fn nssm_line(words: &[Text]) -> Option<Vec<Text>> {
    let [verb, service, third, rest @ ..] = words else { return None };
    let args = split_all(rest);
    if verb.eq_ignore_ascii_case("install") {
        return Some([vec![third.clone()], args].concat());
    }
    if !third.eq_ignore_ascii_case("AppParameters") {
        return None;
    }
    let names_kubelet = |name: &str| name.to_lowercase().contains("kubelet");
    let is_kubelets = names_kubelet(service) || names_kubelet(service.span().source());
    let are_own_flags =
        args.first()?.starts_with("--") && !args.iter().any(|word| word.ends_with("ubelet.exe"));
    let program = (is_kubelets && are_own_flags).then(|| Text::derived("kubelet", &service.span()));
    Some(program.into_iter().chain(args).collect())
}

/// A variable such as `$KubeletArgList`, where we cannot follow its flags to the kubelet.
fn argument_variable(command: &Command) -> Option<Launch> {
    let [name, value] = &command.arguments[..] else { return None };
    let name = name.first().filter(|name| name.contains("kubelet") && name.contains("arg"))?;
    let words = split_all(value).into_iter().skip_while(|word| !word.starts_with("--"));
    let args: Vec<_> = words.collect();
    let is_flag = |word: &Text| word.strip_prefix("--")?.split('=').next().and_then(FlagSpec::find);
    let are_kubelets = 2 * args.iter().filter_map(is_flag).count() > args.len();
    Launch::new(name, args, Extent::Partial)
        .filter(|_| are_kubelets && command.name == "Set-Variable")
}

/// Text that a command runs as PowerShell, or saves to be run.
fn inner_scripts(command: &Command) -> Vec<Text> {
    let saves_script =
        || command.words().any(|word| word.ends_with(".ps1") || word.ends_with(HOLE));
    match program_name(&command.name).as_str() {
        "invoke-expression" | "iex" | "powershell" | "pwsh" => {
            command.words().chain(&command.input).cloned().collect()
        }
        "set-content" | "out-file" if saves_script() => {
            command.parameter(&["-Value"]).unwrap_or_else(|| command.input.clone())
        }
        _ => Vec::new(),
    }
}

/// Items that are joined into one command line, and split again by the program.
fn split_all(items: &[Text]) -> Vec<Text> {
    items.iter().flat_map(split_command_line).collect()
}

/// Without folder and `.exe`, in lower case.
fn program_name(path: &str) -> String {
    let name = path.rsplit(['\\', '/']).next().unwrap_or(path).to_lowercase();
    let name = name.rsplit(HOLE).next().unwrap_or_default().trim_start_matches("dp0").to_owned();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}
