//! Layers into one configuration, in the kubelet's order: the file, defaults, drop-ins, flags.

use super::catalog::{Field, NEWEST, Type};
use super::config::DROP_INS_PATCH_THE_FILE;
use super::decode::{self, Change, DocumentKind};
use super::defaults::{self, Defaults};
use super::keys::{Gate, gate, key};
use super::{
    Config, Document, Layer, Map, Node, NodeSize, Origin, Replaced, Setting, Target, Typed, flags,
};
use crate::finding::{Example, Finding, Rule, Severity, When};
use crate::kubelet::flag;

const GATED_DEFAULTS: [(Field, Gate, &str); 2] = [
    (Field::CrashLoopBackOffMaxContainerRestartPeriod, gate!("KubeletCrashLoopBackOffMax"), "5m0s"),
    (
        Field::ImagePullCredentialsVerificationPolicy,
        gate!("KubeletEnsureSecretPulledImages"),
        "NeverVerifyPreloadedImages",
    ),
];

pub static LOST_IN_MERGE: Rule = Rule {
    name: "lost-in-merge",
    severity: Severity::Warning,
    when: When::ALWAYS,
    supersedes: &[],
    summary: "a setting does not survive the merging of files and flags",
    explanation: "Before 1.32 the kubelet loses `resolvConf` when a drop-in sets it, so set it in the main file. \
        From 1.32, any `--config-dir` makes it forget that the main file emptied `enforceNodeAllocatable`, \
        and `[pods]` comes back; write `[none]`, or empty the list in a drop-in. A log format's \
        `splitStream` is lost in every release, and works only as a flag.",
    failing: Example::args(&["--config-dir=conf.d"]).with_options("-k 1.31").with_files(&[(
        "conf.d/20-dns.conf",
        "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nresolvConf: /etc/pods.conf\n",
    )]),
    passing: Example::config("resolvConf: /etc/pods.conf\n").with_options("-k 1.31"),
};

/// Reads a node as the target's kubelet would, and adds what goes wrong on the way to `findings`.
pub fn resolve<'node>(
    node: &'node Node,
    target: Target,
    size: NodeSize,
    findings: &mut Vec<Finding>,
) -> Config<'node> {
    let holding =
        node.release_findings.iter().filter(|(during, _)| during.contains(target.version));
    findings.extend(holding.map(|(_, finding)| finding.clone()));
    let past_catalog = target.version > NEWEST;
    let target = target.on(target.version.min(NEWEST));
    let mut config = Config {
        node,
        target,
        past_catalog,
        size: node.facts.host.as_ref().map_or(size, |host| size.or(host.size)),
        extent: node.extent,
        gaps: Vec::new(),
        flags: Vec::new(),
        replaced: Vec::new(),
        defaulted: Vec::new(),
        settings: vec![None; Field::ALL.len()],
        defaults: Defaults::of(target, !node.documents.is_empty()),
        flags_by_place: Default::default(),
    };
    for document in applicable(&node.documents, target) {
        let decoded = decode::document(document, DocumentKind::ConfigFile, &mut config, findings);
        findings.extend(decoded.misfits);
        decoded.changes.into_iter().for_each(|(field, change)| config.patch(field, change, None));
    }
    config.unset_zeros();
    config.fill_in_dependent_defaults();
    config.fill_in_gated_defaults(config.has_config_file());
    config.restore_default_thresholds();
    config.merge_drop_ins(findings);
    config.lose_split_streams(findings);
    flags::apply(&mut config, findings);
    if config.is_partial() {
        config.open_merged_maps();
    }
    config
}

fn applicable(documents: &[Document], target: Target) -> impl Iterator<Item = &Document> {
    documents.iter().filter(move |document| document.releases.contains(target.version))
}

