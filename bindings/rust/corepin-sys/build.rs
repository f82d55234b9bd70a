//! Links an installed libcorepin, or else builds the one in `source/` and links it statically.

use std::path::{Path, PathBuf};
use std::process::{exit, Command};
use std::{env, fs, io, os::unix};

fn fail(cause: &str) -> ! {
    eprintln!(
        "{cause}\n\nBuilding libcorepin needs the packages g++, meson, ninja-build and pkg-config."
    );
    exit(1)
}

fn run(command: &mut Command) -> String {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).into(),
        Ok(output) => fail(&String::from_utf8_lossy(
            &[output.stdout, output.stderr].concat(),
        )),
        Err(error) => fail(&format!("cannot run {program}: {error}")),
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Makes `tree` a view of the sources, so that the compiler is given the same short relative paths
/// wherever the crate lies, and a compiler cache can do its work.
fn link_sources(tree: &Path) -> io::Result<()> {
    fs::create_dir_all(tree)?;
    for entry in fs::read_dir(Path::new(&variable("CARGO_MANIFEST_DIR")).join("source"))? {
        let entry = entry?;
        let link = tree.join(entry.file_name());
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        unix::fs::symlink(entry.path(), link)?;
    }
    Ok(())
}

fn build_bundled() {
    if variable("TARGET") != variable("HOST") {
        fail("to cross-compile, install libcorepin for the target where pkg-config finds it");
    }
    println!("cargo::rerun-if-changed=source");
    let tree = PathBuf::from(variable("OUT_DIR")).join("tree");
    let build = tree.join("build");
    link_sources(&tree).unwrap_or_else(|error| panic!("{}: {error}", tree.display()));
    if !build.join("build.ninja").exists() {
        run(Command::new("meson")
            .args(["setup", "-Dcommand=false"])
            .args([&build, &tree]));
    }
    run(Command::new("ninja")
        .args(["-j", &variable("NUM_JOBS"), "capi/libcorepin.a"])
        .current_dir(&build));

    let archive_dir = build.join("capi");
    println!("cargo::rustc-link-search=native={}", archive_dir.display());
    println!("cargo::rustc-link-lib=static=corepin");
    let required = run(Command::new("pkg-config")
        .args(["--print-requires-private", "meson-private/corepin.pc"])
        .current_dir(&build));
    for name in required.lines().filter_map(|line| line.split(' ').next()) {
        if let Err(error) = pkg_config::probe_library(name) {
            fail(&error.to_string());
        }
    }
    println!("cargo::rustc-link-lib=stdc++");
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let installed = env::var_os("CARGO_FEATURE_BUNDLED").is_none()
        && pkg_config::Config::new()
            .atleast_version(&variable("CARGO_PKG_VERSION"))
            .probe("corepin")
            .is_ok();
    if !installed {
        build_bundled();
    }
}
