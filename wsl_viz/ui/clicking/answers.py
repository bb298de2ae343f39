"""What the browser is sent after a click: little, and without waiting for anything."""

from wsl_viz.clicking.clicks import backdrop_for, default_encoder
from wsl_viz.clicking.fitting import Marks, clicked_head
from wsl_viz.clicking.suggesting import suggest
from wsl_viz.colours import DIVERGING
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES
from wsl_viz.limits import MAX_CLICKED_CLASSES, MAX_CLICKS
from wsl_viz.pooling.functional import pool
from wsl_viz.ui.access import classroom, without_paths
from wsl_viz.ui.clicking.session import Clicker, marks
from wsl_viz.ui.gallery import gallery
from wsl_viz.viewer import board, payload


def answer(state: Clicker) -> payload.Payload:
    data = {
        "board": state.board.model_dump(),
        "moves": state.moves,
        "turn": state.turn,
        "pictures": _pictures(state),
        "notice": state.notice,
        "visitor": classroom(),
        "limits": {"clicks": MAX_CLICKS, "classes": MAX_CLICKED_CLASSES, "name": board.MAX_NAME},
    }
    try:
        encodings = state.encodings()
        waiting = len(EXAMPLES) + len(gallery().uploads) - len(encodings)
        return data | {"waiting": waiting, **_maps(state.board.drafts[state.board.chosen], encodings)}
    except (WslVizError, OSError) as error:
        return data | {"notice": without_paths(str(error))}


def _pictures(state: Clicker) -> payload.Payload | None:
    """Nothing if the browser has them already."""
    photos, shown = gallery(), state.board.photo
    key = " ".join([shown, *photos.uploads])
    if key == state.held:
        return None
    return {
        "key": key,
        "gallery": photos.listing(),
        "shown": shown,
        "large": payload.jpeg_url(photos[shown].within(payload.PHOTO_SIDE)),
        "credits": {name: example.credit for name, example in EXAMPLES.items()},
        "colours": {"diverging": DIVERGING},
    }


def _maps(draft: board.Draft, encodings: dict[str, Encoding]) -> payload.Payload:
    """Nothing until the clicked photos are ready, and the bundled ones, which the backdrop is made of."""
    if not encodings.keys() >= {*EXAMPLES, *(click.photo for click in draft.clicks)}:
        return {}
    backdrop, clicked = backdrop_for(default_encoder()), marks(draft, encodings)
    if not any(one.on for one in clicked.values()):
        return {}
    head, photos = clicked_head([list(clicked.values())], backdrop), list(encodings)
    maps = [head.maps(encodings[photo])[0] for photo in photos]
    heats = {
        photo: board.heat(one.numpy(), encodings[photo].grid, float(pool(one.flatten(), head.pooling).sigmoid()))
        for photo, one in zip(photos, maps, strict=True)
    }
    found = suggest([clicked.get(photo) or Marks(encodings[photo]) for photo in photos], [one.numpy() for one in maps])
    if found is None:
        return {"maps": heats}
    photo, region = photos[found[0]], found[1]
    close_up = board.close_up(gallery()[photo], encodings[photo].grid, region)
    return {"maps": heats, "suggestion": {"photo": photo, **close_up}}
