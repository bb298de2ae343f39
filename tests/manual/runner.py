"""Follows a page of the manual as its reader does: each `sh` and `python` block in turn, in a copy of the checkout."""

import contextlib
import io
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from wsl_viz.cli.main import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?%?")
REPEATED = re.compile(r"([^,:]+)(?:,\1)+")


@dataclass
class Session:
    names: dict = field(default_factory=dict)  # the variables that its Python left
    outputs: list = field(default_factory=list)  # (what a `text` block shows, what the block before it printed)

    def untrue_lines(self, numbers=True):
        """The lines that the page shows and that were not printed. Without `numbers`, only the words count."""
        return [
            line
            for shown, printed in self.outputs
            for line in shown.splitlines()
            if not any(_agree(line.strip(), other.strip(), numbers) for other in printed.splitlines())
        ]


def follow(page, folder, changes=None):
    """`page` is relative to the checkout. `changes` gives what to type in place of some of its words."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for printed_words, typed in (changes or {}).items():
        assert printed_words in text
        text = text.replace(printed_words, typed)
    shutil.copytree(ROOT / "wsl_viz/examples", folder / "wsl_viz/examples", dirs_exist_ok=True)
    session, printed = Session(), io.StringIO()
    for language, content in BLOCK.findall(text):
        if language == "text":
            session.outputs.append((content, printed.getvalue()))
            continue
        with contextlib.chdir(folder), contextlib.redirect_stdout(printed := io.StringIO()):
            if language == "python":
                exec(compile(content, page, "exec"), session.names)
            else:
                for line in content.splitlines():
                    _run(shlex.split(line, comments=True))
    return session


def _run(command):
    program, *arguments = command
    if program != "make":  # which installed what is running now
        assert program == "wsl-viz", f"cannot run {command}"
        assert main(arguments) == 0, command


def _agree(shown, printed, numbers):
    if shown.endswith("..."):
        return printed.startswith(shown.removesuffix("..."))
    ours, theirs = NUMBER.sub("#", shown), NUMBER.sub("#", printed)
    if not numbers:  # the length of a list of like items is a number too
        return REPEATED.sub(r"\1", ours) == REPEATED.sub(r"\1", theirs)
    return ours == theirs and all(map(_near, NUMBER.findall(shown), NUMBER.findall(printed)))


def _near(shown, printed):
    """A count must be equal. A rounded number may be off by one in its last place, as processors differ."""
    if shown.isdigit():
        return shown == printed
    last_place = 10 ** -len(shown.rstrip("%").partition(".")[2])
    return abs(float(shown.rstrip("%")) - float(printed.rstrip("%"))) < 1.5 * last_place
