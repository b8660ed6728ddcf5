"""The samples of a project's store."""

import hashlib
import json
import shutil

from harness.files import put
from harness.matrix import CLIENTS


def unpack_store(confined, sample):
    """A sample has a name in braces wherever a store has a path, its key, or its length."""
    confined.inside("true")
    (store,) = confined.home.glob("homes/*")
    shutil.rmtree(store)
    project, values = confined.directory, {}
    paths = {"home": confined.user_home, "project": project, "envrc": project / ".envrc"}
    for name, path in (paths | {"a": project / "a", "b": project / "b"}).items():
        values |= {name: str(path), f"{name}_key": hashlib.sha256(bytes(path)).hexdigest()[:24]}
        for kind, more in (("length", 0), ("length_with_nul", 1)):
            values[f"{name}_{kind}"] = (len(bytes(path)) + more).to_bytes(4, "big").decode("latin-1")
    for name, text in json.loads((CLIENTS.parents[1] / "fixtures" / sample).read_text()).items():
        put(store / name.format(**values), "").write_bytes(text.format(**values).encode("latin-1"))
    return store
