//! The configuration that one kubelet runs with. Rules see nothing else.
//!
//! Each getter gives None when the value is unknown, or the release has no such field.

use std::ops::Deref;
use std::sync::OnceLock;

use super::catalog::{Field, FlagSpec};
use super::defaults::Defaults;
use super::keys::{Flag, Gate, Key, Value, key};
use super::{Extent, FlagUse, Gap, Layer, Node, NodeSize, Origin, Setting, Target, Unseen};
use crate::sort;
use crate::syntax::{Span, Text};

/// From this release, drop-ins patch the file's own form, and the defaults apply again afterwards.
pub(super) const DROP_INS_PATCH_THE_FILE: u16 = 32;

pub struct Config<'node> {
    pub node: &'node Node,
    /// Never newer than the catalog.
    pub target: Target,
    /// The node's release is newer than the catalog, so a name that the catalog lacks may be right.
    pub past_catalog: bool,
    pub size: NodeSize,
    /// The node's own, or partial if a layer turned out to be unknown.
    pub extent: Extent,
    /// Those that showed in reading the node's layers.
    pub(super) gaps: Vec<Gap>,
    /// Every flag that this kubelet knows, in the order given, with or without a field.
    pub flags: Vec<FlagUse>,
    /// What a later layer, or a repeat of a flag, took the place of.
    pub replaced: Vec<Replaced>,
    /// Zeros and empty values in files that the kubelet took for unset, and gave their defaults.
    pub defaulted: Vec<Setting>,
    pub(super) settings: Vec<Option<Box<Setting>>>,
    pub(super) defaults: &'static Defaults,
    /// The indices of the user's `flags`, in order of place.
    pub(super) flags_by_place: OnceLock<Vec<usize>>,
}

/// A value, and its origin.
#[derive(Debug, Clone, Copy)]
pub struct Known<'a, T> {
    pub value: T,
    pub origin: &'a Origin,
}

impl<T> Deref for Known<'_, &T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value
    }
}

/// For a map that is merged, not replaced, each side holds just the pair that changed.
#[derive(Debug, Clone)]
pub struct Replaced {
    pub earlier: Setting,
    pub later: Setting,
}

/// A typed name that a configuration has a value for.
pub trait Lookup: Copy {
    type Value: Value;

    fn look_up<'a>(self, config: &'a Config) -> Option<Found<'a, Self::Value>>;
}

type Found<'a, T> = Known<'a, <T as Value>::Ref<'a>>;

impl<T: Value> Lookup for Key<T> {
    type Value = T;

    fn look_up<'a>(self, config: &'a Config) -> Option<Found<'a, T>> {
        let Setting { value, origin } = config.setting(self)?;
        Some(Known { value: T::of(value)?, origin })
    }
}

/// Its last use. A flag that is not given has no value, whatever its default.
impl<T: Value> Lookup for Flag<T> {
    type Value = T;

    fn look_up<'a>(self, config: &'a Config) -> Option<Found<'a, T>> {
        let FlagUse { value, origin, .. } = config.flag(self)?;
        Some(Known { value: T::of(value)?, origin })
    }
}

/// Before its gate came a feature is off, and after the gate went it stays as it was last.
impl Lookup for Gate {
    type Value = bool;

    fn look_up<'a>(self, config: &'a Config) -> Option<Known<'a, bool>> {
        let version = config.target.version;
        let fixed = |value| Some(Known { value, origin: &config.defaults.gate_origin });
        let Some(state) = self.state_in(config.target.release()) else {
            return fixed(version > self.releases.last && self.last_state().default);
        };
        if state.locked {
            return fixed(state.default);
        }
        let gates = config.get(key!(FeatureGates))?.value;
        let group = state.stage.group().and_then(|group| gates.get(group));
        match gates.get(self.name).or(group.filter(|_| !gates.open)) {
            Some(pair) => {
                Some(Known { value: *pair.value.as_ref()? == "true", origin: &pair.origin })
            }
            None if gates.open => None,
            None => fixed(state.default),
        }
    }
}

