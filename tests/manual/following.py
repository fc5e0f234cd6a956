"""Does what a page says, as its reader would."""

import argparse
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pytest
from manual_pages import INLINE, REPOSITORY, snippets
from typer.testing import CliRunner

from jaxmaxq.__main__ import app
from jaxmaxq.config import layers
from jaxmaxq.config.settings import FIELDS, SECTIONS

COMMAND = re.compile(r"(\w+=\S+ )*(jaxmaxq|python|pytest|pip) \S")
PLACEHOLDER = re.compile(r"(?<![\w-])[A-Z]+(?![\w-])|\.\.\.")
PIP_OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_DEPS": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards: 0 turns isolation off
    "PIP_NO_COMPILE": "0",
}


def follow(page, folder):
    """From top to bottom, in a folder with nothing but the example configs."""
    shutil.copytree(REPOSITORY / "configs", folder / "configs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        reader = Reader()
        for snippet in snippets(page):
            try:
                reader.follow(snippet)
            except BaseException as error:
                error.add_note(f"In {snippet.place}:\n{snippet.text}")
                raise
    assert not reader.unused, f"No later example in {page.name} reads these files."


class Reader:
    """Python blocks share their names, as in one session."""

    def __init__(self):
        self.names, self.unused = {"__name__": "__main__"}, set()

    def follow(self, snippet):
        self.unused -= {name for name in self.unused if name in snippet.text}
        if snippet.file:
            Path(snippet.file).write_text(snippet.text, encoding="utf-8")
        match snippet.language:
            case "python":
                exec(compile(snippet.text, snippet.place, "exec"), self.names)
            case "console":
                for line in snippet.text.replace("\\\n", " ").splitlines():
                    run_line(line)
            case "yaml" if snippet.file:
                self.unused.add(snippet.file)
            case "yaml":
                Path("settings.yaml").write_text(snippet.text, encoding="utf-8")
                run_line("jaxmaxq train settings.yaml")
            case "json":
                json.loads(snippet.text)
            case "text":
                for line in filter(COMMAND.match, snippet.text.splitlines()):
                    assert PLACEHOLDER.search(line), "A whole command belongs in a console block."
                    check_usage(line)
            case language if language == INLINE:
                follow_mention(snippet.text)
            case language:
                pytest.fail(f"No test can run a block in the language '{language}'.")


def follow_mention(text):
    """Code inside a sentence: a command, a setting, or something else."""
    key, _, value = text.partition("=")
    section, _, name = key.partition(".")
    if COMMAND.match(text):
        is_only_a_name = re.fullmatch(r"(jaxmaxq |python -m jaxmaxq\.)\w+", text)
        (check_usage if is_only_a_name or PLACEHOLDER.search(text) else run_line)(text)
    elif section in SECTIONS.keys() - {"task"} and re.fullmatch(r"\w+", name) and name != "py":
        assert key in FIELDS
    if key in FIELDS and value and not PLACEHOLDER.search(value):
        layers.to_config(layers.from_words(shlex.split(text)))


def check_usage(line):
    """It cannot be run as it stands, but its command and options must exist."""
    if script := re.match(r"python (benchmarks/\S+)", line):
        usage = (REPOSITORY / script[1]).read_text(encoding="utf-8")
    elif command := re.match(r"(?:jaxmaxq |python -m jaxmaxq\.)(\w+)", line):
        usage = _jaxmaxq(command[1], "--help")
    else:
        assert line.startswith("pip install")
        return
    for option in re.findall(r"--[\w-]+", line):
        assert option in usage


def run_line(line):
    for command in line.split("&&"):
        words, variables = shlex.split(command, comments=True), {}
        while words and re.match(r"[A-Z_]+=", words[0]):
            variables.update([words.pop(0).split("=", 1)])
        with mock.patch.dict(os.environ, variables):
            _run(words)


def _run(words):
    match words:
        case []:
            pass
        case ["jaxmaxq", *arguments]:
            _jaxmaxq(*arguments)
        case ["python", "-m", module, *arguments] if module.startswith("jaxmaxq."):
            name = module.removeprefix("jaxmaxq.")
            assert callable(getattr(import_module(module), name))
            _jaxmaxq(name, *arguments)
        case ["python", script, *arguments] if script.startswith("benchmarks/"):
            _start_benchmark(REPOSITORY / script, arguments)
        case ["python", script, *arguments] if Path(script).is_file():
            with mock.patch.object(sys, "argv", [script, *arguments]):
                runpy.run_path(script, run_name="__main__")
        case ["python", "docs/generate.py"]:
            with TemporaryDirectory() as folder:
                _python(shutil.copytree(REPOSITORY / "docs", Path(folder, "docs")) / "generate.py")
        case ["pytest"]:
            pass  # it is running now
        case ["pytest", *arguments]:
            only_collect = "-n0", "--collect-only", "--assert=plain"
            _python("-m", "pytest", *only_collect, *arguments, cwd=REPOSITORY)
        case ["pip", "install", source] if found := re.fullmatch(r"\.(?:\[(.+)\])?", source):
            project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
            assert not found[1] or set(found[1].split(",")) <= set(project["optional-dependencies"])
            _install()
        case ["pip", "wheel", "--no-deps", "."]:
            _install()
        case _:
            pytest.fail(f"No test can run the command {shlex.join(words)}.")


def _jaxmaxq(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    print(done.stdout)
    return done.stdout


def _python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


class _Parsed(Exception):
    pass


def _start_benchmark(script, arguments):
    """A benchmark takes minutes, so it is stopped once it has accepted its arguments."""
    assert "parse_args(" in script.read_text(encoding="utf-8"), f"{script} needs argparse."
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*given):
        parse(*given)
        raise _Parsed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(_Parsed):
        patch.syspath_prepend(script.parent)
        patch.setattr(sys, "argv", [str(script), *arguments])
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        runpy.run_path(str(script), run_name="__main__")


def clone(folder):
    """What installing needs. A build writes into its source, so it gets a copy."""
    for name in ("jaxmaxq", "envs"):
        litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(REPOSITORY / name, Path(folder, name), ignore=litter)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, folder)


@cache
def _install():
    """The package alone, by way of its wheel, and into a folder of its own."""
    with TemporaryDirectory() as folder:
        clone(folder)
        options = {"cwd": folder, "env": os.environ | PIP_OFFLINE}
        _python("-m", "pip", "wheel", "--no-deps", ".", **options)
        _python("-m", "pip", "install", "--target", "site", *Path(folder).glob("*.whl"), **options)
        assert Path(folder, "site", "jaxmaxq_envs", "cyber_rodent", "arenas").is_dir()
