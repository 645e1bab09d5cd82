"""A case is a small generated repository. A language makes cases and renders them."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Protocol

# The text of each file, by its path.
Files = dict[str, str]

AGAIN = "COMPARE_RENDERERS_HAS_NO_NETWORK"


@dataclass
class Case:
    files: Files
    # For the linter when it reads the source. Both runs also get `-k 1.34`.
    options: list[str] = field(default_factory=list)
    # How to render each environment, by its name: the generator's note to `render`.
    environments: dict[str, list[str]] = field(default_factory=dict)


class Language(Protocol):
    def generate(self, random: Random) -> Case:
        """A repository whose kubelet settings come through this language."""

    def render(self, folder: Path, case: Case) -> dict[str, Files]:
        """What the real tool gives for each environment. `folder` is a scratch copy."""


class Refused(Exception):
    """The real tool does not take the case, so there is nothing to compare."""


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def project(folder: Path, files: Files) -> Path:
    (folder / ".git").mkdir(parents=True)
    write(folder, files)
    return folder


def leave_network() -> None:
    """Starts this program again with no network, so that no real tool has one."""
    if not os.environ.get(AGAIN):
        unshare = ["unshare", "--net"] + (["--map-root-user"] if os.getuid() else [])
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, AGAIN: "1"})


def run(
    line: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None, stdin: str = ""
) -> str:
    """The output of a real tool."""
    done = subprocess.run(
        line,
        cwd=folder,
        env={**os.environ, **(variables or {})},
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise Refused((done.stderr or done.stdout).strip())
    return done.stdout
