"""What `npm install` and a build cost under `stile run`, with a registry on loopback."""

import base64
import hashlib
import io
import json
import random
import subprocess
import tarfile
from pathlib import Path

from confinement import clock_times
from stage import Stage, free_port
from starts import owner

REPOSITORY = Path(__file__).resolve().parents[2]
PACKAGES, DIRECT = 300, 30
NGINX_CONF = """
daemon off;
master_process off;
pid registry.pid;
events {{ }}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_protocols TLSv1.3;
        ssl_certificate {pem};
        ssl_certificate_key {pem};
        root {root};
        default_type application/json;
    }}
}}
"""
# A bundler in small: it compiles each module that the project needs, and writes it out alone and in a bundle.
BUILD = """
const fs = require("fs"), path = require("path"), zlib = require("zlib");
for (const name of Object.keys(require("./package.json").dependencies)) require(name);
const bundle = [];
for (const file of Object.keys(require.cache).filter((each) => each.includes("node_modules"))) {
  const text = fs.readFileSync(file, "utf8").replace(/^ *\\/\\/.*\\n/gm, "").replace(/\\s+/g, " ");
  const out = path.join("dist", path.relative("node_modules", file));
  fs.mkdirSync(path.dirname(out), { recursive: true });
  fs.writeFileSync(out, text);
  bundle.push(text);
}
fs.writeFileSync("dist/bundle.js.gz", zlib.gzipSync(bundle.join("\\n")));
"""
TURN = """
rm -rf node_modules package-lock.json dist .npm-cache
npm install --cache .npm-cache --no-audit --no-fund --no-update-notifier --loglevel error
npm run --cache .npm-cache --no-update-notifier --silent build
"""


def make_module(dice: random.Random) -> str:
    words = [f"{dice.choice(('read', 'make', 'find', 'check'))}{dice.getrandbits(24):x}" for _ in range(60)]
    return "".join(
        f"// Adds {word} to each value.\nexports.{word} = function (values) {{\n"
        f"  return values.map((each) => each + {dice.random()}).filter((each) => each !== '{word}');\n}};\n"
        for word in words[: dice.randint(3, len(words))]
    )


def make_files(dice: random.Random, manifest: dict[str, object], needs: list[str]) -> dict[str, str]:
    """As in a real tree, most packages have a few files, and some have hundreds."""
    count = min(int(dice.lognormvariate(2.2, 1.3)), 600)
    modules = {f"lib/{number // 15}/{number}.js": make_module(dice) for number in range(count)}
    loaded = needs + [f"./{name}" for name in list(modules)[::4]]
    return modules | {
        "package.json": json.dumps(manifest),
        "index.js": "".join(f'require("{name}");\n' for name in loaded),
        "README.md": "What it is for, and how to call it.\n" * 80,
        "LICENSE": "Anyone may use it.\n" * 50,
    }


def pack(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def publish(root: Path, url: str) -> int:
    """Each package past the direct ones is needed by an earlier one. Gives the number of files."""
    root.mkdir()
    dice, total = random.Random(0), 0
    for number in range(PACKAGES):
        name, first = f"package-{number}", DIRECT + 3 * number
        needs = [f"package-{each}" for each in range(first, min(first + 3, PACKAGES))]
        manifest: dict[str, object] = {
            "name": name,
            "version": "1.0.0",
            "dependencies": dict.fromkeys(needs, "^1"),
        }
        files = make_files(dice, manifest, needs)
        total += len(files)
        packed = pack(files)
        (root / f"{name}.tgz").write_bytes(packed)
        digest = base64.b64encode(hashlib.sha512(packed).digest()).decode()
        manifest["dist"] = {"tarball": f"{url}/{name}.tgz", "integrity": f"sha512-{digest}"}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
        (root / name).write_text(json.dumps(listing))
    return total


def install_cost(stage: Stage, rounds: int) -> list[tuple[str, float, str]]:
    subprocess.run(["bash", "-euc", ". scripts/lib/setup.sh; need_node"], cwd=REPOSITORY, check=True)
    node = (REPOSITORY / "build-clients/node/bin").resolve()
    port, root = free_port(), stage.folder / "registry"
    url = f"https://localhost:{port}"
    files = publish(root, url)
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -subj /CN=localhost"
    signed = "-addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key -keyout -"
    pem = stage.write("registry.pem", stage.run(f"{new} {signed}".split()))
    settings = stage.write("registry.conf", NGINX_CONF.format(port=port, pem=pem, root=root))
    nginx: list[str | Path] = ["nginx", "-e", "stderr", "-p", stage.folder, "-c", settings]
    with owner(stage, f"allow localhost:{port}\n") as (project, variables):
        needs = {f"package-{number}": "^1" for number in range(DIRECT)}
        manifest = {"private": True, "scripts": {"build": "node build.js"}, "dependencies": needs}
        (project / "package.json").write_text(json.dumps(manifest))
        (project / "build.js").write_text(BUILD)
        (project / ".npmrc").write_text(f"registry={url}\nfetch-retries=0\n")
        turn = ["sh", "-ec", TURN]
        commands = [turn, [str(stage.build / "stile"), "run", "--", *turn]]
        variables["PATH"] = f"{node}:{stage.environment['PATH']}"
        variables["NODE_EXTRA_CA_CERTS"] = str(stage.folder / "ca.pem")
        with stage.server(nginx, stage.load_core, port, ""):
            outside, inside = clock_times(stage, project, commands, rounds, **variables)
    return [
        (f"`npm install` of {PACKAGES} packages with {files:,} files, and a build", outside / 1e3, "s"),
        ("the same, under `run` over outside", inside / outside, "times"),
    ]
