"""The files for Docker and Heroku: Compose validates its own, and their commands run for real."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import redis
from dotenv import dotenv_values

from signoff.agents.definitions.tools import DEFAULT_TIMEOUT
from signoff.bot.config.settings import Settings
from signoff.bot.config.store_settings import MAKE_KEY
from signoff.testing import Call
from tests.deployment.host_files import OURS
from tests.deployment.rig import READY
from tests.packaging.conftest import bytecode_is_kept  # noqa: F401
from tests.support import compose, installs, processes
from tests.support.installs import CHECKOUT, PINS, Environment, run
from tests.support.scripts import plays
from tests.support.servers import eventually, free_port, sql
from tests.support.world import MORGAN

DEPLOY = Call("deploy", {"service": "api", "version": "2.0", "environment": "production"})


def instruction(name, folder=CHECKOUT):
    """The last such line of the Dockerfile."""
    text = (folder / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)[-1]


def is_healthy(port):
    """Runs the image's health check."""
    _, *arguments = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
    settings = {"SIGNOFF_LIVENESS_PORT": str(port)}
    done = processes.signoff(*arguments, program=sys.executable, environment=settings)
    assert done.returncode in (0, 1)  # Docker reserves the others.
    return done.returncode == 0


def launch(site, *command, **options):
    """Returns a process and its probe's port, which a container would have to itself."""
    site.environment["SIGNOFF_LIVENESS_PORT"] = str(port := free_port())
    return site.launch(*command, **options), port


def approve_a_deploy(site):
    site.ask("Deploy api 2.0 to production")
    site.click(MORGAN, card := site.card(), "Approve")
    assert "api 2.0 is live in production." in site.answer(card)


@pytest.mark.parametrize("name", OURS)
def test_our_own_files_are_what_the_templates_give(name):
    remedy = "Edit bot/cli/starter, and run: python -m tests.deployment.host_files"
    assert (CHECKOUT / name).read_text() == OURS[name], remedy


def test_compose_accepts_the_file_and_wires_it_safely(cli, tmp_path):
    assert cli("init").text
    services, secrets = compose.services_of(tmp_path), dotenv_values(".env")

    assert services.keys() == {"postgres", "redis", "migrate", "web", "worker"}
    assert [name for name, each in services.items() if each.get("ports")] == ["web"]
    password = services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert password == secrets["POSTGRES_PASSWORD"]
    for each in (services["web"], services["worker"]):
        assert each["depends_on"]["migrate"]["condition"] == "service_completed_successfully"
        assert each["environment"]["PGPASSWORD"] == password
        assert each["environment"]["SIGNOFF_ENCRYPTION_KEY"] == secrets["SIGNOFF_ENCRYPTION_KEY"]
        assert "@postgres:" in each["environment"]["DATABASE_URL"]  # .env's empty one loses.
    minutes = int(services["worker"]["stop_grace_period"].partition("m")[0])
    assert minutes * 60 > DEFAULT_TIMEOUT.total_seconds()
    assert "**/.env" in Path(".dockerignore").read_text().splitlines()
    assert int(instruction("USER", tmp_path)) > 0


def test_compose_refuses_to_start_a_database_with_no_password(tmp_path):
    shutil.copy(CHECKOUT / "compose.yaml", tmp_path)
    Path(".env").touch()
    assert "openssl rand" in compose.validate(tmp_path).stderr


def test_a_project_installs_and_runs_as_its_dockerfile_and_compose_file_say(
    deploy, services, tmp_path, tmp_path_factory
):
    built = installs.built(tmp_path_factory)
    base = installs.dependencies(tmp_path_factory)
    laptop = Environment(tmp_path_factory.mktemp("laptop"), base)
    run(laptop.add("--editable", built.repository).signoff, "init")
    wanted = compose.services_of(tmp_path)
    Path(".env").unlink()

    image = Environment(tmp_path_factory.mktemp("image"), base)
    pip, *arguments = shlex.split(instruction("RUN", tmp_path))
    run(sys.executable, "-m", pip, "--python", image.python, *arguments, "--no-index")
    with ZipFile(built.wheel) as real, ZipFile(next(Path("vendor").iterdir())) as packed:
        assert sorted(packed.namelist()) == sorted(real.namelist())

    site = deploy(plays(DEPLOY), PATH=f"{image.bin}{os.pathsep}{os.defpath}", PYTHONPATH="")
    given = wanted["worker"]["environment"]
    site.environment = given | site.environment | services | {"HOST": "127.0.0.1"}
    site.run(*wanted["migrate"]["command"], program="env")
    started = {
        each: launch(site, *wanted[each]["command"], program="env")
        for each in READY.keys() & wanted
    }
    for name, (process, port) in started.items():
        process.wait_for(READY[name])
        assert is_healthy(port)
    approve_a_deploy(site)

    for process, port in started.values():
        process.child.terminate()
        assert process.child.wait(30) == 0
        assert not is_healthy(port)


