//! Numbers and durations that have limits.

use super::refuse::{dies, refuse};
use super::runtime;
use crate::finding::{Example, Finding, Rule, Severity, Symptom, When};
use crate::kubelet::catalog::Field;
use crate::kubelet::{Config, Known, Setting, Typed, flag, gate, key};
use crate::values::Duration;

pub static OUT_OF_RANGE: Rule = Rule {
    name: "out-of-range",
    severity: Severity::Error,
    when: When::ALWAYS.long_standing().logged(OUT_OF_RANGE_LOGS),
    supersedes: &[],
    summary: "a number or a duration is outside the limits that the kubelet accepts",
    explanation: "The kubelet checks most limits as it starts, and exits if one is broken. A few values, such as \
        a `fileCheckFrequency` that is not positive, pass the checks and crash it a moment later. A zero in a \
        config file usually means the default, but a zero in a flag is taken as it stands.",
    failing: Example::config("imageGCHighThresholdPercent: 120\n"),
    passing: Example::config("imageGCHighThresholdPercent: 82\n"),
};

const OUT_OF_RANGE_LOGS: &[Symptom] = &[
    Symptom::exit("must not be a negative number"),
    Symptom::exit("must not be negative"),
    Symptom::exit("must be between "),
    Symptom::exit("must be set between "),
    Symptom::exit("must be -1 or greater"),
    Symptom::exit("must be greater than 0"),
    Symptom::exit("must be greater than 1"),
    Symptom::exit("must be greater than or equal to"),
    Symptom::exit("must be a positive "),
    Symptom::exit("must be either zero or"),
    Symptom::exit("must be >= 0"),
    Symptom::exit("must not be less than"),
    Symptom::exit("must not be more than"),
    Symptom::exit("must be a multiple of"),
    Symptom::exit("sampling rate "),
    Symptom::exit("invalid sync frequency").about("syncFrequency"),
    Symptom::exit("invalid MaxFiles").about("containerLogMaxFiles"),
    Symptom::exit("invalid minimum garbage collection age")
        .about("--minimum-container-ttl-duration"),
    Symptom::exit("burst is required to be greater than 0")
        .about("kubeAPIBurst eventBurst")
        .clues(&[Symptom::clue("event client").about("eventBurst")]),
    Symptom::exit("non-positive interval for NewTicker")
        .about_one_of(
            "logging.flushFrequency fileCheckFrequency httpCheckFrequency syncFrequency \
             nodeStatusUpdateFrequency cpuManagerReconcilePeriod volumeStatsAggPeriod \
             --housekeeping-interval --global-housekeeping-interval",
        )
        .means("a period is zero or negative")
        .help("give it a positive duration"),
    Symptom::exit("too many open files")
        .about("maxOpenFiles")
        .means("the kubelet may open too few files")
        .help(
            "raise `maxOpenFiles`, or `fs.inotify.max_user_instances` if the message \
             speaks of inotify",
        ),
];

/// Prints a count, or nanoseconds.
pub(super) type Print = fn(i64) -> String;

/// The values that a field may have: counts, or nanoseconds.
struct Limits {
    field: Field,
    min: i64,
    max: i64,
    /// Zero turns the feature off, and is allowed whatever `min` is.
    or_zero: bool,
    applies: fn(&Config) -> bool,
}

const fn between(field: Field, min: i64, max: i64) -> Limits {
    Limits { field, min, max, or_zero: false, applies: |_| true }
}

const fn at_least(field: Field, min: i64) -> Limits {
    between(field, min, i64::MAX)
}

impl Limits {
    const fn or_zero(self) -> Self {
        Self { or_zero: true, ..self }
    }

    const fn when(self, applies: fn(&Config) -> bool) -> Self {
        Self { applies, ..self }
    }

    fn are_broken_by(&self, config: &Config, value: i64) -> bool {
        let fits = (self.min..=self.max).contains(&value) || self.or_zero && value == 0;
        !fits && (self.applies)(config)
    }

    fn describe(&self, print: Print) -> String {
        let range = match (self.min, self.max) {
            (1, i64::MAX) => "more than zero".to_owned(),
            (min, i64::MAX) => format!("{} or more", print(min)),
            (min, max) => format!("from {} to {}", print(min), print(max)),
        };
        if self.or_zero { format!("zero, or {range}") } else { range }
    }
}

const SECOND: i64 = Duration::seconds(1).0;
const HIGHEST_PORT: i64 = 65_535;
/// User namespaces are handed out in blocks of this many IDs.
const ID_BLOCK: i64 = 1 << 16;
const ID_COUNT: i64 = 1 << 32;

