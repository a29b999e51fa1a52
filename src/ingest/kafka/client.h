#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ingest/source_options.h"

// One topic of a Kafka cluster, behind a face that needs none of librdkafka's headers. A cluster that cannot be reached
// is kUnavailable, a missing topic kNotFound, and a bad setting or a refused login kInvalid.
namespace lakelet::ingest::kafka {

struct Topic {
  std::string name{};
  std::string shown{};                            // for messages
  std::map<std::string, std::string> settings{};  // librdkafka's
};

// Of kafka://[user:password@]hosts/topic. Its settings go to librdkafka, which refuses unknown ones.
Topic topic_at(const Address& address);

// Keeps the order of each key's messages, and writes none twice when it retries.
class Producer {
 public:
  virtual ~Producer() = default;

  // Copies both, and waits while the queue is full.
  virtual void send(std::optional<std::string_view> key, std::optional<std::string_view> value) = 0;
  // Returns once the brokers hold everything sent so far, and throws if they do not.
  virtual void flush() = 0;
};

struct Message {
  int32_t partition = 0;
  int64_t offset = 0;
  // No message: the partition has no more for now, and `offset` is that of its next.
  bool is_end = false;
  std::optional<int64_t> millis{};
  std::optional<std::string_view> key{};
  std::optional<std::string_view> value{};
};

struct OffsetRange {
  int64_t first = 0;
  int64_t end = 0;  // before any open transaction
};

// Reads committed messages of the partitions that it is given. It joins no group, and skips no purged offset.
class Consumer {
 public:
  virtual ~Consumer() = default;

  // These three ask the brokers.
  virtual int32_t partition_count() = 0;
  virtual OffsetRange range(int32_t partition) = 0;
  // Differs once the topic is deleted and made anew. 0 if the brokers do not tell.
  virtual int64_t topic_id() = 0;
  virtual void start(int32_t partition, int64_t offset) = 0;
  // Waits only if there is nothing. The messages are valid until the next call.
  virtual std::span<const Message> read(std::chrono::milliseconds wait) = 0;
  // Likewise, of one partition. A consumer is read in only one of the two ways, as open_consumer() was told.
  virtual std::span<const Message> read(int32_t partition, std::chrono::milliseconds wait) = 0;
  // As of the last fetch.
  virtual std::optional<int64_t> known_end(int32_t partition) = 0;
  // To the group of group.id, if there is one, for tools that watch its lag. It does not wait, and may fail unnoticed.
  virtual void publish_offsets(const std::map<int32_t, int64_t>& offsets) = 0;
};

std::unique_ptr<Producer> open_producer(const Topic& topic);
std::unique_ptr<Consumer> open_consumer(const Topic& topic, bool by_partition);

// What the module exports.
using OpenProducer = void(const Topic& topic, std::unique_ptr<Producer>& producer);
using OpenConsumer = void(const Topic& topic, bool by_partition, std::unique_ptr<Consumer>& consumer);

}  // namespace lakelet::ingest::kafka
