//! `people` as CSV: a row for each person in each frame, and a bare one for a frame with nobody.

use std::io::Write;

use anyhow::Result;
use attune_protocol::{EmotionLabel, People, Person};
use enum_map::Enum;

use crate::clock::SECOND_NS;

pub struct Table<W: Write> {
    output: W,
}

/// A column's name and its value, which is empty when it is not known.
type Cell = (String, String);

impl<W: Write> Table<W> {
    pub fn new(output: W) -> Result<Self> {
        let mut table = Self { output };
        let names = cells("", 0, 0, None).into_iter().map(|(name, _)| name);
        table.row(names).map(|()| table)
    }

    pub fn write(&mut self, file: &str, message: &People) -> Result<()> {
        let nobody = message.people.is_empty().then_some(None);
        for person in message.people.iter().map(Some).chain(nobody) {
            let cells = cells(file, message.frame.index, message.captured_ns, person);
            self.row(cells.into_iter().map(|(_, value)| value))?;
        }
        Ok(())
    }

    fn row(&mut self, values: impl Iterator<Item = String>) -> Result<()> {
        let mut row = csv::Writer::from_writer(Vec::new());
        row.write_record(values)?;
        Ok(self.output.write_all(&row.into_inner()?)?)
    }
}

fn cells(file: &str, frame: u64, captured_ns: i64, person: Option<&Person>) -> Vec<Cell> {
    let face = person.and_then(|person| person.face.as_ref());
    let body = person.and_then(|person| person.body.as_ref());
    let emotion = face.and_then(|face| face.emotion.as_ref());
    let head = face.and_then(|face| face.head);

    let mut cells = vec![
        text("file", Some(file)),
        ("frame".into(), frame.to_string()),
        ("time_s".into(), format!("{:.3}", captured_ns as f64 / SECOND_NS as f64)),
        text("id", person.map(|person| &person.id)),
        text("name", person.and_then(|person| person.name.as_ref())),
        text("engagement", person.map(|person| person.engagement)),
        text("emotion", emotion.map(|emotion| emotion.label)),
        text("action", person.and_then(|person| Some(&person.action.as_ref()?.label))),
    ];
    let mut add = |group: &str, parts: &[&str], values: Option<&[f32]>| {
        for (index, part) in parts.iter().enumerate() {
            let value = values.map(|values| format!("{:.4}", values[index]));
            cells.push((format!("{group}{part}"), value.unwrap_or_default()));
        }
    };
    const CORNERS: [&str; 4] = ["_x0", "_y0", "_x1", "_y1"];
    add("", &["valence", "arousal"], slice(&emotion.map(|it| [it.valence, it.arousal])));
    for label in (0..EmotionLabel::LENGTH).map(EmotionLabel::from_usize) {
        add(
            &label.to_string(),
            &[""],
            slice(&emotion.and_then(|it| Some([*it.scores.get(&label)?]))),
        );
    }
    add("position", &["_x_m", "_y_m", "_z_m"], slice(&person.and_then(|person| person.position_m)));
    add("face", &["_score"], slice(&face.map(|face| [face.score])));
    add("face", &CORNERS, slice(&face.map(|face| face.bounds)));
    let angles = head.map(|head| [head.yaw_deg, head.pitch_deg, head.roll_deg]);
    add("", &["yaw_deg", "pitch_deg", "roll_deg"], slice(&angles));
    add("body", &["_score"], slice(&body.map(|body| [body.score])));
    add("body", &CORNERS, slice(&body.map(|body| body.bounds)));
    for (joint, _) in attune_protocol::Keypoints::default() {
        add(
            &joint.to_string(),
            &["_x", "_y", "_confidence"],
            slice(&body.map(|it| it.keypoints[joint])),
        );
    }
    cells
}

fn slice<const N: usize>(values: &Option<[f32; N]>) -> Option<&[f32]> {
    values.as_ref().map(|values| &values[..])
}

/// A leading quote keeps a spreadsheet from running a name as a formula.
fn text(name: &str, value: Option<impl ToString>) -> Cell {
    let value = value.map(|value| value.to_string()).unwrap_or_default();
    let quote = if value.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    (name.into(), format!("{quote}{value}"))
}
