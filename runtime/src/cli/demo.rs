//! `attune demo`: a host on the sample clip, its console, and a behaviour engine that tells what
//! it hears.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use attune_protocol::client::Address;
use attune_protocol::{Event, People, Person};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::Folders;
use crate::clock::SECOND_NS;
use crate::config::{Config, Overrides};
use crate::console::Console;
use crate::host;
use crate::state::RESULTS_SOCKET;

const LINE_INTERVAL_NS: i64 = SECOND_NS / 2;

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    overrides: Overrides,
    /// The console's port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "PORT")]
    console_port: Option<u16>,
}

impl Demo {
    pub fn run(mut self, folders: &Folders) -> Result<()> {
        let cache = folders.cache();
        if self.overrides.source.is_none() {
            self.overrides.source = Some(cache.file("sample-clip")?.to_string_lossy().into());
        }
        // Someone at a terminal needs time to open the console. A script needs an end.
        self.overrides.looped |= io::stdout().is_terminal();
        let config = Config::load(None, &self.overrides)?;
        let console = Console::bind(self.console_port.unwrap_or(0), &folders.state())?;
        // It stays beneath the lines that scroll by, and shows only on a terminal.
        let footer = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template(
                "\nWatch it at {prefix:.bold}  (Ctrl-C ends it)",
            )?)
            .with_prefix(console.address.clone());
        host::run(&config, &folders.state(), cache, |state| {
            console.open();
            let results = Address::new(&state.endpoint(RESULTS_SOCKET));
            std::thread::spawn(move || {
                if let Err(error) = narrate(&results, &footer) {
                    crate::process::exit(Err(error));
                }
            });
        })
    }
}

fn narrate(results: &Address, footer: &ProgressBar) -> Result<()> {
    let subscriber = results.every("")?;
    let (mut start_ns, mut next_line_ns) = (None, 0);
    loop {
        let received = subscriber.receive()?;
        let (captured_ns, lines) = match received.topic.split('/').next() {
            Some("events") => {
                let event: Event = received.decode()?;
                let words = [event.person, Some(event.kind), event.label];
                (
                    event.captured_ns,
                    vec![words.into_iter().flatten().collect::<Vec<_>>().join("  ")],
                )
            }
            Some("people") => {
                let seen: People = received.decode()?;
                if seen.captured_ns < next_line_ns {
                    continue;
                }
                next_line_ns = seen.captured_ns + LINE_INTERVAL_NS;
                let nobody = seen.people.is_empty().then(|| "nobody".into());
                (seen.captured_ns, seen.people.iter().map(describe).chain(nobody).collect())
            }
            _ => continue,
        };
        let seconds =
            (captured_ns - *start_ns.get_or_insert(captured_ns)) as f64 / SECOND_NS as f64;
        for line in lines {
            footer.suspend(|| writeln!(io::stdout(), "{seconds:5.1} s  {line}"))?;
        }
    }
}

fn describe(person: &Person) -> String {
    let face = person.face.as_ref();
    let emotion = face.and_then(|face| face.emotion.as_ref()).map(|emotion| {
        let score = emotion.scores.get(&emotion.label).copied().unwrap_or_default();
        format!("{:9} {}", emotion.label.to_string(), "█".repeat((score * 10.0).round() as usize))
    });
    let head = face.and_then(|face| face.head).map(|head| {
        format!(
            "yaw {:+3.0}° pitch {:+3.0}° roll {:+3.0}°",
            head.yaw_deg, head.pitch_deg, head.roll_deg
        )
    });
    let body = person.body.as_ref().map(|body| {
        format!("{} keypoints", body.keypoints.values().filter(|[.., seen]| *seen >= 0.5).count())
    });
    let [emotion, head, body] = [emotion, head, body].map(Option::unwrap_or_default);
    format!("{}  {emotion:20}  {head:29}  {body}", person.id)
}
