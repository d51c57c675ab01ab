"""A Django project in a temporary folder, made by following the manual as it is written."""

import doctest
import os
import re
import shlex
import subprocess
import sys
from contextlib import contextmanager, nullcontext

from tests.live.services import ROOT, free_port, listening, running, wait_for

PASSWORD = "secret"
DOCUMENTED_ORIGIN = "http://127.0.0.1:8000"
PROGRAMS = {"python": [sys.executable], "django-admin": [sys.executable, "-m", "django"]}
ASKING_COMMANDS = ("createsuperuser", "remove_stale_contenttypes")
# A code block, or a sentence that tells the reader to open a page.
STEP = re.compile(r"^```(\w+)\n(.*?)^```|Open <(http.*?)>", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"\{?# (\S+)( \(add at the end\))?")


def sections(page):
    """Return the text under each heading of a page, by that heading without its number."""
    parts = re.split(r"^## (?:\d+\. )?(.+)\n", (ROOT / "docs" / page).read_text(), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def assert_shows(expected, actual):
    """Compare as doctest does: `...` matches any text, and the kind of space doesn't matter."""
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(expected, actual, flags), (
        f"The manual shows:\n{expected}\nThe reader gets:\n{actual}"
    )


class Project:
    """It uses the packages of the tests' own environment, and a free port in place of 8000."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
        self.environment["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def follow(self, text, tab=None):
        """Write the files and run the commands of a text. With a browser tab, open its pages too.

        A block of plain text is what the reader should see after the step before it.
        """
        seen = None
        for language, block, url in STEP.findall(text.replace(DOCUMENTED_ORIGIN, self.origin)):
            if url:
                seen = self._read_page(url, tab) if tab else None
            elif language == "sh":
                # The servers are started where a test needs them.
                lines = [line for line in block.splitlines() if not _keeps_running(line)]
                seen = "".join(map(self.run, lines))
            elif language != "text":
                self._write(block)
            elif seen is not None:
                assert_shows(block, seen)

    def write_files(self, text):
        """Write the files of a text, and run none of its commands."""
        for language, block, _ in STEP.findall(text):
            if language in ("python", "django"):
                self._write(block)

    def run(self, line):
        """Run a command, and return what its terminal shows."""
        unattended = ["--noinput"] if any(name in line for name in ASKING_COMMANDS) else []
        done = subprocess.run([*_command(line), *unattended], **self._options(subprocess.PIPE))
        assert done.returncode == 0, f"{line}\n{done.stdout}"
        return done.stdout

    @contextmanager
    def terminal(self, line):
        """Keep a command running. Yield a function that returns what its terminal shows."""
        log = self.folder / "terminal.log"
        with log.open("w") as output, running(*_command(line), **self._options(output)):
            yield log.read_text

    @contextmanager
    def serving(self):
        """Run the server. It is started anew for each use, so that no test waits for a reload."""
        command = _command(f"python manage.py runserver --noreload {self.port}")
        with running(*command, **self._options(None)):
            wait_for(lambda: listening(self.port))
            yield

    def _options(self, output):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        return {"cwd": self.folder, "env": self.environment, "text": True, **pipes}

    def _read_page(self, url, tab):
        with nullcontext() if listening(self.port) else self.serving():
            assert tab.goto(url, wait_until="networkidle").status == 200
            return tab.inner_text("body")

    def _write(self, block):
        name, appends = FILE_NAME.match(block).groups()
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{path.read_text()}\n{block}" if appends else block)


def _command(line):
    program, *arguments = shlex.split(line, comments=True)
    return [*PROGRAMS[program], *arguments]


def _keeps_running(line):
    return line.endswith(("runserver", "--watch"))
