"""Greets visitors. /admin answers only to the token."""
import configparser
import http.server

settings = configparser.ConfigParser(interpolation=None)
settings.read("/etc/site/site.ini")
site = settings["site"]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.path != "/admin" or self.headers["Token"] == site["admin_token"]
        self.send_response(200 if allowed else 403)
        self.end_headers()
        self.wfile.write(f"{site['greeting']} from {site['name']}\n".encode())


server = http.server.ThreadingHTTPServer((site["address"], site.getint("port")), Handler)
print("listening", flush=True)
server.serve_forever()
