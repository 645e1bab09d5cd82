"""Stands in for Ansible's `copy`, which starts two interpreters to put a file on this machine."""

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, bool]:
        arguments = self._task.args
        text = Path(arguments["src"]).read_text() if "src" in arguments else arguments["content"]
        Path(arguments["dest"]).write_text(text)
        return {"changed": True}
