//! `attune check`: loading was the check, and this shows what would run.

use anyhow::Result;

use super::output::print_table;
use crate::config::Config;
use crate::node::Blueprint;

pub fn run(config: &Config) -> Result<()> {
    let row = |node: Blueprint| {
        let outputs: Vec<_> = node.ports.outputs.into_iter().map(|topic| topic.name).collect();
        [node.name, node.kind.into(), node.ports.inputs.join(" "), outputs.join(" ")]
    };
    print_table(
        ["node", "kind", "takes", "makes"],
        config.blueprints(|_| true).into_iter().map(row),
    )?;
    tracing::info!("the configuration is valid");
    Ok(())
}