impl Config<'_> {
    /// The value of a `key!`, a `flag!` or a `gate!`.
    pub fn get<L: Lookup>(&self, name: L) -> Option<Found<'_, L::Value>> {
        name.look_up(self)
    }

    /// A string that is known not to be empty.
    pub fn filled(&self, name: impl Lookup<Value = Text>) -> Option<Known<'_, &Text>> {
        self.get(name).filter(|text| !text.is_empty())
    }

    /// The origin of a string that is known to be empty.
    pub fn empty(&self, name: impl Lookup<Value = Text>) -> Option<&Origin> {
        self.get(name).filter(|text| text.is_empty()).map(|text| text.origin)
    }

    /// A string that is known to be one of its field's choices.
    pub fn choice(&self, key: Key<Text>) -> Option<Known<'_, &str>> {
        let Known { value, origin } = self.get(key)?;
        let is_choice = key.spec().choices(self.target.version).contains(&value.as_str());
        is_choice.then_some(Known { value: value.as_str(), origin })
    }

    /// The origin of a boolean that is known to be `wanted`.
    pub fn switched(&self, name: impl Lookup<Value = bool>, wanted: bool) -> Option<&Origin> {
        self.get(name).filter(|known| known.value == wanted).map(|known| known.origin)
    }

    /// Whether a boolean is known to be on.
    pub fn is_on(&self, name: impl Lookup<Value = bool>) -> bool {
        self.switched(name, true).is_some()
    }

    /// What a layer set, or else the default. A flag counts even in releases where it has no field yet.
    /// An optional field with no default is None until it is set.
    pub fn setting(&self, field: impl Into<Field>) -> Option<&Setting> {
        let field = field.into();
        self.given(field).or_else(|| self.default(field).filter(|_| !self.is_partial()))
    }

    /// What the user or the installer set, if either did.
    pub fn given(&self, field: impl Into<Field>) -> Option<&Setting> {
        self.settings[field.into() as usize].as_deref()
    }

    /// What the field would be if no layer set it.
    pub fn default(&self, field: impl Into<Field>) -> Option<&'static Setting> {
        self.defaults.get(field.into())
    }

    /// What the field is on a node that has nothing but an empty config file.
    pub fn usual(&self, field: Field) -> Option<&'static Setting> {
        Defaults::of(self.target, true).get(field)
    }

    /// The last use of a flag, even if its value is unknown.
    pub fn flag<T>(&self, flag: Flag<T>) -> Option<&FlagUse> {
        self.last_use(&flag)
    }

    pub fn last_use(&self, flag: &FlagSpec) -> Option<&FlagUse> {
        self.flags.iter().rfind(|used| used.spec.name == flag.name)
    }

    /// The value of a flag that sets no field, or its default if it is certainly not given.
    pub fn flag_or_default(&self, flag: Flag<Text>) -> Option<&str> {
        let given = self.get(flag).map(|text| text.value.as_str());
        given.or_else(|| flag.default(self.target).filter(|_| self.lacks_flag(flag)))
    }

    /// Whether the flag is certainly not given.
    pub fn lacks_flag<T>(&self, flag: Flag<T>) -> bool {
        !self.is_partial() && self.flag(flag).is_none()
    }

    /// The use of a flag that the user wrote around `span`.
    pub fn flag_around(&self, span: &Span) -> Option<&FlagUse> {
        let position = |index: &usize| self.flags[*index].origin.key.order();
        let sorted = self.flags_by_place.get_or_init(|| {
            let is_written = |index: &usize| self.flags[*index].origin.value.is_users();
            let mut written: Vec<_> = (0..self.flags.len()).filter(is_written).collect();
            sort::by_key(&mut written, position);
            written
        });
        let (file, start, _) = span.order();
        let before = sorted.partition_point(|index| position(index) <= (file, start, u32::MAX));
        Some(&self.flags[*sorted[..before].last()?]).filter(|flag| flag.span.contains(span))
    }

    pub(super) fn lacks(&mut self, reason: Unseen, span: &Span) {
        self.extent = Extent::Partial;
        self.gaps.push(Gap { reason, span: span.clone() });
    }

    /// Why it is partial. Empty exactly if it is whole.
    pub fn gaps(&self) -> Vec<Gap> {
        let node = self.node;
        let is_fragment = node.extent == Extent::Partial && node.gaps.is_empty();
        let fragment =
            is_fragment.then(|| Gap { reason: Unseen::Fragment, span: node.anchor.clone() });
        let is_one_span = |earlier: &Gap, gap: &Gap| {
            earlier.span == gap.span
                || earlier.reason == Unseen::File && gap.span.contains(&earlier.span)
        };
        let mut gaps: Vec<Gap> = Vec::new();
        for mut gap in fragment.into_iter().chain(node.gaps.iter().chain(&self.gaps).cloned()) {
            if !gap.span.is_users() {
                gap.span = node.anchor.clone();
            }
            // A missing file also leaves an unknown document in its place.
            if self.is_partial() && !gaps.iter().any(|earlier| is_one_span(earlier, &gap)) {
                gaps.push(gap);
            }
        }
        gaps
    }

    pub fn is_partial(&self) -> bool {
        self.extent == Extent::Partial
    }

    /// False for a default of a file on its own, which a flag or an installer may yet replace.
    pub fn is_final(&self, origin: &Origin) -> bool {
        origin.layer != Layer::Default
            || self.extent == Extent::WholeUnit
            || self.node.installer.is_some()
    }

    /// Whether it is a file on its own that says nothing of the cluster, and so is laid over one that does.
    pub fn is_overlay(&self) -> bool {
        use Field::{AuthenticationAnonymousEnabled, AuthenticationX509ClientCaFile};
        let access = [AuthenticationAnonymousEnabled, AuthenticationX509ClientCaFile];
        let mut of_cluster = access.into_iter().chain([Field::ClusterDns, Field::ClusterDomain]);
        self.extent == Extent::Complete
            && self.node.installer.is_none()
            && self.node.args.is_empty()
            && of_cluster.all(|field| self.given(field).is_none())
    }

    pub fn has_config_file(&self) -> bool {
        !self.node.documents.is_empty()
    }

    /// Whether the settings come from `/configz`, where every default looks as if someone had set it.
    pub fn is_dump(&self) -> bool {
        self.node.is_dump()
    }
}
