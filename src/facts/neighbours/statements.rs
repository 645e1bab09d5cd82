//! What files say of the kubelet's neighbours, as it is written, and the facts that follow from it.

use std::str::FromStr;

use foldhash::HashMap;

use crate::facts::version::version_of_image;
use crate::kubelet::{Facts, KERNEL_DEFAULTS, Runtime, RuntimeKind, Stated};
use crate::syntax::{Text, Value};
use crate::values::{Cidr, go};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Topic {
    /// Separated by commas.
    ServiceRanges,
    DnsAddress,
    /// Which address of the first service range the installer gives the DNS Service.
    DnsOffset,
    DnsDomain,
    /// The cluster's, separated by commas.
    PodRanges,
    /// The prefix length of a node's range, in a cluster of one IP family.
    NodeMask,
    NodeMaskV4,
    NodeMaskV6,
    /// A boolean: whether the network plugin takes pods' addresses from the node's range.
    UsesPodRange,
    GracePeriod,
    ControlPlaneVersion,
    KubeletVersion,
    /// A boolean.
    SystemdCgroups(RuntimeKind),
    ContainerdVersion,
    ContainerdWithoutCri,
    Sysctl(&'static str),
}

/// A value that is [supplied](Text::supplied) is a default, and one with a hole is unknown.
#[derive(Debug, Clone, Default)]
pub struct Statements(pub(super) Vec<(Topic, Text)>);

impl Statements {
    /// On each topic, what those of the least rank say that speak of it.
    pub(in crate::facts) fn strongest<Rank: Ord + Copy>(all: &[(Rank, &Self)]) -> Self {
        let each = || {
            all.iter().flat_map(|(rank, said)| said.0.iter().map(|statement| (*rank, statement)))
        };
        let mut least = HashMap::default();
        for (rank, (topic, _)) in each() {
            least.entry(*topic).and_modify(|least| *least = rank.min(*least)).or_insert(rank);
        }
        let kept = each().filter(|(rank, (topic, _))| least[topic] == *rank);
        Self(kept.map(|(_, statement)| statement.clone()).collect())
    }

    pub(super) fn of_paths(map: &Value, paths: &[(&str, Topic)]) -> Self {
        let mut said = Self::default();
        paths.iter().for_each(|(path, topic)| said.add_value(*topic, map.at(path)));
        said
    }

    pub fn add(&mut self, topic: Topic, value: Text) {
        self.0.push((topic, value));
    }

    /// A scalar, or a list as its items with commas between. An empty one says nothing.
    pub fn add_value(&mut self, topic: Topic, value: Option<&Value>) {
        let Some(value) = value else { return };
        let items = value.items().iter().filter_map(Value::scalar_text);
        let parts = items.flat_map(|item| [Text::derived(",", &item.span()), item]).skip(1);
        let text = value.scalar_text().unwrap_or_else(|| Text::concat(parts, &value.span));
        self.0.extend((!text.is_empty()).then_some((topic, text)));
    }

    pub(super) fn add_default(&mut self, topic: Topic, installer: &str, value: &str) {
        self.add(topic, Text::supplied(installer, value));
    }

    pub fn add_network(&mut self, installer: &str, uses_pod_range: bool) {
        self.add_default(Topic::UsesPodRange, installer, &uses_pod_range.to_string());
    }

    /// The version in an image's tag.
    pub(super) fn add_image(&mut self, topic: Topic, image: Option<&Text>) {
        if let Some(version) = image.and_then(version_of_image) {
            self.add(topic, Text::meaning(version.value.to_string(), version.span));
        }
    }

    /// Any other sysctl than the kubelet's own is left out.
    pub fn add_sysctl(&mut self, name: &str, value: Text) {
        let name = name.trim().trim_start_matches('-').replace('/', ".");
        let known = KERNEL_DEFAULTS.iter().find(|(known, _)| *known == name);
        self.0.extend(known.map(|(name, _)| (Topic::Sysctl(name), value.trimmed())));
    }

    pub fn has(&self, topic: Topic) -> bool {
        self.0.iter().any(|(stated, _)| *stated == topic)
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Adds what a weaker or more distant source says on the topics that are still open.
    pub fn fall_back_on(&mut self, other: Self) {
        *self = Self::strongest(&[(0, self), (1, &other)]);
    }

    /// Less what a file cannot say of a node in another: versions, since a script may be for the next
    /// upgrade, and the control plane's settings if the node's own file has them.
    pub(in crate::facts) fn of_another_file(mut self, has_cluster: bool) -> Self {
        use Topic::*;
        self.0.retain(|(topic, _)| match topic {
            KubeletVersion | ControlPlaneVersion => false,
            ServiceRanges | DnsDomain | PodRanges | NodeMask | NodeMaskV4 | NodeMaskV6
            | GracePeriod => !has_cluster,
            _ => true,
        });
        self
    }

    /// None where the statements disagree. A default counts only where nothing is written.
    fn agreed(&self, topic: Topic) -> Option<&Text> {
        let all = || self.0.iter().filter(|(stated, _)| *stated == topic).map(|(_, text)| text);
        let is_written = all().any(|text| text.span().is_users());
        let mut texts = all().filter(|text| text.span().is_users() == is_written);
        let first = texts.next().filter(|text| !text.has_hole())?;
        texts.all(|other| other == first).then_some(first)
    }

    fn read<T>(&self, topic: Topic, read: impl Fn(&str) -> Option<T>) -> Option<Stated<T>> {
        let text = self.agreed(topic)?;
        Some(Stated { value: read(text.trim())?, span: text.span() })
    }

    fn parsed<T: FromStr>(&self, topic: Topic) -> Option<Stated<T>> {
        self.read(topic, |text| text.parse().ok())
    }

    pub fn facts(&self) -> Facts {
        let service_ranges = self.read(Topic::ServiceRanges, ranges);
        let by_offset = || {
            let offset = self.parsed(Topic::DnsOffset).filter(|_| !self.has(Topic::DnsAddress))?;
            let value = service_ranges.as_ref()?.value.first()?.nth(offset.value)?;
            Some(Stated { value, span: offset.span })
        };
        let sysctl = |(name, _)| Some((name, self.parsed(Topic::Sysctl(name))?));
        let is_in_domain = |letter: char| letter.is_alphanumeric() || ".-".contains(letter);
        let domain = |text: &str| text.chars().all(is_in_domain).then(|| text.into());
        let uses_pod_range =
            self.read(Topic::UsesPodRange, go::parse_bool).is_some_and(|on| on.value);
        Facts {
            dns_address: self.read(Topic::DnsAddress, go::parse_ip).or_else(by_offset),
            service_ranges,
            dns_domain: self.read(Topic::DnsDomain, domain),
            pod_range_bits: self.pod_range_bits(),
            uses_pod_range: self.has(Topic::UsesPodRange).then_some(uses_pod_range),
            grace_period: self.parsed(Topic::GracePeriod),
            control_plane_version: self.parsed(Topic::ControlPlaneVersion),
            kubelet_version: self.parsed(Topic::KubeletVersion),
            runtimes: RuntimeKind::ALL.into_iter().filter_map(|kind| self.runtime(kind)).collect(),
            sysctls: KERNEL_DEFAULTS.into_iter().filter_map(sysctl).collect(),
            ..Facts::default()
        }
    }

    fn pod_range_bits(&self) -> Option<Stated<u8>> {
        let families: Vec<bool> = match self.read(Topic::PodRanges, ranges) {
            Some(ranges) => ranges.value.iter().map(|range| range.address.is_ipv6()).collect(),
            // No IPv6 cluster has a mask that fits IPv4.
            None => vec![false],
        };
        let bits = |&is_ipv6: &bool| {
            let (own, width, usual) =
                if is_ipv6 { (Topic::NodeMaskV6, 128, 64) } else { (Topic::NodeMaskV4, 32, 24) };
            let general = (families.len() == 1 || !is_ipv6).then_some(Topic::NodeMask);
            let stated = [own].into_iter().chain(general).find(|topic| self.has(*topic));
            let by_default = || Text::supplied("the controller manager", "").span();
            let mask: Stated<u8> = match stated {
                Some(topic) => self.parsed(topic)?,
                None if self.agreed(Topic::PodRanges).is_none() => return None,
                None => Stated { value: usual, span: by_default() },
            };
            Some(Stated { value: u8::checked_sub(width, mask.value)?, span: mask.span })
        };
        let all: Option<Vec<_>> = families.iter().map(bits).collect();
        all?.into_iter().min_by_key(|bits| bits.value)
    }

    fn runtime(&self, kind: RuntimeKind) -> Option<Runtime> {
        let of_containerd = |topic| self.agreed(topic).filter(|_| kind == RuntimeKind::Containerd);
        let disables_cri = of_containerd(Topic::ContainerdWithoutCri).map(Text::span);
        (self.has(Topic::SystemdCgroups(kind)) || disables_cri.is_some()).then(|| Runtime {
            kind,
            uses_systemd: self.read(Topic::SystemdCgroups(kind), go::parse_bool),
            keeps_driver_to_itself: of_containerd(Topic::ContainerdVersion)
                .is_some_and(|version| version.starts_with("1.")),
            disables_cri,
        })
    }
}

fn ranges(text: &str) -> Option<Vec<Cidr>> {
    text.split(',').map(|range| range.trim().parse().ok()).collect()
}
