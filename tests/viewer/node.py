"""Runs the viewer's JavaScript in Node.js, on values that Python wrote."""

import json
import subprocess

from wsl_viz.viewer.assets import script

# JSON would turn a typed array into an object.
_PRINT = "process.stdout.write(JSON.stringify(%s.map(%s), (_, one) => (ArrayBuffer.isView(one) ? [...one] : one)));"
# Browsers have it, and Node.js only from version 21.
_GROUP_BY = """Map.groupBy ??= (items, keyOf) =>
    [...items].reduce((all, one) => all.set(keyOf(one), [...(all.get(keyOf(one)) ?? []), one]), new Map());"""


def in_node(module, function, cases):
    """`function` of each case. It sees all the names of `module` and of what that imports."""
    source = _GROUP_BY + script(module) + _PRINT % (json.dumps(cases, default=lambda array: array.tolist()), function)
    done = subprocess.run(["node", "--input-type=module"], input=source, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)
