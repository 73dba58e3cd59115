"""`harness.Server` over Streamable HTTP: a bare client on one kept connection."""

import os
import socket
import subprocess

import msgspec
from harness import PLAYBRIDGE, Server, eventually
from playbridge.bridge.system.loopback import free_port

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
CLIENT = {"name": "benchmark", "version": "1"}
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}


class HttpServer(Server):
    """An MCP server that `argv` starts on this port, past its handshake if the protocol `version` has one."""

    def __init__(self, argv, port, cwd=None, env=None, version=HANDSHAKE):
        env = os.environ | {"RATE_LIMIT_MAX": "1000000000", "EMPTYSOCK_BRIDGE_PORT": str(free_port())} | (env or {})
        env = {key: str(value) for key, value in env.items()}
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, stderr=subprocess.DEVNULL)
        self.calls = self.reply_bytes = self.last_bytes = self._id = 0
        self._version = version
        self._socket = eventually(lambda: socket.create_connection(("127.0.0.1", port)))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self._replies = self._socket.makefile("rb")
        self._headers = {
            "host": f"127.0.0.1:{port}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "mcp-protocol-version": version,
        }
        if version == HANDSHAKE:
            self.request("initialize", {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT})
            self._post({"method": "notifications/initialized"}, {})

    def _post(self, message, extra):
        # Not http.client, whose parsing of headers takes a good part of a small call's time.
        body = msgspec.json.encode({"jsonrpc": "2.0", **message})
        headers = self._headers | extra | {"content-length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._socket.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n".encode() + body)
        self._replies.readline()
        got = dict(line.decode().rstrip().lower().split(": ", 1) for line in iter(self._replies.readline, b"\r\n"))
        if "mcp-session-id" in got:
            self._headers["mcp-session-id"] = got["mcp-session-id"]
        if "content-length" in got:
            return self._replies.read(int(got["content-length"]))
        chunks = []
        while size := int(self._replies.readline(), 16):
            chunks.append(self._replies.read(size + 2)[:-2])
        self._replies.readline()
        return b"".join(chunks).rpartition(b"\ndata: ")[2]

    def request(self, method, params):
        self._id += 1
        extra = {}
        if self._version == STATELESS:
            extra = {"mcp-method": method} | ({"mcp-name": params["name"]} if "name" in params else {})
            params = params | {"_meta": params.get("_meta", {}) | ENVELOPE}
        body = self._post({"id": self._id, "method": method, "params": params}, extra)
        self.last_bytes = len(body)
        return msgspec.json.decode(body)["result"]

    def __exit__(self, *error):
        self._replies.close()
        self._socket.close()
        self.process.terminate()
        self.process.wait()


def ours_over_http(*arguments, cwd=None, env=None, version=HANDSHAKE):
    port = free_port()
    return HttpServer([*PLAYBRIDGE, "serve", *arguments, "--http", str(port)], port, cwd, env, version)
