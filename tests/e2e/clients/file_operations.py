"""Does random things to the files in the working directory, and prints how each call ended.

The seed and the tree alone decide what is done, so two trees that are alike stay alike.
"""

import ctypes
import errno
import os
import random
import shutil
import sys

NAMES = ["a", "b", "c", "d e", "\udcff\n", ".vscode", "node_modules"]
MODES = [0o755, 0o700, 0o644, 0o600, 0o775, 0o555, 0o444, 0o000]
AT_FDCWD, RENAME_EXCHANGE = -100, 2
libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random(sys.argv[1])


def existing():
    return sorted(os.path.join(top, name) for top, folders, files in os.walk(".") for name in folders + files)


def old():
    return chance.choice(existing() or ["a"])


def folder():
    return chance.choice([top for top in sorted(each[0] for each in os.walk(".")) if top != "."] or ["a"])


def new():
    return os.path.join(chance.choice([".", folder(), folder()]), chance.choice(NAMES))


def write(path, flags):
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK | flags, 0o666)
    os.write(file, chance.choice([b"", b"same\n", b"\0binary", b"%d\n" % chance.randrange(9)]))
    os.close(file)


def change_mode(path):
    mode = chance.choice(MODES + MODES[:5] * 2)
    if not os.path.islink(path):
        os.chmod(path, mode)


def exchange(one, other):
    if libc.renameat2(AT_FDCWD, os.fsencode(one), AT_FDCWD, os.fsencode(other), RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "renameat2")


def link(source, name):
    """Only one name is left, since two would be separate files once they are applied."""
    os.link(source, name, follow_symlinks=False)
    try:
        os.unlink(source)
    except OSError:
        os.unlink(name)


def remove_all(path):
    os.stat(f"{path}/")  # rmtree would wait on a pipe
    for top, folders, _ in os.walk(path):
        for name in folders:
            if not os.path.islink(inner := os.path.join(top, name)):
                os.chmod(inner, 0o700)
    os.chmod(path, 0o700)
    shutil.rmtree(path)


GROWING = [
    lambda: write(new(), os.O_TRUNC),
    lambda: write(new(), os.O_TRUNC),
    lambda: os.mkdir(new()),
    lambda: os.mkdir(new()),
    lambda: os.symlink(chance.choice(["a", "b/c", "nowhere"]), new()),
]
ALL = GROWING * 2 + [
    lambda: write(old(), os.O_APPEND),
    lambda: write(old(), os.O_TRUNC),
    lambda: change_mode(old()),
    lambda: change_mode(old()),
    lambda: os.rename(old(), new()),
    lambda: os.rename(folder(), new()),
    lambda: os.rename(folder(), new()),
    lambda: os.rename(old(), old()),
    lambda: exchange(old(), old()),
    lambda: os.unlink(old()),
    lambda: os.rmdir(folder()),
    lambda: remove_all(folder()),
    lambda: os.mkfifo(new()),
    lambda: link(old(), new()),
]
for _ in range(int(sys.argv[2])):
    operations = GROWING if sys.argv[3:] == ["growing"] else ALL
    number = chance.randrange(len(operations))
    try:
        operations[number]()
        print(number)
    except OSError as error:
        print(number, errno.errorcode.get(error.errno))
