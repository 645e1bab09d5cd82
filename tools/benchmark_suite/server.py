"""Times the language server, from a change to the last diagnostics that it brings."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

KEYSTROKES = 9


class Server:
    def __init__(self, binary: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary, "server"], stdin=pipe, stdout=pipe)

    def send(self, method: str, params: object, **identity: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **identity})
        self.process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self.process.stdin.flush()

    def ask(self, method: str, params: object) -> int:
        """The server publishes before it answers. Gives the number of files that it published."""
        assert self.process.stdout
        self.send(method, params, id=1)
        published = 0
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            self.process.stdout.readline()
            if "id" in json.loads(self.process.stdout.read(length)):
                return published
            published += 1


def keystroke_seconds(binary: Path, opened: list[Path], edited: Path) -> float:
    server = Server(binary)
    server.ask("initialize", {"capabilities": {}})
    for path in opened:
        document = {"uri": path.as_uri(), "languageId": "yaml", "version": 0}
        server.send("textDocument/didOpen", {"textDocument": document | {"text": path.read_text()}})
    server.ask("$/wait", {})
    times = []
    for version in range(1, KEYSTROKES + 1):
        change = {
            "textDocument": {"uri": edited.as_uri(), "version": version},
            "contentChanges": [
                {"text": f"{edited.read_text()}kubelet_pod_pids_limit: {version}\n"}
            ],
        }
        start = time.perf_counter()
        server.send("textDocument/didChange", change)
        if not server.ask("$/wait", {}):
            sys.exit("benchmark: the server published nothing after a change")
        times.append(time.perf_counter() - start)
    server.process.communicate()
    return statistics.median(times)
