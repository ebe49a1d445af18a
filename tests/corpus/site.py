"""A web site on loopback that remembers what it was asked, and small documents for it to serve."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    body: object = b""  # text, bytes, or an iterator of bytes to send without a Content-Length
    status: int = 200
    headers: dict | None = None


class Site(ThreadingHTTPServer):
    """`pages` maps a path to a body, a Reply, a function that makes one, or a list to serve in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages, self.asked, self.times, self.agents = {}, [], [], set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass  # the crawler hangs up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server
        site.asked.append(self.path)
        site.times.append(time.time())
        site.agents.add(self.headers["User-Agent"])
        reply = site.pages.get(self.path, Reply(status=404))
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        reply = reply() if callable(reply) else reply
        body, status, headers = reply if isinstance(reply, Reply) else Reply(reply)
        body = body.encode() if isinstance(body, str) else body
        framing = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        self.send_response_only(status)
        for name, value in ({"Content-Type": "text/html"} | framing | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


def pdf(*pages, trailer=""):
    """A PDF whose pages are lists of (height, text), in a Korean font that readers know by name."""
    font = (
        "<</Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[<</Subtype/CIDFontType0"
        "/BaseFont/HYSMyeongJo-Medium/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>"
        "/FontDescriptor<</Flags 4/Ascent 880/Descent -120/FontBBox[0 -120 1000 880]>>>>]>>"
    )
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    parts = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for lines in pages:
        drawn = "".join(f"BT /F 10 Tf 50 {y} Td <{text.encode('utf-16-be').hex()}> Tj ET\n" for y, text in lines)
        page = f"/MediaBox[0 0 595 842]/Resources<</Font<</F {font}>>>>/Contents {len(parts) + 2} 0 R"
        parts += [f"<</Type/Page/Parent 2 0 R{page}>>", f"<</Length {len(drawn)}>>\nstream\n{drawn}endstream"]
    objects = "".join(f"{number} 0 obj\n{part}\nendobj\n" for number, part in enumerate(parts, 1))
    return f"%PDF-1.4\n{objects}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()
