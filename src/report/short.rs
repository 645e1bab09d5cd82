//! The `short` format: one line for each finding, as compilers write them.

use std::io::{self, Write};

use super::printable;
use super::view::{View, headline, location};

pub fn write(view: &View, out: &mut dyn Write) -> io::Result<()> {
    for finding in &view.findings {
        let (severity, rule) = (finding.severity.name(), finding.rule.name);
        let line =
            format!("{}: {severity}[{rule}]: {}", location(&finding.span), headline(finding));
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(())
}
