import pytest

from wordsight.sources.addresses import is_public, may_connect


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.64.0.1", "192.0.0.192", "168.63.129.16", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fe80::1%eth0", "fd00:ec2::254", "fec0::1", "ff0e::1", "2001:db8::1", "2001::1"),
        *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::10.0.0.1", "2002:7f00:1::"),
    ],
)
def test_inside_addresses_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"])
def test_open_addresses_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [
        *[(entry, True) for entry in ("images.lan", "IMAGES.lan", "images.lan:8080", "10.0.0.5", "10.0.0.0/8")],
        *[(entry, False) for entry in ("lan", "images.lan:80", "10.0.0.6", "other.images.lan", "fd00::/8")],
    ],
)
def test_the_operator_allows_a_name_a_port_an_address_or_a_network(entry, allowed):
    assert may_connect("images.lan", "10.0.0.5", 8080, [entry]) is allowed
