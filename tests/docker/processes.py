"""Runs the services of the compose file as plain processes, on loopback.

Commands, settings, start order and health checks are the file's. Only what a container engine
supplies is replaced: host names become 127.0.0.1, and mounts become folders. Each service has a
home and a temporary folder of its own, so two of them share no file but through a volume.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from dertrust.platform.project.airflow_runs import stop

from .compose_file import ROOT, missing

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 600
# Airflow records where a task ran. Here every service would give this machine's name.
HOSTNAME_MODULE = "import os\n\ndef get():\n    return os.environ['HOSTNAME']\n"


def program_path():
    """PATH with this Python's commands first, and PostgreSQL's, which Debian keeps off it."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1:]
    path = os.pathsep.join([sysconfig.get_path("scripts"), *map(str, debian), *os.get_exec_path()])
    for program in ("initdb", "postgres", "psql", "redis-server", "redis-cli", "curl"):
        if not shutil.which(program, path=path):
            missing(program)
    return path


class Service:
    def __init__(self, name, definition, hosts, folder):
        self.definition, self._hosts = definition, hosts
        self.home = folder / name
        self.home.mkdir()
        self.log = folder / f"{name}.log"
        self.process = None
        self.mounts = {
            mount["target"]: folder / "volumes" / mount["source"]  # A bind's source is absolute.
            for mount in definition.get("volumes", [])
        }
        (self.home / "container_name.py").write_text(HOSTNAME_MODULE)
        # As in the image, the code is this checkout's, whichever copy is installed.
        (self.home / "dertrust").symlink_to(ROOT / "dertrust")
        self.environment = {
            "PATH": program_path(),
            "HOSTNAME": definition.get("hostname", name),
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "container_name.get",
            **dict.fromkeys(("HOME", "TMPDIR", "PYTHONPATH", "DVC_SITE_CACHE_DIR"), str(self.home)),
            # All these services share a few cores.
            "OMP_NUM_THREADS": "1",
            **{
                key: LOOPBACK if key == "PGHOST" and value in hosts else self._here(value)
                for key, value in definition["environment"].items()
                if value is not None
            },
        }

    def start(self, *arguments, user=None):
        for source in self.mounts.values():
            if not source.exists():
                source.mkdir(parents=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(self._here, self.definition["command"]), *arguments],
                cwd=self.mounts.get("/project", self.home),
                env=self.environment,
                user=user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def execute(self, *command, **options):
        """Like `docker compose exec`."""
        return subprocess.run(
            [self._here(word) for word in command],
            cwd=self.mounts.get("/project", self.home),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            **options,
        )

    def is_healthy(self):
        _, command = self.definition["healthcheck"]["test"]
        return self.process is not None and self.execute("sh", "-c", command).returncode == 0

    def has_finished(self):
        return self.process is not None and self.process.poll() == 0

    def family(self):
        if self.process is None or self.process.poll() is not None:
            return set()
        parent = psutil.Process(self.process.pid)
        return {parent, *parent.children(recursive=True)}

    def kill(self):
        """As when its host loses power: every process ends at once, and none can tidy up."""
        frozen = set()
        while running := self.family() - frozen:
            for member in running:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            frozen |= running
        for member in frozen:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        if self.process:
            self.process.wait()
        self.process = None

    def _here(self, text):
        text = re.sub(rf"(?<=[@/])({'|'.join(self._hosts)})(?=:\d)|0\.0\.0\.0", LOOPBACK, text)
        for target, source in self.mounts.items():
            text = re.sub(rf"^{re.escape(target)}(?=/|$)", str(source), text)
        return text


class Topology(ExitStack):
    def __init__(self, definitions, folder):
        super().__init__()
        self._services = {
            name: Service(name, definition, list(definitions), folder)
            for name, definition in definitions.items()
        }

    def __getitem__(self, name):
        return self._services[name]

    def started(self):
        return {name: service for name, service in self._services.items() if service.process}

    def up(self, *names):
        """Start each of these services as soon as what it depends on is ready."""
        waiting = list(names)

        def all_started():
            for name in filter(self._may_start, list(waiting)):
                waiting.remove(name)
                self._start(name)
            return not waiting

        self.wait_for(all_started, f"the start of {', '.join(names)}")

    def wait_for(self, condition, what, pause=0.5):
        """The first true value of `condition`. A service that fails ends the wait at once."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            for name, service in self.started().items():
                assert not service.process.poll(), f"{name} failed:\n{tail(service.log)}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(pause)
        return result

    def _may_start(self, name):
        checks = {
            "service_completed_successfully": Service.has_finished,
            "service_healthy": Service.is_healthy,
        }
        needs = self[name].definition.get("depends_on", {})
        return all(checks[need["condition"]](self[other]) for other, need in needs.items())

    def _start(self, name):
        if name == "postgres":
            self._start_postgres(self[name])
        else:
            self.callback(self[name].kill)
            self[name].start()

    def _start_postgres(self, service):
        """What the entry point of PostgreSQL's image does with an empty volume."""
        # The server refuses to run as root, and no other user can enter pytest's folders.
        user = "nobody" if os.geteuid() == 0 else None
        service.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
        password = service.home / "password"
        password.write_text(service.environment["POSTGRES_PASSWORD"])
        for path in (service.home, password) if user else ():
            shutil.chown(path, user)
        service.environment |= {
            "PGDATA": str(service.home / "data"),
            "PGHOST": LOOPBACK,
            "PGUSER": "postgres",
            "PGPASSWORD": password.read_text(),
        }
        options = ("--username=postgres", f"--pwfile={password}", "--auth=scram-sha-256")
        service.execute("initdb", *options, "--encoding=UTF8", "--no-sync", user=user, check=True)
        service.start("-c", "unix_socket_directories=", "-c", "fsync=off", user=user)
        self.callback(stop, service.process)
        self.wait_for(service.is_healthy, "PostgreSQL")
        for script in service.mounts:
            if script.startswith("/docker-entrypoint-initdb.d/"):
                service.execute("psql", "--set=ON_ERROR_STOP=1", "--file", script, check=True)


def tail(log):
    return log.read_text(errors="replace")[-3000:]
