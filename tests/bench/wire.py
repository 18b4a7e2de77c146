"""HTTP written straight to a socket. http.client takes as long to read a reply as the service to make it."""

import json
import socket
import urllib.parse


class Wire:
    def __init__(self, url):
        parts = urllib.parse.urlsplit(url)
        self.socket = socket.create_connection((parts.hostname, parts.port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, job, query=b"?wait=120"):
        body = json.dumps(job).encode()
        head = b"POST /jobs%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (query, len(body))
        self.socket.sendall(head + body)

    def receive(self):
        head, _, body = self.socket.recv(1 << 16).partition(b"\r\n\r\n")
        length = int(head.partition(b"Content-Length:")[2].partition(b"\r")[0])
        if len(body) < length:
            body += self.socket.recv(length - len(body), socket.MSG_WAITALL)
        return json.loads(body)
