"""A real Kafka broker on loopback, with a second listener that wants TLS and a password."""

import json
import secrets
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.java import java_home
from tools.kafka import kafka_broker, use_kafka_client

USER = "lakelet"
WAIT_SECONDS = 120


def _encoded(value):
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


class Kafka:
    def __init__(self, address, secure_address, password, certificate):
        use_kafka_client()
        import confluent_kafka
        import confluent_kafka.admin

        self.client = confluent_kafka
        self.address = address
        self.secure_address = secure_address
        self.password = password
        self.certificate = certificate
        self.settings = {"bootstrap.servers": address, "log_level": 0}
        self.admin = confluent_kafka.admin.AdminClient(self.settings)

    def uri(self, topic):
        return f"kafka://{self.address}/{topic}"

    def fresh_topic(self, partitions=1, name=None):
        name = name or f"topic-{secrets.token_hex(6)}"
        self.admin.create_topics([self.client.admin.NewTopic(name, partitions)], request_timeout=WAIT_SECONDS)[
            name
        ].result()
        self._await_partitions(name, partitions)
        return name

    def add_partitions(self, topic, total):
        self.admin.create_partitions([self.client.admin.NewPartitions(topic, total)])[topic].result()
        self._await_partitions(topic, total)

    def purge(self, topic, partition, before):
        for done in self.admin.delete_records([self.client.TopicPartition(topic, partition, before)]).values():
            done.result()

    def producer(self, **settings):
        return self.client.Producer({**self.settings, "enable.idempotence": True, "linger.ms": 1, **settings})

    def produce(self, topic, values, keys=None, producer=None, **options):
        """Values and keys are bytes, text, None, or else go as JSON. `options` are `partition` and `timestamp`."""
        # An idempotent producer would first wait half a second for its id.
        producer = producer or self.producer(**{"enable.idempotence": False, "max.in.flight": 1})
        failures = []
        for value, key in zip(values, keys or [None] * len(values), strict=True):
            producer.produce(
                topic, _encoded(value), _encoded(key), on_delivery=lambda error, _: failures.append(error), **options
            )
        assert producer.flush(WAIT_SECONDS) == 0
        assert not any(failures), failures

    def consume(self, topic):
        """Every (key, value) that the topic holds, as bytes, partition by partition."""
        settings = {
            "group.id": "tests",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 10,
        }
        consumer = self.client.Consumer(self.settings | settings)
        found = []
        for partition in sorted(consumer.list_topics(topic, WAIT_SECONDS).topics[topic].partitions):
            consumer.assign([self.client.TopicPartition(topic, partition, self.client.OFFSET_BEGINNING)])
            while not (message := consumer.poll(WAIT_SECONDS)).error():
                found.append((message.key(), message.value()))
            assert message.error().code() == self.client.KafkaError._PARTITION_EOF, message.error()
        consumer.close()
        return found

    def _await_partitions(self, topic, count):
        latest = self.client.admin.OffsetSpec.latest()
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                self.admin.list_topics(topic, WAIT_SECONDS)
                asked = self.admin.list_offsets({self.client.TopicPartition(topic, i): latest for i in range(count)})
                return [answer.result() for answer in asked.values()]
            except self.client.KafkaException:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)


@contextmanager
def running_kafka():
    password = secrets.token_hex(16)
    with TemporaryDirectory(prefix="lakelet-kafka-keys-") as folder:
        store, certificate = Path(folder, "keys.p12"), Path(folder, "certificate.pem")
        keytool = [java_home() / "bin/keytool", "-keystore", store, "-storepass", password, "-alias", "broker"]
        for step in (
            ["-genkeypair", "-keyalg", "EC", "-dname", "CN=127.0.0.1", "-ext", "san=ip:127.0.0.1"],
            ["-exportcert", "-rfc", "-file", certificate],
        ):
            subprocess.run([*keytool, *step], check=True, capture_output=True)
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{password}";'
        settings = {
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
            "ssl.keystore.location": str(store),
            "ssl.keystore.type": "PKCS12",
            "ssl.keystore.password": password,
        }
        with kafka_broker(("SASL_SSL",), settings) as addresses:
            yield Kafka(addresses["PLAINTEXT"], addresses["SASL_SSL"], password, certificate)
