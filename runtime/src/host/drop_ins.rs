//! The nodes that come and go with the files of the plugin folder. A plugin that is running
//! notices a new version of its file by itself.

use std::collections::BTreeSet;
use std::path::Path;

use actix::{ActorFutureExt, AsyncContext, Context, WrapFuture};
use anyhow::Result;
use attune_protocol::{HOST_NODE, Reply};

use super::Host;
use super::commands::Caller;
use super::ward::Ward;
use crate::config::{Config, HostConfig};
use crate::nodes::Kind;
use crate::plugin::{
    Change, DEFAULT_SOURCE, Piece, PluginSettings, Registry, Surroundings, bare_name,
};

pub struct DropIns {
    registry: Registry,
    source: String,
    pub surroundings: Surroundings,
    /// Each configured node of the robot, and the name of its file if it is a plugin of this host.
    configured: Vec<(String, Option<String>)>,
    /// Those that are being stopped for good.
    pub leaving: BTreeSet<String>,
}

impl DropIns {
    pub fn new(config: &Config, here: &HostConfig, state: &Path) -> Result<Self> {
        let configured = config.nodes.iter().map(|node| {
            let file = match &node.kind {
                Kind::Plugin(options) if node.host == here.name => {
                    options.plugin.as_deref().map_or(Some(&*node.name), bare_name)
                }
                _ => None,
            };
            (node.name.clone(), file.map(String::from))
        });
        let source = config.nodes.iter().find(|node| node.kind.is_source());
        Ok(Self {
            registry: Registry::open(state)?,
            source: source.map_or(DEFAULT_SOURCE, |node| &node.name).into(),
            configured: configured.chain([(HOST_NODE.into(), None)]).collect(),
            surroundings: config.surroundings.clone(),
            leaving: BTreeSet::new(),
        })
    }

    fn is_configured(&self, name: &str) -> bool {
        self.configured.iter().any(|(node, _)| node == name)
    }

    /// A file that the configuration uses makes no node of its own.
    fn nodes_of(&self, file: &str) -> Vec<String> {
        let users = self.configured.iter().filter(|(_, used)| used.as_deref() == Some(file));
        let mut nodes: Vec<_> = users.map(|(node, _)| node.clone()).collect();
        if nodes.is_empty() && !self.is_configured(file) {
            nodes.push(file.into());
        }
        nodes
    }
}

impl Host {
    pub(super) fn tend_plugin_folder(&mut self, context: &mut Context<Self>) -> Result<()> {
        for change in self.drop_ins.registry.scan() {
            match change {
                Change::Written(file) => {
                    let nodes = self.drop_ins.nodes_of(&file);
                    if nodes.is_empty() {
                        tracing::warn!(
                            "the plugin `{file}` is not loaded: another node has that name"
                        );
                    }
                    nodes.iter().try_for_each(|name| self.welcome(name, context))?;
                }
                Change::Gone(name)
                    if self.wards.contains_key(&name) && !self.drop_ins.is_configured(&name) =>
                {
                    tracing::info!("the plugin `{name}` is gone; what it learned is kept");
                    self.drop_ins.leaving.insert(name.clone());
                    self.see_off(&name, context);
                }
                Change::Gone(_) => {}
            }
        }
        Ok(())
    }

    fn welcome(&mut self, name: &str, context: &mut Context<Self>) -> Result<()> {
        self.drop_ins.leaving.remove(name);
        match self.wards.get(name).map(Ward::generation) {
            Some(Some(_alive)) => {}
            // The new file may be the cure.
            Some(None) => self.restart(name, context)?,
            None => {
                tracing::info!("found the plugin `{name}`");
                let surroundings = self.drop_ins.surroundings.clone();
                let kind = Kind::Plugin(PluginSettings { surroundings, ..Default::default() });
                let blueprint = kind.blueprint(name, &self.drop_ins.source, &[]);
                self.wards.insert(name.into(), Ward::new(blueprint, None));
                self.admit(name, context);
            }
        }
        Ok(())
    }

    /// On another thread, since the disk may be slow. It answers with the nodes that run the file.
    pub(super) fn install(&mut self, piece: Piece, caller: Caller, context: &mut Context<Self>) {
        let folders = self.drop_ins.registry.folders.clone();
        let written = tokio::task::spawn_blocking(move || folders.install(&piece));
        context.spawn(written.into_actor(self).map(|written, host, context| {
            let nodes = || crate::node::result(&host.drop_ins.nodes_of(&written??));
            let reply = nodes().map_or_else(|error| Reply::Error(format!("{error:#}")), Reply::Ok);
            host.step(context, |host, _| host.answer(caller, reply));
        }));
    }
}
