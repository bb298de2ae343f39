"""A message names a flag for the command, and the page's field for the app."""

import ast
import re
from pathlib import Path

import pytest

import wsl_viz
from tests.data.synthetic import JPEG
from wsl_viz.data.reading import read_dataset, store_upload
from wsl_viz.errors import WslVizError
from wsl_viz.storage import home
from wsl_viz.ui.common.messages import FIELDS, FLAG_MENTION, with_field_names

PACKAGE = Path(wsl_viz.__file__).parent
COMMANDS_ONLY = ("--html", "--nproc-per-node")  # no page can meet the messages that name these


def strings(paths):
    """The text of each string that is no docstring, with x for what an f-string fills in."""
    for path in paths:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        passed = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                passed.update(map(id, node.values))
                yield "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in passed:
                yield node.value


def test_outside_the_commands_a_message_names_a_flag_only_in_brackets():
    paths = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "cli" and path.name != "messages.py"]
    bare = [text for text in strings(paths) if re.search(r"(?<!var)[ (]--[a-z]{2}", FLAG_MENTION.sub("", text))]
    assert [text for text in bare if "wsl-viz " not in text and not any(map(text.count, COMMANDS_ONLY))] == []


def test_each_field_and_each_flag_exists():
    pages = [path for path in (PACKAGE / "ui").rglob("*.py") if path.name != "messages.py"]
    assert set(FIELDS.values()) - set(strings(pages)) == set()
    assert set(FIELDS) - set(strings((PACKAGE / "cli").glob("*.py"))) == set()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"set/a.csv": b"file,x,y\n1.jpg,a,b"},
            "a.csv: cannot tell which column holds the labels among x, y; name it (under “Columns of labels”).",
        ),
        ({"set/2.jpg": JPEG}, "set: found no labelled images"),
    ],
)
def test_an_upload_s_fault_in_the_words_of_the_page(files, message):
    with pytest.raises(WslVizError) as fault:
        read_dataset(store_upload([("set/1.jpg", JPEG), *files.items()]))
    assert with_field_names(str(fault.value)).startswith(message)


def test_a_flag_without_a_field_is_dropped_and_a_folder_that_is_pointed_to_stays():
    assert with_field_names("read fewer per second (--fps).") == "read fewer per second."
    model = home() / "models" / "cats"
    assert with_field_names(f"{model}: it is damaged.") == "cats: it is damaged."
    assert with_field_names(f"Saved in {model}.") == f"Saved in {model}."
