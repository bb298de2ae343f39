"""The files of a site, and the folder that they are written to."""

import base64
import gzip
import hashlib
import json
import os
import re
from pathlib import Path, PurePath
from typing import Any

from wsl_viz.errors import WslVizError
from wsl_viz.storage import replacing_folder, write_file

FORMAT = 1
MANIFEST, ASSETS = "wsl-viz-site.json", "assets"
OPTIONAL_PAGES = ("learn.html",)
PART_BYTES = 8 * 2**20  # under every host's limit for a file, and little to fetch again after an interruption
_OURS = b'name="generator" content="wsl-viz'  # in each page that an export writes
_JPEG_URL = re.compile(r'(?<=")data:image/jpeg;base64,([\w+/=]+)(?=")')


class Assets:
    """Files named by their content, so that a browser may keep them for ever. Each method gives relative URLs."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.parts: set[str] = set()  # these are fetched only when needed, and the other files at once

    def add(self, name: str, content: bytes | str) -> str:
        content, path = content.encode() if isinstance(content, str) else content, PurePath(name)
        url = f"{ASSETS}/{path.stem}-{hashlib.sha256(content).hexdigest()[:12]}{path.suffix}"
        self.files[url] = content
        return url

    def add_in_parts(self, name: str, content: bytes) -> dict[str, Any]:
        """A large file as gzipped parts, since a plain server compresses nothing. site/download.js joins them."""
        parts = []
        for number, start in enumerate(range(0, len(content), PART_BYTES), 1):
            packed = gzip.compress(content[start : start + PART_BYTES], 6, mtime=0)
            self.parts.add(url := self.add(f"{name}.{number:03}", packed))
            parts.append({"url": url, "bytes": len(packed)})
        return {"bytes": len(content), "parts": parts}

    def linked(self, data: Any) -> Any:
        """A payload whose embedded pictures have become files, which payloads share."""
        text = _JPEG_URL.sub(lambda url: self.add("photo.jpg", base64.b64decode(url[1])), json.dumps(data))
        return json.loads(text)

    def add_payload(self, name: str, data: Any) -> str:
        return self.add(f"{name}.json", json.dumps(self.linked(data)))


def check_folder(folder: Path) -> None:
    """Everything in the folder will be published, so it must be new, or a site already. Hidden files may be there."""
    if folder.exists() and not folder.is_dir():
        raise WslVizError(f"{folder}: it is a file; a web site needs a folder.")
    nearest = next(one for one in (folder, *folder.absolute().parents) if one.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # the export takes minutes, so this is checked first
        raise WslVizError(f"{folder}: it cannot be written, because {nearest} is not a folder that you may write to.")
    if not (folder / MANIFEST).is_file() and any(folder.glob("[!.]*")):
        raise WslVizError(f"{folder}: it holds files that are not a wsl-viz site; name a new or empty folder.")


def write_site(folder: Path, name: str, assets: Assets, pages: dict[str, str]) -> None:
    """Replace an earlier site's files, and leave those that the user has added beside them."""
    write_file(folder / MANIFEST, json.dumps({"format": FORMAT, "model": name}).encode())
    with replacing_folder(folder / ASSETS) as draft:
        for url, content in assets.files.items():
            (draft / PurePath(url).name).write_bytes(content)
    for page, text in pages.items():
        write_file(folder / page, text.encode())
    for page in set(OPTIONAL_PAGES) - set(pages):
        if (file := folder / page).is_file() and _OURS in file.read_bytes():
            file.unlink()
