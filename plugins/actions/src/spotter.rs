//! Finds where one person's movements start and end, and where they hold a pose.

use std::collections::VecDeque;

use crate::figure::{Figure, torso_length};
use crate::skeleton::{Pose, Sequence};

/// The longest performance.
const MEMORY_S: f32 = 10.;
/// Distances are in torso lengths.
const AWAY: f32 = 0.3;
const STILL: f32 = 0.12;
/// A limb that only swings through its resting place is there for less than this.
const BACK_S: f32 = 0.19;
const MARGIN_S: f32 = 0.035;
const SHORTEST_S: f32 = 0.4;
const HOLD_S: f32 = 0.8;
/// A pose that is held this long is the new resting pose.
const SETTLE_S: f32 = 3.;
/// A movement that goes on and on is offered each second, from this age and in pieces this long.
const ONGOING_S: f32 = 3.5;
/// Faster cameras add nothing but cost.
const SHORTEST_STEP_S: f32 = 0.025;

pub enum Spotted {
    /// Away from rest and back.
    Movement(Sequence),
    /// The latest part of a movement that has not ended.
    Ongoing(Sequence),
    /// Keeping still, and the movement that led there if there was one.
    Hold { pose: Sequence, approach: Option<Sequence> },
}

#[derive(Default)]
pub struct Spotter {
    recent: VecDeque<(Pose, Figure)>,
    torso: f32,
    rest: Option<Figure>,
    outing: Option<Outing>,
    held: Option<Figure>,
}

/// A spell away from rest.
struct Outing {
    left_s: f32,
    /// When it began, or last moved on from a hold.
    resumed_s: f32,
    offered_s: f32,
    back_s: Option<f32>,
}

impl Spotter {
    /// Poses come in order of time.
    pub fn follow(&mut self, pose: Pose) -> Option<Spotted> {
        let now_s = pose.time_s;
        let step_s = self.recent.back().map_or(f32::INFINITY, |(last, _)| now_s - last.time_s);
        if step_s < SHORTEST_STEP_S || !pose.shows_somebody() {
            return None;
        }
        self.torso += (torso_length(&pose) - self.torso) * (1. - (-step_s / 0.3).exp());
        let figure = Figure::of(&pose, self.torso);
        self.recent.push_back((pose, figure));
        self.recent.retain(|(old, _)| now_s - old.time_s <= MEMORY_S);

        let unmoved = self.recent.iter().rev().take_while(|(_, old)| old.distance(&figure) < STILL);
        let still_s = unmoved.last().map_or(0., |(old, _)| now_s - old.time_s);
        let rests = figure.distance(self.rest.get_or_insert(figure)) < AWAY || figure.is_at_ease();
        self.held.take_if(|held| held.distance(&figure) > AWAY);

        let movement = self.track_outing(rests, now_s, step_s);
        if still_s >= if self.outing.is_some() { SETTLE_S } else { HOLD_S } {
            (self.rest, self.outing) = (Some(figure), None);
        }
        movement.or_else(|| self.track_hold(figure, still_s, now_s))
    }

    fn track_outing(&mut self, rests: bool, now_s: f32, step_s: f32) -> Option<Spotted> {
        // Whatever has changed did so between two frames, however far apart those are.
        let changed_s = now_s - step_s.min(SHORTEST_S) / 2.;
        if !rests && self.outing.is_none() {
            let left_s = changed_s - MARGIN_S;
            self.outing =
                Some(Outing { left_s, resumed_s: left_s, offered_s: left_s, back_s: None });
        }
        let outing = self.outing.as_mut()?;
        outing.back_s = rests.then(|| outing.back_s.unwrap_or(changed_s + MARGIN_S));
        if let Some(back_s) = outing.back_s.filter(|back_s| now_s - back_s >= BACK_S) {
            let left_s = outing.left_s;
            (self.rest, self.outing) = (self.figure(), None);
            return self.movement(left_s, back_s).map(Spotted::Movement);
        }
        if now_s - outing.resumed_s < ONGOING_S || now_s - outing.offered_s < 1. {
            return None;
        }
        outing.offered_s = now_s;
        self.movement(now_s - ONGOING_S, now_s).map(Spotted::Ongoing)
    }

