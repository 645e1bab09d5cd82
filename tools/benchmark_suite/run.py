"""Times each workload with hyperfine, and prints a Markdown table."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import inputs, server

PROJECT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Workload:
    name: str
    write: Callable[[Path, int], None]
    size: int
    is_clean: bool = True
    options: tuple[str, ...] = ()


WORKLOADS = [
    Workload("1 config", inputs.configs, 1),
    Workload("10,000 configs", inputs.configs, 10_000),
    Workload("10,000 configs, with `-k`", inputs.configs, 10_000, options=("-k", "1.34")),
    Workload("10,000 configs, each with an error", inputs.faulty_configs, 10_000, is_clean=False),
    Workload("30,000 unrelated files", inputs.bystanders, 30_000),
    Workload("A repository of 5,000 files, with 20 nodes", inputs.repository, 5_000),
    Workload("5,000 Kubespray hosts", inputs.inventory, 5_000),
]
LARGER = [
    Workload("100,000 configs", inputs.configs, 100_000),
    Workload("300,000 unrelated files", inputs.bystanders, 300_000),
    Workload("50,000 Kubespray hosts", inputs.inventory, 50_000),
]


def median_seconds(command: list[str], scratch: Path, may_fail: bool = False) -> float:
    return timed(command, scratch, *(["--ignore-failure"] if may_fail else []))["median"]


def processor_seconds(command: list[str], scratch: Path, *options: str) -> float:
    times = timed(command, scratch, "--ignore-failure", *options)
    return times["user"] + times["system"]


def timed(command: list[str], scratch: Path, *more: str) -> dict[str, float]:
    results = scratch / "hyperfine.json"
    runs = ["--warmup", "1", "--runs", "5"]
    # grep stops at the first match when it writes to /dev/null, so all write to a pipe.
    options = ["--shell=none", "--output=pipe", "--export-json", str(results), *more]
    subprocess.run(
        ["hyperfine", *options, *runs, shlex.join(command)], check=True, capture_output=True
    )
    result = json.loads(results.read_text())["results"][0]
    return {name: float(result[name]) for name in ("median", "user", "system")}


def peak_megabytes(command: list[str], scratch: Path, status: int = 0) -> float:
    """Also makes sure of the exit status, so that no early exit is timed."""
    figure = scratch / "memory"
    measured = ["time", "--quiet", "-f", "%M", "-o", str(figure), *command]
    found = subprocess.run(measured, stdout=subprocess.DEVNULL, check=False).returncode
    if found != status:
        sys.exit(f"benchmark: {shlex.join(command)} gave status {found}, not {status}")
    return int(figure.read_text()) * 1024 / 1e6


def row(name: str, seconds: float, megabytes: float, other: str, other_seconds: float) -> str:
    ratio = f"{seconds / other_seconds:.1f} times {other}"
    return f"| {name} | {seconds * 1000:,.0f} ms | {megabytes:.0f} MB | {ratio} |"


def grep_seconds(target: Path, scratch: Path) -> float:
    return median_seconds(["grep", "-rc", "kubelet", str(target)], scratch, may_fail=True)


def measure(workload: Workload, binary: Path, scratch: Path) -> str:
    folder = scratch / "input"
    workload.write(folder, workload.size)
    target = inputs.numbered(folder, 0) if workload.size == 1 else folder
    fails_on = "warning" if workload.is_clean else "never"
    command = [str(binary), *workload.options, "--fail-on", fails_on, str(target)]
    megabytes = peak_megabytes(command, scratch)
    ours = median_seconds(command, scratch)
    grep = grep_seconds(target, scratch)
    shutil.rmtree(folder)
    return row(workload.name, ours, megabytes, "grep", grep)


def measure_named(binary: Path, scratch: Path) -> str:
    """What a commit hook does."""
    folder = scratch / "input"
    inputs.configs(folder, 10_000)
    inputs.write(folder / ".git/HEAD", "")
    command = [str(binary), str(inputs.numbered(folder, 0))]
    megabytes, ours = peak_megabytes(command, scratch), median_seconds(command, scratch)
    grep = grep_seconds(folder, scratch)
    shutil.rmtree(folder)
    return row("One config, named in a project of 10,000", ours, megabytes, "grep", grep)


def measure_stdin(binary: Path, scratch: Path) -> str:
    file = scratch / "config.yaml"
    inputs.write(file, inputs.config(0))
    piped = ["sh", "-c", 'exec "$@" < "$0"', str(file)]
    ours = median_seconds([*piped, str(binary), "-"], scratch)
    grep = median_seconds([*piped, "grep", "-c", "kubelet"], scratch)
    return (
        f"| 1 config on standard input | {ours * 1000:,.0f} ms | | {ours / grep:.1f} times grep |"
    )


def measure_upgrade(binary: Path, scratch: Path) -> str:
    folder = scratch / "input"
    inputs.configs(folder, 2_000)
    options = ["-k", "1.31", "--fail-on", "never", str(folder)]
    command = [str(binary), "upgrade", "--to", "1.37", *options]
    megabytes, ours = peak_megabytes(command, scratch), processor_seconds(command, scratch)
    check = processor_seconds([str(binary), *options], scratch)
    shutil.rmtree(folder)
    name = "`upgrade` of 2,000 configs over six releases, processor time"
    return row(name, ours, megabytes, "a check", check)


def measure_fix(binary: Path, scratch: Path) -> str:
    original, folder = scratch / "original", scratch / "input"
    inputs.fixable_configs(original, 2_000)
    shutil.copytree(original, folder)
    check = processor_seconds([str(binary), str(folder)], scratch)
    command = [str(binary), "--fix", str(folder)]
    megabytes = peak_megabytes(command, scratch)
    restore = shlex.join(["cp", "-r", f"{original}/.", str(folder)])
    ours = processor_seconds(command, scratch, "--prepare", restore)
    shutil.rmtree(folder)
    return row("`--fix` of 2,000 configs, processor time", ours, megabytes, "a check", check)


def measure_server(binary: Path, scratch: Path) -> str:
    folder = scratch / "input"
    inputs.inventory(folder, 2_000)
    inputs.write(folder / ".git/HEAD", "")
    shared = folder / "group_vars/k8s_cluster/k8s-cluster.yml"
    groups = [folder / f"group_vars/pool_{number}.yml" for number in range(9)]
    check = median_seconds([str(binary), str(folder)], scratch)
    rows = []
    for name, edited in [("one group's variables", groups[0]), ("all hosts' variables", shared)]:
        ours = server.keystroke_seconds(binary, [shared, *groups], edited)
        rows.append(
            f"| A keystroke in {name}, with 2,000 hosts and ten open files | "
            f"{ours * 1000:,.0f} ms | | {ours / check:.1f} times a cold check |"
        )
    shutil.rmtree(folder)
    return "\n".join(rows)


def measure_repositories(binary: Path, scratch: Path, folder: Path) -> str:
    """Each folder in `folder` is a repository."""
    times = {}
    for repository in sorted(folder.iterdir()):
        ours = median_seconds([str(binary), str(repository)], scratch, may_fail=True)
        times[repository.name] = (ours, grep_seconds(repository, scratch))
    ours, grep = (sum(column) for column in zip(*times.values(), strict=True))
    name, (slowest, its_grep) = max(times.items(), key=lambda item: item[1])
    return (
        f"| {len(times)} repositories, in all | {ours * 1000:,.0f} ms | | "
        f"{ours / grep:.1f} times grep |\n"
        f"| The slowest, {name} | {slowest * 1000:,.0f} ms | | "
        f"{slowest / its_grep:.1f} times grep |"
    )


def measure_diff(binary: Path, scratch: Path) -> str:
    """`diff` of two inventories, beside one check of the second."""
    folder = scratch / "input"
    inputs.changed_inventory(folder, 5_000)
    old, new = str(folder / "old"), str(folder / "new")
    command = [str(binary), "diff", old, new]
    megabytes = peak_megabytes(command, scratch, status=1)
    ours = median_seconds(command, scratch, may_fail=True)
    check = median_seconds([str(binary), new], scratch)
    shutil.rmtree(folder)
    return row("`diff` of two 5,000-host inventories", ours, megabytes, "a check of one", check)


def measure_why(binary: Path, scratch: Path, megabytes_of_log: int) -> str:
    log = scratch / "kubelet.log"
    inputs.journal(log, megabytes_of_log * 1_000_000)
    command = [str(binary), "why", str(log)]
    megabytes = peak_megabytes(command, scratch, status=1)
    ours = median_seconds(command, scratch, may_fail=True)
    grep = median_seconds(["grep", "-c", "kubelet", str(log)], scratch)
    log.unlink()
    return row(f"`why` on a journal of {megabytes_of_log:,} MB", ours, megabytes, "grep", grep)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, help="default: build the release binary")
    parser.add_argument(
        "--quick", action="store_true", help="leave out the ten times larger inputs"
    )
    parser.add_argument("--repositories", type=Path, help="a folder of checkouts, to time as well")
    options = parser.parse_args()
    needed = ["hyperfine", "time"]
    if missing := [program for program in needed if not shutil.which(program)]:
        sys.exit(f"benchmark: install {', '.join(missing)} first")
    if not options.bin:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=PROJECT, check=True)
    binary = (options.bin or PROJECT / "target/release/kubelet-lint").resolve()
    print("| Input | Time | Peak memory | Ratio |")
    print("| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for workload in WORKLOADS + ([] if options.quick else LARGER):
            print(measure(workload, binary, scratch), flush=True)
        others = [measure_named, measure_stdin, measure_upgrade, measure_fix, measure_server]
        for measure_other in [*others, measure_diff]:
            print(measure_other(binary, scratch), flush=True)
        print(measure_why(binary, scratch, 100 if options.quick else 1_000))
        if options.repositories:
            print(measure_repositories(binary, scratch, options.repositories))
