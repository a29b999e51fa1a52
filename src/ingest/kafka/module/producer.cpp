#include "ingest/kafka/module/handle.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

constexpr int kWaitMillis = 50;

class TopicProducer final : public Producer {
 public:
  // Java's partitioner, so that a key goes where other producers send it.
  explicit TopicProducer(const Topic& topic)
      : handle_(RD_KAFKA_PRODUCER, topic,
                {{"partitioner", "murmur2_random"}, {"message.timeout.ms", "30000"}, {"compression.type", "lz4"}},
                {{"enable.idempotence", "true"}, {"delivery.report.only.error", "true"}}) {
    try {
      handle_.partition_count();
    } catch (const Error& error) {
      // The brokers may be creating it.
      if (error.kind() != ErrorKind::kNotFound) throw;
    }
  }

  void send(std::optional<std::string_view> key, std::optional<std::string_view> value) override {
    const auto bytes = [](const std::optional<std::string_view>& text) {
      return !text ? nullptr : text->empty() ? "" : text->data();
    };
    while (rd_kafka_produce(handle_.topic(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                            const_cast<char*>(bytes(value)), value ? value->size() : 0, bytes(key),
                            key ? key->size() : 0, nullptr) != 0) {
      const rd_kafka_resp_err_t error = rd_kafka_last_error();
      if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) handle_.fail_with(error, "write to");
      handle_.serve(kWaitMillis);
    }
  }

  // Each message's timeout ends the wait.
  void flush() override {
    while (rd_kafka_flush(handle_.client(), kWaitMillis) != RD_KAFKA_RESP_ERR_NO_ERROR) handle_.serve();
    handle_.serve();
  }

 private:
  Handle handle_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void lakelet_open_kafka_producer(const Topic& topic,
                                                                           std::unique_ptr<Producer>& producer) {
  producer = std::make_unique<TopicProducer>(topic);
}

}  // namespace lakelet::ingest::kafka
