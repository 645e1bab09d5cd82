//! The version of Kubernetes: in one value, among a tree of inputs, and as files mention it.

mod choice;
mod marker;
mod mentions;
mod names;

use choice::agreed_version;
pub(super) use choice::{Asker, Verdict};
pub use marker::may_hold_version;
pub(super) use marker::may_mention;
pub(super) use mentions::{Mention, mentions};
pub use names::{canonical, names_version};

use crate::kubelet::Stated;
use crate::syntax::{Text, Value};
use crate::values::Version;

/// The version that a value states, as `v1.30.4` or as a bare `1.30`, which YAML takes for a number.
pub fn version(value: &Value) -> Option<Stated<Version>> {
    Stated::parse(&value.as_text().cloned().unwrap_or_else(|| Text::verbatim(value.span.clone())))
}

/// The version in the tag of an image such as `kindest/node:v1.32.2@sha256:…`.
pub fn version_of_image(image: &Text) -> Option<Stated<Version>> {
    let (_, tag) = image.split('@').next()?.rsplit_once(':')?;
    Stated::parse(&image.part(tag))
}

/// The version among some inputs, such as a host's variables or a module's arguments, if they agree.
pub fn version_among(inputs: &Value) -> Option<Stated<Version>> {
    let mut found = mentions::in_inputs(inputs);
    found.retain(|mention| !mention.weight.is_default && !mention.weight.is_private);
    agreed_version(found.into_iter().map(|mention| mention.version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_tag_gives_the_version() {
        let minor = |image| version_of_image(&Text::sample(image)).map(|stated| stated.value.0);
        assert_eq!(minor("localhost:5000/node:v1.32.2@sha256:1234"), Some(32));
        assert_eq!(minor("localhost:5000/node"), None);
        assert_eq!(minor("kindest/node:latest"), None);
    }

    #[test]
    fn patches_that_disagree_give_the_most_lenient() {
        let patch = |texts: [&str; 2]| {
            let stated = texts.map(|text| Stated::parse(&Text::sample(text)).unwrap());
            agreed_version(stated).unwrap().patch()
        };
        assert_eq!(patch(["v1.31.2", "v1.31.9"]), Some(9));
        assert_eq!(patch(["v1.31.2", "1.31"]), None);
    }

    #[test]
    fn inputs_give_the_version_that_they_agree_on() {
        let minor = |yaml| {
            let inputs = crate::syntax::document::first(&Text::sample(yaml)).unwrap().value;
            version_among(&inputs).map(|stated| stated.value.0)
        };
        assert_eq!(minor("cilium_version: 1.17.1\nkubernetes: {version: v1.33.2}"), Some(33));
        assert_eq!(minor("resource: {aws_eks_cluster: {main: {version: '1.31'}}}"), Some(31));
        assert_eq!(minor("kube_version: 1.30.1\nk8s_version: 1.31.0"), None);
    }

    #[test]
    fn a_bare_version_keeps_its_last_zero() {
        let value = crate::syntax::document::first(&Text::sample("1.30")).unwrap().value;
        assert_eq!(version(&value).unwrap().value, Version(30));
    }
}
