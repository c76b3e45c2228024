"""The manual names only what exists. `make docs` checks its pages' links and anchors."""

import re
import shlex

import click
import pytest
import yaml
from support import ROOT

import graphtext
from graphtext.cli import cli

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def snippets():
    """Yield each page's name with each of its shell lines and pieces of inline code."""
    for page in PAGES:
        text = page.read_text("utf-8")
        shell = [code for kind, code in FENCE.findall(text) if kind in ("sh", "bash", "console")]
        lines = "\n".join(shell).replace("\\\n", " ").splitlines()
        for code in (*lines, *re.findall(r"`([^`\n]+)`", FENCE.sub("", text))):
            yield page.name, code


def dotted(values, prefix=""):
    for name, value in values.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{name}.")


def test_every_page_is_in_the_contents():
    listed = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(page.relative_to(ROOT).as_posix() for page in PAGES)


def test_the_changelog_begins_with_this_version():
    headings = re.findall(r"^## (.+)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)
    assert headings[0] == graphtext.__version__


def test_every_command_and_flag_exists():
    found = [(page, re.search(r"(?:^|\| )graphtext ([a-z].*)", code)) for page, code in snippets()]
    lines = [(page, shlex.split(match[1], comments=True)) for page, match in found if match]
    assert len(lines) > 50
    for page, (name, *arguments) in lines:
        assert name in cli.commands, page
        try:
            command = cli.commands[name]
            command.make_parser(click.Context(command)).parse_args(arguments)
        except click.NoSuchOption as error:
            pytest.fail(f"{page}: graphtext {name} has no {error.option_name}")
        except click.UsageError:
            pass  # prose may name a flag without its value


def test_every_parameter_exists():
    files = (ROOT / "conf/base/parameters.yml", *ROOT.glob("conf/base/recipes/*.yml"))
    known = {name for file in files for name in dotted(yaml.safe_load(file.read_text("utf-8")))}
    groups = {name.partition(".")[0] for name in known if "." in name}
    named = set()
    for page, code in snippets():
        for given in re.findall(r"--(?:params|grid) (\S+)", code):
            named |= {(page, name) for name in re.findall(r"(?:^|,)([a-z_.]+)=", given)}
        for group, name in re.findall(r"(?:^|,)([a-z_]+)\.([a-z_]+)=", code):
            named |= {(page, f"{group}.{name}")} if group in groups else set()
    for page in PAGES:
        for table in re.findall(
            r"^\| Parameter \|.*\n((?:\|.*\n)+)", page.read_text("utf-8"), re.M
        ):
            named |= {(page.name, name) for name in re.findall(r"^\| `(\w+\.\w+)`", table, re.M)}
    assert len(named) > 30
    assert {(page, name) for page, name in named if name not in known} == set()


def test_every_file_of_the_repository_exists():
    ours = re.compile(r"(?:python )?((?:src|tests|benchmarks|docs|conf/base)/[\w./-]*)(?: |$)")
    named = {(page, match[1]) for page, code in snippets() if (match := ours.match(code))}
    examples = re.compile("NAME|_mine")
    assert len(named) > 20
    assert [n for n in named if not ((ROOT / n[1]).exists() or examples.search(n[1]))] == []


def test_every_linked_file_is_in_the_site():
    """The site's own check passes over links to anything but pages and pictures."""
    served = {*PAGES, ROOT / "LICENSE", *ROOT.glob("docs/*"), *ROOT.glob("notebooks/*.ipynb")}
    for page in PAGES:
        prose = FENCE.sub("", page.read_text("utf-8"))
        for target in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', prose):
            assert (page.parent / target).resolve() in served, f"{page.name}: {target}"
