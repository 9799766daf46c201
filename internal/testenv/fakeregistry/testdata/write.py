"""Writes messages.json and registry.json with Confluent's serializers, and the registry in memory that they come with.

pip install -r requirements.txt && python write.py
"""

import base64
import importlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Object = dict[str, Any]

HERE = Path(__file__).parent
BIG = 2**53 + 1
AT = datetime(2026, 10, 10, 10, 0, 0, 123000, tzinfo=timezone.utc)
TS = "2026-10-10T10:00:00.123Z"
MS = round(AT.timestamp() * 1000)
DAY = "2026-10-10"
DAYS = MS // 86_400_000

registry = SchemaRegistryClient.new_client({"url": "mock://"})
messages: dict[str, Object] = {}


def write(name: str, make: Callable[[Object], Any], value: object, twin: object) -> None:
    """Each message has a subject of its own. One whose name says so has its schema's GUID in a header."""
    conf: Object = {"subject.name.strategy": lambda context, _: f"{context.topic}-value"}
    if "header" in name:
        conf["schema.id.serializer"] = header_schema_id_serializer
    headers: list[tuple[str, Any]] = []
    data = make(conf)(value, SerializationContext(name.replace(" ", "-"), MessageField.VALUE, headers))
    header = dict(headers).get("__value_schema_id", b"")
    messages[name] = {"value": base64.b64encode(data).decode(), "header": base64.b64encode(header).decode(), "twin": twin}


