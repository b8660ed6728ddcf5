"""The demonstration's API: `demo_origin.py CERTIFICATE PRIVATE-KEY`, with the API key on standard input."""

import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


def main() -> None:
    expected = f"Bearer {input()}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            known = self.headers["Authorization"] == expected
            body = f"Welcome. You sent the real key: {expected}\n" if known else "Unknown key.\n"
            self.send_response(200 if known else 401)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    print("port", server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
