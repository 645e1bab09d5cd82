//! The grammars of single values, such as quantities, durations and taints, as Go and Kubernetes
//! parse them.

mod cidr;
mod cpuset;
mod duration;
pub mod go;
pub mod image;
pub mod label;
mod quantity;
mod taint;
mod threshold;
pub mod url;
mod version;

pub use cidr::Cidr;
pub use cpuset::CpuSet;
pub use duration::Duration;
pub use quantity::Quantity;
pub use taint::{BadTaint, Taint};
pub use threshold::Threshold;
pub use version::{Release, Releases, Version};