impl Config<'_> {
    fn merge_drop_ins(&mut self, findings: &mut Vec<Finding>) {
        let node = self.node;
        let has_folder = !node.drop_ins.is_empty()
            || node.flag_value(flag!("config-dir")).is_some_and(|path| !path.is_empty());
        if !has_folder {
            return;
        }
        let patches_the_file = self.target.since(DROP_INS_PATCH_THE_FILE);
        let emptied = self.settings[Field::EnforceNodeAllocatable as usize]
            .take_if(|enforced| patches_the_file && enforced.value.is_zero());
        // Before that, a null only undoes earlier drop-ins.
        let main_file =
            if patches_the_file { vec![None; Field::ALL.len()] } else { self.settings.clone() };
        let file_gates = self.given(Field::FeatureGates).cloned();
        let mut misfits: Vec<Finding> = Vec::new();
        // The main file has been given its default, so only a null has it worked out again.
        let mut has_cleared_serial_pulls = false;
        for document in applicable(&node.drop_ins, self.target) {
            let decoded = decode::document(document, DocumentKind::DropIn, self, findings);
            for (field, change) in decoded.changes {
                has_cleared_serial_pulls |=
                    matches!((field, &change), (Field::SerializeImagePulls, Change::Clear));
                // Types are checked only after the merge, so a later value cures an earlier one.
                let is_merged =
                    |setting: &Setting| matches!(setting.value, Typed::Map(_) | Typed::Section);
                if !matches!(&change, Change::Set(setting, _) if is_merged(setting)) {
                    misfits.retain(|fault| fault.field.as_deref() != Some(field.path()));
                }
                match change {
                    Change::Set(lost, _) if !patches_the_file && field == Field::ResolvConf => {
                        let message =
                            "before 1.32 the kubelet loses `resolvConf` when a drop-in sets it";
                        let finding = self.blame(&LOST_IN_MERGE, &[&lost.origin], message);
                        findings.push(finding.help("set it in the main config file"));
                    }
                    change => self.patch(field, change, Some(&main_file)),
                }
            }
            misfits.extend(decoded.misfits);
        }
        findings.append(&mut misfits);
        self.replaced.extend(file_gates.and_then(|gates| self.cleared_gates(gates)));
        if patches_the_file {
            self.unset_zeros();
            if has_cleared_serial_pulls {
                self.default_serial_pulls();
            }
            self.fill_in_gated_defaults(true);
        }
        if let Some(emptied) =
            emptied.filter(|_| self.given(Field::EnforceNodeAllocatable).is_none())
            && node.flag_value(flag!("enforce-node-allocatable")).is_none()
            && !self.is_partial()
        {
            let message = "with `--config-dir` the kubelet forgets that `enforceNodeAllocatable` is empty, and uses `[pods]`";
            let finding = self.blame(&LOST_IN_MERGE, &[&emptied.origin], message);
            findings.push(
                finding.help("empty the list in a drop-in, or with `--enforce-node-allocatable=`"),
            );
        }
    }

    /// The config file's gates that a drop-in's null took away, which is after the kubelet has checked them.
    fn cleared_gates(&self, mut earlier: Setting) -> Option<Replaced> {
        let left = self.get(key!(FeatureGates))?;
        let Typed::Map(gates) = &mut earlier.value else { return None };
        gates.pairs.retain(|pair| left.get(&pair.key).is_none());
        let origin = Origin { layer: Layer::DropIn, ..earlier.origin.clone() };
        let later = Setting { value: Typed::Map(Map::default()), origin };
        (!gates.pairs.is_empty()).then_some(Replaced { earlier, later })
    }

    /// The kubelet sets up its flags a second time over the merged files, which resets these two.
    fn lose_split_streams(&mut self, findings: &mut Vec<Finding>) {
        for field in [Field::LoggingOptionsJsonSplitStream, Field::LoggingOptionsTextSplitStream] {
            let is_dump = self.is_dump();
            let is_lost =
                |setting: &mut Box<Setting>| matches!(setting.value, Typed::Bool(true)) && !is_dump;
            if let Some(lost) = self.settings[field as usize].take_if(is_lost)
                && let Some(flag) = field.flag(self.target)
            {
                let message = format!("the kubelet loses `{}` when a file sets it", lost.origin);
                let finding = self.blame(&LOST_IN_MERGE, &[&lost.origin], message);
                findings.push(finding.help(format!("use the flag `--{}`", flag.name)));
            }
        }
    }

    /// Applies one change of a merge patch. A drop-in brings what its nulls go back to.
    fn patch(
        &mut self,
        field: Field,
        change: Change,
        drop_in_base: Option<&[Option<Box<Setting>>]>,
    ) {
        let Change::Set(mut setting, removed_keys) = change else {
            for &cleared in Field::ALL.iter().filter(|inner| decode::is_within(**inner, field)) {
                self.settings[cleared as usize] =
                    drop_in_base.and_then(|base| base[cleared as usize].clone());
            }
            if field == Field::EvictionHard
                && drop_in_base.is_some()
                && self.target.since(DROP_INS_PATCH_THE_FILE)
            {
                // The default thresholds are added only to the main file.
                self.store(defaults::computed(field, Typed::Map(Map::default())));
            }
            return;
        };
        let is_merged = matches!(
            field.spec().type_in(self.target.version),
            Type::StringMap | Type::BoolMap | Type::HeaderMap
        );
        // Drop-ins are laid over the defaults; the config file is not.
        let below = if drop_in_base.is_some() { self.setting(field) } else { self.given(field) };
        match (&mut setting.value, below.map(|below| &below.value)) {
            (Typed::Map(map), Some(Typed::Map(below))) if is_merged => {
                let mut below = below.clone();
                if drop_in_base.is_none() || self.target.since(DROP_INS_PATCH_THE_FILE) {
                    below.pairs.retain(|pair| !removed_keys.contains(&pair.key));
                }
                *map = self.combine(below, std::mem::take(map), field);
                self.store(setting);
            }
            (Typed::Map(map), Some(Typed::Unknown)) => {
                map.open = true;
                self.store(setting);
            }
            _ => self.replace(setting),
        }
    }

    /// The pairs of both maps, the later winning.
    pub(super) fn combine(&mut self, mut earlier: Map, later: Map, field: Field) -> Map {
        earlier.open |= later.open;
        if field == Field::StaticPodUrlHeader {
            earlier.pairs.retain(|pair| later.get(&pair.key).is_none());
            earlier.pairs.extend(later.pairs);
            return earlier;
        }
        earlier.pairs.extend(later.pairs);
        self.drop_repeats(&mut earlier);
        earlier
    }

    pub(super) fn drop_repeats(&mut self, map: &mut Map) {
        let alone = |pair: &super::Pair| Setting {
            origin: pair.origin.clone(),
            value: Typed::Map(Map { pairs: vec![pair.clone()], open: false }),
        };
        for (lost, winner) in map.drop_repeats() {
            self.replaced.push(Replaced { earlier: alone(&lost), later: alone(&winner) });
        }
    }

    pub(super) fn replace(&mut self, later: Box<Setting>) {
        let earlier = later.origin.field.and_then(|field| self.settings[field as usize].take());
        if let Some(earlier) = earlier.filter(|earlier| !matches!(earlier.value, Typed::Section)) {
            self.replaced.push(Replaced { earlier: *earlier, later: (*later).clone() });
        }
        self.store(later);
    }

    pub(super) fn store(&mut self, setting: Box<Setting>) {
        if let Some(field) = setting.origin.field {
            self.settings[field as usize] = Some(setting);
        }
    }

    /// The kubelet cannot tell most zeros in a file from an absent field.
    fn unset_zeros(&mut self) {
        if self.is_dump() {
            return;
        }
        // A zero in a drop-in stays, where only the want of `--config` gives a default.
        let defaults = Defaults::of(self.target, true);
        for &field in Field::ALL {
            let (spec, version) = (field.spec(), self.target.version);
            let counts_as_unset = |setting: &mut Box<Setting>| match setting.value {
                Typed::Int(limit) if field == Field::PodPidsLimit => limit < -1,
                _ => {
                    setting.value.is_zero()
                        && !spec.keeps_zero(version)
                        && defaults.get(field).is_some_and(|default| !default.value.is_zero())
                }
            };
            if let Some(zero) = self.settings[field as usize].take_if(counts_as_unset) {
                self.defaulted.push(*zero);
            }
        }
    }

    /// The defaults that follow other settings are fixed by the main file alone.
    fn fill_in_dependent_defaults(&mut self) {
        if self.is_partial() || self.is_dump() {
            return;
        }
        self.follow(Field::NodeStatusReportFrequency, Field::NodeStatusUpdateFrequency, |update| {
            Some(update.clone())
        });
        self.default_serial_pulls();
    }

    fn default_serial_pulls(&mut self) {
        self.follow(
            Field::SerializeImagePulls,
            Field::MaxParallelImagePulls,
            |pulls| match pulls {
                Typed::Int(2..) => Some(Typed::Bool(false)),
                Typed::Unknown => Some(Typed::Unknown),
                _ => None,
            },
        );
    }

    /// Some defaults apply only if the files, as merged so far, leave a gate on.
    fn fill_in_gated_defaults(&mut self, after_flags: bool) {
        let version = self.target.version;
        for (field, gate, literal) in GATED_DEFAULTS {
            let is_unset = self
                .given(field)
                .is_none_or(|given| given.value.is_zero() && !field.spec().keeps_zero(version));
            if is_unset
                && field.exists(version)
                && !self.is_partial()
                && self.is_on_while_defaulting(gate, after_flags)
            {
                self.settings[field as usize] = defaults::literal(field, version, literal);
            }
        }
    }

    /// The kubelet sets the flags' gates before it reads any file, and defaulting lays the file's over them.
    fn is_on_while_defaulting(&self, gate: Gate, after_flags: bool) -> bool {
        let Some(state) = gate.state(self.target.version) else {
            return false;
        };
        let in_file =
            |name| Some(self.get(key!(FeatureGates))?.get(name)?.value.as_ref()? == "true");
        let in_flags = |name| flags::last_gate(&self.node.args, name).filter(|_| after_flags);
        // A flag's `AllAlpha` or `AllBeta` has already set each of its gates, so a file's changes none.
        let in_group =
            || state.stage.group().and_then(|all| in_flags(all).or_else(|| in_file(all)));
        in_file(gate.name)
            .or_else(|| in_flags(gate.name))
            .or_else(in_group)
            .unwrap_or(state.default)
    }

    /// Gives `follower`, if unset, a default worked out from the value that `leader` was given.
    fn follow(
        &mut self,
        follower: Field,
        leader: Field,
        default: impl Fn(&Typed) -> Option<Typed>,
    ) {
        if self.given(follower).is_none()
            && follower.exists(self.target.version)
            && let Some(value) = self.given(leader).and_then(|leader| default(&leader.value))
        {
            self.store(defaults::computed(follower, value));
        }
    }

    fn restore_default_thresholds(&mut self) {
        let wanted = self.get(key!(MergeDefaultEvictionSettings)).is_some_and(|merge| merge.value);
        let defaults = self.default(Field::EvictionHard).map(|default| &default.value);
        let given =
            self.settings[Field::EvictionHard as usize].as_mut().map(|setting| &mut setting.value);
        if let (true, Some(Typed::Map(given)), Some(Typed::Map(defaults))) =
            (wanted, given, defaults)
        {
            let missing: Vec<_> =
                defaults.pairs.iter().filter(|pair| given.lacks(&pair.key)).cloned().collect();
            given.pairs.extend(missing);
        }
    }

    /// A layer that cannot be seen may add keys to any map but one that a flag replaces.
    fn open_merged_maps(&mut self) {
        for setting in self.settings.iter_mut().flatten() {
            if let Typed::Map(map) = &mut setting.value {
                map.open |= setting.origin.flag.is_none()
                    || setting.origin.field == Some(Field::FeatureGates);
            }
        }
    }
}
