"""A full-screen program that draws only when it must. It lists keys; `g` fetches the URL, and `q` quits."""

import curses
import subprocess
import sys


def main(screen):
    curses.curs_set(0)
    curses.mousemask(curses.ALL_MOUSE_EVENTS)
    keys, result = "", "none"
    while not keys.endswith("q"):
        rows, columns = screen.getmaxyx()
        screen.erase()
        screen.box()
        screen.addstr(1, 2, f"editor {columns}x{rows} keys=[{keys}] result={result}")
        screen.refresh()
        key = screen.getch()
        if key == ord("g"):
            fetch = ["curl", "-s", "-o", "/dev/null", "-w", "%{http_code}", sys.argv[1]]
            result = subprocess.run(fetch, capture_output=True, text=True).stdout
        elif 0 <= key < 128:
            keys += chr(key)


curses.wrapper(main)
