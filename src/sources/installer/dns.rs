//! The DNS settings that an installer works out from the cluster's networks.

use std::net::IpAddr;

use super::table::Installer;
use super::values::{as_list, assign};
use crate::kubelet::Document;
use crate::kubelet::catalog::Field;
use crate::syntax::{HOLE, Text, Value};
use crate::values::Cidr;

/// The DNS service has this address within the service subnet.
const DNS_OFFSET: u32 = 10;

impl Installer {
    /// A layer for above the defaults, where the user chose the service subnet or the domain.
    pub fn dns(&self, service_subnet: Option<&Text>, domain: Option<&Text>) -> Document {
        let supplied = |text: &str| Text::supplied(self.name, text);

        let assign = |field: Field, value| assign(field, &supplied(field.path()), value);
        let servers = service_subnet.map(|subnet| {
            let address = dns_address(subnet).map_or(HOLE.into(), |address| address.to_string());
            assign(Field::ClusterDns, as_list(&Value::string(supplied(&address))))
        });
        let domain =
            domain.map(|domain| assign(Field::ClusterDomain, Value::string(supplied(domain))));
        Document::assignments(servers.into_iter().chain(domain).collect())
    }
}

/// Of a dual-stack pair, the first subnet counts.
pub fn dns_address(subnets: &str) -> Option<IpAddr> {
    subnets.split(',').next()?.trim().parse::<Cidr>().ok()?.nth(DNS_OFFSET)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_is_the_tenth_address_of_the_first_subnet() {
        let address = |subnets| dns_address(subnets).map(|address| address.to_string());
        assert_eq!(address("10.32.0.0/24,fd00::/108").as_deref(), Some("10.32.0.10"));
        assert_eq!(address("fd00::/108").as_deref(), Some("fd00::a"));
        assert_eq!(address("SUBNET"), None);
    }
}
