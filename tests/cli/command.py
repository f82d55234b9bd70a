"""Runs the corepin command, named by $COREPIN, in a scratch folder."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "tools/examples/telco"
# Two NUMA nodes of eight CPUs; a core's threads are neighbours.
TWO_NODES = "package:2 [numa] l3:1 core:4 pu:2"


def pod(name, *cpus, **metadata):
    """A Guaranteed pod with a container for each CPU quantity; None asks for nothing."""
    containers = [
        {"name": f"c{index}", "resources": {"limits": cpu and {"cpu": cpu, "memory": "1Gi"}}}
        for index, cpu in enumerate(cpus)
    ]
    return {
        "kind": "Pod",
        "metadata": {"name": name, **metadata},
        "spec": {"containers": containers},
    }


def event(kind, manifest):
    return {"type": kind, "object": manifest}


def lines(objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, content):
        path = self.folder / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def config(self, name="kubelet.json", **fields):
        base = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0-1"}
        return self.write(name, base | fields)

    def corepin(self, *arguments, stdin="", status=0, **variables):
        plain = {"NO_COLOR": "", "CLICOLOR_FORCE": ""}
        done = subprocess.run(
            [os.environ["COREPIN"], *arguments],
            input=stdin,
            cwd=self.folder,
            env=os.environ | plain | variables,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def plan(self, objects, *arguments, status=0):
        """The JSON lines of a plan on TWO_NODES."""
        command = ["plan", "--topology", TWO_NODES, "--output", "jsonl", *arguments]
        if objects:
            command.append("-")
        done = self.corepin(*command, stdin=lines(objects), status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def assert_bad_input(self, message, *arguments, stdin=""):
        done = self.corepin(*arguments, stdin=stdin, status=2)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.stdout, "")
