"""Decodes JSON and protobuf messages."""

from collections.abc import Callable
from graphlib import TopologicalSorter
from typing import Any

import jiter
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from pcdist.formats.limits import Limits
from pcdist.formats.recordings.batches import Payloads
from pcdist.formats.recordings.values import Decoded, Undecodable, from_objects


def decode_objects(payloads: Payloads, parse: Callable[[bytes], Any], limits: Limits) -> Decoded:
    messages, fits = [], np.ones(len(payloads.starts), bool)
    for number, payload in enumerate(payloads.each()):
        try:
            messages.append(parse(payload))
        except (ValueError, DecodeError):
            fits[number] = False
    return Decoded(from_objects(messages, limits), fits)


def parse_json(payload: bytes) -> Any:
    message = jiter.from_json(payload)
    return message if isinstance(message, dict) else {"data": message}


def protobuf_parser(name: str, definition: bytes) -> Callable[[bytes], Any]:
    """`definition` is a set of file descriptors, which are data and no code."""
    pool = descriptor_pool.DescriptorPool()
    try:
        files = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(definition).file}
        for each in TopologicalSorter({own: file.dependency for own, file in files.items()}).static_order():
            pool.Add(files[each])
        message_class = message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
    except (DecodeError, KeyError, TypeError, ValueError):
        raise Undecodable(f"the definition of {name} cannot be parsed") from None
    return lambda payload: _record(message_class.FromString(payload))


def _record(message: Any) -> dict[str, Any]:
    """A number that is zero is not sent, but is a reading all the same."""
    record: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            inner = field.message_type.fields_by_name["value"]
            record[field.name] = [{"key": str(key), "value": _cell(inner, value[key])} for key in value]
        elif field.is_repeated:
            record[field.name] = [_cell(field, each) for each in value]
        else:
            record[field.name] = _cell(field, value)
    return record


def _cell(field: Any, value: Any) -> Any:
    if field.enum_type:
        return getattr(field.enum_type.values_by_number.get(value), "name", str(value))
    return _record(value) if field.message_type else value
