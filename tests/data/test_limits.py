"""Input past each real limit is refused by a process that has too little memory and time to read it."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import openpyxl
import pytest

from tests.data.synthetic import JPEG, image_bytes, write, zip_bytes
from wsl_viz import limits
from wsl_viz.data import files
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError

CAPPED = """
import os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
resource.setrlimit(resource.RLIMIT_FSIZE, (2**20,) * 2)
from wsl_viz.data.images import read_photo
from wsl_viz.data.reading import read_dataset
from wsl_viz.errors import WslVizError
try:
    (read_photo if sys.argv[1].endswith(".png") else read_dataset)(sys.argv[1])
except WslVizError as error:
    print(error)
"""


def pixels(folder):
    png = image_bytes(format="PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    write(folder, files={"a.png": png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]})


def table_bytes(folder, name="a.csv"):
    with (folder / name).open("wb") as file:
        file.truncate(limits.MAX_TABLE_BYTES + 1)


def coco_bytes(folder):
    table_bytes(folder, "a.json")


def table_cells(folder):
    write(folder, files={"a.csv": (b"," * 999 + b"\n") * (limits.MAX_TABLE_CELLS // 1000 + 1)})


def ragged_cells(folder):
    write(folder, files={"a.csv": b"1," * 60_000 + b"\n" + b"1,2\n" * 2_000})


def stray_cell(folder):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(folder / "a.xlsx")


def unpacked_bytes(folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("a.jpg", JPEG)
        archive.getinfo("a.jpg").file_size = limits.MAX_UNPACKED_BYTES + 1


def table_rows(folder):
    write(folder, files={"a.csv": "a.jpg,cat\n" * (limits.MAX_FILES + 1)})


def classes(folder):
    categories = [{"id": index, "name": str(index)} for index in range(limits.MAX_CLASSES + 1)]
    write(folder, files={"a.json": json.dumps({"images": [], "annotations": [], "categories": categories})})


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (pixels, "250 megapixels"),
        (table_bytes, "500 MB"),
        (coco_bytes, "500 MB"),
        (table_cells, "50,000,000 cells"),
        (ragged_cells, "50,000,000 cells"),
        (stray_cell, "50,000,000 cells"),
        (unpacked_bytes, "20 GB"),
        (table_rows, "500,000 files"),
        (classes, "5,000."),
    ],
)
def test_past_a_limit(tmp_path, make, limit):
    make(tmp_path)
    (file,) = tmp_path.iterdir()
    answer = subprocess.check_output([sys.executable, "-c", CAPPED, file], text=True)
    file.unlink()
    assert file.name in answer
    assert f"limit of {limit}" in answer


@pytest.mark.parametrize("source", ["set", "set.zip"])
def test_too_many_files_in_a_folder_or_a_zip(tmp_path, monkeypatch, home, source):
    images = {f"set/{name}/{index}.jpg": JPEG for name in "ab" for index in range(3)}
    write(tmp_path, files=images | {"set.zip": zip_bytes(images)})
    monkeypatch.setattr(files, "MAX_FILES", 5)
    with pytest.raises(WslVizError, match="limit of 5 files"):
        read_dataset(tmp_path / source)
    assert not home.exists()
