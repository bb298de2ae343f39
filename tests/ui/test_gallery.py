from PIL import Image

from wsl_viz.data.images import image_bytes, read_photo
from wsl_viz.limits import MAX_SESSION_PHOTOS
from wsl_viz.ui.common.gallery import Gallery


def photo(shade, name=None):
    return read_photo(image_bytes(Image.new("L", (8, 8), shade)), name or f"{shade}.png")


def test_photos_that_make_room_are_named_and_those_with_work_go_last():
    photos = Gallery()
    edited, *_ = [photos.add(photo(shade)) for shade in range(MAX_SESSION_PHOTOS)]
    photos.in_use.add(edited)
    photos.add(photo(5))
    assert photos.dropped == []
    photos.add(photo(100))
    photos.add(photo(101))
    assert photos.dropped == ["1.png", "2.png"] and edited in photos and len(photos.uploads) == MAX_SESSION_PHOTOS


def test_the_same_file_answers_to_its_id_in_another_tab_and_under_another_name():
    mine, theirs = Gallery(), Gallery()
    ids = {mine.add(photo(1, name)) for name in ("a.png", "copy.png")}
    theirs.add(photo(2))
    theirs.add(photo(1, "renamed.png"))
    assert [theirs[one].name for one in ids] == ["renamed.png", "renamed.png"]