def record(name: str, /, **fields: object) -> Object:
    return {"type": "record", "name": name, "namespace": "shop", "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def logical(kind: str, name: str, **more: object) -> Object:
    return {"type": kind, "logicalType": name, **more}


def connect(kind: str, name: str) -> Object:
    return {"type": kind, "connect.name": name}


def avro(name: str, schema: object, value: object, twin: object, references: list[SchemaReference] | None = None) -> None:
    write(f"avro {name}", lambda conf: AvroSerializer(registry, Schema(json.dumps(schema), "AVRO", references or []), conf=conf), value, twin)


def write_avro_orders() -> None:
    item = record("Item", sku="string", quantity="int", amount=["null", logical("bytes", "decimal", precision=12, scale=3)])
    registry.register_schema("shop.Item", Schema(json.dumps(item), "AVRO"))
    references = [SchemaReference("shop.Item", "shop.Item", 1)]
    fields = {"order_id": "long", "buyer_id": ["null", "long"], "ts": logical("long", "timestamp-millis"), "items": {"type": "array", "items": "shop.Item"}}
    items = [{"sku": "mug", "quantity": 2, "amount": Decimal("19.125")}, {"sku": "tea", "quantity": -1, "amount": Decimal("-0.050")}]
    order = {"order_id": BIG, "buyer_id": BIG + 2, "ts": AT, "items": items}
    twin = {**order, "ts": TS, "items": [{"sku": "mug", "quantity": 2, "amount": 19.125}, {"sku": "tea", "quantity": -1, "amount": -0.05}]}
    avro("order", record("Order", **fields), order, twin, references)
    avro("order with a header", record("Order", **fields), order, twin, references)

    status = {"type": "enum", "name": "Status", "symbols": ["PAID", "FAILED"]}
    newer = record("Order", status=status, labels={"type": "map", "values": "string"}, **fields, cancelled_at=logical("long", "timestamp-millis"))
    changes = {"order_id": 2, "buyer_id": None, "status": "PAID", "labels": {"a": "b"}, "cancelled_at": 0}
    avro("newer order", newer, order | changes, twin | changes, references)

    cancel = record("OrderCancelled", order_id="long", ts=logical("long", "timestamp-millis"))
    cancel_twin = {"type": "OrderCancelled", "order_id": BIG, "ts": TS}
    avro("cancel", cancel, {"order_id": BIG, "ts": AT}, cancel_twin)
    union = [record("Other", note="string"), cancel]
    avro(
        "cancel in a field",
        record("Event", event_id="string", body=union),
        {"event_id": "e1", "body": {"order_id": BIG, "ts": AT}},
        cancel_twin | {"event_id": "e1"},
    )
    avro(
        "unknown refund",
        record("RefundIssued", order_id="long", sku="string", quantity="int", ts="string"),
        {"order_id": 1, "sku": "mug", "quantity": 1, "ts": TS},
        None,
    )


def write_avro_types() -> None:
    sale: Object = {"order_id": 3, "sku": "mug", "quantity": 1}
    fields: Object = {"order_id": "long", "sku": "string", "quantity": "int"}
    times = {
        "date": (logical("int", "date"), date(2026, 10, 10), DAY),
        "timestamp-micros": (logical("long", "timestamp-micros"), AT, TS),
        "timestamp-nanos": (logical("long", "timestamp-nanos"), MS * 10**6, TS),
        "local-timestamp-millis": (logical("long", "local-timestamp-millis"), MS, TS[:-1]),
        "local-timestamp-micros": (logical("long", "local-timestamp-micros"), MS * 1000, TS[:-1]),
        "Debezium's date": (connect("int", "io.debezium.time.Date"), DAYS, DAY),
        "Debezium's microseconds": (connect("long", "io.debezium.time.MicroTimestamp"), MS * 1000, TS[:-1]),
        "Connect's date": (connect("int", "org.apache.kafka.connect.data.Date"), DAYS, DAY),
    }
    for name, (kind, value, text) in times.items():
        avro(name, record("Row", **fields, ts=kind), sale | {"ts": value}, sale | {"ts": text})

    buyer = UUID("0189f7a2-7c1e-7a3b-8f00-0123456789ab")
    schema = record(
        "Row",
        **fields,
        date=logical("int", "date"),
        time=logical("int", "time-millis"),
        buyer_id=logical("string", "uuid"),
        event_id=logical("fixed", "uuid", size=16) | {"name": "Id"},
        amount=logical("fixed", "decimal", size=8, precision=12, scale=2) | {"name": "Money"},
    )
    value = sale | {"date": DAYS, "time": MS % 86_400_000, "buyer_id": buyer, "event_id": buyer.bytes, "amount": Decimal("9.90")}
    avro("uuids", schema, value, sale | {"ts": TS, "buyer_id": str(buyer), "event_id": str(buyer), "amount": 9.9})

    row = record("Value", **fields, ts="string", amount=record("VariableScaleDecimal", scale="int", value="bytes"))
    envelope = record("Envelope", before=["null", row], after=["null", "Value"], source=record("Source", table="string"), op="string")
    stored = sale | {"ts": TS, "amount": {"scale": 2, "value": (1980).to_bytes(2, "big")}}
    change: Object = {"before": None, "after": None, "source": {"table": "lines"}, "op": "c"}
    event = sale | {"ts": TS, "amount": 19.8}
    avro("Debezium's insert", envelope, change | {"after": stored}, change | {"after": event})
    avro("Debezium's deletion", envelope, change | {"before": stored, "op": "d"}, change | {"before": event, "op": "d"})
    outbox = {"id": "e1", "aggregateid": "3", "type": "OrderPlaced", "payload": json.dumps(event)}
    avro("outbox", record("Value", id="string", aggregateid="string", type="string", payload=connect("string", "io.debezium.data.Json")), outbox, outbox)
    avro("outbox's payload", {"type": "string"}, json.dumps(event), event)
    cloud = {"specversion": "1.0", "id": "e1", "type": "com.shop.order.placed", "time": TS, "data": sale}
    avro("CloudEvent", record("Cloud", specversion="string", id="string", type="string", time="string", data=record("Data", **fields)), cloud, cloud)


def compile_protos() -> Callable[[str], Any]:
    """Returns a function that finds a message's class by its name."""
    for module in ("protobuf.timestamp", "protobuf.wrappers", "type.date", "type.money"):
        importlib.import_module(f"google.{module}_pb2")
    pool = descriptor_pool.Default()
    imported = descriptor_pb2.FileDescriptorSet()
    for name in ("descriptor", "timestamp", "wrappers"):
        pool.FindFileByName(f"google/protobuf/{name}.proto").CopyToProto(imported.file.add())
    for name in ("google/type/date.proto", "google/type/money.proto", meta_pb2.DESCRIPTOR.name, decimal_pb2.DESCRIPTOR.name):
        pool.FindFileByName(name).CopyToProto(imported.file.add())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(imported.SerializeToString())
        flags = [f"--descriptor_set_in={folder}/in", f"--descriptor_set_out={folder}/out", "-I."]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, "shop/item.proto", "shop/orders.proto"], cwd=HERE, check=True)
        for file in descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file:
            pool.AddSerializedFile(file.SerializeToString())
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"shop.{name}"))


