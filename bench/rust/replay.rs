//! Replays a workload through the safe crate. Usage: replay WORKLOAD ROUNDS PAIRS

use std::{env, error::Error, fs, hint::black_box, path::Path, time::Instant};

use corepin::{Engine, Options};

/// A count, 0 for a release, and a name.
type Step<'a> = (u32, &'a str);

/// Plays the steps that make `pairs` allocations, and returns the rest.
fn play<'a>(engine: &Engine, steps: &'a [Step<'a>], mut pairs: usize) -> &'a [Step<'a>] {
    let mut steps = steps.iter();
    while pairs > 0 {
        match *steps.next().expect("the trace is too short") {
            (0, name) => assert!(engine.release(name).unwrap()),
            (count, name) => {
                black_box(&engine.allocate(name, count).unwrap().keep().cpus);
                pairs -= 1;
            }
        }
    }
    steps.as_slice()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, rounds, pairs] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: replay WORKLOAD ROUNDS PAIRS".into());
    };
    let (folder, rounds, pairs) = (Path::new(folder), rounds.parse()?, pairs.parse()?);
    let trace = fs::read_to_string(folder.join("trace.txt"))?;
    let mut steps = Vec::new();
    for line in trace.lines() {
        let (count, name) = line.split_once(' ').ok_or("a step has no name")?;
        steps.push((count.parse()?, name));
    }
    let engine = Options::new()
        .topology(folder.join("topology.csv"))
        .config(folder.join("kubelet.json"))
        .open()?;

    let filling = steps.iter().take_while(|step| step.0 != 0).count();
    let mut rest = play(&engine, &steps, filling);
    let times: Vec<_> = (0..rounds)
        .map(|_: u32| {
            let start = Instant::now();
            rest = play(&engine, rest, pairs);
            start.elapsed()
        })
        .collect();
    for time in times {
        println!("{}", time.as_nanos() as f64 / pairs as f64);
    }
    Ok(())
}
