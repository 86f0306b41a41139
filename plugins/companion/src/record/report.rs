//! Records as one page that a therapist can read, print or pass on. It loads and runs nothing.

use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::time::SystemTime;

use attune_sdk::protocol::EmotionLabel;
use enum_map::EnumMap;

use super::Row;
use super::row::{RECORD, SAMPLE};

const STYLE: &str = include_str!("report.css");
/// The timeline's plot, in the units of its picture.
const LEFT: f32 = 150.0;
const WIDTH: f32 = 780.0;
const LANE: f32 = 22.0;
const VALENCE_HEIGHT: f32 = 90.0;
/// Samples come once a second. Over a longer gap than this, the face was not read.
const GAP_S: f32 = 2.0;

pub fn html(rows: &[Row]) -> Result<String, fmt::Error> {
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Session report</title>\n<style>{STYLE}</style>\n"
    );
    // A long session is kept as several records, each of which begins as the last one ends.
    let goes_on = |last: &Row, next: &Row| {
        next.kind != RECORD
            || next.time.duration_since(last.time).is_ok_and(|gap| gap.as_secs_f32() < GAP_S)
    };
    for records in rows.chunk_by(goes_on) {
        session(&mut page, records)?;
    }
    page.push_str(
        "<footer>These are facial expressions as a computer read them, and not inner feelings. \
         Its accuracy on children is unmeasured. A gap is a time when the face could not be read. \
         Someone without a name who left and came back is shown as a new person.\
         </footer></html>\n",
    );
    Ok(page)
}

fn session(page: &mut String, rows: &[Row]) -> fmt::Result {
    let start = rows[0].time;
    let whole_s = rows.iter().map(|row| since(start, row)).fold(0.0, f32::max) + 1.0;
    let time = humantime::format_rfc3339_seconds(start).to_string();
    writeln!(page, "<h1>Session of {}</h1>", &time[..10])?;
    writeln!(page, "<p>It began at {} UTC and lasted {}.</p>", &time[11..16], Clock(whole_s))?;

    let people = people(rows);
    if people.is_empty() {
        writeln!(page, "<p>Nobody was seen.</p>")?;
    }
    for (name, rows) in people {
        writeln!(page, "<h2>{}</h2>", Text(&name))?;
        timeline(page, &rows, start, whole_s)?;
        events(page, &rows, start)?;
    }
    Ok(())
}

/// Whoever leaves and returns has a new id. Only a name shows that they are the same person.
fn people(rows: &[Row]) -> Vec<(String, Vec<&Row>)> {
    let named = rows.iter().filter(|row| !row.name.is_empty());
    let names: HashMap<_, _> = named.map(|row| (&row.person, &row.name)).collect();
    let (mut places, mut people) = (HashMap::new(), Vec::<(String, Vec<&Row>)>::new());
    for row in rows.iter().filter(|row| !row.person.is_empty()) {
        let name = names.get(&row.person).copied();
        let place = *places.entry(name.ok_or(&row.person)).or_insert(people.len());
        if place == people.len() {
            let title = name.cloned().unwrap_or_else(|| format!("Person {}", place + 1));
            people.push((title, Vec::new()));
        }
        people[place].1.push(row);
    }
    people
}

