"""`ansible-playbook`, forked from this process. Loading Ansible costs more than a small play."""

import atexit
import gc
import os
import shutil
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from renderer_comparison.case import Refused

# Each task runs in a fork of its own, which would load these again.
PLUGINS = {
    "action": "template set_fact include_vars normal",
    "callback": "default",
    "connection": "local",
    "lookup": "vars template items dict",
    "shell": "sh",
    "strategy": "linear",
    "inventory": "host_list script auto yaml ini toml",
}


@cache
def loaded() -> Any:
    """The command's class. Ansible reads its settings when it is imported."""
    home = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, home)
    os.environ.update(
        ANSIBLE_HOME=home,
        ANSIBLE_REMOTE_TMP=home,
        ANSIBLE_ACTION_PLUGINS=str(Path(__file__).with_name("action_plugins")),
        ANSIBLE_PIPELINING="1",
        ANSIBLE_DEPRECATION_WARNINGS="0",
    )
    warnings.simplefilter("ignore")
    from ansible import constants
    from ansible.cli.playbook import PlaybookCLI
    from ansible.plugins import loader

    constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.01
    loader.init_plugin_loader()
    for kind, names in PLUGINS.items():
        for name in names.split():
            getattr(loader, f"{kind}_loader").get(name, class_only=True)
    for name, of_jinja in [("bool", loader.filter_loader), ("version", loader.test_loader)]:
        of_jinja.get(name)
    gc.freeze()
    return PlaybookCLI


def play(arguments: list[str], folder: Path) -> None:
    command, log = loaded(), folder / "ansible.log"
    sys.stdout.flush()
    if not (child := os.fork()):
        status: Any = 1
        try:
            os.chdir(folder)
            output = os.open(log, os.O_WRONLY | os.O_CREAT)
            os.dup2(output, 1)
            os.dup2(output, 2)
            gc.disable()
            command.cli_executor(["ansible-playbook", *arguments])
        except SystemExit as end:
            status = end.code
        finally:
            sys.stdout.flush()
            os._exit(status)
    if os.waitpid(child, 0)[1]:
        text = log.read_text()
        raise Refused(text[max(text.find("ERROR"), 0) :])
