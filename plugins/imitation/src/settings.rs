//! The learner's settings, and the two presets.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::association::{Association, Rehearsal, Votes};
use crate::categories::{Categories, Categorisation, Likeness};
use crate::error::check_range;
use crate::game::Phase;
use crate::memory::Memory;
use crate::vision::{Features, Focus, Gabor, Gradient, Vision};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    #[default]
    Default,
    /// The paper read literally, with common choices where it is silent.
    Paper,
}

/// Those that are `None` come from the preset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub preset: Preset,
    pub features: Features,
    pub focus_points: Option<usize>,
    pub vigilance: Option<f32>,
    pub categories: usize,
    pub episodes: usize,
    /// What to babble when the command names nothing.
    pub expressions: Vec<String>,
    /// How long each expression is shown.
    pub turn_s: f64,
    /// The longest that a partner takes to begin an answer.
    pub reaction_s: f64,
    /// Without it every turn is learned, and face/non-face is not.
    pub gating: bool,
    pub start: Phase,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            preset: Preset::Default,
            features: Features::Gabor,
            focus_points: None,
            vigilance: None,
            categories: 1500,
            episodes: 400,
            expressions: ["neutral", "happy", "sad", "surprised"].map(String::from).into(),
            turn_s: 2.0,
            reaction_s: 1.2,
            gating: true,
            start: Phase::Idle,
            seed: 0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        check_range("focus_points", self.vision().focus.points, 1..=256)?;
        check_range("vigilance", self.categorisation().vigilance, 0.0..=1.0)?;
        check_range("categories", self.categories, 1..=10_000)?;
        check_range("episodes", self.episodes, 10..=1000)?;
        check_range("turn_s", self.turn_s, 0.5..=4.0)?;
        check_range("reaction_s", self.reaction_s, 0.1..=self.turn_s - 0.2)
    }

    pub fn vision(&self) -> Vision {
        let mut vision = match self.preset {
            Preset::Default => DEFAULT_VISION,
            Preset::Paper => PAPER_VISION,
        };
        vision.features = self.features;
        vision.focus.points = self.focus_points.unwrap_or(vision.focus.points);
        vision
    }

    pub fn categorisation(&self) -> Categorisation {
        let (likeness, vigilance, plasticity) = match (self.preset, self.features) {
            (Preset::Default, _) => (Likeness::Cosine, 0.7, 0.0),
            // The paper gives none. These recruit about as many categories as the default does.
            (Preset::Paper, Features::Gabor) => (Likeness::Manhattan, 0.996, 0.1),
            (Preset::Paper, _) => (Likeness::Manhattan, 0.975, 0.1),
        };
        let vigilance = self.vigilance.unwrap_or(vigilance);
        Categorisation { likeness, vigilance, plasticity, capacity: self.categories }
    }

    pub fn empty_memory(&self) -> Memory {
        let association = match self.preset {
            Preset::Default => Association::Rehearsal(Rehearsal::new(self.episodes)),
            Preset::Paper => Association::Votes(Votes::default()),
        };
        Memory::new(Categories::new(self.categorisation()), association)
    }
}

const DEFAULT_VISION: Vision = Vision {
    contrast_sigma_px: Some(3.0),
    focus: Focus {
        gradient: Gradient::Vertical,
        centre_sigma_px: 2.5,
        surround_sigma_px: 12.0,
        inhibition_radius_px: 5,
        points: 128,
    },
    features: Features::Gabor,
    // Coarser octaves tell more of who it is than of the expression, and a grid tells more than
    // further orientations do.
    gabor: Gabor {
        sigma_px: 1.5,
        gamma: 3.5,
        phase_deg: 90.0,
        octaves: 1,
        orientations: 4,
        grid: 5,
        cell_px: 14,
        stride_px: 10,
    },
};

const PAPER_VISION: Vision = Vision {
    contrast_sigma_px: None,
    focus: Focus {
        gradient: Gradient::Norm,
        centre_sigma_px: 2.0,
        surround_sigma_px: 5.0,
        inhibition_radius_px: 10,
        points: 30,
    },
    features: Features::Gabor,
    // 24 filters. The coarsest octave is the one that the paper draws, with σ = 8 and γ = 3.
    gabor: Gabor {
        sigma_px: 2.0,
        gamma: 3.0,
        phase_deg: 0.0,
        octaves: 3,
        orientations: 8,
        grid: 1,
        cell_px: 40,
        stride_px: 0,
    },
};
