"""Checks the C files that it is given for banned calls, and for Linux's own outside their place."""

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
# Calls that only one file of the program may make. Tests may too.
KEPT_TO = {
    "base/os/child.c": ("fork vfork clone posix_spawn posix_spawnp uv_spawn", "starts a child"),
    "base/library.c": ("dlopen dlsym", "loads a library"),
    "base/os/unix_socket.c": ("CMSG_DATA", "passes a descriptor"),
}

# What only Linux has, and where it may be. Confinement, and the checking of it, are Linux's throughout.
LINUX_ONLY = re.compile(
    r"<linux/|<seccomp|<sys/(epoll|prctl|signalfd|inotify)|\b(memfd_create|splice|setns|SO_PEERCRED)\b"
)
LINUX_FILES = (
    "base/os/",
    "cli/commands/watch.c",
    "cli/doctor/",
    "cli/run/",
    "control/control_feed.c",
    "proxy/net/",
    "proxy/worker/client/listener.c",
    "proxy/worker/shared/sandbox.c",
    "run/",
    "tests/",
)

COMMENT_OR_LITERAL = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
CALL = re.compile(r"(?<![\w.>])(\w+)\(")

Finding = tuple[int, str]


def banned_calls(path: str, text: str) -> Iterator[Finding]:
    groups = BANNED if path == "base/buffer.c" else BANNED | RAW_COPIES
    if not path.startswith("tests/"):
        groups = groups | {names: f"only {at} {job}" for at, (names, job) in KEPT_TO.items() if at != path}
    advice = {name: words for names, words in groups.items() for name in names.split()}
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, line in enumerate(code.split("\n"), 1):
        for name in CALL.findall(line):
            if name in advice:
                yield number, f"{name} is banned: {advice[name]}"


def stray_linux_calls(path: str, text: str) -> Iterator[Finding]:
    for number, line in enumerate(text.split("\n"), 1):
        if not path.startswith(LINUX_FILES) and (match := LINUX_ONLY.search(line.partition("//")[0])):
            yield number, f"{match[0]} is Linux's own: keep it to one of LINUX_FILES"


def main() -> int:
    findings = [
        f"{path}:{number}: {message}"
        for path in sys.argv[1:]
        for check in (banned_calls, stray_linux_calls)
        for number, message in check(path, Path(path).read_text(encoding="utf-8"))
    ]
    for finding in findings:
        print(finding, file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
