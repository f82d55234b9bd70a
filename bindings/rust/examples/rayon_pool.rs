//! Gives each thread of a Rayon pool one CPU of its own. Usage: rayon-pool [CPU_COUNT]

use std::{env, error::Error};

use corepin::{CpuSet, Engine};
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let count: u32 = env::args().nth(1).map_or(Ok(1), |text| text.parse())?;
    let engine = Engine::open()?;
    let grant = engine.allocate("rayon", count)?;
    let cpus: Vec<CpuSet> = grant.cpus.iter().map(|cpu| [cpu].into()).collect();

    // A scoped pool's threads have ended before the grant is released.
    let sum = rayon::ThreadPoolBuilder::new()
        .num_threads(cpus.len())
        .build_scoped(
            |thread| {
                cpus[thread.index()]
                    .pin_current_thread()
                    .expect("cannot pin a worker");
                thread.run();
            },
            |pool| {
                assert_eq!(
                    pool.broadcast(|_| CpuSet::of_current_thread().unwrap()),
                    cpus
                );
                pool.install(|| (1..=1_000_000u64).into_par_iter().sum::<u64>())
            },
        )?;
    println!("summed to {sum} on CPUs {}", grant.cpus);
    Ok(())
}
