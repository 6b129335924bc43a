"""A throw-away Slurm on this machine, set up from parallelcluster.yaml as ParallelCluster would set it up.

Its daemons live in private namespaces with only a loopback network, which takes root. They all end with it.
"""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

BOOT_SECONDS = 4
_FIRST_NODE_PORT = 17_000

_START = """set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name lookups fail on a machine whose only address is 127.0.0.1
hostname head
mount --bind hosts /etc/hosts
mungekey --create --keyfile=munge.key
munged --force --socket=$PWD/munge.socket --key-file=$PWD/munge.key --pid-file=$PWD/munge.pid \\
  --seed-file=$PWD/munge.seed --log-file=$PWD/munge.log
slurmctld -D &
wait
"""
_POWER = """#!/bin/bash
export PATH=/usr/sbin:/usr/bin SLURM_CONF={home}/slurm.conf
cd {home}
for node in $(scontrol show hostnames "$1"); do
  echo "$EPOCHREALTIME ${{0##*/}} $node" >>power.log
  {action}
done
"""
_ACTIONS = {
    "launch": f"(sleep {BOOT_SECONDS}; mkdir -p spool/$node; exec setsid slurmd -Db -N $node) &>/dev/null &",
    "stop": "kill -9 $(<spool/$node.pid)",
}


@dataclass(frozen=True)
class Timing:
    """What to change so that jobs of a minute can stand for jobs of hours."""

    scheduler_parameters: Mapping[str, int]
    suspend_timeout_seconds: int  # how long a stopped node cannot be launched again


AS_WRITTEN = Timing({}, 120)
QUICK = Timing(
    {
        "sched_interval": 1,
        "bf_interval": 1,
        "bf_resolution": 1,
        "bf_window_linear": 1,
        "batch_sched_delay": 0,
    },
    2,
)


@dataclass(frozen=True)
class Slurm:
    home: Path
    holder_pid: int  # of the process that holds the namespaces

    def run(self, *command: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        enter = ["nsenter", f"--target={self.holder_pid}", "--net", "--uts"]
        done = subprocess.run(
            [*enter, *map(str, command)],
            cwd=self.home,
            env=_environment(self.home),
            capture_output=True,
            text=True,
        )
        if check and done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return done

    def records(self, name: str) -> list[list[str]]:
        """The words of each line of a log in its folder."""
        return [line.split() for line in (self.home / name).read_text().splitlines()]


@contextmanager
def running_slurm(
    scheduling_yaml: str, lua: str | None, hardware: Mapping[str, Mapping[str, Any]], timing: Timing = QUICK
) -> Iterator[Slurm]:
    """`hardware` gives each instance type's cores and gpus. Without `lua`, no script is installed."""
    section = yaml.safe_load(scheduling_yaml)["Scheduling"]
    with tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        settings = _settings(section["SlurmSettings"], home, timing)
        if lua is None:
            del settings["JobSubmitPlugins"]
        else:
            (home / "job_submit.lua").write_text(lua)
        lines = [*(f"{key}={value}" for key, value in settings.items()), *_queues(section, hardware)]
        (home / "slurm.conf").write_text("\n".join(lines) + "\n")
        (home / "hosts").write_text("127.0.0.1 localhost head\n")
        (home / "power.log").touch()
        for name in ("state", "spool"):
            (home / name).mkdir()
        for name, action in _ACTIONS.items():
            (home / name).write_text(_POWER.format(home=home, action=action))
            (home / name).chmod(0o755)
        # If this process is killed, the kernel ends the holder, and with it the namespaces.
        holder = [
            "setpriv",
            "--pdeathsig=KILL",
            "unshare",
            "--net",
            "--uts",
            "--pid",
            "--mount-proc",
            "--kill-child",
        ]
        with (home / "start.log").open("w") as log:
            daemons = subprocess.Popen(
                [*holder, "bash", "-c", _START], cwd=home, env=_environment(home), stdout=log, stderr=log
            )
        try:
            yield _once_up(Slurm(home, daemons.pid), daemons)
        finally:
            daemons.kill()
            daemons.wait()


def _once_up(slurm: Slurm, daemons: subprocess.Popen[bytes]) -> Slurm:
    deadline = time.monotonic() + 120
    while daemons.poll() is None and time.monotonic() < deadline:
        # Until the daemon has started, the holder may still be on this machine's own network.
        if (slurm.home / "slurmctld.pid").exists() and not slurm.run("sinfo", check=False).returncode:
            return slurm
        time.sleep(0.2)
    raise RuntimeError(f"Slurm did not start:\n{(slurm.home / 'start.log').read_text()}")


def _environment(home: Path) -> dict[str, str]:
    return {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": str(home / "slurm.conf")}


def _settings(written: Mapping[str, Any], home: Path, timing: Timing) -> dict[str, object]:
    custom = {key: value for entry in written["CustomSlurmSettings"] for key, value in entry.items()}
    changed = timing.scheduler_parameters
    kept = [
        item for item in custom["SchedulerParameters"].split(",") if item.partition("=")[0] not in changed
    ]
    on_this_machine = {
        "ClusterName": "validate",
        "SlurmctldHost": "head(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={home}/munge.socket",
        "StateSaveLocation": home / "state",
        "SlurmctldPidFile": home / "slurmctld.pid",
        "SlurmdSpoolDir": home / "spool/%n",
        "SlurmdPidFile": home / "spool/%n.pid",
        "SlurmdParameters": "config_overrides",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MailProg": "/bin/true",
        "ResumeProgram": home / "launch",
        "SuspendProgram": home / "stop",
        "SlurmctldParameters": "idle_on_node_suspend,power_save_interval=1",
    }
    as_parallelcluster = {
        "SchedulerType": "sched/backfill",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory" if written["EnableMemoryBasedScheduling"] else "CR_CPU",
        "GresTypes": "gpu",
        "EnforcePartLimits": "ALL",
        "ReturnToService": 1,
        "ResumeRate": 0,
        "SuspendRate": 0,
        "ResumeTimeout": 1800,
        "SuspendTime": 60 * written["ScaledownIdletime"],
        "SuspendTimeout": timing.suspend_timeout_seconds,
    }
    parameters = ",".join([*kept, *(f"{key}={value}" for key, value in changed.items())])
    return on_this_machine | as_parallelcluster | custom | {"SchedulerParameters": parameters}


def _queues(section: Mapping[str, Any], hardware: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    port = _FIRST_NODE_PORT
    for place, queue in enumerate(section["SlurmQueues"]):
        (resource,) = queue["ComputeResources"]
        node, stem = hardware[resource["InstanceType"]], f"{queue['Name']}-dy-{resource['Name']}-"
        size = f"CPUs={node['cores']} RealMemory={resource['SchedulableMemory']}"
        gpus = f" Gres=gpu:{node['gpus']}" if node["gpus"] else ""
        for number in range(1, resource["MaxCount"] + 1):
            port += 1
            yield f"NodeName={stem}{number} NodeAddr=127.0.0.1 Port={port} State=CLOUD {size}{gpus}"
        options = {
            "Nodes": f"{stem}[1-{resource['MaxCount']}]",
            "Default": "NO" if place else "YES",
            "OverSubscribe": "EXCLUSIVE" if queue["JobExclusiveAllocation"] else "NO",
            **queue["CustomSlurmSettings"],
        }
        yield f"PartitionName={queue['Name']} " + " ".join(f"{key}={value}" for key, value in options.items())
