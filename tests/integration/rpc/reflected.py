"""A client that knows capsd only through reflection: grpcio, with none of the project's code."""

import contextlib

import grpc
import pytest
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from harness import PATIENCE

SERVICE = "capsd.v1.CapabilityService"
YES, NO, UNKNOWN = 1, 2, 3

# Each channel is a connection of its own, and goes nowhere but to its address.
OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


def connect(address, credentials=None):
    if credentials is None:
        return grpc.insecure_channel(address, OPTIONS)
    return grpc.secure_channel(address, credentials, OPTIONS)


def describe(channel):
    """The service's descriptor, as the server gives it."""
    pool = descriptor_pool.DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
    return pool.FindServiceByName(SERVICE)


class Client:
    """Has a method for each of the service's, which takes the request's fields as keywords."""

    def __init__(self, channel, service=None):
        self.channel = channel
        self.service = service or describe(channel)
        for method in self.service.methods:
            setattr(self, method.name, self._bind(method))

    def _bind(self, method):
        request = message_factory.GetMessageClass(method.input_type)
        reply = message_factory.GetMessageClass(method.output_type)
        kind = self.channel.unary_stream if method.server_streaming else self.channel.unary_unary
        stub = kind(f"/{SERVICE}/{method.name}", request.SerializeToString, reply.FromString)

        def call(timeout=PATIENCE, **fields):
            return stub(request(**fields), timeout=timeout)

        call.future = lambda **fields: stub.future(request(**fields), timeout=PATIENCE)
        return call

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()


def as_json(message):
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


@contextlib.contextmanager
def refused(code, words=""):
    """The block must end with this status, and these words in its message."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code() == grpc.StatusCode[code], caught.value
    assert words in caught.value.details()


def answers(call):
    """What `call` returns, or None if it is refused: for waiting until it no longer is."""
    try:
        return call()
    except grpc.RpcError:
        return None
