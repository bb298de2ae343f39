"""A mock of the hub on the loopback address, with one repository."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME, WEIGHTS = "someone/tiny", "model.safetensors"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name, _, rest = self.path[1:].partition("/resolve/")
        revision, _, file = rest.partition("/")
        commit = self.server.main if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(file) if name == NAME else None
        if file:  # the client also asks for things of its own
            self.server.asked.append((self.command, file))
        self.send_response(404 if content is None else 200)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound" if name == NAME else "RepoNotFound")
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
        self.send_header("Content-Length", len(content or b""))
        self.end_headers()
        if self.command == "GET" and file == WEIGHTS:
            self.server.flowing.wait(60)
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub(commits):
    """`commits` gives each one's files, and the first is `main`. Weights are sent only while `flowing` is set."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.commits, server.main, server.asked = commits, next(iter(commits)), []
        server.flowing = threading.Event()
        server.flowing.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.flowing.set()
            server.shutdown()
