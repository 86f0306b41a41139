//! Starts nodes, notices when they fail, and stops them.
//!
//! actix's own `Supervisor` will not do: it does not restart after a panic, cannot see a hang, and
//! keeps the old state. Here every start gets a fresh thread and a fresh node.

use std::time::{Duration, Instant};

use actix::{AsyncContext, Context, Handler};
use anyhow::{Result, anyhow};
use attune_protocol::{NodeState, Reply};

use super::exchange::Generation;
use super::node_actor::{Ended, Ending, Launch, NodeThread};
use super::policy::Verdict;
use super::ward::{Incarnation, Life, Ward};
use super::{Host, ROUND};
use crate::config::suggest;
use crate::node::Workshop;

/// A hung thread cannot be killed and keeps what it holds, a camera perhaps. With more than these
/// the process ends, so that its service manager can start it clean.
const MAX_HUNG_THREADS: usize = 4;
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// For a plugin to finish its call and save what it has learned.
const PLUGIN_STOP_TIMEOUT: Duration = Duration::from_secs(60);
/// Long enough for the deadline of a join to pass.
const QUIET_ROUNDS_AT_THE_END: u32 = 3;

#[derive(Default)]
pub struct Supervision {
    last_generation: Generation,
    hung: Vec<NodeThread>,
    quiet_rounds: u32,
    stopping: Option<(Instant, Result<()>)>,
}

impl Handler<Ended> for Host {
    type Result = ();

    fn handle(&mut self, ended: Ended, context: &mut Context<Self>) {
        self.step(context, |host, context| {
            // Its last words were sent before it ended, but by another road.
            while host.hear_node()? {}
            let is_it = |ward: &&Ward| ward.generation() == Some(ended.generation);
            match host.wards.values().find(is_it).map(|ward| ward.blueprint.name.clone()) {
                Some(name) => host.bury(&name, ended.ending, context),
                None => Ok(()),
            }
        });
    }
}

impl Host {
    pub(super) fn start_all(&mut self, context: &mut Context<Self>) -> Result<()> {
        for name in self.wards.keys().cloned().collect::<Vec<_>>() {
            self.admit(&name, context);
        }
        self.tend_plugin_folder(context)
    }

    pub(super) fn admit(&mut self, name: &str, context: &mut Context<Self>) {
        self.router.declare(name, self.wards[name].ports());
        self.start(name, context);
    }

    fn start(&mut self, name: &str, context: &mut Context<Self>) {
        let Some(ward) = self.wards.get_mut(name) else { return };
        if self.supervision.stopping.is_some() {
            return;
        }
        self.supervision.last_generation += 1;
        ward.life = Life::Alive(Incarnation::new(NodeThread::spawn(Launch {
            generation: self.supervision.last_generation,
            build: ward.blueprint.build.clone(),
            workshop: Workshop { is_first_start: !ward.has_run, ..self.workshop.clone() },
            clock: self.clock,
            zmq: self.zmq.clone(),
            drills: self.policy.drills,
            supervisor: context.address().recipient(),
        })));
    }

    fn start_again(&mut self, name: &str, context: &mut Context<Self>) {
        self.wards.entry(name.into()).and_modify(|ward| ward.restarts += 1);
        self.start(name, context);
    }

    /// The `restart` command, which also forgives the node's failures.
    pub(super) fn restart(&mut self, name: &str, context: &mut Context<Self>) -> Result<()> {
        let ward = self.ward(name)?;
        ward.failures = Default::default();
        match &mut ward.life {
            Life::Alive(node) => dismiss(node),
            Life::Down { restart, .. } => {
                restart.take().map(|planned| context.cancel_future(planned));
                self.start_again(name, context);
            }
        }
        Ok(())
    }

    /// For a node that is leaving: stops it or, once it is down, forgets it.
    pub(super) fn see_off(&mut self, name: &str, context: &mut Context<Self>) {
        match self.wards.get_mut(name).map(|ward| &mut ward.life) {
            Some(Life::Alive(node)) => return dismiss(node),
            Some(Life::Down { restart, .. }) => {
                restart.take().map(|planned| context.cancel_future(planned));
            }
            None => {}
        }
        self.drop_ins.leaving.remove(name);
        self.wards.remove(name);
        self.router.remove(name);
    }

    pub(super) fn make_round(&mut self, context: &mut Context<Self>) -> Result<()> {
        let mut hung = Vec::new();
        for (name, ward) in &mut self.wards {
            let patience = ward.patience(&self.policy);
            // Counting rounds, not time, a host that was frozen does not wake to find all hung.
            if ward.alive().is_some_and(|node| ROUND * node.thread.rounds_in_one_call() > patience)
            {
                hung.push((name.clone(), patience));
            }
        }
        for (name, patience) in hung {
            self.bury(&name, Ending::Hung(patience), context)?;
        }
        self.supervision.hung.retain(NodeThread::is_running);
        if self.supervision.hung.len() > MAX_HUNG_THREADS {
            self.begin_stopping(Err(anyhow!("more than {MAX_HUNG_THREADS} node threads are hung")));
        }
        self.stop_when_played_out();
        self.tend_plugin_folder(context)?;
        self.tend_peers()
    }

