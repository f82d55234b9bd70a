//! Replays tests/scenarios, whose README has the format.

mod support;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fmt::Display, fs, thread};

use corepin::*;
use support::{Scratch, input};

/// An answer, as "name=value" words.
type Facts = Vec<String>;

macro_rules! facts {
    ($($name:ident = $value:expr),* $(,)?) => {
        vec![$(format!("{}={}", stringify!($name), $value)),*]
    };
}

fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let texts: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(separator)
}

struct Step<'a> {
    line: &'a str,
    command: &'a str,
    arguments: BTreeMap<&'a str, &'a str>,
    expected: Vec<&'a str>,
}

impl<'a> Step<'a> {
    fn parse(line: &'a str) -> Self {
        let (call, answer) = line.split_once("->").unwrap_or((line, ""));
        let mut words = call.split_whitespace();
        let mut expected: Vec<_> = answer.split_whitespace().collect();
        if !answer.contains("status=") {
            expected.push("status=ok");
        }
        Self {
            line,
            command: words.next().unwrap(),
            arguments: words.map(|word| word.split_once('=').unwrap()).collect(),
            expected,
        }
    }

    fn text(&self, key: &str) -> &str {
        self.arguments.get(key).unwrap_or(&"")
    }

    fn number(&self, key: &str) -> Option<u32> {
        self.arguments.get(key).map(|text| text.parse().unwrap())
    }

    fn set(&self, key: &str) -> Option<CpuSet> {
        let ranges = self.arguments.get(key)?.split(',').map(|range| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            first.parse::<u32>().unwrap()..=last.parse().unwrap()
        });
        Some(ranges.flatten().collect())
    }

    /// Applies the builder method of each flag that is set.
    #[allow(clippy::type_complexity)]
    fn flags<T>(&self, value: T, methods: &[(&str, fn(T) -> T)]) -> T {
        let set = methods.iter().filter(|(key, _)| self.text(key) == "1");
        set.fold(value, |value, (_, method)| method(value))
    }

    fn pod(&self) -> Pod {
        let pods = read_pods(&fs::read_to_string(input("pods.yaml")).unwrap()).unwrap();
        pods.into_iter()
            .find(|pod| pod.name == self.text("pod"))
            .unwrap()
    }

    fn options(&self, state_dir: &Path) -> Options {
        let mut options = Options::new()
            .topology(input(self.text("topology")))
            .config(input(self.text("config")))
            .max_pods(self.number("max_pods").unwrap_or(0));
        if let Some(subset) = self.set("subset") {
            options = options.subset(subset);
        }
        if self.text("state") == "1" {
            options = options.state_dir(state_dir);
        }
        self.flags(options, &[("plain_writes", Options::plain_writes)])
    }

    fn check(&self, answer: Result<Option<Facts>>) {
        let facts = match answer {
            Ok(Some(facts)) => [facts, facts!(status = "ok")].concat(),
            Ok(None) => facts!(status = "not_found"),
            Err(error) => error_facts(&error),
        };
        for expected in &self.expected {
            assert!(
                facts.contains(&expected.to_string()),
                "{}\ngave {facts:?}",
                self.line
            );
        }
    }
}

fn error_facts(error: &Error) -> Facts {
    let status = match error.kind() {
        ErrorKind::NotFound => "not_found".into(),
        kind => format!("{kind:?}").to_lowercase(),
    };
    let mut facts = facts!(status = status, message = error);
    if let Some(refusal) = error.refusal() {
        facts.extend(facts!(
            reason = refusal.reason,
            permanent = u8::from(refusal.permanent),
            asked = refusal.asked,
            largest = refusal.largest,
            free_cpus = join(refusal.nodes.iter().map(|node| node.free_cpus), ","),
            free_cores = join(refusal.nodes.iter().map(|node| node.free_cores), ","),
            container = refusal.container.as_deref().unwrap_or(""),
            holder = refusal.holder.as_deref().unwrap_or(""),
        ));
    }
    facts
}

fn grant_facts(grant: Allocation) -> Facts {
    facts!(
        cpus = grant.cpus,
        pool = grant.pool,
        changed = u8::from(grant.changed)
    )
}

