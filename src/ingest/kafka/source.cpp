#include "ingest/kafka/source.h"

#include <algorithm>

#include "ingest/clock.h"
#include "ingest/kafka/table_rules.h"
#include "model/error.h"

namespace lakelet::ingest::kafka {
namespace {

using namespace std::chrono_literals;
using Format = MessageSettings::Format;

constexpr auto kWait = 10ms;
constexpr auto kLookInterval = 2s;
// Beside the partitions' parts, which are named by their numbers.
constexpr const char* kTopicPart = "topic";

// Takes a setting that is Lakelet's own out of those for librdkafka. '_' and '-' stand for '.'.
std::string take_setting(Address& address, std::initializer_list<std::string_view> names) {
  std::string value;
  std::erase_if(address.settings, [&](const auto& setting) {
    std::string name = setting.first;
    std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == '-'; }, '.');
    if (std::ranges::find(names, name) == names.end()) return false;
    value = setting.second;
    return true;
  });
  return value;
}

// Its position among the choices, of which the first is the default.
size_t take_choice(Address& address, std::string_view name, const std::vector<std::string>& choices) {
  const std::string value = take_setting(address, {name});
  const auto found = std::ranges::find(choices, value.empty() ? choices[0] : to_lower(value));
  if (found == choices.end())
    fail(ErrorKind::kInvalid, "{}: the setting {} must be one of {}", address.shown, name, join(choices, ", "));
  return static_cast<size_t>(found - choices.begin());
}