    fn stop_when_played_out(&mut self) {
        let is_done = |ward: &Ward| match ward.is_source() {
            true => ward.state() == NodeState::Finished,
            false => !ward.is_working(),
        };
        let played_out = self.inlets.is_empty()
            && self.wards.values().any(Ward::is_source)
            && self.wards.values().all(is_done);
        self.supervision.quiet_rounds =
            if played_out { self.supervision.quiet_rounds + 1 } else { 0 };
        if self.supervision.quiet_rounds == QUIET_ROUNDS_AT_THE_END {
            tracing::info!("every source has finished");
            self.begin_stopping(Ok(()));
        }
    }

    /// Settles the affairs of a node that has ended, and decides what follows.
    fn bury(&mut self, name: &str, ending: Ending, context: &mut Context<Self>) -> Result<()> {
        self.close_visits(name)?;
        let Some(ward) = self.wards.get_mut(name) else { return Ok(()) };
        let stopped = Life::Down { state: NodeState::Stopped, restart: None };
        if let Life::Alive(mut node) = std::mem::replace(&mut ward.life, stopped)
            && matches!(ending, Ending::Hung(_))
        {
            dismiss(&mut node);
            self.supervision.hung.push(node.thread);
        }
        let unanswered =
            ward.commands.drain(..).map(|(caller, _)| caller).chain(ward.caller.take());
        for caller in unanswered.collect::<Vec<_>>() {
            self.answer(caller, Reply::Error(format!("`{name}` {ending}")))?;
        }
        self.decide_after(name, ending, context)
    }

    fn decide_after(
        &mut self,
        name: &str,
        ending: Ending,
        context: &mut Context<Self>,
    ) -> Result<()> {
        let Some(ward) = self.wards.get_mut(name) else { return Ok(()) };
        let verdict = match ending {
            _ if self.supervision.stopping.is_some() => return Ok(()),
            _ if self.drop_ins.leaving.contains(name) => {
                self.see_off(name, context);
                return Ok(());
            }
            Ending::Dismissed => Verdict::RestartAfter(Duration::ZERO),
            Ending::Failed(error) if !ward.has_run && !ward.is_plugin() => {
                self.begin_stopping(Err(error.context(format!("`{name}` cannot start"))));
                return Ok(());
            }
            failure => {
                tracing::warn!("`{name}` {failure}");
                ward.last_error = Some(failure.to_string());
                ward.failures.judge(Instant::now(), &self.policy)
            }
        };
        let (state, delay) = match verdict {
            Verdict::RestartAfter(delay) => (NodeState::Restarting, delay),
            Verdict::FailFor(rest) => {
                tracing::error!("`{name}` is past its restart limit, and rests for {rest:?}");
                (NodeState::Failed, rest)
            }
        };
        let name = name.to_owned();
        let restart =
            context.run_later(delay, move |host, context| host.start_again(&name, context));
        ward.life = Life::Down { state, restart: Some(restart) };
        Ok(())
    }

    pub(super) fn begin_stopping(&mut self, outcome: Result<()>) {
        if self.supervision.stopping.is_none() {
            self.supervision.stopping = Some((Instant::now(), outcome));
            self.wards.values_mut().filter_map(Ward::alive).for_each(dismiss);
        }
    }

    /// Once every node has stopped, or has had its time to.
    pub(super) fn take_outcome_if_stopped(&mut self) -> Option<Result<()>> {
        let all_down = self.wards.values().all(|ward| ward.generation().is_none());
        let is_saving =
            self.wards.values().any(|ward| ward.is_plugin() && ward.generation().is_some());
        let timeout = if is_saving { PLUGIN_STOP_TIMEOUT } else { STOP_TIMEOUT };
        let is_over = |(since, _): &mut (Instant, _)| all_down || since.elapsed() > timeout;
        let (_, outcome) = self.supervision.stopping.take_if(is_over)?;
        let links = self.peers.iter().map(|peer| super::peers::member(&peer.name));
        let names: Vec<_> = self.wards.keys().cloned().chain(links).collect();
        let farewells = names.iter().try_for_each(|name| self.close_visits(name));
        Some(outcome.and(farewells).and(self.send_to_peers()))
    }

    pub(super) fn ward(&mut self, name: &str) -> Result<&mut Ward> {
        let hint = suggest(name, &self.wards.keys().map(String::as_str).collect::<Vec<_>>());
        self.wards.get_mut(name).ok_or_else(|| anyhow!("there is no node `{name}`{hint}"))
    }
}

fn dismiss(node: &mut Incarnation) {
    node.dismissed = true;
    node.thread.dismiss();
}