def test_the_probe_fails_for_a_frozen_worker_but_not_for_an_outage(
    deploy, new_postgres, redis_server
):
    postgres = new_postgres()
    site = deploy(DATABASE_URL=postgres.create_database(), REDIS_URL=redis_server.url)
    site.run("migrate")
    (frozen, frozen_port), (other, other_port) = launch(site, "worker"), launch(site, "worker")
    frozen.wait_for(READY["worker"])
    other.wait_for(READY["worker"])

    frozen.child.send_signal(signal.SIGSTOP)
    postgres.stop()
    redis_server.stop()
    other.wait_for("will keep trying")

    assert not is_healthy(frozen_port)
    assert is_healthy(other_port)


def test_a_probes_port_that_is_taken_is_named(signoff):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert "SIGNOFF_LIVENESS_PORT" in signoff("run", SIGNOFF_LIVENESS_PORT=port).refusal


@pytest.fixture
def tls_redis(tmp_path_factory):
    """The address of a Redis like Heroku's: a self-signed certificate, and few connections."""
    if not (shutil.which("redis-server") and shutil.which("openssl")):
        pytest.skip("Redis or OpenSSL is not installed")
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout key -out cert"
    run(*certify.split(), cwd=folder)
    command = (
        f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert "
        "--tls-key-file key --tls-auth-clients no --requirepass hunter2 --maxclients 18"
    )
    url = f"rediss://:hunter2@127.0.0.1:{port}"

    def answers():
        try:
            return redis.Redis.from_url(url, ssl_cert_reqs=None, retry=None).ping()
        except redis.ConnectionError:
            return False

    with subprocess.Popen(command.split(), cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            eventually(answers, what="Redis")
            yield url
        finally:
            server.kill()


def test_app_jsons_settings_run_the_procfile_on_services_like_herokus(
    cli, deploy, postgres, tls_redis
):
    assert cli("init").text
    Path(".env").unlink()
    wanted = json.loads(Path("app.json").read_text())["env"]
    assert set(map(str.lower, wanted)) <= Settings.model_fields.keys()
    given = {name: each["value"] for name, each in wanted.items() if "value" in each}
    assert MAKE_KEY in wanted["SIGNOFF_ENCRYPTION_KEY"]["description"]
    given["SIGNOFF_ENCRYPTION_KEY"] = subprocess.check_output(MAKE_KEY.split(), text=True).strip()
    url, path = postgres.create_database(), f"{processes.SIGNOFF.parent}{os.pathsep}{os.defpath}"
    assert url.startswith("postgres://")
    site = deploy(
        plays(DEPLOY), DATABASE_URL=url, REDIS_URL=tls_redis, HOST="127.0.0.1", PATH=path, **given
    )
    commands = dict(each.split(": ", 1) for each in Path("Procfile").read_text().splitlines())

    site.run("-c", commands.pop("release"), program="sh")
    started = {
        name: site.launch("-c", f"exec {each}", program="sh") for name, each in commands.items()
    }
    for name, process in started.items():
        process.wait_for(READY[name])
    approve_a_deploy(site)

    assert "Deploying api 2.0" in started["worker"].output
    assert "fernet:" in str(sql(url, "SELECT * FROM entry"))
    verifying = site.environment | {"SIGNOFF_REDIS_TLS_VERIFY": ""}
    said = processes.signoff("doctor", environment=verifying).stdout
    assert re.search("FAIL  redis .*verify failed.*set SIGNOFF_REDIS_TLS_VERIFY=false", said)
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("rediss://:x@host:1?db=2", {"db": 2, "ssl_cert_reqs": "none"}),
        ("redis://:x@host:1/2", {"db": 2, "ssl_cert_reqs": None}),
    ],
)
def test_not_verifying_keeps_the_other_options_and_leaves_plain_redis_alone(url, options):
    settings = Settings(redis_url=url, signoff_redis_tls_verify=False)
    given = redis.ConnectionPool.from_url(settings.redis).connection_kwargs
    assert {name: given.get(name) for name in options} == options


@pytest.mark.parametrize("host", ["Docker", "Heroku"])
def test_this_repository_installs_as_each_host_would_install_it(host, tmp_path, tmp_path_factory):
    copy = tmp_path / "copy"
    shutil.copytree(installs.built(tmp_path_factory).repository, copy, symlinks=True)
    arguments = shlex.split(instruction("RUN"))[1:]
    if host == "Heroku":
        run(copy / "bin/pre_compile", cwd=copy)
        assert (copy / ".python-version").read_text() == "3.11\n"
        assert (copy / "constraints.txt").read_text() == PINS.read_text()
        arguments = ["install", "-r", "requirements.txt"]

    environment = Environment(tmp_path / "venv")
    run(*installs.UV, "pip", *arguments, "--python", environment.python, cwd=copy)

    run(environment.python, "-c", "import mcp, signoff.bot.service, signoff.agents.examples")
    assert not (environment.bin / "pytest").exists()
