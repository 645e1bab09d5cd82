//! A folder of files, and ways to run the linter in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A config file, whose settings start on line 3.
pub fn config(settings: &str) -> String {
    format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{settings}")
}

/// Each such config lacks DNS settings and a client CA, which is beside these tests' point.
const IGNORE_BARENESS: &str = "--ignore=no-client-ca,no-cluster-dns";

pub struct Repo(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Repo {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holds only a `config.yaml`.
    pub fn of(settings: &str) -> Self {
        Self::new().with("config.yaml", config(settings))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `args` are separated by spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubelet-lint"));
        let mut args: Vec<_> = args.split_whitespace().collect();
        match args.first().copied() {
            Some("check" | "upgrade") => args.insert(1, IGNORE_BARENESS),
            first if first.is_none_or(|word| word.contains(['-', '.', '/'])) => {
                args.insert(0, IGNORE_BARENESS);
            }
            _ => {}
        }
        command.args(args).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").env_remove("COLUMNS");
        command
    }

    pub fn run(&self, args: &str) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    pub fn json(&self, args: &str) -> Value {
        self.run(&format!("--format json {args}")).json()
    }

    /// Each as `file:line severity rule`.
    pub fn findings(&self, args: &str) -> Vec<String> {
        let report = self.json(args);
        assert_eq!(report["failures"], serde_json::json!([]));
        let brief = |value: &Value| {
            format!("{}:{} {} {}", value["file"], value["line"], value["severity"], value["rule"])
        };
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| brief(finding).replace('"', ""))
            .collect()
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }

    #[track_caller]
    pub fn assert_fails_with(&self, message: &str) {
        assert!(
            self.status == 2 && self.stderr.contains(message),
            "{}: {}",
            self.status,
            self.stderr
        );
    }
}

pub const NONE: [&str; 0] = [];
pub const FORMATS: [&str; 7] = ["human", "short", "json", "sarif", "github", "gitlab", "junit"];