const LIMITS: &[Limits] = &[
    between(Field::Port, 1, HIGHEST_PORT),
    between(Field::ReadOnlyPort, 0, HIGHEST_PORT),
    between(Field::HealthzPort, 0, HIGHEST_PORT),
    between(Field::ImageGcHighThresholdPercent, 0, 100),
    between(Field::ImageGcLowThresholdPercent, 0, 100),
    between(Field::IptablesDropBit, 0, 31),
    between(Field::IptablesMasqueradeBit, 0, 31),
    between(Field::OomScoreAdj, -1000, 1000),
    between(Field::TracingSamplingRatePerMillion, 0, 1_000_000),
    at_least(Field::EventBurst, 0),
    at_least(Field::EventRecordQps, 0),
    at_least(Field::KubeApiBurst, 1).when(|config| {
        config.target.since(16) && config.get(key!(KubeApiQps)).is_some_and(|rate| rate.value > 0)
    }),
    at_least(Field::KubeApiBurst, 0),
    at_least(Field::KubeApiQps, 0),
    at_least(Field::RegistryBurst, 0),
    at_least(Field::RegistryPullQps, 0),
    at_least(Field::MaxOpenFiles, 0),
    at_least(Field::MaxPods, 0),
    at_least(Field::PodsPerCore, 0),
    at_least(Field::MaxParallelImagePulls, 1),
    at_least(Field::NodeLeaseDurationSeconds, 1),
    at_least(Field::NodeStatusMaxImages, -1),
    at_least(Field::ContainerLogMaxWorkers, 1),
    at_least(Field::ContainerLogMaxFiles, 2).when(runtime::rotates_logs),
    between(Field::LoggingVerbosity, 0, i32::MAX as i64).when(|config| config.target.since(23)),
    between(Field::UserNamespacesIdsPerPod, ID_BLOCK, ID_COUNT - 1)
        .when(|config| !config.target.is_windows()),
    at_least(Field::SyncFrequency, 1),
    at_least(Field::ContainerLogMonitorInterval, 3 * SECOND),
    at_least(Field::ImageMaximumGcAge, 0),
    at_least(Field::ImageMinimumGcAge, 0).when(|config| config.target.since(36)),
    at_least(Field::ShutdownGracePeriod, SECOND).or_zero().when(shuts_down_gracefully),
    at_least(Field::ShutdownGracePeriodCriticalPods, SECOND).or_zero().when(shuts_down_gracefully),
    between(Field::CpuCfsQuotaPeriod, Duration::millis(1).0, SECOND)
        .when(|config| config.target.since(26) && config.is_on(gate!("CustomCPUCFSQuotaPeriod"))),
    between(Field::CpuCfsQuotaPeriod, 1000, SECOND)
        .when(|config| config.is_on(gate!("CustomCPUCFSQuotaPeriod"))),
    between(Field::CrashLoopBackOffMaxContainerRestartPeriod, SECOND, 300 * SECOND),
];

/// Limits that the kubelet does not check, and dies of.
const UNCHECKED_LIMITS: &[Limits] = &[
    at_least(Field::FileCheckFrequency, 1)
        .when(|config| config.target.since(15) && config.filled(key!(StaticPodPath)).is_some()),
    at_least(Field::LoggingFlushFrequency, 1).when(|config| config.target.since(24)),
    at_least(Field::RuntimeRequestTimeout, 1).when(|config| config.target.since(17)),
];

fn shuts_down_gracefully(config: &Config) -> bool {
    config.is_on(gate!("GracefulNodeShutdown"))
}

pub fn check(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut reported = None;
    for (table, verdict) in
        [(LIMITS, refuse as fn(_, _, &[&_], String) -> _), (UNCHECKED_LIMITS, dies)]
    {
        for limits in table {
            let Some(setting) = config.given(limits.field) else { continue };
            let Some((value, print)) = amount(setting) else { continue };
            if reported != Some(limits.field) && limits.are_broken_by(config, value) {
                reported = Some(limits.field);
                let fault = format!(
                    "{}, but must be {}",
                    config.state(&setting.origin, print(value)),
                    limits.describe(print)
                );
                let finding = verdict(config, &OUT_OF_RANGE, &[&setting.origin], fault);
                findings.push(finding.help(advice(config, limits, print)));
            }
        }
    }
    findings.extend(throttling_factor(config));
    findings.extend(container_age(config));
    findings.extend(housekeeping(config));
    findings.extend(user_namespace_ids(config));
    findings.extend(open_files(config));
    findings.extend(root_dir(config));
    findings
}

/// The kubelet sets the limit on itself, and has about this many files open before it serves.
const FILES_AT_START: i64 = 10;

fn open_files(config: &Config) -> Option<Finding> {
    let limit = config.get(key!(MaxOpenFiles)).filter(|_| !config.target.is_windows())?;
    (0..=FILES_AT_START).contains(&limit.value).then(|| {
        let fault = format!("{}, too few to start with", config.state(limit.origin, limit.value));
        let advice = "remove it: the default is 1000000, and zero does not lift the limit";
        dies(config, &OUT_OF_RANGE, &[limit.origin], fault).help(advice)
    })
}

/// A socket's path has at most 107 bytes, and the kubelet makes one at `pod-resources/` and ten digits.
/// Before 1.22 it has nine.
const LONGEST_ROOT_DIR: usize = 107 - "/pod-resources/".len() - 10;

