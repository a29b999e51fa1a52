#include <vector>

#include "ingest/kafka/module/handle.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

constexpr size_t kMessagesAtOnce = 2048;

using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;

Handle::Settings defaults(bool by_partition) {
  // The limit holds for each queue. Without a short back-off, a full queue would pause fetching for a second.
  return {{"queued.max.messages.kbytes", by_partition ? "2048" : "16384"},
          {"fetch.queue.backoff.ms", "5"},
          {"fetch.wait.max.ms", "100"},
          {"check.crcs", "true"},
          {"isolation.level", "read_committed"}};
}

class TopicConsumer final : public Consumer {
 public:
  TopicConsumer(const Topic& topic, bool by_partition)
      : handle_(RD_KAFKA_CONSUMER, topic, defaults(by_partition),
                {{"auto.offset.reset", "error"},
                 {"auto.commit.enable", "false"},
                 {"enable.auto.commit", "false"},
                 {"enable.auto.offset.store", "false"},
                 {"enable.partition.eof", "true"}}),
        name_(topic.name),
        has_group_(topic.settings.contains("group.id")),
        by_partition_(by_partition) {}
  TopicConsumer(const TopicConsumer&) = delete;
  TopicConsumer& operator=(const TopicConsumer&) = delete;

  ~TopicConsumer() override {
    for (auto& [partition, inbox] : inboxes_) inbox.release();
    for (const int32_t partition : started_) rd_kafka_consume_stop(handle_.topic(), partition);
    for (int left = unanswered_; left > 0; --left) {
      if (!next_answer(kLastAnswerMillis)) break;
    }
  }

  int32_t partition_count() override { return handle_.partition_count(); }

  OffsetRange range(int32_t partition) override {
    OffsetRange range;
    const rd_kafka_resp_err_t error = rd_kafka_query_watermark_offsets(handle_.client(), name_.c_str(), partition,
                                                                       &range.first, &range.end, Handle::kAnswerMillis);
    // A partition that was just added may have no leader yet.
    if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
      handle_.fail_with(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "read");
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) handle_.fail_with(error, "read");
    return range;
  }

  int64_t topic_id() override {
    const char* name = name_.c_str();
    const Owned<rd_kafka_TopicCollection_t, rd_kafka_TopicCollection_destroy> topics(
        rd_kafka_TopicCollection_of_topic_names(&name, 1));
    const Queue queue(rd_kafka_queue_new(handle_.client()));
    rd_kafka_DescribeTopics(handle_.client(), topics.get(), nullptr, queue.get());
    const Event answer(rd_kafka_queue_poll(queue.get(), Handle::kAnswerMillis));
    const rd_kafka_resp_err_t error = answer ? rd_kafka_event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) handle_.fail_with(error, "describe");
    size_t count = 0;
    const auto** found =
        rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(answer.get()), &count);
    if (count != 1 || rd_kafka_TopicDescription_error(found[0]) != nullptr) return 0;
    // Positions are not negative.
    return rd_kafka_Uuid_least_significant_bits(rd_kafka_TopicDescription_topic_id(found[0])) & INT64_MAX;
  }

  void start(int32_t partition, int64_t offset) override {
    if (rd_kafka_consume_start_queue(handle_.topic(), partition, offset, inbox_of(partition).queue.get()) != 0)
      handle_.fail_with(rd_kafka_last_error(), "read");
    started_.push_back(partition);
  }

  std::span<const Message> read(std::chrono::milliseconds wait) override { return read(0, wait); }

  std::span<const Message> read(int32_t partition, std::chrono::milliseconds wait) override {
    Inbox& inbox = inbox_of(partition);
    inbox.release();
    handle_.serve();
    inbox.held.resize(kMessagesAtOnce);
    // A batch would wait until it is full.
    ssize_t count = rd_kafka_consume_batch_queue(inbox.queue.get(), 0, inbox.held.data(), kMessagesAtOnce);
    if (count <= 0) {
      inbox.held[0] = rd_kafka_consume_queue(inbox.queue.get(), static_cast<int>(wait.count()));
      count = inbox.held[0] != nullptr ? 1 : 0;
    }
    inbox.held.resize(static_cast<size_t>(count));
    for (const rd_kafka_message_t* message : inbox.held) inbox.messages.push_back(message_of(*message));
    return inbox.messages;
  }

  std::optional<int64_t> known_end(int32_t partition) override {
    OffsetRange range{.end = -1};
    rd_kafka_get_watermark_offsets(handle_.client(), name_.c_str(), partition, &range.first, &range.end);
    return range.end >= 0 ? std::optional(range.end) : std::nullopt;
  }

  void publish_offsets(const std::map<int32_t, int64_t>& offsets) override {
    if (!has_group_ || offsets.empty()) return;
    while (unanswered_ > 0 && next_answer(0)) --unanswered_;
    const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list(
        rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
    for (const auto& [partition, offset] : offsets)
      rd_kafka_topic_partition_list_add(list.get(), name_.c_str(), partition)->offset = offset;
    if (rd_kafka_commit_queue(handle_.client(), list.get(), answers_.get(), nullptr, nullptr) ==
        RD_KAFKA_RESP_ERR_NO_ERROR) {
      ++unanswered_;
    }
  }

 private:
  using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

  static constexpr int kLastAnswerMillis = 5000;

  struct Inbox {
    Queue queue;
    std::vector<rd_kafka_message_t*> held;
    std::vector<Message> messages;

    void release() {
      for (rd_kafka_message_t* message : held) rd_kafka_message_destroy(message);
      held.clear();
      messages.clear();
    }
  };

  Inbox& inbox_of(int32_t partition) {
    Inbox& inbox = inboxes_[by_partition_ ? partition : 0];
    if (!inbox.queue) inbox.queue.reset(rd_kafka_queue_new(handle_.client()));
    return inbox;
  }

  Event next_answer(int wait_millis) { return Event(rd_kafka_queue_poll(answers_.get(), wait_millis)); }

  Message message_of(const rd_kafka_message_t& given) const {
    Message message{.partition = given.partition, .offset = given.offset};
    if (given.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      message.is_end = true;
      return message;
    }
    // The next start finds out whether an offset that is out of range was purged.
    if (given.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      handle_.fail_with(given.err, format_text("read partition {} of", given.partition));
    if (const int64_t millis = rd_kafka_message_timestamp(&given, nullptr); millis >= 0) message.millis = millis;
    if (given.key != nullptr) message.key.emplace(static_cast<const char*>(given.key), given.key_len);
    if (given.payload != nullptr) message.value.emplace(static_cast<const char*>(given.payload), given.len);
    return message;
  }

  Handle handle_;
  std::string name_;
  bool has_group_;
  bool by_partition_;
  std::vector<int32_t> started_;
  std::map<int32_t, Inbox> inboxes_;
  Queue answers_{rd_kafka_queue_new(handle_.client())};  // to published offsets
  int unanswered_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void lakelet_open_kafka_consumer(const Topic& topic, bool by_partition,
                                                                           std::unique_ptr<Consumer>& consumer) {
  consumer = std::make_unique<TopicConsumer>(topic, by_partition);
}

}  // namespace lakelet::ingest::kafka
