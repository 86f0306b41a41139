//! `attune eval identity`: through our own detection and alignment, storing nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use attune_models::{Embedder, Embedding, IdentitySettings, Roster, choose_subject};
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::analysis::Portraits;
use crate::cli::Folders;
use crate::cli::output::{print_json, print_table};
use crate::engine::Engine;
use crate::media::{MediaFile, list_files};

#[derive(Args)]
pub struct Identity {
    /// A folder of pictures for each person. The face nearest the middle is the one that is meant
    folder: PathBuf,
    /// How many people to enrol, from one picture each. The rest are the strangers
    #[arg(long, default_value = "100")]
    enrol: usize,
    /// A CSV of `first,second,same` to verify [default: pairs.csv in the folder, if it is there]
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// The cosine from which a pair counts as one person
    #[arg(long, default_value = "0.3")]
    pair_threshold: f32,
    /// The cosine from which a face is given a name
    #[arg(long, default_value_t = IdentitySettings::default().threshold)]
    threshold: f32,
    /// A model's name, or the path of its manifest
    #[arg(long, default_value_t = IdentitySettings::default().model)]
    model: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A share is null when there was nothing to count. A picture with no face counts as a miss.
#[derive(Serialize)]
struct Figures {
    pairs: usize,
    pairs_accuracy: Option<f64>,
    enrolled: usize,
    other_pictures: usize,
    named_rightly: Option<f64>,
    named_wrongly: Option<f64>,
    stranger_pictures: usize,
    strangers_named: Option<f64>,
}

#[derive(Deserialize)]
struct Pair {
    first: PathBuf,
    second: PathBuf,
    same: u8,
}

struct Portrait {
    embedding: Option<Embedding>,
    is_fit_to_enrol: bool,
}

type Portfolio = BTreeMap<PathBuf, Portrait>;

impl Identity {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let portraits = self.embed_all(folders)?;
        let verified = self.verify(&portraits)?;
        let person = |path: &Path| path.parent().unwrap_or(path).display().to_string();
        let mut by_person: BTreeMap<String, Vec<&Portrait>> = BTreeMap::new();
        portraits
            .iter()
            .for_each(|(path, portrait)| by_person.entry(person(path)).or_default().push(portrait));

        let mut roster = Roster::default();
        for (name, pictures) in by_person.iter_mut().filter(|(_, pictures)| pictures.len() > 1) {
            if roster.0.len() < self.enrol
                && let Some(first_fit) = pictures.iter().position(|picture| picture.is_fit_to_enrol)
            {
                roster.0.insert(
                    name.clone(),
                    pictures.remove(first_fit).embedding.iter().cloned().collect(),
                );
            }
        }
        // For each picture that is left: whether it was named and, if so, rightly.
        let (mut known, mut strangers) = (Vec::new(), Vec::new());
        for (name, pictures) in &by_person {
            let verdict = |it: &&Portrait| {
                Some(roster.identify(it.embedding.as_ref()?, self.threshold)?.name == name)
            };
            if roster.0.contains_key(name) { &mut known } else { &mut strangers }
                .extend(pictures.iter().map(verdict));
        }
        self.print(&Figures {
            pairs: verified.len(),
            pairs_accuracy: share(&verified, true),
            enrolled: roster.0.len(),
            other_pictures: known.len(),
            named_rightly: share(&known, Some(true)),
            named_wrongly: share(&known, Some(false)),
            stranger_pictures: strangers.len(),
            strangers_named: share(&strangers, Some(false)),
        })
    }

    fn embed_all(&self, folders: &Folders) -> Result<Portfolio> {
        let files = list_files(&self.folder).into_iter().collect::<Result<Vec<_>>>()?;
        let library = Engine::new(folders.cache(), Default::default()).library()?;
        let settings = IdentitySettings { model: self.model.clone(), ..Default::default() };
        let (mut finder, mut embedder) =
            (Portraits::new(&library)?, Embedder::new(&library, &settings)?);
        let mut portray = |path: &Path| {
            let MediaFile::Picture(picture) = MediaFile::open(path)? else {
                bail!("it is not a picture")
            };
            let (faces, crops) = finder.faces(&picture)?;
            let off_centre = |[x0, y0, x1, y1]: [f32; 4]| (x0 + x1 - 1.0).hypot(y0 + y1 - 1.0);
            let distances =
                faces.faces.iter().map(|face| (face.track, off_centre(face.value.face.bounds)));
            let track = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(track, _)| track);
            let crop = crops.iter().find(|crop| Some(crop.track) == track);
            Ok(Portrait {
                embedding: crop.map(|crop| embedder.embed(&crop.value)).transpose()?,
                is_fit_to_enrol: choose_subject(&crops)?
                    .is_ok_and(|subject| Some(subject.track) == track),
            })
        };
        let portrayed = files.into_iter().map(|path| {
            let portrait =
                portray(&path).with_context(|| format!("cannot read {}", path.display()))?;
            Ok((path, portrait))
        });
        portrayed.collect()
    }

    /// Whether each pair was judged rightly.
    fn verify(&self, portraits: &Portfolio) -> Result<Vec<bool>> {
        let usual = Some(self.folder.join("pairs.csv")).filter(|path| path.exists());
        let Some(path) = self.pairs.clone().or(usual) else { return Ok(Vec::new()) };
        let embedding = |name: &Path| {
            let portrait = portraits.get(&self.folder.join(name));
            portrait
                .map(|it| it.embedding.as_ref())
                .with_context(|| format!("{} is not in the folder", name.display()))
        };
        let judge = |pair: csv::Result<Pair>| {
            let Pair { first, second, same } = pair?;
            let likeness = embedding(&first)?.zip(embedding(&second)?).map(|(a, b)| a.likeness(b));
            Ok(likeness.is_some_and(|likeness| (likeness >= self.pair_threshold) == (same != 0)))
        };
        let reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(&path);
        let verdicts = reader
            .map_err(Into::into)
            .and_then(|pairs| pairs.into_deserialize().map(judge).collect::<Result<_>>());
        verdicts.with_context(|| {
            format!("cannot use {}, whose columns must be first,second,same", path.display())
        })
    }

    fn print(&self, figures: &Figures) -> Result<()> {
        if self.json {
            return print_json(figures);
        }
        let rows = [
            ("pairs judged rightly", figures.pairs_accuracy, figures.pairs),
            ("enrolled people named rightly", figures.named_rightly, figures.other_pictures),
            ("enrolled people named wrongly", figures.named_wrongly, figures.other_pictures),
            ("strangers named", figures.strangers_named, figures.stranger_pictures),
        ];
        let rows = rows.into_iter().filter_map(|(measure, share, of)| {
            Some([measure.into(), format!("{:.1}%", share? * 100.0), of.to_string()])
        });
        print_table(["measure", "share", "of"], rows)
    }
}

fn share<T: PartialEq>(outcomes: &[T], wanted: T) -> Option<f64> {
    let count = outcomes.iter().filter(|outcome| **outcome == wanted).count();
    (!outcomes.is_empty()).then(|| count as f64 / outcomes.len() as f64)
}
