"""Writes the benchmark's inputs. The same arguments always give the same files."""

from pathlib import Path

FILES_PER_FOLDER = 200


def config(number: int) -> str:
    """As people write them: an anchor, a flow list, a comment, and one thing to advise on."""
    return f"""\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous:
    enabled: false
  webhook:
    enabled: true
  x509:
    clientCAFile: /etc/kubernetes/pki/ca.crt
authorization:
  mode: Webhook
cgroupDriver: systemd
clusterDomain: cluster-{number}.local
clusterDNS: ["10.{number // 250 % 250}.{number % 250}.10"]
maxPods: {60 + number % 150}
rotateCertificates: true
serverTLSBootstrap: true
staticPodPath: /etc/kubernetes/manifests
# The same for the system as for the kubelet.
kubeReserved: &reserved
  cpu: {100 + number % 400}m
  memory: {512 + number % 1024}Mi
systemReserved: *reserved
evictionHard:
  memory.available: "{200 + number % 300}Mi"
  nodefs.available: 10%
  nodefs.inodesFree: 5%
  imagefs.available: 15%
imageGCHighThresholdPercent: 80
imageGCLowThresholdPercent: 70
containerLogMaxSize: 50Mi
runtimeRequestTimeout: {120 + number % 60}s
"""


def deployment(number: int) -> str:
    variables = "".join(
        f"            - name: SETTING_{index}\n              value: v{number * index}\n"
        for index in range(6)
    )
    return f"""\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{number}
  namespace: team-{number % 40}
  labels:
    app.kubernetes.io/name: app-{number}
spec:
  replicas: {1 + number % 5}
  selector:
    matchLabels:
      app.kubernetes.io/name: app-{number}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app-{number}
    spec:
      containers:
        - name: app
          image: registry.example.test/app:{number}
          env:
{variables}"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def numbered(folder: Path, number: int) -> Path:
    return folder / f"part-{number // FILES_PER_FOLDER}" / f"file-{number}.yaml"


def configs(folder: Path, count: int) -> None:
    for number in range(count):
        write(numbered(folder, number), config(number))


def faulty_configs(folder: Path, count: int) -> None:
    """Each has an error to draw, which is also put to an older release."""
    for number in range(count):
        write(numbered(folder, number), config(number) + "enforceNodeAllocatable: ['pods,none']\n")


def fixable_configs(folder: Path, count: int) -> None:
    """Each has an error with a safe fix."""
    for number in range(count):
        write(numbered(folder, number), config(number) + 'serializeImagePulls: "false"\n')


def bystanders(folder: Path, count: int) -> None:
    """Other people's manifests, and one config."""
    write(folder / "kubelet.yaml", config(0))
    for number in range(count):
        write(numbered(folder, number), deployment(number))


def terraform(number: int) -> str:
    variables = "".join(
        f'variable "setting_{index}" {{\n  type    = string\n  default = "v{number}"\n}}\n\n'
        for index in range(8)
    )
    return f"""\
{variables}variable "cluster_version" {{
  default = "1.33"
}}

resource "helm_release" "app_{number}" {{
  name    = "app-{number}"
  version = "1.{10 + number % 20}.{number % 7}"
  values  = [yamlencode({{ replicas = var.setting_0 }})]
}}
"""


def tasks(number: int) -> str:
    return "".join(
        f"- name: Install part {index}\n  ansible.builtin.package:\n"
        f"    name: part-{number}-{index}\n    version: 1.{index}.{number % 9}\n"
        for index in range(8)
    )


def script(number: int) -> str:
    steps = "".join(f'helm upgrade -i app-{number}-{index} "$CHART"\n' for index in range(12))
    head = '#!/bin/sh\nset -eu\nK8S_VERSION="${K8S_VERSION:-1.33.2}"\n'
    return f"{head}{steps}systemctl restart kubelet\n"


