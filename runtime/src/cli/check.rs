//! `attune check`: loading is the check, and this shows what would run.

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use super::output::{print_json, print_table};
use super::{Folders, Setup};
use crate::config::{Config, NodeConfig};
use crate::nodes::Kind;
use crate::plugin::Spec;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    setup: Setup,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Planned<'a> {
    name: &'a str,
    kind: &'a str,
    host: &'a str,
    fallback: Option<&'a str>,
    takes: Vec<String>,
    makes: Vec<String>,
}

impl Check {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let config = self.setup.load()?;
        let nodes = config.nodes.iter().map(|node| plan(node, &config, folders));
        let nodes: Vec<_> = nodes.collect::<Result<_>>()?;
        if self.json {
            print_json(&nodes)?;
        } else {
            print_table(["node", "kind", "host", "takes", "makes"], nodes.into_iter().map(row))?;
        }
        tracing::info!("the configuration is valid");
        Ok(())
    }
}

fn plan<'a>(node: &'a NodeConfig, config: &Config, folders: &Folders) -> Result<Planned<'a>> {
    let ports = match &node.kind {
        // The files of another host's plugins are not here.
        Kind::Plugin(options) if config.here().is_ok_and(|here| here.name == node.host) => {
            let spec = Spec::new(&node.name, &node.input, options.clone());
            spec.try_out(&folders.state()).with_context(|| format!("nodes.{}", node.name))?
        }
        _ => config.blueprint(node, &node.host).ports,
    };
    Ok(Planned {
        name: &node.name,
        kind: node.kind.name(),
        host: &node.host,
        fallback: node.fallback.as_deref(),
        takes: ports.inputs,
        makes: ports.outputs.into_iter().map(|topic| topic.name).collect(),
    })
}

fn row(Planned { name, kind, host, fallback, takes, makes }: Planned) -> [String; 5] {
    let hosts = fallback.map_or(host.into(), |fallback| format!("{host}, or else {fallback}"));
    [name.into(), kind.into(), hosts, takes.join(" "), makes.join(" ")]
}