def write_protobuf() -> None:
    class_of = compile_protos()

    def protobuf(name: str, kind: str, fields: Object, twin: object) -> None:
        write(f"protobuf {name}", lambda conf: ProtobufSerializer(class_of(kind), registry, conf), class_of(kind)(**fields), twin)

    ts = {"seconds": MS // 1000, "nanos": 123_000_000}
    items = [
        {"sku": "mug", "quantity": 2, "amount": {"value": (19125).to_bytes(2, "big"), "scale": 3}},
        {"sku": "tea", "quantity": 2, "unit_price": {"currency_code": "KWD", "units": 1, "nanos": 125_000_000}},
        {"sku": "pot", "quantity": 1, "unit_price": {"currency_code": "EUR", "units": 10}, "total": {"currency_code": "EUR", "units": 8}},
        {"sku": "removed", "quantity": 0},
    ]
    twin_items = [
        {"sku": "mug", "quantity": 2, "amount": 19.125},
        {"sku": "tea", "quantity": 2, "unit_price": 1.125, "currency": "KWD"},
        {"sku": "pot", "quantity": 1, "unit_price": 10, "total": 8, "currency": "EUR"},
        {"sku": "removed", "quantity": 0},
    ]
    order = {"order_id": 2**64 - 1, "buyer_id": {"value": BIG}, "ts": ts, "items": items, "labels": {"a": "b"}}
    twin = {"order_id": 2**64 - 1, "buyer_id": BIG, "ts": TS, "items": twin_items}
    protobuf("order", "Order", order, twin)
    protobuf("failed order", "Order", order | {"status": "ORDER_STATUS_FAILED", "items": items[:3]}, twin | {"status": "failed", "items": twin_items[:3]})

    line: Object = {"order_id": 4, "sku": "mug"}
    lines: dict[str, Object] = {
        "guest's line": {"quantity": 2, "amount": 19.8},
        "free line": {"quantity": 2, "amount": 0},
        "cancel of a whole line": {"type": "cancel"},
        "refund of a whole order": {"type": "OrderRefunded", "sku": ""},
        "return without units": {"type": "return"},
        "price without an amount": {"quantity": 2, "unit_price": 5},
    }
    for name, fields in lines.items():
        protobuf(name, "Line", line | fields | {"date": {"year": 2026, "month": 10, "day": 10}}, line | fields | {"date": DAY})

    cancel = {"type": "OrderCancelled", "order_id": 4, "ts": TS}
    protobuf("nested cancel", "Event.OrderCancelled", {"order_id": 4, "ts": ts}, cancel)
    protobuf("nested cancel with a header", "Event.OrderCancelled", {"order_id": 4, "ts": ts}, cancel)
    protobuf("cancel in a oneof", "Event", {"event_id": "e1", "ts": ts, "cancelled": {"order_id": 4}}, cancel | {"event_id": "e1"})
    for name, fields in {"optional amount of 0": {"amount": 0}, "optional amount that is not set": {}}.items():
        sale = line | {"quantity": 3, "unit_price": 9.9} | fields
        protobuf(name, "Event", {"ts": ts, "sale": sale}, sale | {"ts": TS})

    row = line | {"quantity": 1}
    change: Object = {"source": {"table": "lines"}, "op": "c"}
    protobuf("Debezium's insert", "Envelope", change | {"after": row | {"date": DAYS}}, change | {"after": row | {"date": DAY}})
    protobuf("Debezium's deletion", "Envelope", change | {"before": row, "op": "d"}, change | {"before": row, "after": None, "op": "d"})


def write_json() -> None:
    sale = {"order_id": 5, "sku": "jar", "quantity": 1, "ts": TS}
    for name in ("json sale", "json sale with a header"):
        write(name, lambda conf: JSONSerializer('{"title": "Sale", "type": "object"}', registry, conf=conf), sale, sale)


def replies() -> dict[str, Object]:
    """Returns what a registry answers at each path that a consumer may ask for."""
    found: dict[str, Object] = {}
    for subject in registry.get_subjects():
        for version in registry.get_versions(subject):
            known = registry.get_version(subject, version)
            reply = known.schema.to_dict()
            if reply.get("schemaType") == "AVRO":
                del reply["schemaType"]
            found[f"/schemas/ids/{known.schema_id}"] = reply
            if "header" in subject:
                found[f"/schemas/guids/{known.guid}"] = reply
            if not subject.endswith("-value"):
                found[f"/subjects/{quote(subject, safe='')}/versions/{version}"] = reply
    return found


def save(name: str, entries: dict[str, Object]) -> None:
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(entries.items()))
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_avro_orders()
    write_avro_types()
    write_protobuf()
    write_json()
    save("messages.json", messages)
    save("registry.json", replies())
