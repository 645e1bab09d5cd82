//! How a message names a setting and its value: in the user's spelling, and as a default if it is
//! one.

use std::fmt::Display;

use super::catalog::Field;
use super::config::Config;
use super::keys::Gate;
use super::origin::{Layer, Origin};

impl Config<'_> {
    /// "`maxPods` is 5", or "`maxPods` defaults to 110".
    pub fn state(&self, origin: &Origin, value: impl Display) -> String {
        match (origin.layer, origin.supplier()) {
            (Layer::Default, _) => match origin.field.and_then(|field| self.installers_name(field))
            {
                Some(name) => format!("`{name}` defaults to {value}"),
                None => format!("`{origin}` defaults to {value}"),
            },
            (_, Some(installer)) => format!("{installer} sets `{origin}` to {value}"),
            (_, None) => format!("`{origin}` is {value}"),
        }
    }

    /// The user's own name for a setting, or for a default the one that this node would use.
    pub fn name(&self, origin: &Origin) -> String {
        let has_only_flags = !self.has_config_file() && self.node.drop_ins.is_empty();
        match origin.field.and_then(|field| field.flag(self.target)) {
            Some(flag) if has_only_flags && !origin.is_users() => format!("--{}", flag.name),
            _ => origin.to_string(),
        }
    }

    /// A field's name as it would be written beside `neighbour`: its flag among flags, the installer's
    /// name among those, else its path.
    pub fn name_beside(&self, field: impl Into<Field>, neighbour: &Origin) -> String {
        let field = field.into();
        // An installer that makes flags of keys in camel case, as kops does, names them much like the fields.
        let is_camel_case =
            neighbour.alias.as_ref().is_some_and(|alias| alias.contains(char::is_uppercase));
        match field.flag(self.target) {
            Some(flag) if neighbour.flag.is_some() && !is_camel_case => format!("--{}", flag.name),
            _ => {
                let installers =
                    || self.node.spelling.as_ref()?.name_beside(field, neighbour.alias.as_ref()?);
                installers().unwrap_or_else(|| field.path().into())
            }
        }
    }

    /// The name of a setting that may be a default: the user's own, or as it would be written beside `neighbour`.
    pub fn origin_beside(&self, origin: &Origin, neighbour: &Origin) -> String {
        match origin.field.filter(|_| origin.layer == Layer::Default) {
            Some(field) => self.name_beside(field, neighbour),
            None => origin.to_string(),
        }
    }

    /// "`Gate: true` in `featureGates`", or what else turns the gate on beside these settings.
    pub fn gate_entry(&self, gate: Gate, neighbours: &[&Origin]) -> String {
        match &self.node.spelling {
            _ if neighbours.iter().any(|origin| origin.flag.is_some()) => {
                format!("`{gate}=true` in `--feature-gates`")
            }
            Some(spelling) => spelling.gate_entry(gate.name),
            None => format!("`{gate}: true` in `featureGates`"),
        }
    }

    fn installers_name(&self, field: Field) -> Option<&'static str> {
        self.node.spelling.as_ref()?.name(field)
    }
}
