"""Playwright's `expect`, after a wait that costs less.

Each time that it looks in vain for an element or an address, `expect` describes the whole page for its error message.
That takes processor time from the server, several times a second. `wait_for` and `wait_for_url` do not.
"""

import re

from playwright import sync_api

_NEED_AN_ELEMENT = ("to_have_text", "to_contain_text", "to_have_value", "to_have_attribute", "to_be_in_viewport")


def _wait(actual, assertion, expected=None, *_):
    if assertion == "to_have_url":
        pattern = re.compile(f"^{re.escape(expected)}$") if isinstance(expected, str) else expected
        actual.wait_for_url(pattern, wait_until="commit")
    elif assertion == "to_be_visible":
        actual.first.wait_for()
    elif assertion in _NEED_AN_ELEMENT and not isinstance(expected, list):
        actual.first.wait_for(state="attached")


class expect:
    def __init__(self, actual):
        self._actual = actual

    def __getattr__(self, assertion):
        def check(*arguments, **options):
            _wait(self._actual, assertion, *arguments)
            getattr(sync_api.expect(self._actual), assertion)(*arguments, **options)

        return check
