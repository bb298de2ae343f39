"""Encodings with a blank in place of each region that a head sets aside, so that any solver can fit to them."""

from dataclasses import replace

from wsl_viz.encoders.encoding import Encoding, Encodings
from wsl_viz.encoders.stored import HELD_BYTES, StoredEncodings
from wsl_viz.models.head import Head


def blanked(head: Head, encodings: StoredEncodings) -> Encodings:
    """Blanks are put in once if the result fits in memory, and otherwise on each pass."""
    if head.muting is None:
        return encodings
    if len(encodings) * encodings[0].features.nbytes > HELD_BYTES:
        return _Blanking(head, encodings)
    return [_with_blanks(head, encoding) for encoding in encodings]


def _with_blanks(head: Head, encoding: Encoding) -> Encoding:
    return replace(encoding, features=head.shown(encoding.regions).view_as(encoding.features).half())


class _Blanking(StoredEncodings):
    def __init__(self, head: Head, encodings: StoredEncodings) -> None:
        super().__init__(encodings.encoder, encodings.samples, encodings.progress)
        self.head = head

    def __getitem__(self, index: int) -> Encoding:
        return _with_blanks(self.head, super().__getitem__(index))
