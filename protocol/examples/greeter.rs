//! A behaviour engine: greets who comes, and mirrors the expression of the nearest person.
//!
//! `cargo run --example greeter [ENDPOINT]`

use std::time::Duration;

use attune_protocol::client::{Address, ClientError};
use attune_protocol::{EmotionLabel, Event, EventGaps, Face, People, topic};

const TICK: Duration = Duration::from_millis(100);

fn main() -> Result<(), ClientError> {
    let robot = Address::new(&std::env::args().nth(1).unwrap_or("tcp://127.0.0.1:7400".into()));
    let (events, people) = (robot.every("events/")?, robot.newest("people/camera")?);
    let (mut run, mut gaps, mut shown) = (None, EventGaps::default(), None);
    loop {
        while let Some(received) = events.receive_within(Duration::ZERO)? {
            let event: Event = received.decode()?;
            if run.replace(event.run.clone()).is_some_and(|before| before != event.run) {
                println!("the robot has restarted");
            }
            if let missed @ 1.. = gaps.missed_before(&event) {
                println!("missed {missed} {}", event.kind);
            }
            match (event.kind.as_str(), event.person) {
                (topic::ARRIVED, Some(person)) => println!("hello {person}"),
                (topic::LEFT, Some(person)) => println!("goodbye {person}"),
                _ => {}
            }
        }
        if let Some(received) = people.receive_within(TICK)?
            && let Some(expression) = nearest_expression(received.decode()?)
            && shown.replace(expression) != Some(expression)
        {
            println!("looking {expression}");
        }
    }
}

fn nearest_expression(seen: People) -> Option<EmotionLabel> {
    let width = |face: &Face| face.bounds[2] - face.bounds[0];
    let faces = seen.people.into_iter().filter_map(|person| person.face);
    Some(faces.max_by(|one, other| width(one).total_cmp(&width(other)))?.emotion?.label)
}
