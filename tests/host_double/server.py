"""The double behind Pupil's sockets, on the loopback interface."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import msgpack
import numpy as np
import zmq

from host_double.pupil import Pupil, intrinsics


@contextmanager
def serving(app, user_dir):
    """Yields the port of Pupil Remote."""
    context, stopped = zmq.Context(), Event()
    sockets = [context.socket(kind) for kind in (zmq.REP, zmq.SUB, zmq.PUB)]
    ports = [socket.bind_to_random_port("tcp://127.0.0.1") for socket in sockets]
    with ThreadPoolExecutor(1) as pool:
        server = pool.submit(_serve, app, user_dir, sockets, ports, stopped)
        try:
            yield ports[0]
        finally:
            stopped.set()
            server.exception()
            context.destroy(linger=0)
            server.result()


def _serve(app, user_dir, sockets, ports, stopped):
    remote, incoming, outgoing = sockets
    incoming.subscribe("")
    pupil = Pupil(app, user_dir, lambda topic, packed: outgoing.send_multipart([topic.encode(), packed]))
    while not stopped.is_set():
        zmq.select([remote, incoming], [], [], timeout=0.01)
        if remote.poll(0):
            word, *payload = remote.recv_multipart()
            if payload:
                pupil.world.notify(msgpack.unpackb(payload[0]))
            answers = {b"PUB_PORT": ports[1], b"SUB_PORT": ports[2], b"t": time.monotonic(), b"v": "double"}
            remote.send_string(str(answers.get(word, "OK")))
        newest = {}
        while incoming.poll(0):
            topic, packed, *pixels = incoming.recv_multipart()
            if pixels:
                newest[int(topic[-1:])] = msgpack.unpackb(packed), pixels[0]
            else:
                pupil.world.notify(msgpack.unpackb(packed))
        for eye in pupil.eyes:
            if eye.eye_id in newest:
                header, pixels = newest[eye.eye_id]
                eye.capture.intrinsics = intrinsics((header["width"], header["height"]), header["projection_matrix"][0])
                eye.turn(np.frombuffer(pixels, np.uint8).reshape(header["height"], -1), header["timestamp"])
            else:
                eye.turn()
        pupil.world.turn()
    pupil.close()
