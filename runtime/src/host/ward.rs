//! What the host knows of one node, across all its restarts.

use std::collections::VecDeque;
use std::time::Duration;

use attune_protocol::{Command, NodeHealth, NodeState};

use super::commands::Caller;
use super::exchange::{Generation, Report};
use super::meter::Meter;
use super::node_actor::NodeThread;
use super::policy::{Failures, Policy};
use crate::bus::{Ports, Router};
use crate::node::{Blueprint, Condition};

pub struct Ward {
    pub blueprint: Blueprint,
    pub fallback: Option<Fallback>,
    pub life: Life,
    /// Whether it has ever been built. Until then, an error is a mistake in the set-up.
    pub has_run: bool,
    pub failures: Failures,
    pub restarts: u32,
    pub last_error: Option<String>,
    pub meter: Meter,
    pub commands: VecDeque<(Caller, Command)>,
    /// Who waits for the command that the node is working on.
    pub caller: Option<Caller>,
    /// Beyond those of its mailbox.
    pub drops: u64,
}

/// Of a node that is here only to stand in for the one on its home host.
#[derive(Default)]
pub struct Fallback {
    pub home: String,
    pub is_active: bool,
    pub rounds_unsettled: u32,
}

pub enum Life {
    Alive(Incarnation),
    Down { state: NodeState, restart: Option<actix::SpawnHandle> },
}

/// One start of a node.
pub struct Incarnation {
    pub thread: NodeThread,
    /// It was asked to stop, so its end is no failure.
    pub dismissed: bool,
    condition: Condition,
    ready: bool,
    has_had_a_turn: bool,
}

impl Incarnation {
    pub fn new(thread: NodeThread) -> Self {
        let condition = Condition::default();
        Self { thread, dismissed: false, condition, ready: false, has_had_a_turn: false }
    }
}

impl Ward {
    pub fn new(blueprint: Blueprint, home: Option<String>) -> Self {
        Self {
            blueprint,
            fallback: home.map(|home| Fallback { home, ..Fallback::default() }),
            life: Life::Down { state: NodeState::Starting, restart: None },
            has_run: false,
            failures: Failures::default(),
            restarts: 0,
            last_error: None,
            meter: Meter::default(),
            commands: VecDeque::new(),
            caller: None,
            drops: 0,
        }
    }

    pub fn alive(&mut self) -> Option<&mut Incarnation> {
        match &mut self.life {
            Life::Alive(node) => Some(node),
            Life::Down { .. } => None,
        }
    }

    pub fn generation(&self) -> Option<Generation> {
        match &self.life {
            Life::Alive(node) => Some(node.thread.generation),
            Life::Down { .. } => None,
        }
    }

    pub fn state(&self) -> NodeState {
        match &self.life {
            Life::Alive(node) => node.condition.state,
            Life::Down { state, .. } => *state,
        }
    }

    pub fn is_standing_by(&self) -> bool {
        self.fallback.as_ref().is_some_and(|fallback| !fallback.is_active)
    }

    pub fn ports(&self) -> Ports {
        let ports = self.blueprint.ports.clone();
        if self.is_standing_by() { Ports { inputs: Vec::new(), ..ports } } else { ports }
    }

    pub fn is_source(&self) -> bool {
        self.blueprint.kind == "source"
    }

    pub fn is_plugin(&self) -> bool {
        self.blueprint.kind == crate::plugin::KIND
    }

    pub fn is_working(&self) -> bool {
        matches!(&self.life, Life::Alive(node) if !node.ready)
    }

    /// How long the call that it is in may take.
    pub fn patience(&self, policy: &Policy) -> Duration {
        let starting = self.state() == NodeState::Starting;
        let timeout = if starting { policy.start_timeout_s } else { policy.hang_timeout_s };
        timeout.0 + self.blueprint.blocks_for
    }

    pub fn take_note(&mut self, report: Report) {
        self.has_run = true;
        self.drops += report.unreadable_inputs;
        if let Some(trouble) = &report.condition.trouble {
            self.last_error = Some(trouble.clone());
        }
        if let Some(node) = self.alive() {
            node.ready |= report.ready;
            node.condition = report.condition;
        }
    }

    /// Whom to send work to, if it should be sent some now. Its first turn sets it going.
    pub fn claim_turn(&mut self, has_work: bool, must_wait: bool) -> Option<Generation> {
        let node = self.alive()?;
        if !node.ready || node.dismissed || must_wait || (node.has_had_a_turn && !has_work) {
            return None;
        }
        (node.ready, node.has_had_a_turn) = (false, true);
        Some(node.thread.generation)
    }

    pub fn health(&self, host: &str, router: &Router) -> NodeHealth {
        let name = &self.blueprint.name;
        NodeHealth {
            name: name.clone(),
            host: host.into(),
            kind: self.blueprint.kind.into(),
            state: match self.state() {
                NodeState::Running if self.is_standing_by() => NodeState::Standby,
                state => state,
            },
            idle: router.is_idle(name) && !self.is_standing_by(),
            rate_hz: self.meter.rate_hz,
            latency_ms: self.meter.latency_ms,
            drops: router.drops(name) + self.drops,
            restarts: self.restarts,
            device: match &self.life {
                Life::Alive(node) => node.condition.device.clone(),
                Life::Down { .. } => None,
            },
            last_error: self.last_error.clone(),
        }
    }
}
