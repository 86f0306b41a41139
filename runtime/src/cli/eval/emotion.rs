//! `attune eval emotion`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use attune_protocol::{EmotionLabel, Face};
use clap::Args;
use serde::Serialize;

use crate::analysis::Pipeline;
use crate::cli::Folders;
use crate::cli::analyze::PipelineOptions;
use crate::cli::output::{print_json, print_table};
use crate::media::{MediaFile, list_files};

const CALIBRATION_BINS: usize = 15;
/// The trend metric's least gain from the neutral picture: outright, and as a share.
const TREND_GAIN: f32 = 0.05;
const TREND_RELATIVE_GAIN: f32 = 0.5;

#[derive(Args)]
pub struct Emotion {
    /// Pictures or folders, named like happy/ada.png or ada_happy.png
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

struct Trial {
    subject: String,
    truth: EmotionLabel,
    answer: Option<attune_protocol::Emotion>,
}

/// A picture that gets no emotion counts as wrong in every figure.
#[derive(Serialize)]
struct Report {
    pictures: usize,
    unlabelled: usize,
    unanswered: usize,
    accuracy: Option<f64>,
    /// Over the emotions that have pictures, apart from contempt.
    mean_recall: Option<f64>,
    calibration_error: Option<f64>,
    pairs: usize,
    peak: Option<f64>,
    trend: Option<f64>,
    emotions: BTreeMap<EmotionLabel, Recall>,
}

#[derive(Serialize)]
struct Recall {
    pictures: usize,
    recall: Option<f64>,
}

impl Emotion {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let files =
            self.paths.iter().flat_map(|path| list_files(path)).collect::<Result<Vec<_>>>()?;
        let labelled: Vec<_> =
            files.iter().filter_map(|file| Some((file, label_of(file)?))).collect();
        ensure!(!labelled.is_empty(), "no picture is named like happy/ada.png or ada_happy.png");

        let mut pipeline =
            Pipeline::new(&self.pipeline.load()?, &folders.state(), folders.cache())?;
        let mut trials = Vec::new();
        for (file, (subject, truth)) in labelled {
            let face = largest_face(&mut pipeline, file);
            let face = face.with_context(|| format!("cannot read {}", file.display()))?;
            trials.push(Trial { subject, truth, answer: face.and_then(|face| face.emotion) });
        }
        let report = Report::new(&trials, files.len() - trials.len());
        if self.json { print_json(&report) } else { report.print() }
    }
}

fn largest_face(pipeline: &mut Pipeline, file: &Path) -> Result<Option<Face>> {
    let MediaFile::Picture(picture) = MediaFile::open(file)? else { bail!("it is not a picture") };
    let people = pipeline.see(&picture, 0, true)?.people.people;
    pipeline.cut()?;
    let area = |&Face { bounds: [x0, y0, x1, y1], .. }: &Face| (x1 - x0) * (y1 - y0);
    Ok(people
        .into_iter()
        .filter_map(|person| person.face)
        .max_by(|a, b| area(a).total_cmp(&area(b))))
}

/// Who a picture shows, and with what emotion. Its folder's name counts before its own.
fn label_of(file: &Path) -> Option<(String, EmotionLabel)> {
    let stem = file.file_stem()?.to_string_lossy();
    let named =
        stem.rsplit_once('_').and_then(|(subject, word)| Some((subject, emotion_called(word)?)));
    let filed = file.parent().and_then(|folder| emotion_called(folder.file_name()?.to_str()?));
    let subject = named.map_or(&*stem, |(subject, _)| subject);
    Some((subject.into(), filed.or(named.map(|(_, label)| label))?))
}

/// By our own names, or those of FER2013, FER+, CK+ and Yale.
fn emotion_called(word: &str) -> Option<EmotionLabel> {
    Some(match word.to_lowercase().as_str() {
        "neutral" | "normal" => EmotionLabel::Neutral,
        "happy" | "happiness" => EmotionLabel::Happy,
        "surprised" | "surprise" => EmotionLabel::Surprised,
        "sad" | "sadness" => EmotionLabel::Sad,
        "angry" | "anger" => EmotionLabel::Angry,
        "disgusted" | "disgust" => EmotionLabel::Disgusted,
        "scared" | "fear" => EmotionLabel::Scared,
        "contempt" => EmotionLabel::Contempt,
        _ => return None,
    })
}

impl Trial {
    fn is_right(&self) -> bool {
        self.answer.as_ref().is_some_and(|answer| answer.label == self.truth)
    }

    fn score(&self, label: EmotionLabel) -> Option<f32> {
        self.answer.as_ref()?.scores.get(&label).copied()
    }

    /// Whether the true emotion gained the most since `neutral`.
    fn peaks(&self, neutral: &Self) -> Option<bool> {
        let gain = |label: &EmotionLabel| Some(self.score(*label)? - neutral.score(*label)?);
        let own = gain(&self.truth)?;
        let mut others = self.answer.as_ref()?.scores.keys().filter(|label| **label != self.truth);
        Some(others.all(|label| gain(label) < Some(own)))
    }

