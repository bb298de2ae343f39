"""The library's messages, reworded for a page.

A message names an option only in brackets, as "name its encoding (--encoding)", and reads well without them. Plain text
also carries a job's messages between processes, so the convention holds there too.
"""

import re

from wsl_viz.storage import home

# A page's field for each flag. The brackets of any other flag are dropped.
FIELDS = {
    "--architecture": "Architecture",
    "--bag-column": "Bag column",
    "--encoding": "Encoding of text",
    "--false-alarms": "False alarms, at most (%)",
    "--file-column": "Column of files",
    "--ignore-column": "Columns to ignore",
    "--label-column": "Label column",
    "--label-columns": "Columns of labels",
    "--layout": "Read as",
    "--name-encoding": "Encoding of names",
    "--normal-class": "Class for empty images",
    "--separator": "Between labels",
    "--tile": "Read large images in tiles",
    "--unlabelled": "Unlabelled images",
}
FLAG_MENTION = re.compile(r" \(--[a-z][^()]*\)")
# The app's own folders: those of uploads anywhere, and those of models and jobs where a message is about a file.
_OWN_FOLDERS = (
    r"[\\/](data[\\/][0-9a-f]{24}([\\/]upload(?=[\\/]))?|bag-uploads|(models|jobs[\\/][^\\/]+)(?=[^:\n]*: ))[\\/]"
)


def with_field_names(text: str) -> str:
    """The text with each flag as the field that sets it, and with the user's files named as they uploaded them."""

    def fields(mention: re.Match[str]) -> str:
        labels = [f"“{FIELDS[flag]}”" for flag in re.findall(r"--[a-z-]+", mention[0]) if flag in FIELDS]
        return f" (under {' and '.join(labels)})" * bool(labels)

    return re.sub(re.escape(str(home())) + _OWN_FOLDERS, "", FLAG_MENTION.sub(fields, text))
