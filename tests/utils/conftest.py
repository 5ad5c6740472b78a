import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=p Nodes=localhost Default=YES
"""


def _wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def wait_until():
    return _wait_until


@pytest.fixture(scope="session")
def slurm():
    """The environment in which Slurm's commands reach a cluster of one node, on loopback."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    for program in ("mungekey", "munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=path):
            pytest.skip(f"{program} is not installed (slurm-wlm and munge in Debian)")
    with ExitStack() as stack:
        # Not tmp_path, which may be too long for a socket's name.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports, conf = [_free_port(), _free_port()], folder / "slurm.conf"
        conf.write_text(SLURM_CONF.format(folder=folder, ports=ports, user=getpass.getuser()))
        ours = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
        environment = ours | {"SLURM_CONF": str(conf), "PATH": path}

        def run(*command):
            return subprocess.run(command, env=environment, cwd=folder, capture_output=True).stdout

        def start(*command):
            daemon = subprocess.Popen(command, env=environment, cwd=folder)
            stack.enter_context(daemon)
            stack.callback(daemon.terminate)

        run("mungekey", f"--keyfile={folder}/key")
        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files)
        _wait_until((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        _wait_until(lambda: run("sinfo", "--noheader", "--format=%t").strip() == b"idle")
        yield environment
        run("scancel", "--partition=p")
