"""Generate repositories, render them with the real tool, and compare `effective` on both.

The real programs must be on the PATH, and ansible-core installed for this Python; they run with no
network. Lists each value that differs, and exits with 1 if there is any, or if less than 95% of the
values are known.
"""

import argparse
import hashlib
import importlib
import json
import pkgutil
import shutil
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import cast

from renderer_comparison import fixes, languages, nodes
from renderer_comparison.case import Case, Files, Language, Refused, leave_network, project, write

PROJECT = Path(__file__).resolve().parents[2]
LEAST_KNOWN = 0.95


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [module.name for module in pkgutil.iter_modules(languages.__path__)]
    parser.add_argument("language", choices=names)
    parser.add_argument("--bin", type=Path, default=PROJECT / "target/debug/kubelet-lint")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=50, help="how many repositories")
    parser.add_argument("--only", type=int, metavar="N", help="run just this one of them")
    parser.add_argument("--unknown", action="store_true", help="list the unknown values too")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy those that differ here")
    parser.add_argument(
        "--renders", type=Path, metavar="DIR", help="keep the renders here, for the next run"
    )
    parser.add_argument(
        "--record",
        type=int,
        metavar="N",
        help="write the first N whose values are all known to fixtures/renderers",
    )
    parser.add_argument(
        "--fixes",
        action="store_true",
        help="plant faults instead, and compare what is rendered before and after `--fix`",
    )
    return parser.parse_args()


def render(language: Language, case: Case, folder: Path, renders: Path | None) -> dict[str, Files]:
    name = hashlib.sha256(repr(case).encode()).hexdigest() + ".json"
    if renders and (renders / name).exists():
        return cast(dict[str, Files], json.loads((renders / name).read_text()))
    rendered = language.render(project(folder / "scratch", case.files), case)
    if renders:
        write(renders, {name: json.dumps(rendered)})
    return rendered


def check(case: Case, rendered: dict[str, Files], binary: Path, folder: Path) -> nodes.Tally:
    real = {}
    for index, (name, files) in enumerate(rendered.items()):
        real[name] = nodes.read(binary, project(folder / f"rendered-{index}", files), [])
        for node in real[name]:
            node.name = f"{name}: {node.name}"
    try:
        ours = nodes.read(binary, project(folder / "source", case.files), case.options)
    except nodes.LinterFailed as failure:
        return nodes.Tally(differences=[str(failure)])
    return nodes.compare(ours, real)


def check_fixes(language: Language, options: argparse.Namespace) -> bool:
    changed, harmed, refused = 0, 0, 0
    for index in range(options.count) if options.only is None else [options.only]:
        random = Random(f"{options.seed}-{index}")
        case = language.generate(random)
        with tempfile.TemporaryDirectory() as name:
            try:
                files, harms = fixes.check(
                    language, case, options.bin.resolve(), Path(name), random
                )
            except Refused as refusal:
                is_fixed = (Path(name) / "after").exists()
                files, harms = 0, [f"refused once fixed: {refusal}"] if is_fixed else []
                refused += not is_fixed
            if options.keep and harms:
                shutil.copytree(name, options.keep / str(index), dirs_exist_ok=True)
        for line in harms:
            print(f"{index}: {line}", flush=True)
        changed, harmed = changed + files, harmed + bool(harms)
    print(f"{changed} files fixed, {harmed} repositories harmed, {refused} refused before the fix")
    return not harmed


def main() -> None:
    options = parse_options()
    leave_network()
    language = cast(Language, importlib.import_module(f"{languages.__name__}.{options.language}"))
    if options.fixes:
        sys.exit(not check_fixes(language, options))
    total, compared, refused, sample = nodes.Tally(), 0, 0, []
    for index in range(options.count) if options.only is None else [options.only]:
        case = language.generate(Random(f"{options.seed}-{index}"))
        with tempfile.TemporaryDirectory() as name:
            try:
                rendered = render(language, case, Path(name), options.renders)
            except Refused as refusal:
                print(f"{index}: refused: {str(refusal)[:300]}", flush=True)
                refused += 1
                continue
            tally = check(case, rendered, options.bin.resolve(), Path(name))
            lines = tally.differences + [
                f"{at} is unknown" for at in tally.unknown if options.unknown
            ]
            if options.keep and (lines or options.only is not None):
                shutil.copytree(name, options.keep / str(index), dirs_exist_ok=True)
        for line in lines:
            print(f"{index}: {line}", flush=True)
        compared += 1
        total.add(tally)
        if not tally.differences and 0 < tally.known == tally.settings:
            sample.append({"files": case.files, "options": case.options, "rendered": rendered})
    if options.record:
        lines = [json.dumps(one, separators=(",", ":")) + "\n" for one in sample[: options.record]]
        write(PROJECT / "fixtures/renderers", {f"{options.language}.jsonl": "".join(lines)})
    share = total.known / max(total.settings, 1)
    print(
        f"{compared} repositories, and {refused} that the real tool refused:"
        f" {total.settings} values, {share:.1%} known, {len(total.differences)} differences"
    )
    sys.exit(bool(total.differences) or share < LEAST_KNOWN)
