"""Keeps a test, and each Python process that it starts, off the network. Loopback and model downloads are allowed."""

import os
import sys

MODEL_HOSTS = ("huggingface.co", "hf.co", "modelscope.cn")
_model_addresses = set()


def _is_model_host(host):
    own = (os.environ.get(name, "") for name in ("HF_ENDPOINT", "HTTPS_PROXY", "https_proxy"))
    return any(f".{host}".endswith(f".{name}") for name in MODEL_HOSTS) or any(f"//{host}" in url for url in own)


def _is_local(host):
    numeric = host.replace(".", "").isdecimal()
    return host in ("", "localhost", "::1", "::", "0.0.0.0", os.uname().nodename) or (numeric and host[:4] == "127.")


def _refuse_outside(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0] or ""
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else str(host)
    if not (_is_local(host) or host in _model_addresses or _is_model_host(host)):
        raise PermissionError(f"tests may not reach {host}")


def install():
    import socket

    resolve = socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        found = resolve(host, *arguments, **options)
        if host and _is_model_host(host.decode() if isinstance(host, bytes) else host):
            _model_addresses.update(address[4][0] for address in found)
        return found

    socket.getaddrinfo = getaddrinfo
    sys.addaudithook(_refuse_outside)


install()
