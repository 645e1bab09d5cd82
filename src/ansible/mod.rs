//! Ansible's inventories and roles, the precedence of their variables, and Jinja. Knows nothing of any playbook.

mod cohort;
mod definitions;
mod filters;
mod inventory;
mod inventory_file;
mod jinja;
mod ranges;
mod scope;
pub mod settings;
pub mod template;
mod variables;
mod vars_folder;

pub use cohort::{Cohort, Play};
pub use definitions::{Definitions, inventory_variables, may_define_variables, role_around};
pub use filters::to_bool;
pub use inventory::Inventory;
pub use inventory_file::Format;
pub use jinja::{is_template, words_in_templates};
pub use scope::{Defaults, Scope, Variable, printed};
pub use variables::{VAULT_HEADER, Variables};
pub use vars_folder::{VarsFolder, folder_around};