    fn track_hold(&mut self, figure: Figure, still_s: f32, now_s: f32) -> Option<Spotted> {
        if still_s < HOLD_S {
            return None;
        }
        let resumed_s = self.outing.as_mut().map(|it| std::mem::replace(&mut it.resumed_s, now_s));
        if self.held.is_some() || figure.is_at_ease() {
            return None;
        }
        self.held = Some(figure);
        let approach = resumed_s.and_then(|resumed_s| self.movement(resumed_s, now_s - still_s));
        Some(Spotted::Hold { pose: self.between(now_s - HOLD_S / 2., now_s), approach })
    }

    /// What the end of a clip cuts short: a movement, or else the pose of a picture.
    pub fn finish(&self) -> Option<Spotted> {
        let (last, figure) = self.recent.back()?;
        let movement = self.outing.as_ref().filter(|_| self.held.is_none());
        let movement =
            movement.and_then(|it| self.movement(it.left_s, it.back_s.unwrap_or(last.time_s)));
        let is_picture = self.recent.len() == 1 && !figure.is_at_ease();
        let hold =
            is_picture.then(|| Spotted::Hold { pose: Sequence(vec![*last]), approach: None });
        movement.map(Spotted::Movement).or(hold)
    }

    pub fn figure(&self) -> Option<Figure> {
        self.recent.back().map(|(_, figure)| *figure)
    }

    /// Newest first.
    pub fn figures_since(&self, from_s: f32) -> Vec<Figure> {
        let recent = self.recent.iter().rev().take_while(|(pose, _)| pose.time_s >= from_s);
        recent.map(|(_, figure)| *figure).collect()
    }

    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    pub fn is_resting(&self) -> bool {
        self.outing.is_none()
    }

    fn movement(&self, from_s: f32, to_s: f32) -> Option<Sequence> {
        let movement = self.between(from_s, to_s);
        (movement.duration_s() >= SHORTEST_S).then_some(movement)
    }

    fn between(&self, from_s: f32, to_s: f32) -> Sequence {
        Sequence(self.recent.iter().map(|(pose, _)| *pose).collect()).between(from_s, to_s)
    }
}

/// What a whole clip of one person shows, found just as it would be live.
#[derive(Default)]
pub struct Highlights {
    /// The largest one.
    pub movement: Option<Sequence>,
    /// The one that is furthest from standing at ease.
    pub pose: Option<Sequence>,
}

impl Highlights {
    pub fn of(clip: &Sequence) -> Self {
        let (mut movements, mut poses) = (Vec::new(), Vec::new());
        for spotted in all_in(clip) {
            match spotted {
                Spotted::Movement(movement) | Spotted::Ongoing(movement) => {
                    movements.push(movement)
                }
                Spotted::Hold { pose, approach } => {
                    poses.push(pose);
                    movements.extend(approach);
                }
            }
        }
        let travel = |it: &[Figure]| it.windows(2).map(|pair| pair[0].distance(&pair[1])).sum();
        let effort = |it: &[Figure]| it.first().map_or(0., Figure::effort);
        Self { movement: greatest(movements, travel), pose: greatest(poses, effort) }
    }
}

pub fn holds_in(clip: &Sequence) -> impl Iterator<Item = Sequence> {
    all_in(clip).into_iter().filter_map(|spotted| match spotted {
        Spotted::Hold { pose, .. } => Some(pose),
        _ => None,
    })
}

fn all_in(clip: &Sequence) -> Vec<Spotted> {
    let mut spotter = Spotter::default();
    let mut spotted: Vec<_> = clip.0.iter().filter_map(|pose| spotter.follow(*pose)).collect();
    spotted.extend(spotter.finish());
    spotted
}

fn greatest(sequences: Vec<Sequence>, measure: impl Fn(&[Figure]) -> f32) -> Option<Sequence> {
    let measured = sequences.into_iter().map(|it| (measure(&Figure::all(&it.0)), it));
    measured.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, sequence)| sequence)
}
