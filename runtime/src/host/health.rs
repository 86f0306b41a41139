//! What the host tells of itself: to readers, and to systemd.

use std::time::Instant;

use anyhow::Result;
use attune_protocol::{HOST_NODE, Health, LinkHealth, NodeHealth, Version, topic};
use sd_notify::NotifyState;

use super::{Host, peers};
use crate::bus::{Packet, Role};

impl Host {
    /// The codecs of a link are listed only while they are in use.
    pub(super) fn own_nodes(&self) -> Vec<NodeHealth> {
        let wards = self.wards.iter();
        let shown = wards.filter(|(name, ward)| {
            ward.blueprint.ports.role == Role::Node || !self.router.is_idle(name)
        });
        shown.map(|(_, ward)| ward.health(&self.name, &self.router)).collect()
    }

    pub(super) fn links(&self) -> Vec<LinkHealth> {
        let links = self.peers.iter().map(|peer| peer.health());
        links
            .map(|link| LinkHealth {
                drops: link.drops + self.router.drops(&peers::member(&link.host)),
                ..link
            })
            .collect()
    }

    pub(super) fn publish_health(&mut self) -> Result<()> {
        let period = std::mem::replace(&mut self.period_start, Instant::now()).elapsed();
        self.wards.values_mut().for_each(|ward| ward.meter.close_period(period));
        self.peers.iter_mut().for_each(|peer| peer.close_period(period));
        if self.wards.values().all(|ward| ward.has_run || ward.restarts > 0) {
            // It does nothing outside systemd, and its failure shows as a missed watchdog.
            sd_notify::notify(&[NotifyState::Ready, NotifyState::Watchdog]).ok();
        }
        let health = Health {
            v: Version,
            host: self.name.clone(),
            run: self.run.clone(),
            published_ns: self.clock.now_ns(),
            nodes: self.own_nodes(),
            links: self.links(),
            rejected: self.rejected,
        };
        let packet = Packet::encode(&topic::health(&self.name).name, &health)?;
        let published = self.router.publish(HOST_NODE, packet)?;
        self.send_out(published)
    }
}
