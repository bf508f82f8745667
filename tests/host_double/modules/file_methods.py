from pathlib import Path

import msgpack


def save_object(content, path):
    Path(path).write_bytes(msgpack.packb(content))


def load_object(path, allow_legacy=True):
    return msgpack.unpackb(Path(path).read_bytes())
