import argparse

import pytest

from tests.data.synthetic import labelled, write
from wsl_viz.cli.data_options import add_data, read_data
from wsl_viz.errors import WslVizError


def test_flags_overrule_the_reading_which_is_told_on_standard_output(tmp_path, capsys):
    write(tmp_path, "1.jpg", "2.jpg", files={"a.csv": "x,y,label\n1,2,é b\n2,1,b".encode("cp1252")})
    parser = argparse.ArgumentParser()
    add_data(parser)
    flags = [
        str(tmp_path),
        "--file-column",
        "y",
        "--label-columns",
        "label",
        "--separator",
        "space",
        "--encoding",
        "cp1252",
    ]
    assert labelled(read_data(parser.parse_args(flags))) == {"all": {"2.jpg": "b+é", "1.jpg": "b"}}
    out, err = capsys.readouterr()
    assert (err, "a.csv (images from y, labels from label): 2 classes, multi-label" in out) == ("", True)
    for more, message in [(["--single-label"], "have several: 2.jpg"), (["--encoding", "x"], "no encoding 'x'")]:
        with pytest.raises(WslVizError, match=message):
            read_data(parser.parse_args(flags + more))
