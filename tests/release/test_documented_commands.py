"""The commands and parameters that the manual of 0.2.0 showed."""

import os
import re
import shlex
import subprocess

import click
import pytest
from support import ROOT

from graphtext.cli import cli
from graphtext.platform.config.loader import ConfigLoader, parse_params
from graphtext.platform.project import packaged_conf


@pytest.fixture(scope="module")
def old_manual():
    command = ["git", "grep", "-h", "", "3f5de92", "--", "README.md", "docs/*.md"]
    try:
        return subprocess.check_output(command, cwd=ROOT).decode().replace("\\\n", " ")
    except (OSError, subprocess.CalledProcessError):
        if os.environ.get("CI"):
            raise
        pytest.skip("needs git, and commit 3f5de92 in this checkout's history")


def test_every_command_and_flag_still_exists(old_manual):
    lines = re.findall(r"(?:^|`)graphtext ([a-z]+ [^`\n]*--[^`\n]*)", old_manual, re.M)
    assert len(lines) > 40
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        options = cli.commands[name].get_params(click.Context(cli))
        known = {flag for option in options for flag in option.opts}
        assert {a.partition("=")[0] for a in arguments if a.startswith("--")} <= known, name


def test_every_list_of_parameters_is_still_valid(old_manual):
    lists = set(re.findall(r"--params ([a-z_.]+=[^\s`]+)", old_manual))
    assert len(lists) > 15
    for given in (text.replace("RECIPE", "paper") for text in lists):
        assert ConfigLoader(packaged_conf(), "base", parse_params(given)).unchecked.corpus, given
