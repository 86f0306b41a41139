//! `attune check`: loading was the check, and this shows what would run.

use anyhow::{Context, Result};

use super::Folders;
use super::output::print_table;
use crate::config::{Config, NodeConfig};
use crate::nodes::Kind;
use crate::plugin::Spec;

pub fn run(config: &Config, folders: &Folders) -> Result<()> {
    let row = |node: &NodeConfig| {
        let ports = match &node.kind {
            // The files of another host's plugins are not here.
            Kind::Plugin(options) if config.here().is_ok_and(|here| here.name == node.host) => {
                let spec = Spec::new(&node.name, &node.input, options.clone());
                spec.try_out(&folders.state()).with_context(|| format!("nodes.{}", node.name))?
            }
            _ => config.blueprint(node, &node.host).ports,
        };
        let outputs: Vec<_> = ports.outputs.into_iter().map(|topic| topic.name).collect();
        let fallback =
            node.fallback.as_ref().map(|host| format!(", or else {host}")).unwrap_or_default();
        Ok([
            node.name.clone(),
            node.kind.name().into(),
            node.host.clone() + &fallback,
            ports.inputs.join(" "),
            outputs.join(" "),
        ])
    };
    let rows: Vec<_> = config.nodes.iter().map(row).collect::<Result<_>>()?;
    print_table(["node", "kind", "host", "takes", "makes"], rows.into_iter())?;
    tracing::info!("the configuration is valid");
    Ok(())
}
