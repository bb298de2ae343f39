import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.data.synthetic import JPEG, labelled, write, zip_bytes
from wsl_viz.data.reading import Reading, read_dataset, store_upload
from wsl_viz.errors import WslVizError

PETS = {"pets/cat/1.jpg": JPEG, "pets\\dog\\2.jpg": JPEG, "__MACOSX/pets/cat/._1.jpg": b"junk"}


def stored_files(home):
    return [path for path in home.rglob("*") if path.is_file()]


def test_a_zip_and_both_kinds_of_upload_give_the_same_data(tmp_path, home):
    archive = write(tmp_path, files={"pets.ZIP": zip_bytes(PETS)}) / "pets.ZIP"
    for source in [archive, store_upload([("pets.zip", archive.read_bytes())]), store_upload(PETS.items())]:
        dataset = read_dataset(source)
        assert (dataset.name, labelled(dataset)) == ("pets", {"all": {"1.jpg": "cat", "2.jpg": "dog"}})
    assert len(stored_files(home)) == 4  # the zip was unpacked once


def test_names_that_macos_left_unmarked_keep_their_accents():
    data = zip_bytes({"caf__/1.jpg": JPEG, "tea/2.jpg": JPEG}).replace(b"caf__", "café".encode())
    assert read_dataset(store_upload([("a.zip", data)])).classes == ("café", "tea")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "C:", "a", " ", "\n"]), max_size=8).map("".join), st.booleans())
def test_no_name_leads_outside_the_folder(tmp_path, home, name, zipped):
    files = {f"{name}x.jpg": b"1", "kept.jpg": b"2"}
    try:
        folder = store_upload([(f"{name}.zip", zip_bytes(files))] if zipped else files.items())
        assert (folder / "kept.jpg").read_bytes() == b"2"
    except WslVizError as error:
        assert "points outside its folder" in str(error)
    assert all(len(path.relative_to(home / "data").parts) > 2 for path in stored_files(tmp_path))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (zip_bytes(PETS)[:-30], "damaged or cut short"),
        (zip_bytes(PETS)[:1500] + bytes(50) + zip_bytes(PETS)[1550:], "damaged or cut short"),
        (zip_bytes({"a/1.jpg": JPEG, "../1.jpg": JPEG}), "points outside its folder"),
        (zip_bytes({"a/1.jpg": JPEG, "a\\1.jpg": b"other"}), "two files named 1.jpg"),
        (zip_bytes({"d/" * 1200 + "1.jpg": JPEG}), "nested past the limit"),
        (zip_bytes({".DS_Store": b""}), "no files"),
    ],
    ids=["cut", "corrupt", "outside", "twice", "deep", "empty"],
)
def test_a_bad_zip_is_refused_and_leaves_nothing(tmp_path, data, message):
    with pytest.raises(WslVizError, match=f"a.zip: .*{message}"):
        store_upload([("a.zip", data)])
    assert stored_files(tmp_path) == []


def test_an_uploaded_table_cannot_name_the_servers_files(tmp_path):
    private = write(tmp_path, "private.jpg") / "private.jpg"
    table = f"file,label\n1.jpg,a\n2.jpg,b\n{private},a\n../../../../private.jpg,a".encode()
    dataset = read_dataset(store_upload([("labels.csv", table), ("1.jpg", JPEG), ("2.jpg", JPEG)]))
    assert labelled(dataset) == {"all": {"1.jpg": "a", "2.jpg": "b"}}


@pytest.mark.parametrize(
    ("encoding", "classes"), [("cp866", ("коты", "псов")), ("gbk", ("小狗", "小猫")), ("cp932", ("ねこ", "表示"))]
)
def test_names_in_a_code_page_are_refused_until_it_is_named(encoding, classes):
    data = zip_bytes({"AAAA/1.jpg": JPEG, "BBBB/2.jpg": JPEG})
    stored = store_upload(
        [("a.zip", data.replace(b"AAAA", classes[0].encode(encoding)).replace(b"BBBB", classes[1].encode(encoding)))]
    )
    with pytest.raises(WslVizError, match="--name-encoding"):
        read_dataset(stored)
    assert read_dataset(stored, reading=Reading(name_encoding="cp437")).classes != classes
    assert read_dataset(stored, reading=Reading(name_encoding=encoding)).classes == classes
