#include "ingest/kafka/client.h"

#include "model/error.h"
#include "storage/module.h"

namespace lakelet::ingest::kafka {

Topic topic_at(const Address& address) {
  if (address.hosts.empty() || address.path.empty() || address.path.find('/') != std::string::npos)
    fail(ErrorKind::kInvalid, "{} names no broker or no topic. Write kafka://host:port/topic", address.shown);
  Topic topic{.name = address.path, .shown = address.shown};
  topic.settings = {{"bootstrap.servers", address.hosts}, {"client.id", "lakelet"}};
  if (!address.user.empty()) {
    topic.settings["sasl.username"] = address.user;
    topic.settings["security.protocol"] = "sasl_ssl";
  }
  if (address.password) topic.settings["sasl.password"] = *address.password;
  for (const auto& [name, value] : address.settings) topic.settings[name] = value;
  if (topic.settings.contains("sasl.username") && !topic.settings.contains("sasl.mechanisms"))
    topic.settings.emplace("sasl.mechanism", "PLAIN");
  return topic;
}

std::unique_ptr<Producer> open_producer(const Topic& topic) {
  std::unique_ptr<Producer> producer;
  reinterpret_cast<OpenProducer*>(find_in_module("kafka", "lakelet_open_kafka_producer", "Kafka"))(topic, producer);
  return producer;
}

std::unique_ptr<Consumer> open_consumer(const Topic& topic, bool by_partition) {
  std::unique_ptr<Consumer> consumer;
  auto* open = reinterpret_cast<OpenConsumer*>(find_in_module("kafka", "lakelet_open_kafka_consumer", "Kafka"));
  open(topic, by_partition, consumer);
  return consumer;
}

}  // namespace lakelet::ingest::kafka