    /// Whether the true emotion gained clearly since `neutral`.
    fn trends(&self, neutral: &Self) -> Option<bool> {
        let (before, after) = (neutral.score(self.truth)?, self.score(self.truth)?);
        Some(after - before > TREND_GAIN.max(TREND_RELATIVE_GAIN * before))
    }
}

impl Report {
    fn new(trials: &[Trial], unlabelled: usize) -> Self {
        let mut outcomes = BTreeMap::<_, Vec<_>>::new();
        for trial in trials {
            outcomes.entry(trial.truth).or_default().push(trial.is_right());
        }
        let recall = |(label, right): (_, Vec<_>)| {
            (label, Recall { pictures: right.len(), recall: mean(right) })
        };
        let emotions: BTreeMap<_, _> = outcomes.into_iter().map(recall).collect();
        let main = emotions.iter().filter(|(label, _)| **label != EmotionLabel::Contempt);

        let (neutrals, peaks): (Vec<_>, Vec<_>) =
            trials.iter().partition(|trial| trial.truth == EmotionLabel::Neutral);
        let neutrals: BTreeMap<_, _> = neutrals.into_iter().map(|it| (&it.subject, it)).collect();
        let pairs: Vec<_> = peaks
            .into_iter()
            .filter_map(|peak| Some((peak, *neutrals.get(&peak.subject)?)))
            .collect();
        Self {
            pictures: trials.len(),
            unlabelled,
            unanswered: trials.iter().filter(|trial| trial.answer.is_none()).count(),
            accuracy: mean(trials.iter().map(Trial::is_right)),
            mean_recall: mean(main.filter_map(|(_, emotion)| emotion.recall)),
            calibration_error: calibration_error(trials),
            pairs: pairs.len(),
            peak: mean(pairs.iter().map(|(peak, neutral)| peak.peaks(neutral) == Some(true))),
            trend: mean(pairs.iter().map(|(peak, neutral)| peak.trends(neutral) == Some(true))),
            emotions,
        }
    }

    fn print(&self) -> Result<()> {
        let row = |name: &str, share: Option<f64>, of: usize| {
            Some([name.into(), format!("{:.1}%", share? * 100.0), of.to_string()])
        };
        let unanswered = self.unanswered as f64 / self.pictures as f64;
        let overall = [
            row("accuracy", self.accuracy, self.pictures),
            row("unanswered", Some(unanswered), self.pictures),
            row("mean recall", self.mean_recall, self.pictures),
            row("calibration error", self.calibration_error, self.pictures - self.unanswered),
            row("peak", self.peak, self.pairs),
            row("trend", self.trend, self.pairs),
        ];
        let recalls = (self.emotions.iter())
            .map(|(label, it)| row(&format!("recall of {label}"), it.recall, it.pictures));
        if self.unlabelled > 0 {
            tracing::info!("passed over {} files whose names give no emotion", self.unlabelled);
        }
        print_table(["measure", "share", "of"], overall.into_iter().chain(recalls).flatten())
    }
}

/// The mean gap between the top score and how often such a score is right.
fn calibration_error(trials: &[Trial]) -> Option<f64> {
    let (mut gaps, mut answers) = ([0.0; CALIBRATION_BINS], 0);
    for trial in trials {
        let Some(top) = trial.answer.as_ref().and_then(|it| trial.score(it.label)) else {
            continue;
        };
        let bin = ((top * CALIBRATION_BINS as f32) as usize).min(CALIBRATION_BINS - 1);
        gaps[bin] += f64::from(top) - f64::from(trial.is_right());
        answers += 1;
    }
    (answers > 0).then(|| gaps.into_iter().map(f64::abs).sum::<f64>() / f64::from(answers))
}

fn mean(values: impl IntoIterator<Item = impl Into<f64>>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0), |(sum, count), it| (sum + it.into(), count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

#[cfg(test)]
mod tests {
    use EmotionLabel::{Happy, Neutral, Sad};

    use super::*;

    fn trial(subject: &str, truth: EmotionLabel, [neutral, happy, sad]: [f32; 3]) -> Trial {
        let scores = BTreeMap::from([(Neutral, neutral), (Happy, happy), (Sad, sad)]);
        let label = *scores.iter().max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0;
        let answer = Some(attune_protocol::Emotion { label, scores, valence: 0.0, arousal: 0.0 });
        Trial { subject: subject.into(), truth, answer }
    }

    #[test]
    fn peak_and_trend_are_gains_from_the_same_persons_neutral_picture() {
        let trials = [
            trial("ada", Neutral, [0.6, 0.38, 0.02]),
            // The largest gain, but under half of what there was.
            trial("ada", Happy, [0.48, 0.5, 0.02]),
            // A clear gain, but not the largest.
            trial("ada", Sad, [0.3, 0.6, 0.1]),
            trial("ada", Sad, [0.5, 0.2, 0.3]),
            Trial { answer: None, ..trial("ada", Sad, [0.0; 3]) },
            trial("bo", Happy, [0.0, 1.0, 0.0]),
        ];
        let report = Report::new(&trials, 0);
        assert_eq!((report.pairs, report.peak, report.trend), (4, Some(0.5), Some(0.5)));
        assert_eq!((report.accuracy, report.mean_recall), (Some(0.5), Some(2.0 / 3.0)));
    }
}
