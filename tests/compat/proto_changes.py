"""Finds the changes to a .proto file that would break a client or a kept snapshot.json."""

import tempfile
from pathlib import Path

from google.protobuf import descriptor_pb2
from harness import run, tool


def _compile(text):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "api.proto").write_text(text)
        done = run(tool("protoc"), "-oapi.bin", "api.proto", cwd=directory)
        assert done.returncode == 0, done.stderr
        compiled = Path(directory, "api.bin").read_bytes()
    return descriptor_pb2.FileDescriptorSet.FromString(compiled).file[0]


def _enum_promises(scope, enums):
    for enum in enums:
        for value in enum.value:
            yield f"{scope}.{enum.name}.{value.name}", value.number


def _message_promises(scope, messages):
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, message.options.map_entry
        for field in message.field:
            # An optional field has a oneof of its own, so this covers presence too.
            oneof = field.HasField("oneof_index") and message.oneof_decl[field.oneof_index].name
            shape = (field.number, field.label, field.type, field.type_name, field.json_name, oneof)
            yield f"{name}.{field.name}", shape
        yield from _enum_promises(name, message.enum_type)
        yield from _message_promises(name, message.nested_type)


def _promises(text):
    file = _compile(text)
    yield from _enum_promises(file.package, file.enum_type)
    yield from _message_promises(file.package, file.message_type)
    for service in file.service:
        for method in service.method:
            streams = (method.client_streaming, method.server_streaming)
            shape = (method.input_type, method.output_type, streams)
            yield f"{file.package}.{service.name}.{method.name}", shape


def breaking_changes(old_text, new_text):
    """The full names of what is gone or different. Names count, since JSON and stubs use them."""
    new = dict(_promises(new_text))
    return [name for name, shape in _promises(old_text) if name not in new or new[name] != shape]
