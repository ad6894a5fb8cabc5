"""Which network addresses a download may connect to, and how they may be shown. Nothing here touches the network."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons call part of the first range global. The second is Azure's host service, inside every network there.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
_SECRETS = re.compile(
    r"(?<=://)[^/?#]*@|(?<=[?&])(x-amz-[\w-]+|x-goog-[\w-]+|awsaccesskeyid|signature|sig|access_token|api_?key)=[^&#]*&?",
    re.IGNORECASE,
)


def without_secrets(url: str) -> str:
    """The URL less any login or signature in it."""
    public, removed = _SECRETS.subn("", url)
    return public.rstrip("?&") if removed else url


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. An IPv4 address inside an IPv6 one is judged as itself."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(int(ip) & 0xFFFF_FFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def may_connect(host: str, address: str, port: int, allowed: Iterable[str]) -> bool:
    """Whether `address`, which `host` resolved to, is public or allowed: by name, `name:port`, address or network."""
    host = host.lower().rstrip(".")
    for entry in allowed:
        if entry.lower() in (host, f"{host}:{port}"):
            return True
        with suppress(ValueError):
            if ip_address(address) in ip_network(entry, strict=False):
                return True
    return is_public(address)
