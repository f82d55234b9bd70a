//! Times each feature through the safe crate; frame/scenes.py says how it is run.

use std::{env, error::Error, fs, hint::black_box, path::Path};

use corepin::{Export, Import, Options, Result};

fn cpu_nanoseconds() -> f64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    now.tv_sec as f64 * 1e9 + now.tv_nsec as f64
}

fn report<T>(feature: &str, once: impl Fn() -> Result<T>) {
    let batch = |uses| {
        let start = cpu_nanoseconds();
        for _ in 0..uses {
            black_box(&once().unwrap());
        }
        cpu_nanoseconds() - start
    };
    let mut uses = 1;
    while batch(uses) < 1e7 {
        uses *= 2;
    }
    let least = batch(uses).min(batch(uses)).min(batch(uses));
    println!("{feature} {}", least / f64::from(uses));
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let scene = env::args().nth(1).ok_or("usage: features SCENE")?;
    let scene = Path::new(&scene);
    let machine = Options::new().topology(scene.join("topology.csv"));
    let options = machine.clone().config(scene.join("kubelet.json"));
    report("open", || options.open()?.close());
    let text = fs::read_to_string(scene.join("pods.json"))?;
    report("read", || corepin::read_pods(&text));

    let engine = options.open()?;
    for resident in corepin::read_pods(&text)? {
        engine.admit(&resident)?;
    }

    report("pair", || engine.allocate("request", 1)?.release());
    let grant = engine.allocate("request", 1)?;
    report("find", || engine.find("request"));
    report("resize", || {
        engine.resize("request", 2)?;
        engine.resize("request", 1)
    });
    grant.release()?;

    let pod = &corepin::read_pods(&fs::read_to_string(scene.join("arrival.json"))?)?[0];
    report("admit", || {
        black_box(&engine.admit(pod)?);
        engine.release(&pod.name)
    });
    engine.admit(pod)?;
    report("find-pod", || engine.find_pod(&pod.name));
    engine.release(&pod.name)?;
    report("hints", || engine.hints(pod, Some(0), 255));
    report("capacity", || engine.capacity(None));

    report("snapshot", || engine.snapshot());
    let file = "cpu_manager_state";
    report("export", || engine.export_kubelet(file, Export::default()));
    let stored = options.state_dir("state");
    let trial = Import {
        dry_run: true,
        ..Import::default()
    };
    report("import", || stored.import_kubelet(file, &trial));
    stored.import_kubelet(file, &Import::default())?;
    let changed = machine.state_dir("state");
    report("migrate", || changed.preview());
    Ok(())
}
