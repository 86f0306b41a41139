//! The skeleton of whoever performs in a clip, and their segment features if those are configured.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use attune_actions::classroom::area;
use attune_actions::learner::Demonstration;
use attune_actions::looks::Looks;
use attune_actions::skeleton::{Pose, Sequence};
use attune_protocol::People;

use crate::analysis::Pipeline;
use crate::cli::Folders;
use crate::config::Config;
use crate::media::MediaFile;
use crate::nodes::Kind;

pub struct Skeletons(Pipeline);

impl Skeletons {
    pub fn new(mut config: Config, folders: &Folders) -> Result<Self> {
        config.nodes.retain(|node| {
            matches!(
                node.kind,
                Kind::Source(_)
                    | Kind::Faces(_)
                    | Kind::Bodies(_)
                    | Kind::People(_)
                    | Kind::Segments(_)
            )
        });
        let mut pipeline = Pipeline::new(&config, &folders.state(), folders.cache())?;
        pipeline.read_segments();
        Ok(Self(pipeline))
    }

    /// The skeleton is empty if the video or picture shows nobody.
    pub fn in_file(&mut self, path: &Path) -> Result<Demonstration> {
        let frames = self.play(path).with_context(|| format!("cannot read {}", path.display()));
        self.0.cut()?;
        let (frames, looks) = frames?;
        Ok(performer(&frames, &looks))
    }

    fn play(&mut self, path: &Path) -> Result<(Vec<People>, Looks)> {
        let mut video = match MediaFile::open(path)? {
            MediaFile::Picture(picture) => {
                return Ok((vec![self.0.see(&picture, 0, true)?.people], Looks::default()));
            }
            MediaFile::Video(video) => video,
        };
        let (mut frames, mut latest) = (Vec::new(), None);
        while video.advance()? {
            let captured_ns = video.position_ns.unwrap_or(0);
            let seen = self.0.see(video.picture()?, captured_ns, false)?;
            frames.push(seen.people);
            latest = seen.segments.or(latest);
        }
        video.check_whole()?;
        Ok((frames, Looks(latest)))
    }
}

/// Whoever fills most of the clip. If nobody is ever seen beside them, a change of id is ignored.
fn performer(frames: &[People], looks: &Looks) -> Demonstration {
    let sightings = frames.iter().flat_map(|seen| {
        seen.people.iter().filter_map(move |it| Some((seen, &it.id, it.body.as_ref()?)))
    });
    let mut presence = BTreeMap::<&String, f32>::new();
    for (_, id, body) in sightings.clone() {
        *presence.entry(id).or_default() += area(body.bounds);
    }
    let main =
        presence.into_iter().max_by(|one, other| one.1.total_cmp(&other.1)).map(|(id, _)| id);
    let is_alone = frames.iter().all(|seen| seen.people.len() <= 1);
    let own = sightings.filter(|(_, id, _)| is_alone || Some(*id) == main);
    let looks =
        own.clone().next_back().and_then(|(seen, _, body)| looks.of(body, seen.captured_ns));
    let poses =
        own.map(|(seen, _, body)| Pose::of(body, seen.frame, seen.captured_ns as f32 / 1e9));
    Demonstration::new(Sequence(poses.collect()), looks)
}
