from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import msgpack


def save_object(content, path):
    Path(path).write_bytes(msgpack.packb(content))


def load_object(path, allow_legacy=True):
    return msgpack.unpackb(Path(path).read_bytes())


def load_pldata_file(directory, topic):
    with Path(directory, f"{topic}.pldata").open("rb") as file:
        return SimpleNamespace(data=[read_only(packed) for _, packed in msgpack.Unpacker(file)])


def read_only(packed):
    """As Player hands out whatever it has loaded."""
    return msgpack.unpackb(packed, use_list=False, object_hook=MappingProxyType)


Serialized_Dict = MappingProxyType
