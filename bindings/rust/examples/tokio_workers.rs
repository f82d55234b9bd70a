//! Runs a Tokio runtime on CPUs of its own. Usage: tokio-workers [CPU_COUNT]

use std::{env, error::Error};

use corepin::{CpuSet, Engine};

fn main() -> Result<(), Box<dyn Error>> {
    let count: u32 = env::args().nth(1).map_or(Ok(1), |text| text.parse())?;
    let engine = Engine::open()?;
    let grant = engine.allocate("tokio", count)?;

    // The hook also runs for the threads of spawn_blocking and cannot tell them from workers, so
    // every thread gets the whole set. The runtime is dropped first, and then the grant.
    let cpus = grant.cpus.clone();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cpus.len())
        .on_thread_start(move || cpus.pin_current_thread().expect("cannot pin a worker"))
        .build()?;

    let seen = runtime.block_on(runtime.spawn(async { CpuSet::of_current_thread() }))??;
    assert_eq!(seen, grant.cpus);
    println!("tasks run on CPUs {seen}");
    Ok(())
}
