//! `attune check`: loading was the check, and this shows what would run.

use anyhow::Result;

use super::output::print_table;
use crate::config::{Config, NodeConfig};

pub fn run(config: &Config) -> Result<()> {
    let row = |node: &NodeConfig| {
        let ports = config.blueprint(node, &node.host).ports;
        let outputs: Vec<_> = ports.outputs.into_iter().map(|topic| topic.name).collect();
        let fallback =
            node.fallback.as_ref().map(|host| format!(", or else {host}")).unwrap_or_default();
        [
            node.name.clone(),
            node.kind.name().into(),
            node.host.clone() + &fallback,
            ports.inputs.join(" "),
            outputs.join(" "),
        ]
    };
    print_table(["node", "kind", "host", "takes", "makes"], config.nodes.iter().map(row))?;
    tracing::info!("the configuration is valid");
    Ok(())
}
