"""Signoff's tests. In them, as in an installed copy, `agents` is the OpenAI Agents SDK."""

import os
import sys
from pathlib import Path

# The checkout has an `agents` too, and is on the path only for this package. So it goes last.
_checkout = Path(__file__).resolve().parents[1]
sys.path[:] = [*(each for each in sys.path if Path(each).resolve() != _checkout), str(_checkout)]

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"  # By default the SDK sends traces to OpenAI.