fn admission_facts(admission: Admission) -> Facts {
    let quota = |cgroup: Cgroup| cgroup.quota_us.map_or(-1, |quota| quota as i64);
    let mut facts = facts!(
        qos = format!("{:?}", admission.qos.unwrap()),
        pod_cpus = admission.pod_cpus,
        shared = admission.shared,
        changed = u8::from(admission.changed),
        quota = quota(admission.cgroup),
        containers = join(admission.containers.iter().map(|placed| &placed.name), ","),
    );
    for placed in admission.containers {
        let own = facts!(
            pool = placed.pool,
            cpus = placed.cpus,
            quota = quota(placed.cgroup),
            period = placed.cgroup.period_us,
            shares = placed.cgroup.shares,
            weight = placed.cgroup.weight,
            isolated_ignored = u8::from(placed.isolated_ignored),
        );
        facts.extend(own.iter().map(|fact| format!("{}.{fact}", placed.name)));
    }
    facts
}

fn findings_facts(findings: Vec<Finding>) -> Facts {
    let text = |f: &Finding| format!("{}:{}:{}:{}", f.kind, f.subject, f.before, f.after);
    facts!(findings = join(findings.iter().map(text), ";"))
}

fn allocate(engine: &Engine, step: &Step) -> Result<Allocation> {
    let (exact, within) = (step.set("exact"), step.set("within"));
    let nodes: Vec<_> = step.set("nodes").unwrap_or_default().iter().collect();
    let pairs = step
        .text("node_counts")
        .split(',')
        .filter_map(|pair| pair.split_once(':'));
    let counts: Vec<_> = pairs
        .map(|(node, count)| (node.parse().unwrap(), count.parse().unwrap()))
        .collect();
    let mut request = match &exact {
        Some(exact) => Request::exact(exact),
        None if !counts.is_empty() => Request::node_counts(&counts),
        None => Request::cpus(step.number("count").unwrap()),
    };
    request = match step.text("require_nodes") {
        "1" => request.require_nodes(&nodes),
        _ => request.prefer_nodes(&nodes),
    };
    if let Some(within) = &within {
        request = request.within(within);
    }
    request = step.flags(
        request,
        &[
            ("isolated", Request::isolated),
            ("dry_run", Request::dry_run),
            ("no_wait", Request::no_wait),
            ("renew", Request::renew),
        ],
    );
    Ok(engine.allocate(step.text("name"), request)?.keep())
}

fn ask(engine: &Engine, step: &Step) -> Result<Facts> {
    Ok(match step.command {
        "report" => findings_facts(engine.open_report()?),
        "wait_durable" => engine.flush().map(|()| facts!())?,
        "info" => {
            let info = engine.info()?;
            facts!(
                cpu_count = info.cpu_count,
                nodes = CpuSet::from_iter(info.nodes),
                version = info.version,
                in_memory = u8::from(info.storage == Storage::Memory),
                durable = u8::from(info.durable_version == info.version),
            )
        }
        "hints" => {
            let answer = engine.hints(&step.pod(), step.number("index"), 100)?;
            let hints = answer.hints.into_iter().map(|hint| {
                let mark = if hint.preferred { "*" } else { "" };
                format!("{}{mark}", CpuSet::from_iter(hint.nodes))
            });
            facts!(
                any_node = u8::from(answer.any_node),
                hints = join(hints, ";")
            )
        }
        "cpus" => {
            use Set::*;
            let named = |set: &Set| format!("{set:?}").eq_ignore_ascii_case(step.text("set"));
            let set = [Online, Reserved, Isolated, Allocatable, Shared, Held]
                .into_iter()
                .find(named);
            facts!(cpus = engine.cpus(set.unwrap(), step.number("node"))?)
        }
        "capacity" => {
            let left = engine.capacity(step.number("node"))?;
            facts!(
                cpus = left.cpus,
                exclusive_allocatable = left.exclusive_allocatable,
                exclusive_free = left.exclusive_free,
                isolated_allocatable = left.isolated_allocatable,
                isolated_free = left.isolated_free,
                free_cores = left.free_cores,
                largest_request = left.largest_request,
                allocatable_milli = left.allocatable_milli,
                requested_milli = left.requested_milli,
            )
        }
        "snapshot" => {
            let snapshot = engine.snapshot()?;
            let entries = snapshot.entries.into_iter().map(|entry| {
                let name = join(
                    [Some(entry.name), entry.container].into_iter().flatten(),
                    "/",
                );
                format!("{name}:{}:{}", entry.pool, entry.cpus)
            });
            facts!(shared = snapshot.shared, entries = join(entries, ";"))
        }
        _ => panic!("unknown command: {}", step.line),
    })
}

