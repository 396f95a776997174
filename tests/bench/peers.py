"""The peers' Python environment, made on first use and again when a pin changes."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]
_FOLDER = ROOT / ".venv" / "peers"
_PINS = Path(__file__).with_name("requirements.txt")
_IN_COMMON = ("openai", "psycopg", "psycopg-binary", "pydantic", "sqlalchemy")

NO_TELEMETRY = {
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def python():
    program, stamp = _FOLDER / "bin" / "python", _FOLDER / "installed"
    in_common = [f"{name}=={version(name)}" for name in _IN_COMMON]
    wanted = "\n".join([sys.version, _PINS.read_text(), *in_common])
    if not stamp.exists() or stamp.read_text() != wanted:
        print("Installing the peers in .venv/peers", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", _FOLDER], check=True)
        install = [program, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        subprocess.run([*install, "-r", _PINS, *in_common], check=True, stdout=sys.stderr)
        stamp.write_text(wanted)
    return program
