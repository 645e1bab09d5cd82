//! The families of machine images, as eksctl, Karpenter and the EKS API name them.

use crate::finding::Finding;
use crate::kubelet::{Os, Stated};
use crate::sources::installer::REFUSED_BY_INSTALLER;
use crate::syntax::Value;
use crate::values::Version;

/// EKS has no image of Amazon Linux 2 after this.
pub const LAST_WITH_AL2: Version = Version(32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Al2,
    Al2023,
    Bottlerocket,
    Ubuntu,
    Windows,
    Custom,
    Unknown,
}

impl Family {
    /// By a name such as `AmazonLinux2023`, `al2023@latest` or `AL2023_x86_64_STANDARD`.
    pub fn named(name: Option<&Value>) -> Self {
        let name =
            name.and_then(Value::as_text).map(|name| name.to_ascii_lowercase()).unwrap_or_default();
        let name = name.replace("amazonlinux", "al");
        match name.split(['@', '_']).next().unwrap_or_default() {
            "al2" => Self::Al2,
            "al2023" => Self::Al2023,
            "custom" => Self::Custom,
            name if name.starts_with("bottlerocket") => Self::Bottlerocket,
            name if name.starts_with("ubuntu") => Self::Ubuntu,
            name if name.starts_with("windows") => Self::Windows,
            _ => Self::Unknown,
        }
    }
}

/// Windows, if the name of an image or a platform says so.
pub fn os_of(name: &Value) -> Option<Stated<Os>> {
    (Family::named(Some(name)) == Family::Windows)
        .then(|| Stated { value: Os::Windows, span: name.span.clone() })
}

/// An error for a name of Amazon Linux 2 in a release that has no such image.
pub fn retired(name: Option<&Value>, version: Option<Version>) -> Option<Finding> {
    let name =
        name.filter(|_| Family::named(name) == Family::Al2 && version > Some(LAST_WITH_AL2))?;
    let message = format!(
        "EKS has no Amazon Linux 2 image after {LAST_WITH_AL2}, so these nodes are not created"
    );
    let finding = REFUSED_BY_INSTALLER.at(name.span.clone(), message);
    Some(finding.help("use Amazon Linux 2023, which takes the kubelet's settings in a NodeConfig"))
}
