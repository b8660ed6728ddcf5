"""One small package for each tool, served as its registry would."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return out.getvalue()


def npm_package(base, name):
    about = {"name": name, "version": "1.0.0", "bin": {name: "index.js"}}
    files = {"package.json": json.dumps(about), "index.js": f"#!/usr/bin/env node\nconsole.log('{name}')"}
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(out.getvalue()).digest()).decode()
    versions = {"1.0.0": {**about, "dist": {"tarball": base + path, "integrity": integrity}}}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    return {
        path: out.getvalue(),
        f"/npm/{name}": json.dumps({**listing, "time": {"1.0.0": "2020-01-01T00:00:00Z"}}),
    }


def python_package(base, name):
    about, file = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
    wheel = {
        f"{name}.py": f"def main():\n    print('{name}')\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{about}/RECORD": "",
    }
    return {
        f"/pypi/{name}/": f'<!DOCTYPE html><a href="{base}/files/{file}">{file}</a>',
        f"/files/{file}": zipped(wheel),
    }


def go_module(base, name):
    module, settings = f"a.test/{name}", f"module a.test/{name}\n"
    files = {"go.mod": settings, "a.go": f'package {name}\n\nconst Name = "{name}"\n'}
    return {
        f"/go/{module}/@v/list": "v1.0.0\n",
        f"/go/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
        f"/go/{module}/@v/v1.0.0.mod": settings,
        f"/go/{module}/@v/v1.0.0.zip": zipped(
            {f"{module}@v1.0.0/{path}": text for path, text in files.items()}
        ),
    }


def maven_parent(base, name):
    names = f"<groupId>test</groupId><artifactId>{name}</artifactId><version>1</version>"
    pom = f"<project><modelVersion>4.0.0</modelVersion>{names}<packaging>pom</packaging></project>"
    path = f"/maven/test/{name}/1/{name}-1.pom"
    return {path: pom, f"{path}.sha1": hashlib.sha1(pom.encode()).hexdigest()}


def registries(base, names, otherwise):
    """A handler for an origin at `base`. `otherwise` gets the requests for git."""
    files = {}
    for name in names:
        for kind in (npm_package, python_package, go_module, maven_parent):
            files |= kind(base, name)

    def answer(peer, request):
        if ".git/" in request.path:
            otherwise(peer, request)
        elif request.path in files:
            kind = "text/html" if request.path.endswith("/") else "application/json"
            peer.respond(files[request.path] if request.method == "GET" else "", {"Content-Type": kind})
        else:
            peer.respond("{}", status="404 Not Found")

    return answer
