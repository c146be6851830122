"""Greets visitors, and counts them in Redis."""

import json
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from redis import Redis

settings = json.loads(Path("/etc/shop/settings.json").read_text())
db = Redis(settings["db"], password=Path("/etc/shop/password").read_text())


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            db.ping()
            text = "healthy"
        else:
            text = f"{settings['greeting']} from {settings['name']}, visitor {db.incr('visitors')}"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode() + b"\n")


ThreadingTCPServer.allow_reuse_address = True
server = ThreadingTCPServer((settings["address"], 8080), Shop)
print("listening", flush=True)
server.serve_forever()
