"""Reads the Moses conformance kit."""

import gzip


def lines(shared, name):
    data = (shared / "moses" / name).read_bytes()
    return (gzip.decompress(data) if name.endswith(".gz") else data).decode().split("\n")[:-1]


def parse_links(line):
    return sorted(tuple(map(int, link.split("-"))) for link in line.split())


def links(shared, name):
    return list(map(parse_links, lines(shared, name)))


def rows(shared, name):
    return [[field.strip() for field in line.split("|||")] for line in lines(shared, name)]