fn call(engine: &Engine, remembered: &AtomicU64, step: &Step) -> Result<Option<Facts>> {
    let (name, container) = (step.text("name"), step.text("container"));
    Ok(match step.command {
        "allocate" => {
            let grant = allocate(engine, step)?;
            if step.text("remember") == "1" {
                remembered.store(grant.generation, Relaxed);
            }
            Some(grant_facts(grant))
        }
        "resize" => {
            let size = Resize::to(step.number("count").unwrap()).container(container);
            let size = step.flags(size, &[("dry_run", Resize::dry_run)]);
            Some(grant_facts(engine.resize(name, size)?))
        }
        "release" => {
            let mut how = step.flags(Release::new(), &[("no_wait", Release::no_wait)]);
            if !container.is_empty() {
                how = how.container(container);
            }
            if step.text("remembered") == "1" {
                how = how.generation(remembered.load(Relaxed));
            }
            engine.release_with(name, how)?.then(Vec::new)
        }
        "admit" => {
            let how = step
                .number("index")
                .map_or(Admit::new(), |at| Admit::new().container(at));
            let how = step.flags(
                how,
                &[
                    ("dry_run", Admit::dry_run),
                    ("in_kubelet", Admit::in_kubelet),
                ],
            );
            Some(admission_facts(engine.admit_with(&step.pod(), how)?))
        }
        "find" => engine.find_container(name, container)?.map(grant_facts),
        "find_pod" => engine.find_pod(name)?.map(admission_facts),
        _ => Some(ask(engine, step)?),
    })
}

fn replay(scenario: &Path) {
    let text = fs::read_to_string(scenario).unwrap();
    let lines = text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut steps = lines.map(Step::parse);
    let (state, remembered) = (Scratch::new(), AtomicU64::new(0));
    let mut engine: Option<Engine> = None;
    while let Some(step) = steps.next() {
        let play = |step: &Step| step.check(call(engine.as_ref().unwrap(), &remembered, step));
        match step.command {
            "open" => {
                engine.take().map(Engine::close).transpose().unwrap();
                let opened = step.options(&state).open();
                step.check(
                    opened
                        .map(|opened| engine = Some(opened))
                        .map(|()| Some(facts!())),
                );
            }
            "open_second" => step.check(step.options(&state).open().map(|_| Some(facts!()))),
            "preview" => step.check(step.options(&state).preview().map(findings_facts).map(Some)),
            "parallel" => {
                let mut threads = BTreeMap::<_, Vec<_>>::new();
                for inner in steps.by_ref().take_while(|inner| inner.command != "end") {
                    threads
                        .entry(inner.number("thread"))
                        .or_default()
                        .push(inner);
                }
                let rounds = step.number("rounds").unwrap();
                thread::scope(|scope| {
                    for own in threads.values() {
                        scope.spawn(move || (0..rounds).for_each(|_| own.iter().for_each(play)));
                    }
                });
            }
            _ => play(&step),
        }
    }
}

fn scenarios() -> Vec<PathBuf> {
    let paths = fs::read_dir(input(".."))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths
        .filter(|path| path.extension() == Some("scenario".as_ref()))
        .collect();
    assert!(!paths.is_empty());
    paths
}

#[test]
fn each_scenario_alone() {
    scenarios().iter().for_each(|path| replay(path));
}

#[test]
fn scenarios_from_many_threads() {
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(each_scenario_alone);
        }
    });
}
