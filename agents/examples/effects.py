"""The examples' outside world: a file with one line for each thing that a tool did."""

import json
from pathlib import Path
from typing import Any

FILE = Path("signoff-effects.jsonl")  # In the working directory.


def record(tool: str, **details: Any) -> None:
    with FILE.open("a", encoding="utf-8") as file:
        file.write(json.dumps({"tool": tool, **details}) + "\n")


def recorded() -> list[dict[str, Any]]:
    lines = FILE.read_text(encoding="utf-8").splitlines() if FILE.exists() else []
    return [json.loads(line) for line in lines]
