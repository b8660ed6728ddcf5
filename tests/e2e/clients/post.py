"""Posts standard input to a URL with the named library, and prints the response."""

import importlib
import os
import sys

name, url = sys.argv[1:]
library = importlib.import_module(name)
headers = {"Authorization": f"Bearer {os.environ['API_KEY']}"}
body = sys.stdin.buffer.read()
if name == "urllib.request":
    sys.stdout.buffer.write(library.urlopen(library.Request(url, body, headers)).read())
else:
    sys.stdout.buffer.write(library.post(url, data=body, headers=headers).content)