/// A lane for each expression, and under them the line of valence.
fn timeline(page: &mut String, rows: &[&Row], start: SystemTime, whole_s: f32) -> fmt::Result {
    let x = |seconds: f32| LEFT + WIDTH * seconds / whole_s;
    let mut read: Vec<_> = rows.iter().filter(|row| row.profile.is_some()).collect();
    read.sort_by(|a, b| a.person.cmp(&b.person));
    let lanes = EnumMap::<EmotionLabel, ()>::default();
    let top = LANE * (lanes.len() + 1) as f32;
    let (bottom, right) = (top + VALENCE_HEIGHT, LEFT + WIDTH);
    writeln!(page, "<p>The face was read for {}.</p>", Clock(read.len() as f32))?;
    writeln!(
        page,
        r#"<svg role="img" aria-label="Timeline" viewBox="0 0 960 {}">"#,
        bottom + 26.0
    )?;

    let is_unbroken = |a: &&&Row, b: &&&Row| a.person == b.person && since(a.time, b) < GAP_S;
    for (lane, (label, ())) in lanes.into_iter().enumerate() {
        let (label, y) = (label.to_string(), LANE * lane as f32);
        let share =
            read.iter().filter(|row| row.label == label).count() as f32 / read.len().max(1) as f32;
        let (text_y, rule_y) = (y + 15.0, y + LANE / 2.0);
        write!(page, r#"<text y="{text_y}">{label}</text>"#)?;
        write!(
            page,
            r#"<text x="135" y="{text_y}" text-anchor="end">{:.0}%</text>"#,
            100.0 * share
        )?;
        writeln!(page, r#"<line x1="{LEFT}" x2="{right}" y1="{rule_y}" y2="{rule_y}"/>"#)?;
        let runs = read.chunk_by(|a, b| is_unbroken(a, b) && a.label == b.label);
        for run in runs.filter(|run| run[0].label == label) {
            let (from, to) = (x(since(start, run[0])), x(since(start, run[run.len() - 1]) + 1.0));
            let (y, width) = (y + 3.0, (to - from).max(1.0));
            writeln!(
                page,
                r#"<rect class="{label}" x="{from:.1}" y="{y}" width="{width:.1}" height="16" rx="2"/>"#
            )?;
        }
    }

    for (name, y) in [("pleasant", top), ("", top.midpoint(bottom)), ("unpleasant", bottom)] {
        writeln!(
            page,
            r#"<text y="{}">{name}</text><line x1="{LEFT}" x2="{right}" y1="{y}" y2="{y}"/>"#,
            y + 4.0
        )?;
    }
    write!(page, r#"<path d=""#)?;
    for run in read.chunk_by(is_unbroken) {
        for (at, row) in run.iter().enumerate() {
            let valence = row.profile.map_or(0.0, |profile| f32::from(profile.valence) / 100.0);
            let (x, y) = (x(since(start, row) + 0.5), top + VALENCE_HEIGHT * (1.0 - valence) / 2.0);
            write!(page, "{}{x:.1} {y:.1}h0", if at == 0 { 'M' } else { 'L' })?;
        }
    }
    writeln!(page, r#""/>"#)?;

    let steps_s = [1, 5, 15, 30, 60, 300, 600, 1800, 3600].into_iter();
    let step_s = steps_s.into_iter().find(|&step| whole_s <= 10.0 * step as f32);
    for seconds in (0..=whole_s as usize).step_by(step_s.unwrap_or(whole_s as usize / 10)) {
        let (x, y, time) = (x(seconds as f32), bottom + 22.0, Clock(seconds as f32));
        writeln!(page, r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{time}</text>"#)?;
    }
    writeln!(page, "</svg>")
}

fn events(page: &mut String, rows: &[&Row], start: SystemTime) -> fmt::Result {
    writeln!(page, "<details open><summary>What happened</summary><table>")?;
    for row in rows.iter().filter(|row| row.kind != SAMPLE) {
        let what = match row.kind.as_str() {
            "emotion" => "looked",
            "action" => "did",
            "reaction" => "the companion answered",
            other => other,
        };
        let (time, what, label) = (Clock(since(start, row)), Text(what), Text(&row.label));
        writeln!(page, "<tr><td>{time}<td>{what}<td>{label}")?;
    }
    writeln!(page, "</table></details>")
}

fn since(start: SystemTime, row: &Row) -> f32 {
    row.time.duration_since(start).unwrap_or_default().as_secs_f32()
}

/// Seconds, shown as minutes and seconds.
struct Clock(f32);

impl Display for Clock {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{:02}", self.0 as u64 / 60, self.0 as u64 % 60)
    }
}

/// A user's text, for use between tags.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn row(second: u64, kind: &str, person: &str, name: &str) -> Row {
        let [kind, person, name, label] = [kind, person, name, ""].map(String::from);
        Row {
            time: UNIX_EPOCH + Duration::from_secs(second),
            kind,
            person,
            name,
            label,
            profile: None,
        }
    }

    #[test]
    fn people_are_kept_apart_and_the_records_of_one_session_together() {
        let rows = [
            row(0, RECORD, "", ""),
            row(1, SAMPLE, "a", ""),
            row(1, SAMPLE, "b", ""),
            row(1, SAMPLE, "c", "child"),
            row(2, RECORD, "", ""),
            row(3, SAMPLE, "d", "child"),
            row(60, RECORD, "", ""),
        ];
        let page = html(&rows).unwrap();
        assert_eq!(page.matches("<h1>").count(), 2);
        let titles = page.split("<h2>").skip(1).filter_map(|it| it.split('<').next());
        assert_eq!(Vec::from_iter(titles), ["Person 1", "Person 2", "child"]);
    }
}
