"""What the browser is sent after a click: little, and without waiting for anything."""

from wsl_viz.clicks.model import default_encoder, negatives_for
from wsl_viz.clicks.regression import ClickedRegions, clicked_head
from wsl_viz.clicks.suggestion import suggest
from wsl_viz.colours import DIVERGING
from wsl_viz.encoders.encoding import Encoding
from wsl_viz.errors import WslVizError
from wsl_viz.examples import EXAMPLES
from wsl_viz.limits import MAX_CLICKED_CLASSES, MAX_CLICKS
from wsl_viz.pooling.functional import pool
from wsl_viz.ui.common.access import classroom, page_text
from wsl_viz.ui.common.gallery import gallery
from wsl_viz.ui.common.memo import memoize
from wsl_viz.ui.explore.clicks.session import ClickState, marks
from wsl_viz.viewer import clicks, payload


def answer(state: ClickState) -> payload.Payload:
    pictures_id = " ".join([state.board.photo, *gallery().uploads])
    data = {
        "board": state.board.model_dump(),
        "moves": state.moves,
        "turn": state.turn,
        "pictures": memoize(state.memo, "pictures", pictures_id, lambda: _pictures(pictures_id, state.board.photo)),
        "notice": state.notice,
        "visitor": classroom(),
        "limits": {"clicks": MAX_CLICKS, "classes": MAX_CLICKED_CLASSES, "name": clicks.MAX_NAME},
    }
    try:
        encodings = state.encodings()
        waiting = len(EXAMPLES) + len(gallery().uploads) - len(encodings)
        return data | {"waiting": waiting, **_maps(state.board.drafts[state.board.chosen], encodings)}
    except (WslVizError, OSError) as error:
        return data | {"notice": page_text(str(error))}


def _pictures(pictures_id: str, shown: str) -> payload.Payload:
    photos = gallery()
    return {
        "id": pictures_id,
        "gallery": photos.listing(),
        "shown": shown,
        "large": payload.jpeg_url(photos[shown].within(payload.PHOTO_SIDE)),
        "credits": {name: example.credit for name, example in EXAMPLES.items()},
        "colours": {"diverging": DIVERGING},
    }


def _maps(draft: clicks.Draft, encodings: dict[str, Encoding]) -> payload.Payload:
    """Nothing until the clicked photos are ready, and the bundled ones, which give the negative regions."""
    if not encodings.keys() >= {*EXAMPLES, *(click.photo for click in draft.clicks)}:
        return {}
    negatives, clicked = negatives_for(default_encoder()), marks(draft, encodings)
    if not any(one.on for one in clicked.values()):
        return {}
    head, photos = clicked_head([list(clicked.values())], negatives), list(encodings)
    maps = [head.maps(encodings[photo])[0] for photo in photos]
    heats = {
        photo: clicks.heat(one.numpy(), encodings[photo].grid, float(pool(one.flatten(), head.pooling).sigmoid()))
        for photo, one in zip(photos, maps, strict=True)
    }
    found = suggest(
        [clicked.get(photo) or ClickedRegions(encodings[photo]) for photo in photos], [one.numpy() for one in maps]
    )
    if found is None:
        return {"maps": heats}
    photo, region = photos[found[0]], found[1]
    close_up = clicks.close_up(gallery()[photo], encodings[photo].grid, region)
    return {"maps": heats, "suggestion": {"photo": photo, **close_up}}
