"""`import signoff` loads nothing, and still acts as the package that earlier programs knew."""

import subprocess
import sys
from unittest import mock

import signoff
import signoff.agents


def test_a_patched_name_stays_patched_whatever_else_is_looked_up():
    with mock.patch("signoff.Model", "fake"):
        assert not hasattr(signoff, "no_such_name")
        assert (signoff.Agent, signoff.Model) == (signoff.agents.Agent, "fake")
    assert signoff.Model is signoff.agents.Model


def test_a_patch_that_was_in_place_at_a_look_up_does_not_outlast_it():
    with mock.patch("signoff.agents.Model", "fake"):
        assert not hasattr(signoff, "no_such_name")
    assert signoff.Model is signoff.agents.Model


def test_the_server_is_loaded_by_its_names_and_not_by_tools_that_probe():
    program = """
import inspect, sys, signoff
from signoff import client
inspect.unwrap(signoff), getattr(signoff, "__version__", None)
assert "signoff.agents" not in sys.modules
assert signoff.agents.Agent is signoff.Agent
from signoff import *
assert {"Agent", "tool"} <= globals().keys() & dir(signoff)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