MessageSettings take_message_settings(Address& address) {
  constexpr int64_t kNanosPerUnit[] = {0, 1'000'000'000, 1'000'000, 1000, 1};
  const MessageSettings settings{
      .format = static_cast<Format>(take_choice(address, "format", {"auto", "json", "debezium", "avro"})),
      .registry = {.url = take_setting(address, {"schema.registry.url", "schema.registry"}),
                   .user_and_password = take_setting(address, {"basic.auth.user.info"}),
                   .token = take_setting(address, {"bearer.auth.token"}),
                   .certificate_file = take_setting(address, {"schema.registry.ssl.ca.location"})},
      .nanos_per_unit = kNanosPerUnit[take_choice(address, "time.unit", {"none", "s", "ms", "us", "ns"})]};
  if (settings.format == Format::kAvro && settings.registry.url.empty())
    fail(ErrorKind::kInvalid, "{}: Avro needs the setting schema.registry.url", address.shown);
  return settings;
}

struct Partition {
  std::string part;
  int64_t next = 0;  // the offset after the last message that was handled
  int64_t reported = -1;
  int64_t goal = 0;  // for --once
  // Under --snapshot-by.
  std::span<const Message> waiting{};
  std::optional<int64_t> held_for{};  // the period of the first of those
};

class TopicSource final : public Source {
 public:
  TopicSource(const Lake& lake, SourceOptions options, Position& start)
      : lake_(lake), options_(std::move(options)), start_(start) {
    Address address = options_.address;
    settings_ = take_message_settings(address);
    starts_at_end_ = take_choice(address, "start", {"earliest", "latest"}) == 1;
    topic_ = topic_at(address);
    if (options_.snapshot_only) fail(ErrorKind::kInvalid, "A topic has no snapshot. To catch up and stop, pass --once");
  }

  std::string identity() const override { return "kafka/" + topic_.name; }

  void run(Sink& sink) override {
    open(sink);
    check_topic();
    rules_.emplace(lake_, settings_, options_, *feed_);
    rows_.emplace(settings_, options_, *feed_,
                  [this](const Field& column, const Type& wider) { check_widening(column, wider); });
    add_partitions();
    if (options_.resnapshot) feed_->truncate();
    if (starts_at_end_ && feed_->position().empty()) keep_start();
    end_transaction();
    for (Clock::time_point next_look = Clock::now() + kLookInterval; !(options_.once && has_caught_up());) {
      if (options_.period_column.empty()) {
        for (const Message& message : screened(consumer_->read(kWait))) take(message);
      } else {
        take_by_periods();
      }
      end_transaction();
      report_backlog();
      if (Clock::now() < next_look) continue;
      add_partitions();
      check_topic();
      next_look = Clock::now() + kLookInterval;
    }
  }

  void acknowledge(const Position& position) override {
    std::map<int32_t, int64_t> offsets;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      if (const auto found = position.find(partitions_[i].part); found != position.end())
        offsets[static_cast<int32_t>(i)] = found->second;
    }
    consumer_->publish_offsets(offsets);
  }

  void inspect(Sink& sink) override {
    open(sink);
    int64_t unread = 0;
    for (int32_t partition = consumer_->partition_count(); partition-- > 0;) {
      const OffsetRange range = consumer_->range(partition);
      unread += std::max<int64_t>(0, range.end - stored(std::to_string(partition)).value_or(range.first));
    }
    sink.report({.messages = unread});
  }

 private:
  void open(Sink& sink) {
    sink_ = &sink;
    feed_ = &sink.table(topic_.name);
    consumer_ = open_consumer(topic_, !options_.period_column.empty());
    consumer_->partition_count();
  }

  std::optional<int64_t> stored(const std::string& part) const {
    const auto found = position().find(part);
    return found != position().end() ? std::optional(found->second) : std::nullopt;
  }

  const Position& position() const { return feed_->position().empty() ? start_ : feed_->position(); }

  // The end moves on, so whoever looked for it again would skip the messages in between.
  void keep_start() {
    for (const Partition& partition : partitions_) start_[partition.part] = partition.next;
    if (feed_->stored_schema() != nullptr) {
      rows_->declare();
    } else {
      sink_->note("There is no table to hold the position yet. Until a row comes, each run starts at the topic's end");
    }
  }

  void check_widening(const Field& column, const Type& wider) {
    // Only rows that are committed can be looked at.
    if (rows_->has_seen_long_integer()) {
      end_transaction();
      sink_->flush();
    }
    rules_->check_widening(column, wider);
  }

  std::span<const Message> screened(std::span<const Message> messages) {
    rules_->screen(messages);
    return messages;
  }

  void check_topic() {
    const int64_t id = consumer_->topic_id();
    if (id == 0) return;
    if (id != topic_id_.value_or(id) || id != stored(kTopicPart).value_or(id)) {
      fail(ErrorKind::kInvalid,
           "{} is not the topic that the table has read: it was made anew, or is in another cluster. Pass --resnapshot "
           "to replace the table's rows, or --position-name to add to them",
           topic_.shown);
    }
    if (!topic_id_) topic_id_ = moved_[kTopicPart] = id;
  }

  void add_partitions() {
    const bool is_first_read = partitions_.empty() && position().empty();
    for (int32_t count = consumer_->partition_count(); std::cmp_less(partitions_.size(), count);) {
      const auto number = static_cast<int32_t>(partitions_.size());
      const std::string part = std::to_string(number);
      const OffsetRange range = consumer_->range(number);
      const int64_t next = stored(part).value_or(!is_first_read ? 0 : starts_at_end_ ? range.end : range.first);
      if (next < range.first || next > range.end) {
        fail(ErrorKind::kInvalid,
             "The table has read partition {} of {} up to offset {}, but it now holds offsets {} to {}: {}. Pass "
             "--resnapshot to replace the table's rows with what the topic holds",
             number, topic_.shown, next, range.first, range.end,
             next < range.first ? "messages were purged unread" : "it has lost messages");
      }
      consumer_->start(number, next);
      partitions_.push_back({.part = part, .next = next, .goal = range.end});
    }
  }

  bool has_caught_up() const {
    return std::ranges::all_of(partitions_, [](const Partition& each) { return each.next >= each.goal; });
  }

  // False if the message belongs to a period after `limit`, and so stays.
  bool take(const Message& message, std::optional<int64_t> limit = INT64_MAX) {
    Partition& partition = partitions_[static_cast<size_t>(message.partition)];
    if (message.is_end) {
      // It passes the markers of transactions, and aborted messages.
      partition.next = std::max(partition.next, message.offset);
      partition.goal = 0;
      return true;
    }
    const std::optional<std::string> fault = read(message);
    if (fault) {
      end_transaction();
      sink_->reject({.place = format_text("partition {}, offset {}", message.partition, message.offset),
                     .offset = message.offset,
                     .reason = *fault,
                     .key = message.key,
                     .payload = message.value});
    } else {
      if (limit != INT64_MAX) partition.held_for = rows_->period();
      if (partition.held_for > limit) return false;
      sink_->set_time(rows_->time() ? *rows_->time() : now_micros());
      rows_->write();
    }
    partition.held_for.reset();
    partition.next = message.offset + 1;
    if (options_.keeps_history || limit != INT64_MAX) end_transaction();
    return true;
  }

  std::optional<std::string> read(const Message& message) {
    std::optional<std::string> fault = rules_->take_fault(message);
    if (!fault) fault = rows_->read(message);
    if (fault || !rows_->truncates() || partitions_.size() == 1) return fault;
    return "it truncates the table, but nothing tells which messages of the other partitions came before it";
  }

  // A period ends only once every partition has reached a later one, or its end.
  void take_by_periods() {
    period_ = std::max(period_, feed_->period());
    std::optional<int64_t> next_period;
    bool has_taken = false;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      Partition& partition = partitions_[i];
      if (partition.waiting.empty()) partition.waiting = screened(consumer_->read(static_cast<int32_t>(i), 0ms));
      while (!partition.waiting.empty() && partition.held_for <= period_ && take(partition.waiting.front(), period_)) {
        partition.waiting = partition.waiting.subspan(1);
        has_taken = true;
      }
      if (partition.held_for) next_period = std::min(next_period.value_or(INT64_MAX), *partition.held_for);
    }
    if (has_taken) return;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      Partition& partition = partitions_[i];
      const auto number = static_cast<int32_t>(i);
      if (partition.held_for || (next_period && partition.next >= consumer_->range(number).end)) continue;
      partition.waiting = screened(consumer_->read(number, kWait));
      return;
    }
    period_ = next_period;
  }

  void end_transaction() {
    for (Partition& partition : partitions_) {
      if (std::exchange(partition.reported, partition.next) != partition.next) moved_[partition.part] = partition.next;
    }
    // Else the purge of what held no row would look like a gap.
    if (!moved_.empty()) sink_->store_positions();
    sink_->boundary(std::exchange(moved_, {}));
  }

  void report_backlog() {
    int64_t unread = 0;
    for (size_t i = 0; i < partitions_.size(); ++i)
      unread += std::max<int64_t>(0, consumer_->known_end(static_cast<int32_t>(i)).value_or(0) - partitions_[i].next);
    sink_->report({.messages = unread});
  }

  const Lake& lake_;
  SourceOptions options_;
  Position& start_;
  MessageSettings settings_;
  bool starts_at_end_ = false;
  Topic topic_;

  Sink* sink_ = nullptr;
  TableFeed* feed_ = nullptr;
  std::unique_ptr<Consumer> consumer_;
  std::optional<TableRules> rules_;
  std::optional<MessageRows> rows_;
  std::optional<int64_t> topic_id_;
  std::vector<Partition> partitions_;
  Position moved_;  // since the last boundary
  std::optional<int64_t> period_;
};

}  // namespace

std::unique_ptr<Source> open_source(const Lake& lake, const SourceOptions& options, Position& start) {
  return std::make_unique<TopicSource>(lake, options, start);
}

}  // namespace lakelet::ingest::kafka
