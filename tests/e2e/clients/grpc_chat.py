"""Sends each word on one gRPC stream, only once the last has been answered. Prints answers and trailers."""

import os
import queue
import sys

import grpc

target, *words = sys.argv[1:]
outgoing = queue.SimpleQueue()
with grpc.secure_channel(target, grpc.ssl_channel_credentials()) as channel:
    metadata = [("authorization", f"Bearer {os.environ['API_KEY']}")]
    call = channel.stream_stream("/matrix.Chat/Shout")(iter(outgoing.get, None), metadata=metadata)
    for word in words:
        outgoing.put(word.encode())
        print(next(call).decode())
    outgoing.put(None)
    assert list(call) == []
    print(dict(call.trailing_metadata())["words"])
