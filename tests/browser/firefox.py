"""Firefox over WebDriver BiDi, since Playwright drives only its own build of it."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.harness import PATIENCE_MS, STILL

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
KEYS = {"Enter": "\ue007", "End": "\ue010", "Home": "\ue011"}
_PREFERENCES = {
    "network.dns.disabled": True,  # so that it reaches nothing but the app, whose address is a number
    "network.proxy.type": 0,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.frame_rate": 10,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,  # so that it reads userContent.css
}
# The first match that is drawn and holds the words, inside components too.
_FIND = """(selector, words) => {
    const all = (root) => [...root.querySelectorAll("*")].flatMap((one) => [one, ...all(one.shadowRoot ?? nothing)]);
    const nothing = new DocumentFragment();
    const usable = (one) => one.type === "file" || one.checkVisibility();
    return all(document).find((one) => one.matches(selector) && usable(one) && one.textContent.includes(words));
}"""


def until(found, what):
    """Poll until `found` gives something."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (result := found()):
        assert time.monotonic() < deadline, f"Firefox never came to {what}"
        time.sleep(0.2)
    return result


class Tab:
    """Each method waits for its element. `errors` gathers the scripts' uncaught errors."""

    def __init__(self, socket):
        self.socket, self.ids, self.errors = socket, count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self.context = self._ask("browsingContext.create", type="tab")["context"]
        self._ask("browsingContext.setViewport", context=self.context, viewport={"width": 1280, "height": 720})

    def open(self, url):
        self._ask("browsingContext.navigate", context=self.context, url=url, wait="interactive")

    def look(self, selector, words=""):
        """The element or None, without waiting."""
        found = self._call(_FIND, *({"type": "string", "value": text} for text in (selector, words)))
        return {"sharedId": found["sharedId"]} if found["type"] == "node" else None

    def find(self, selector, words=""):
        try:
            return until(lambda: self.look(selector, words), f"{selector} {words}")
        except AssertionError as error:
            error.add_note(f"The page says: {self._call('() => document.body.innerText')['value']}")
            raise

    def read(self, selector, expression="node.textContent"):
        return self._call(f"(node) => {expression}", self.find(selector)).get("value")

    def press(self, selector, key="Enter", words=""):
        focus = "(node) => (node.focus(), node.getRootNode().activeElement === node)"
        until(lambda: self._call(focus, self.find(selector, words))["value"], f"the focus on {selector} {words}")
        strokes = [{"type": stroke, "value": KEYS[key]} for stroke in ("keyDown", "keyUp")]
        self._ask(
            "input.performActions", context=self.context, actions=[{"type": "key", "id": "keys", "actions": strokes}]
        )

    def upload(self, path):
        self._ask("input.setFiles", context=self.context, element=self.find("input[type=file]"), files=[str(path)])

    def _call(self, function, *arguments):
        target = {"context": self.context}
        answer = self._ask(
            "script.callFunction", functionDeclaration=function, arguments=arguments, target=target, awaitPromise=False
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"]

    def _ask(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE_MS / 1000)))["type"] == "event":
            if message["params"]["type"] == "javascript" and message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", f"{method}: {message['message']}"
        return message["result"]


@contextmanager
def firefox(profile):
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    (profile / "chrome").mkdir()
    (profile / "chrome" / "userContent.css").write_text(STILL)
    command = [
        FIREFOX,
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port",
        "0",
        "about:blank",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = profile / "WebDriverBiDiServer.json"
            address = json.loads(until(lambda: note.is_file() and note.read_text(), "listen"))
            url = f"ws://{address['ws_host']}:{address['ws_port']}/session"
            with connect(url, proxy=None, open_timeout=PATIENCE_MS / 1000, ping_interval=None) as socket:
                yield Tab(socket)
        finally:
            process.kill()
