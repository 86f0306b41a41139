//! One enrolment, from the command that begins it until its views are in hand.

use anyhow::{Result, ensure};
use attune_models::{Unfit, choose_subject};
use attune_protocol::{FaceCrop, TrackId, Tracked};
use serde::{Deserialize, Serialize};

use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::gallery::Name;

/// As many as fit in one command.
pub const MAX_VIEWS: usize = 12;
const LIVE_VIEWS: usize = 8;
/// Far enough apart to differ.
const VIEW_INTERVAL_NS: i64 = 200 * MILLISECOND_NS;
const PATIENCE_NS: i64 = 8 * SECOND_NS;

/// The arguments of `enroll`. With no views, it is of whoever is at the camera.
#[derive(Serialize, Deserialize)]
pub struct Enroll<'a> {
    pub name: Name,
    #[serde(borrow, default)]
    pub views: Vec<FaceCrop<'a>>,
}

/// The reply to `enrolment`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Progress {
    Pending {
        views: usize,
        hint: Option<String>,
    },
    /// It is on disk.
    Done {
        views: usize,
    },
    Refused {
        reason: String,
    },
}

pub struct Enrolment {
    name: Name,
    views: Vec<FaceCrop<'static>>,
    watching: Option<Watching>,
    /// When to stop waiting for views.
    pub due_ns: i64,
}

struct Watching {
    track: Option<TrackId>,
    next_view_ns: i64,
    trouble: Option<Unfit>,
}

impl Enrolment {
    pub fn new(Enroll { name, views }: Enroll, now_ns: i64) -> Result<Self> {
        ensure!(views.len() <= MAX_VIEWS, "an enrolment takes at most {MAX_VIEWS} views");
        let watching = views.is_empty().then_some(Watching {
            track: None,
            next_view_ns: 0,
            trouble: Some(Unfit::NoFace),
        });
        let due_ns = now_ns + if watching.is_some() { PATIENCE_NS } else { 0 };
        Ok(Self {
            name,
            views: views.into_iter().map(FaceCrop::into_owned).collect(),
            watching,
            due_ns,
        })
    }

    pub fn watch(&mut self, crops: &[Tracked<FaceCrop>], now_ns: i64) -> Result<()> {
        let Some(watching) = self.watching.as_mut().filter(|it| it.next_view_ns <= now_ns) else {
            return Ok(());
        };
        let subject = choose_subject(crops)?;
        watching.trouble = subject.clone().err();
        let Ok(subject) = subject else { return Ok(()) };
        if watching.track.replace(subject.track) != Some(subject.track) {
            self.views.clear();
        }
        self.views.push(subject.value.clone().into_owned());
        watching.next_view_ns = now_ns + VIEW_INTERVAL_NS;
        if self.views.len() == LIVE_VIEWS {
            (self.watching, self.due_ns) = (None, now_ns);
        }
        Ok(())
    }

    pub fn progress(&self) -> Progress {
        let hint = self.watching.as_ref().and_then(|watching| watching.trouble.as_ref());
        Progress::Pending { views: self.views.len(), hint: hint.map(Unfit::to_string) }
    }

    /// When time has run out, half the views will do.
    pub fn into_views(self) -> Result<(Name, Vec<FaceCrop<'static>>), Unfit> {
        match self.watching.filter(|_| self.views.len() < LIVE_VIEWS / 2) {
            Some(watching) => Err(watching.trouble.unwrap_or(Unfit::NoFace)),
            None => Ok((self.name, self.views)),
        }
    }
}
