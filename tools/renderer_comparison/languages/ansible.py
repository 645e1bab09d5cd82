"""Playbooks and roles, with each variable defined in several places at once.

`ansible-playbook -c local` runs them. Each `dest` starts with the variable `root`, which is given
only to that run, and leads into a scratch folder for each host.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from renderer_comparison.case import Case, Files
from renderer_comparison.playbook import play
from renderer_comparison.settings import ALL, BOOLEANS, HEADER, INTEGERS, LISTS, MAPS, STRINGS

CONFIG = "/var/lib/kubelet/config.yaml"
UNIT = "/etc/systemd/system/kubelet.service"
ROOT = "{{ root | default('') }}"

# In these, KEY is a field's name, VAL its variable, and OTHER another value that it may have.
FOR_SCALARS = [
    "KEY: {{ VAL }}",
    "KEY: {{ VAL | default(OTHER) }}",
    "KEY: {{ absent | default(VAL) }}",
    "KEY: {{ absent.deeper | d(VAL) }}",
    "KEY: {{ VAL if enabled else OTHER }}",
    "KEY: {{ (tier == 'large') | ternary(VAL, OTHER) }}",
    "KEY: {{ {'large': VAL, 'small': OTHER}[tier] }}",
    "KEY: {{ lookup('vars', 'VAL') }}",
    "KEY: {{ VAL | to_json }}",
    "KEY: {{ [OTHER, VAL] | last }}",
    "{% set chosen = VAL %}\nKEY: {{ chosen }}",
    (
        "{% set chosen = OTHER %}\n{% if enabled %}\n{% set chosen = VAL %}\n{% endif %}\n"
        "KEY: {{ chosen }}"
    ),
    (
        "{% set chosen = VAL %}\n{% for _ in [1] %}\n{% set chosen = OTHER %}\n{% endfor %}\n"
        "KEY: {{ chosen }}"
    ),
    (
        "{% set ns = namespace(it=OTHER) %}\n{% for one in [VAL] %}\n{% set ns.it = one %}\n"
        "{% endfor %}\nKEY: {{ ns.it }}"
    ),
    "{% if VAL is defined %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if absent is defined and absent %}\nKEY: OTHER\n{% else %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if tier == 'small' %}\nKEY: OTHER\n{% elif enabled | bool %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if 'gpu' in group_names %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if inventory_hostname not in groups['web'] %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if groups['nodes'] | length > 2 %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if release is version('1.30', '>=') %}\nKEY: {{ VAL }}\n{% endif %}",
    "{% if release.split('.')[1] | int < 31 %}\nKEY: {{ VAL }}\n{% endif %}",
    "KEY: {% if enabled %}{{ VAL }}{% else %}OTHER{% endif +%}",
    "{# KEY: {a: 1} #}\nKEY: {{- ' ' ~ VAL -}}  \n{{ '' }}",
    (
        "{% macro line(name, value=OTHER) -%}\n{{ name }}: {{ value }}\n{%- endmacro %}\n"
        "{{ line('KEY', VAL) }}"
    ),
    "{% set text %}KEY: {{ VAL }}{% endset %}\n{{ text }}",
    "{{ {'KEY': VAL} | to_nice_yaml }}",
    "{% for name, value in {'KEY': VAL}.items() %}\n{{ name }}: {{ value }}\n{% endfor %}",
]
FOR_INTEGERS = [
    "KEY: {{ VAL | int + 1 }}",
    "KEY: {{ [VAL | int, OTHER] | max }}",
    "KEY: {{ VAL | int * 2 // 2 }}",
]
FOR_STRINGS = [
    'KEY: "{{ VAL }}"',
    "KEY: '{{ VAL | trim }}'",
    "KEY: {{ VAL | quote }}",
    "KEY: {{ '%s' | format(VAL) }}",
]
FOR_BOOLEANS = [
    "KEY: {{ VAL | bool | lower }}",
    "KEY: {{ not VAL }}",
    "KEY: {{ 'true' if VAL else 'false' }}",
]
FOR_COLLECTIONS = [
    "KEY: {{ VAL }}",
    "KEY: {{ VAL | to_json }}",
    "KEY: {{ VAL | to_yaml }}",
    "KEY:\n  {{ VAL | to_nice_yaml(indent=2) | indent(2) }}",
    "KEY:\n{{ VAL | to_nice_yaml | indent(4, true) }}",
    "{% if VAL | length > 0 %}\nKEY: {{ VAL | to_nice_json }}\n{% endif %}",
    "KEY:\n{% filter indent(2, true) %}\n{{ VAL | to_nice_yaml }}\n{% endfilter %}",
]
FOR_LISTS = [
    "KEY:\n{% for one in VAL %}\n  - {{ one }}\n{% endfor %}",
    (
        "KEY:\n{% for one in VAL if one != '172.20.0.10' %}\n- \"{{ one }}\"\n{% else %}\n"
        "- {{ VAL[0] }}\n{% endfor %}"
    ),
    "KEY: [{% for one in VAL %}{{ one }}{{ '' if loop.last else ', ' }}{% endfor %}]",
    "KEY: [{{ VAL | join(', ') }}]",
    "KEY: {{ (VAL + OTHER) | unique | list }}",
    (
        "{% set all = [] %}\n{% for one in VAL %}\n{% set _ = all.append(one) %}\n"
        "{% endfor %}\nKEY: {{ all }}"
    ),
]
FOR_MAPS = [
    'KEY:\n{% for name, value in VAL.items() %}\n  {{ name }}: "{{ value }}"\n{% endfor %}',
    'KEY:\n{% for name in VAL | sort %}\n  {{ name }}: "{{ VAL[name] }}"\n{% endfor %}',
    (
        "KEY:\n{% for one in VAL | dict2items %}\n"
        "  {{ one.key }}: {{ one.value | to_json }}\n{% endfor %}"
    ),
    "KEY: {{ OTHER | combine(VAL) | to_json }}",
]

# What a variable may be, besides a value of its own.
INDIRECT = ["{{ VAL }}", "{{ absent | default(VAL) }}", "{{ VAL if enabled else OTHER }}"]
CONDITIONS: list[Any] = [
    "enabled",
    "not enabled",
    "tier == 'large'",
    "'web' in group_names",
    "inventory_hostname in groups.gpu",
    "absent is not defined",
    ["enabled", "tier != 'small'"],
    "release is version('1.30', '<')",
]

GROUPS = ["nodes", "web", "gpu"]
HOSTS = {"w1": ["web"], "g1": ["gpu"], "both": ["gpu", "web"]}
PATTERNS = [
    "all",
    "nodes",
    "web:gpu",
    "nodes:!web",
    "web,&gpu",
    "w*:g1",
    "{{ target | default('nodes') }}",
]

OF_INVENTORY = [
    *(f"{place}:{group}" for place in ("file", "beside", "above") for group in ("all", *GROUPS)),
    *(f"{place}:{host}" for place in ("line", "host") for host in HOSTS),
]
OF_PLAY = [
    "play",
    "first file",
    "second file",
    "vars",
    "parameters",
    "role's vars",
    "block",
    "task",
]
OF_OTHERS = [
    "other's defaults",
    "other's vars",
    "base's defaults",
    "included",
    "fact",
    "include",
    "-e",
]

# The expressions of `ansible_expressions.txt` use these.
OPERANDS = {
    "n": 7,
    "text": "7",
    "half": 2.5,
    "nothing": None,
    "on": True,
    "names": ["b", "A", "a"],
    "pairs": {"z": 1, "a": 2},
    "alias": "{{ n }}",
    "total": "{{ n + 1 }}",
}


def yaml(value: Any, margin: str = "") -> str:
    """In block style down to the lists of scalars."""
    if isinstance(value, dict) and value:
        return "".join(
            f"{margin}{json.dumps(key) if key == 'on' else key}:{after_key(inner, margin)}"
            for key, inner in value.items()
        )
    if isinstance(value, list) and value:
        return "".join(f"{margin}- {yaml(item, margin + '  ').lstrip()}" for item in value)
    return json.dumps(value) + "\n"


def after_key(value: Any, margin: str) -> str:
    is_block = isinstance(value, dict | list) and value
    return "\n" + yaml(value, margin + "  ") if is_block else " " + yaml(value)


@dataclass
class Repository:
    random: Random
    files: Files = field(default_factory=dict)
    # The variables of each place.
    places: dict[str, dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))

    def define(self, name: str, values: list[Any], may_refer: bool = True) -> None:
        """Gives a variable a default, and other values in a few other places."""
        stronger = self.random.sample(OF_PLAY + OF_OTHERS, self.random.choice([0, 0, 1, 2, 3]))
        for place in [
            "defaults",
            *self.random.sample(OF_INVENTORY, self.random.randint(0, 4)),
            *stronger,
        ]:
            self.places[place][name] = self.random.choice(values)
            if may_refer and self.random.random() < 0.1 and not place.startswith(("file", "line")):
                inner = f"{name}_{len(self.places[place])}"
                self.define(inner, values, may_refer=False)
                self.places[place][name] = self.fill(
                    self.random.choice(INDIRECT), "", inner, values
                )

    def fill(self, form: str, key: str, variable: str, values: list[Any]) -> str:
        other = json.dumps(self.random.choice(values))
        return form.replace("KEY", key).replace("VAL", variable).replace("OTHER", other)

    def line(self, key: str, index: int) -> str:
        kinds = [
            (INTEGERS, FOR_SCALARS + FOR_INTEGERS * 2),
            (STRINGS, FOR_SCALARS + FOR_STRINGS * 2),
            (BOOLEANS, FOR_SCALARS + FOR_BOOLEANS * 2),
            (LISTS, FOR_COLLECTIONS + FOR_LISTS),
            (MAPS, FOR_COLLECTIONS + FOR_MAPS),
        ]
        forms = next(forms for kind, forms in kinds if key in kind)
        self.define(f"v{index}", ALL[key])
        return self.fill(self.random.choice(forms), key, f"v{index}", ALL[key]) + "\n"

    def config(self) -> str:
        keys = self.random.sample(sorted(ALL), 14)
        lines = [self.line(key, index) for index, key in enumerate(keys)]
        if self.random.random() < 0.3:
            self.files["roles/node/templates/part.j2"] = lines.pop()
            lines.append("{% include 'part.j2' %}\n\n")
        expressions = Path(__file__).with_name("ansible_expressions.txt").read_text().splitlines()
        # This field takes any string.
        lines.append(f"providerID: |-\n  x{{{{ {self.random.choice(expressions)} }}}}x\n")
        return "# {{ ansible_managed }}\n" + HEADER + "".join(lines)

    def when(self, task: dict[str, Any], chance: float = 0.5) -> dict[str, Any]:
        return task | (
            {"when": self.random.choice(CONDITIONS)} if self.random.random() < chance else {}
        )

    def unit(self) -> list[dict[str, Any]]:
        """The tasks that build up a list of flags, and write the unit that has them."""
        self.define("flags", [["--v=2"], ["--v=4", "--node-labels=tier=web"], []], may_refer=False)
        self.files["roles/node/templates/agent.j2"] = (
            f"[Service]\nExecStart=/usr/bin/kubelet --kubeconfig=/k --config={CONFIG}"
            + self.random.choice(
                [
                    " {{ flags | join(' ') }}\n",
                    "{% for flag in flags %} \\\n  {{ flag }}{% endfor +%}\n",
                ]
            )
        )
        more = ["--root-dir=/data/kubelet", "--cert-dir=/data/pki"]
        pairs = dict(flag[2:].split("=") for flag in more)
        ways: list[dict[str, Any]] = [
            {"set_fact": {"flags": "{{ flags + [item] }}"}, "loop": more},
            {"set_fact": {"flags": "{{ flags + [item] }}"}, "with_items": [more]},
            {
                "set_fact": {"flags": "{{ flags + ['--' ~ item.key ~ '=' ~ item.value] }}"},
                "with_dict": pairs,
            },
        ]
        adding = self.random.choice(ways)
        return [self.when(adding), {"template": f'src=agent.j2 dest="{ROOT}{UNIT}"'}]

    def writes(self) -> list[dict[str, Any]]:
        dest, text = ROOT + CONFIG, self.config()
        arguments: dict[str, Any] = {"src": "node.yaml.j2", "dest": dest}
        match self.random.choice(["plain", "plain", "option", "header", "named", "content"]):
            case "option":
                arguments["lstrip_blocks"] = True
                text = text.replace("\n{% ", "\n   {% ")
            case "header":
                text = "#jinja2: lstrip_blocks: True\n" + text.replace("\n{% ", "\n  {% ")
            case "named":
                arguments["src"] = "{{ role_path }}/templates/{{ 'node' }}.yaml.j2"
            case "content":
                arguments = {"content": "{{ lookup('template', 'node.yaml.j2') }}", "dest": dest}
        self.files["roles/node/templates/node.yaml.j2"] = text
        module = "ansible.builtin.template" if "src" in arguments else "copy"
        tasks: list[dict[str, Any]] = [{module: arguments, "vars": self.places["task"]}]
        if self.random.random() < 0.2:
            line = {
                "path": dest,
                "regexp": "^maxOpenFiles:",
                "line": "maxOpenFiles: {{ n * 1000 }}",
            }
            tasks.append(self.when({"lineinfile": line}))
        return tasks + (self.unit() if self.random.random() < 0.25 else [])

    def roles(self) -> None:
        self.files["roles/node/tasks/write.yml"] = yaml(
            [{"block": self.writes(), "vars": self.places["block"]}]
        )
        places, choice = self.places, self.random.choice
        tasks = [
            self.when({"include_vars": choice(["extra.yml", {"file": "{{ 'extra' }}.yml"}])}),
            self.when({"set_fact": places["fact"] | {"unused": 1}}),
            {choice(["include_tasks", "import_tasks"]): "write.yml", "vars": places["include"]},
        ]
        for path, content in {
            "node/tasks/main.yml": tasks,
            choice(["node/defaults/main.yml", "node/defaults/main/all.yml"]): places["defaults"]
            | OPERANDS,
            "node/vars/main.yml": places["vars"],
            "node/vars/extra.yml": places["included"] | {"unused": 1},
            "node/meta/main.yml": {"dependencies": [choice(["base", {"role": "base"}])]},
            "base/defaults/main.yml": places["base's defaults"],
            "base/meta/main.yml": {"dependencies": []},
            "other/meta/main.yml": {"dependencies": []},
            "other/defaults/main.yml": places["other's defaults"],
            "other/vars/main.yml": places["other's vars"],
        }.items():
            self.files[f"roles/{path}"] = yaml(content)

    def play(self) -> dict[str, Any]:
        places = self.places
        self.files["config/first.yml"] = yaml(places["first file"])
        self.files["config/second.yaml"] = yaml(places["second file"])
        play = {
            "hosts": self.random.choice(PATTERNS),
            "gather_facts": False,
            "vars": places["play"],
            "vars_files": ["config/first.yml", ["config/absent.yml", "config/{{ 'second' }}.yaml"]],
        }
        module = self.random.choice(["", "", "include_role", "import_role"])
        if module:
            return play | {
                "roles": ["other"],
                "tasks": [{module: {"name": "node"}, "vars": places["role's vars"]}],
            }
        node = {"role": "node", "vars": places["role's vars"]} | places["parameters"]
        return play | {"roles": self.random.sample([node, "other"], 2)}

    def inventory(self) -> str:
        places, members = (
            self.places,
            {it: [host for host in HOSTS if it in HOSTS[host]] for it in GROUPS[1:]},
        )
        if self.random.random() < 0.3:
            places["file:gpu"]["ansible_group_priority"] = 5
        for owner in ["all", *GROUPS]:
            name = self.random.choice([f"{owner}.yml", f"{owner}/main.yaml", owner])
            self.files[f"inventory/group_vars/{name}"] = yaml(places[f"beside:{owner}"])
            self.files[f"group_vars/{owner}.yml"] = yaml(places[f"above:{owner}"])
        for host in HOSTS:
            self.files[f"inventory/host_vars/{host}.yml"] = yaml(places[f"host:{host}"])
        if self.random.random() < 0.5:
            children = {
                group: {
                    "hosts": {host: places[f"line:{host}"] for host in hosts},
                    "vars": places[f"file:{group}"],
                }
                for group, hosts in members.items()
            }
            nodes = {"children": children, "vars": places["file:nodes"]}
            self.files["inventory/hosts.yml"] = yaml(
                {"all": {"children": {"nodes": nodes}, "vars": places["file:all"]}}
            )
            return "inventory/hosts.yml"
        lines = ["[nodes:children]", *members]
        for group, hosts in members.items():
            lines.append(f"[{group}]")
            lines += [
                host
                + "".join(f' {name}="{value}"' for name, value in places[f"line:{host}"].items())
                for host in hosts
            ]
        for group in ["all", *GROUPS]:
            lines += [
                f"[{group}:vars]",
                *(f"{name}={value}" for name, value in places[f"file:{group}"].items()),
            ]
        self.files["inventory/hosts"] = "\n".join(lines) + "\n"
        return "inventory/hosts"


def generate(random: Random) -> Case:
    repository = Repository(random)
    repository.define("enabled", [True, False], may_refer=False)
    repository.define("tier", ["small", "large"], may_refer=False)
    repository.define("release", ["1.29.4", "1.33.1"], may_refer=False)
    repository.roles()
    plays = yaml([repository.play()])
    is_imported = random.random() < 0.2
    repository.files["nodes.yml" if is_imported else "site.yml"] = plays
    repository.files.setdefault("site.yml", "- import_playbook: nodes.yml\n")
    inventory = repository.inventory()
    options = ["-e", json.dumps(repository.places["-e"])] if repository.places["-e"] else []
    files = {
        name: text for name, text in repository.files.items() if text != "{}\n" or "config/" in name
    }
    return Case(files, options, {inventory: options})


def render(folder: Path, case: Case) -> dict[str, Files]:
    ((inventory, options),) = case.environments.items()
    for host in HOSTS:
        for path in (CONFIG, UNIT):
            (folder / f"out/{host}{path}").parent.mkdir(parents=True)
    given = {
        "root": f"{folder}/out/{{{{ inventory_hostname }}}}",
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
    }
    play(["-c", "local", "-i", inventory, "-e", json.dumps(given), *options, "site.yml"], folder)
    hosts = {host: folder / "out" / host for host in HOSTS}
    written = {
        host: {
            str(path.relative_to(root)): path.read_text()
            for path in root.rglob("*")
            if path.is_file()
        }
        for host, root in hosts.items()
    }
    return {host: files for host, files in written.items() if files}