def repository(folder: Path, count: int) -> None:
    """Terraform, Ansible, Helm and scripts that state versions, with 20 nodes among them."""
    for number in range(count):
        part, name = number // 20, f"part_{number}"
        match number % 5:
            case 0:
                write(folder / f"terraform/modules/m{part}/{name}.tf", terraform(number))
            case 1:
                write(folder / f"ansible/roles/r{part}/tasks/{name}.yml", tasks(number))
            case 2:
                write(folder / f"charts/c{part}/templates/{name}.yaml", deployment(number))
            case 3:
                values = f"image:\n  tag: 1.{number % 30}.0\nkubernetesVersion: 1.33.2\n"
                write(folder / f"charts/c{part}/values-{name}.yaml", values + deployment(number))
            case _:
                write(folder / f"scripts/s{part}/{name}.sh", script(number))
    for number in range(20):
        lines = "".join(f"    {line}\n" for line in config(number).splitlines())
        task = "- ansible.builtin.copy:\n    dest: /var/lib/kubelet/config.yaml\n    content: |\n"
        if number % 2:
            write(folder / f"nodes/pool-{number}/kubelet.yaml", config(number))
        else:
            indented = lines.replace("    ", "      ", 1).replace("\n    ", "\n      ")
            write(folder / f"ansible/roles/r{number}/tasks/kubelet.yml", task + indented)


def changed_inventory(folder: Path, hosts: int) -> None:
    """An inventory in `old`, and in `new` with a change to one group and one to every host."""
    for side in ("old", "new"):
        inventory(folder / side, hosts)
    write(folder / "new/group_vars/pool_0.yml", "kubelet_max_pods: 40\n")
    write(folder / "new/group_vars/k8s_cluster/logs.yml", "kubelet_logfiles_max_size: 50Mi\n")


def inventory(folder: Path, hosts: int) -> None:
    """A Kubespray inventory with 100 hosts to a group, and host variables for one host in ten."""
    groups = hosts // 100
    lines = ["[kube_control_plane]", "host-0", "[etcd:children]", "kube_control_plane"]
    lines += ["[k8s_cluster:children]", "kube_control_plane", "kube_node", "[kube_node:children]"]
    lines += [f"pool_{group}" for group in range(groups)]
    for group in range(groups):
        lines.append(f"[pool_{group}]")
        members = range(group * 100, group * 100 + 100)
        lines += [
            f"host-{n} ansible_host=10.{n // 62500}.{n // 250 % 250}.{n % 250}" for n in members
        ]
        variables = f"kubelet_max_pods: {60 + group % 150}\nkube_cpu_reserved: {100 + group}m\n"
        write(folder / f"group_vars/pool_{group}.yml", variables)
    write(folder / "hosts.ini", "\n".join(lines) + "\n")
    cluster = 'kube_version: 1.33.2\nsite_qps: 60\nkubelet_event_record_qps: "{{ site_qps }}"\n'
    write(folder / "group_vars/k8s_cluster/k8s-cluster.yml", cluster)
    for host in range(0, hosts, 10):
        write(
            folder / f"host_vars/host-{host}.yml", f"kube_memory_reserved: {512 + host // 10}Mi\n"
        )


def journal(path: Path, size: int) -> None:
    """One long start of a busy kubelet, with an error in every ten lines, that ends in an exit."""

    def line(level: str, source: str, message: str) -> str:
        header = f"{level}0304 02:10:31.264250    4107 {source}]"
        return f"Mar 04 02:10:31 w1 kubelet[4107]: {header} {message}\n"

    def of_pod(number: int) -> str:
        pod = f'pod="shop/web-{number}" podUID="0b1c2d3e-0000-4000-8000-{number:012}"'
        if number % 10:
            return line("I", "kubelet.go:2537", f'"SyncLoop (PLEG): event for pod" {pod}')
        error = 'err="failed to \\"StartContainer\\" for \\"web\\" with CrashLoopBackOff"'
        return line("E", "pod_workers.go:1301", f'"Error syncing pod, skipping" {error} {pod}')

    block = "".join(map(of_pod, range(5_000)))
    with path.open("w") as log:
        log.write(line("I", "server.go:530", '"Kubelet version" kubeletVersion="v1.34.3"'))
        log.writelines(block for _ in range(size // len(block)))
        log.write(line("E", "server.go:231", '"Failed to listen and serve" err="listen tcp: x"'))
