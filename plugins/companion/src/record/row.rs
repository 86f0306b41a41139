//! The rows of a record, and their form as CSV.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use attune_sdk::protocol::{EmotionLabel, Event, Person};
use enum_map::{Enum, EnumMap};

/// The first row of every record is of this kind, with the format as its label.
pub(super) const RECORD: &str = "record";
pub(super) const SAMPLE: &str = "sample";
const FORMAT: &str = "format 1";
const COLUMNS: [&str; 7] = ["time_utc", "kind", "person", "name", "label", "valence", "arousal"];
/// A spreadsheet runs a cell that starts with one of these, unless it is quoted. Quoting the
/// quote too keeps the way back unambiguous.
const FORMULA_STARTS: [char; 7] = ['=', '+', '-', '@', '\t', '\r', '\''];

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub time: SystemTime,
    /// `record`, `sample`, or the kind of an event.
    pub kind: String,
    pub person: String,
    pub name: String,
    pub label: String,
    /// Only in a sample of someone whose face could be read.
    pub profile: Option<Profile>,
}

/// In hundredths.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Profile {
    pub valence: i8,
    pub arousal: i8,
    pub scores: EnumMap<EmotionLabel, i8>,
}

impl Row {
    fn new(time: SystemTime, kind: &str, person: &str, label: &str) -> Self {
        let [kind, person, name, label] = [kind, person, "", label].map(String::from);
        Self { time, kind, person, name, label, profile: None }
    }

    pub(super) fn opening(time: SystemTime) -> Self {
        Self::new(time, RECORD, "", FORMAT)
    }

    pub fn of_event(time: SystemTime, event: &Event) -> Self {
        let [person, label] = [&event.person, &event.label].map(|it| it.as_deref().unwrap_or(""));
        Self::new(time, &event.kind, person, label)
    }

    pub fn of_person(time: SystemTime, person: &Person) -> Self {
        let emotion = person.face.as_ref().and_then(|face| face.emotion.as_ref());
        let hundredths = |value: f32| (value * 100.0).round() as i8;
        let profile = emotion.map(|emotion| Profile {
            valence: hundredths(emotion.valence),
            arousal: hundredths(emotion.arousal),
            scores: EnumMap::from_fn(|label| {
                emotion.scores.get(&label).copied().map_or(0, hundredths)
            }),
        });
        let label = emotion.map(|emotion| emotion.label.to_string()).unwrap_or_default();
        let name = person.name.clone().unwrap_or_default();
        Self { name, profile, ..Self::new(time, SAMPLE, &person.id, &label) }
    }

    fn cells(&self) -> Vec<String> {
        let texts = [&self.kind, &self.person, &self.name, &self.label].map(|text| {
            format!("{}{text}", if text.starts_with(FORMULA_STARTS) { "'" } else { "" })
        });
        let numbers = (self.profile.iter())
            .flat_map(|it| [it.valence, it.arousal].into_iter().chain(it.scores.into_values()))
            .map(|hundredths| (f32::from(hundredths) / 100.0).to_string());
        let time = humantime::format_rfc3339_millis(self.time).to_string();
        let mut cells: Vec<_> = [time].into_iter().chain(texts).chain(numbers).collect();
        cells.resize(COLUMNS.len() + EmotionLabel::LENGTH, String::new());
        cells
    }

    fn from_cells(cells: &csv::StringRecord) -> Result<Self> {
        let [kind, person, name, label] =
            [1, 2, 3, 4].map(|at| cells[at].strip_prefix('\'').unwrap_or(&cells[at]).to_owned());
        let numbers = cells.iter().skip(5).filter(|cell| !cell.is_empty());
        let numbers = numbers.map(|cell| Ok((cell.parse::<f32>()? * 100.0).round() as i8));
        let profile = match numbers.collect::<Result<Vec<_>>>()?[..] {
            [valence, arousal, ref scores @ ..] => {
                Some(Profile { valence, arousal, scores: EnumMap::from_array(scores.try_into()?) })
            }
            _ => None,
        };
        Ok(Self { time: humantime::parse_rfc3339(&cells[0])?, kind, person, name, label, profile })
    }
}

fn heading() -> Vec<String> {
    let emotions = (0..EmotionLabel::LENGTH).map(|at| EmotionLabel::from_usize(at).to_string());
    COLUMNS.map(String::from).into_iter().chain(emotions).collect()
}

/// Appends to `text`, which gets its heading if it is empty.
pub fn write_rows(text: &mut Vec<u8>, rows: &[Row]) -> Result<()> {
    let heading = text.is_empty().then(heading);
    let mut writer = csv::Writer::from_writer(text);
    for cells in heading.into_iter().chain(rows.iter().map(Row::cells)) {
        writer.write_record(cells)?;
    }
    Ok(writer.flush()?)
}

pub fn read_rows(text: &[u8]) -> Result<Vec<Row>> {
    let mut reader = csv::Reader::from_reader(text);
    ensure!(reader.headers()? == heading(), "it is no session record, or one of a newer attune");
    let rows =
        reader.records().map(|cells| Row::from_cells(&cells?)).collect::<Result<Vec<_>>>()?;
    let opening = rows.first().filter(|row| row.kind == RECORD).context("it has no first row")?;
    ensure!(opening.label == FORMAT, "a newer attune wrote it, in {}", opening.label);
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn format_1_is_pinned() {
        let text = "\
time_utc,kind,person,name,label,valence,arousal,neutral,happy,surprised,sad,angry,disgusted,scared,contempt
2027-01-04T08:30:00.000Z,record,,,format 1,,,,,,,,,,
2027-01-04T08:30:01.250Z,sample,p1,'=A,sad,-0.7,0.05,0.07,0,0,0.93,0,0,0,0
";
        let (rows, mut written) = (read_rows(text.as_bytes()).unwrap(), Vec::new());
        assert_eq!(
            (&*rows[1].name, rows[1].profile.unwrap().scores[EmotionLabel::Sad]),
            ("=A", 93)
        );
        write_rows(&mut written, &rows).unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_name_comes_back_and_is_never_a_formula(name in "[-=+@'\",\r\n\t aé名]{0,6}") {
            let time = UNIX_EPOCH + Duration::from_millis(1500);
            let rows = [Row::opening(time), Row { name, ..Row::new(time, SAMPLE, "p", "") }];
            let mut text = Vec::new();
            write_rows(&mut text, &rows).unwrap();
            prop_assert_eq!(read_rows(&text).unwrap(), &rows);
            prop_assert!(!rows[1].cells()[3].starts_with(&FORMULA_STARTS[..6]));
        }
    }
}
