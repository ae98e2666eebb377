"""A client of shop.proto on grpcio. Its messages hold only short texts, so it needs no generated code."""

import json
import os

import grpc

TARGET = os.environ.get("TARGET") or f"{os.environ['UPSTREAM_HOST']}:{os.environ['UPSTREAM_PORT']}"


def encode(texts):
    return b"".join(bytes([number << 3 | 2, len(text)]) + text.encode() for number, text in enumerate(texts, 1))


def decode(message):
    texts = []
    while message:
        assert message[0] & 7 == 2
        text, message, size = message[2 : 2 + message[1]], message[2 + message[1] :], message[1]
        assert len(text) == size
        texts.append(text.decode())
    return texts


class Shop:
    def __init__(self, config=(), **method_config):
        methods = [{"name": [{}], **method_config}] if method_config else []
        options = [("grpc.service_config", json.dumps({"methodConfig": methods, **dict(config)}))]
        secure = os.environ.get("UPSTREAM_URL", "").startswith("https") or TARGET.endswith(":443")
        self.channel = grpc.secure_channel(TARGET, grpc.ssl_channel_credentials(), options) if secure else grpc.insecure_channel(TARGET, options)

    def __getattr__(self, name):
        shape = {"ListItems": "unary_stream", "Tally": "stream_unary", "Chat": "stream_stream"}.get(name, "unary_unary")
        return getattr(self.channel, shape)(f"/shop.v1.Shop/{name}", encode, decode)


def retrying(attempts=4, initial="1s", multiplier=2, most="30s", codes=("UNAVAILABLE",)):
    return {"maxAttempts": attempts, "initialBackoff": initial, "backoffMultiplier": multiplier, "maxBackoff": most, "retryableStatusCodes": codes}