fn root_dir(config: &Config) -> Option<Finding> {
    let folder = config.get(flag!("root-dir")).filter(|_| !config.target.is_windows())?;
    (folder.trim_end_matches('/').len() > LONGEST_ROOT_DIR + usize::from(config.target.before(22)))
        .then(|| {
            let fault = format!("`{}` is too long for the path of a socket in it", folder.origin);
            let advice = format!("use a folder whose path has at most {LONGEST_ROOT_DIR} bytes");
            dies(config, &OUT_OF_RANGE, &[folder.origin], fault).help(advice)
        })
}

/// A setting's count or nanoseconds, and how to print such a value.
fn amount(setting: &Setting) -> Option<(i64, Print)> {
    match setting.value {
        Typed::Int(count) => Some((count, |count| count.to_string())),
        Typed::Duration(duration) => Some((duration.0, |nanos| Duration(nanos).to_string())),
        _ => None,
    }
}

fn advice(config: &Config, limits: &Limits, print: Print) -> String {
    let advice = format!("write a value that is {}", limits.describe(print));
    match config.default(limits.field).and_then(amount) {
        Some((default, _)) => {
            format!("{advice}, or remove it for the default of {}", print(default))
        }
        None => advice,
    }
}

/// A field's count or nanoseconds, unless it is unknown or out of range.
pub(super) fn in_range<'a>(config: &'a Config, field: Field) -> Option<Known<'a, i64>> {
    let setting = config.setting(field)?;
    let (value, _) = amount(setting)?;
    let is_broken =
        LIMITS.iter().any(|limits| limits.field == field && limits.are_broken_by(config, value));
    (!is_broken).then_some(Known { value, origin: &setting.origin })
}

fn throttling_factor(config: &Config) -> Option<Finding> {
    let factor = config
        .get(key!(MemoryThrottlingFactor))
        .filter(|factor| factor.value <= 0.0 || factor.value > 1.0)?;
    let fault = format!(
        "{}, but must be more than 0 and at most 1",
        config.state(factor.origin, factor.value)
    );
    Some(
        refuse(config, &OUT_OF_RANGE, &[factor.origin], fault)
            .help("write a fraction, such as 0.9"),
    )
}

fn container_age(config: &Config) -> Option<Finding> {
    let age = config.get(flag!("minimum-container-ttl-duration")).filter(|age| age.value.0 < 0)?;
    let fault = format!("{}, but must not be negative", config.state(age.origin, age.value));
    Some(refuse(config, &OUT_OF_RANGE, &[age.origin], fault).help("write `0s`, or remove the flag"))
}

fn housekeeping(config: &Config) -> Option<Finding> {
    let period =
        config.get(flag!("global-housekeeping-interval")).filter(|period| period.value.0 <= 0)?;
    let message = format!(
        "{}, but must be more than zero, so the kubelet crashes once the container runtime is ready",
        config.state(period.origin, period.value)
    );
    let finding = config.blame(&OUT_OF_RANGE, &[period.origin], message);
    Some(finding.severity(Severity::Warning).help("remove the flag, for the default of 1m"))
}

/// Each pod that the node may hold is given its own range of the 32-bit user IDs.
fn user_namespace_ids(config: &Config) -> Option<Finding> {
    if config.target.before(30) || config.target.is_windows() {
        return None;
    }
    let ids = in_range(config, Field::UserNamespacesIdsPerPod);
    if let Some(ids) = ids.filter(|ids| ids.value % ID_BLOCK != 0) {
        let fault = format!(
            "{}, but must be a multiple of {ID_BLOCK}",
            config.state(ids.origin, ids.value)
        );
        let advice = format!("write {}", ids.value - ids.value % ID_BLOCK);
        return Some(refuse(config, &OUT_OF_RANGE, &[ids.origin], fault).help(advice));
    }
    if config.target.since(35) && !config.is_on(gate!("UserNamespacesSupport")) {
        return None;
    }
    let ids = ids.filter(|_| config.target.since(35));
    if let Some(ids) = ids.filter(|ids| ID_COUNT % ids.value != 0) {
        let message = format!(
            "{}, which is not a power of two, so the kubelet refuses to start unless the node gives \
             the user `kubelet` subordinate IDs that fit it",
            config.state(ids.origin, ids.value)
        );
        let finding =
            config.blame(&OUT_OF_RANGE, &[ids.origin], message).severity(Severity::Warning);
        return Some(finding.help(format!("write {}", 1_i64 << ids.value.ilog2())));
    }
    let most = ID_COUNT / ids.map_or(ID_BLOCK, |ids| ids.value) - 1;
    let pods = config.get(key!(MaxPods)).filter(|pods| pods.value > most)?;
    let origins: Vec<_> =
        [Some(pods), ids].into_iter().flatten().map(|known| known.origin).collect();
    let fault = format!(
        "{}, but there are user IDs for only {most} pods",
        config.state(pods.origin, pods.value)
    );
    Some(refuse(config, &OUT_OF_RANGE, &origins, fault).help(format!("allow {most} pods or fewer")))
}
