"""Checks the C files that it is given for banned calls, and for includes that point the wrong way."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BANNED = {
    "strcpy strncpy stpcpy strcat strncat sprintf vsprintf gets": "use base/buffer.h",
    "atoi atol atoll atof scanf sscanf fscanf strtok strtok_r": "use base/slice.h",
    "isalnum isalpha isdigit islower isprint isspace isupper isxdigit tolower toupper": "use base/ascii.h",
    "strcasecmp strncasecmp": "it depends on the locale; use base/slice.h",
    "rand srand random drand48": "use base/random.h",
    "system popen": "start programs without a shell",
    "mktemp tmpnam tempnam": "use base/os/file.h",
    "json_object_getn json_object_deln json_object_keylen_foreach json_object_iter_key_len json_object_setn "
    "json_object_setn_new json_object_setn_nocheck json_object_setn_new_nocheck": "use base/json.h",
    "alloca": "use a buffer or an arena",
}
RAW_COPIES = {"memcpy memmove mempcpy bcopy": "only base/buffer.c copies raw memory"}

# What each folder may include, besides itself and all that those may include.
LAYERS: dict[str, list[str]] = {
    "base": [],
    "vault": ["base"],
    "proxy/policy": ["base"],
    "proxy/wire": ["base"],
    "pac": ["proxy/wire"],
    "proxy/net": ["base"],
    "proxy/exchange": ["proxy/wire", "proxy/policy", "vault", "pac"],
    "proxy/channel": ["proxy/policy", "vault", "pac"],
    "proxy/worker": ["proxy/channel", "proxy/exchange", "proxy/net"],
    "proxy/keeper": ["proxy/channel"],
    "proxy/confine": ["proxy/keeper"],
    "cli": ["proxy/confine", "proxy/worker"],
    "tests": ["cli"],
}

# What only Linux has, and where it may be. Confinement, and the checking of it, are Linux's throughout.
LINUX_ONLY = re.compile(
    r"<linux/|<seccomp|<sys/(epoll|prctl|signalfd|inotify)|\b(memfd_create|splice|setns|SO_PEERCRED)\b"
)
LINUX_FILES = (
    "base/os/lockdown.c",
    "base/os/process.c",
    "base/os/prompt.c",
    "base/os/signals.c",
    "base/os/syscall_filter.c",
    "base/os/unix_socket.c",
    "cli/commands/watch.c",
    "control/control_feed.c",
    "cli/doctor/",
    "cli/run/",
    "base/os/sealed_file.c",
    "proxy/confine/",
    "run/network/namespace_helper.c",
    "proxy/net/loop.c",
    "proxy/net/peer.c",
    "proxy/net/relay.c",
    "proxy/net/transport.c",
    "proxy/worker/client/listener.c",
    "proxy/worker/shared/sandbox.c",
    "tests/",
)

COMMENT_OR_LITERAL = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
CALL = re.compile(r"(?<![\w.>])(\w+)\(")
INCLUDE = re.compile(r'#include "(.+/.+\.[ch])"')

Finding = tuple[int, str]


def layer_of(path: str) -> str | None:
    return next((layer for layer in LAYERS if path.startswith(layer + "/")), None)


def reach(layer: str) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer]))


def banned_calls(path: str, text: str) -> Iterator[Finding]:
    groups = BANNED if path == "base/buffer.c" else BANNED | RAW_COPIES
    advice = {name: words for names, words in groups.items() for name in names.split()}
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, line in enumerate(code.split("\n"), 1):
        for name in CALL.findall(line):
            if name in advice:
                yield number, f"{name} is banned: {advice[name]}"


def wrong_includes(path: str, text: str) -> Iterator[Finding]:
    layer = layer_of(path)
    if not layer:
        yield 1, f"this folder has no place in LAYERS, in {Path(__file__).name}"
        return
    for number, line in enumerate(text.split("\n"), 1):
        if (match := INCLUDE.match(line)) and layer_of(match[1]) not in reach(layer):
            yield number, f"{layer} may not include {match[1]}"


def stray_linux_calls(path: str, text: str) -> Iterator[Finding]:
    for number, line in enumerate(text.split("\n"), 1):
        if not path.startswith(LINUX_FILES) and (match := LINUX_ONLY.search(line.partition("//")[0])):
            yield number, f"{match[0]} is Linux's own: keep it to one of LINUX_FILES"


def main() -> int:
    findings = [
        f"{path}:{number}: {message}"
        for path in sys.argv[1:]
        for check in (banned_calls, wrong_includes, stray_linux_calls)
        for number, message in check(path, Path(path).read_text(encoding="utf-8"))
    ]
    for finding in findings:
        print(finding, file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
