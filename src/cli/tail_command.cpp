#include "cli/tail_command.h"

#include <unistd.h>

#include "cli/interval.h"
#include "cli/lake_flags.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "ingest/address.h"
#include "ingest/kafka/client.h"
#include "ingest/tail/tail.h"
#include "model/error.h"

namespace lakelet::cli {
namespace {

constexpr std::string_view kExamples =
    R"text(Each change is one JSON object: the row, _change_type, _commit_version and
_commit_timestamp. Without --from it starts with the table's next commit.
A consumer gets each change at least once, and exactly once unless it crashes.

Examples:
  lakelet tail sales.orders
  lakelet tail orders --from 0 --once
  lakelet tail orders --from 12 --consumer audit --into kafka://broker:9092/orders

Exit status:
  0  caught up with --once, stopped by a signal, or the reader has gone
  1  failed, as when the next changes have been vacuumed
  2  usage
  3  another process runs as the same consumer)text";

constexpr std::chrono::milliseconds kUsualInterval{200};

class JsonLines final : public ingest::ChangeOutput {
 public:
  JsonLines() { output_.outlast_stop(); }

  void write(std::string_view /*key*/, std::string_view change) override {
    line_.assign(change) += '\n';
    output_.write(line_);
  }
  bool flush() override {
    output_.flush();
    // A file must hold the lines before a position says so. It fails harmlessly on a pipe.
    fdatasync(STDOUT_FILENO);
    return !is_closed();
  }
  bool is_closed() const override { return output_.is_closed(); }

 private:
  Output output_{STDOUT_FILENO};
  std::string line_;
};

class KafkaTopic final : public ingest::ChangeOutput {
 public:
  explicit KafkaTopic(const ingest::Address& address)
      : producer_(ingest::kafka::open_producer(ingest::kafka::topic_at(address))) {}

  void write(std::string_view key, std::string_view change) override { producer_->send(key, change); }
  bool flush() override {
    producer_->flush();
    return true;
  }

 private:
  std::unique_ptr<ingest::kafka::Producer> producer_;
};

std::optional<std::string> value_of(const Arguments& arguments, std::string_view flag) {
  const auto found = arguments.find(flag);
  return found == arguments.end() ? std::nullopt : std::optional(found->second);
}

std::optional<ingest::Address> topic_of(const Arguments& arguments) {
  std::vector<std::string> settings;
  for (auto [option, end] = arguments.equal_range("--option"); option != end; ++option)
    settings.push_back(option->second);
  const std::optional<std::string> into = value_of(arguments, "--into");
  if (!into && !settings.empty()) throw UsageError("--option needs --into");
  if (into && !into->starts_with("kafka://")) throw UsageError("--into needs kafka://host:port/topic");
  return into ? std::optional(ingest::parse_address(*into, settings)) : std::nullopt;
}

ExitStatus run_tail(const Arguments& arguments) {
  if (!arguments.contains("TABLE")) throw UsageError("tail needs a TABLE");
  if (arguments.contains("--reset") && !arguments.contains("--consumer")) throw UsageError("--reset needs --consumer");
  const std::optional<std::string> pause = value_of(arguments, "--interval");
  const std::chrono::milliseconds interval = pause ? parse_interval(*pause) : kUsualInterval;
  const ingest::TailOptions options{.table = arguments.find("TABLE")->second,
                                    .from = value_of(arguments, "--from"),
                                    .consumer = value_of(arguments, "--consumer"),
                                    .resets = arguments.contains("--reset"),
                                    .once = arguments.contains("--once"),
                                    .is_stopping = is_stop_requested,
                                    .wait = [&] { wait_unless_stopped(interval); },
                                    .note = report};
  const std::optional<ingest::Address> topic = topic_of(arguments);
  catch_stop_signals();
  const Lake lake(lake_options(arguments));
  Session session = lake.connect();
  try {
    const auto output = topic ? std::unique_ptr<ingest::ChangeOutput>(std::make_unique<KafkaTopic>(*topic))
                              : std::make_unique<JsonLines>();
    ingest::tail(session, options, *output);
  } catch (const Error& error) {
    throw Error(error.kind(), topic ? ingest::without_secrets(error.what(), *topic) : error.what());
  }
  return ExitStatus::kDone;
}

}  // namespace

Command tail_command() {
  std::vector<Flag> flags = lake_flags();
  flags.push_back({"--from", "V", "The first commit: a version, a time or a tag, or 0 for the table's creation"});
  flags.push_back({"--consumer", "NAME", "Keep the position under this name, and resume from it"});
  flags.push_back({"--reset", "", "Forget the consumer's position first"});
  flags.push_back({"--into", "URI", "Send the changes to kafka://host:port/topic, and not to standard output"});
  flags.push_back({"--option", "NAME=VALUE", "A setting of the Kafka client", true});
  flags.push_back({"--once", "", "Catch up, and exit"});
  flags.push_back({"--interval", "TIME", "The wait between looks at the table, such as 0.2s (the default) or 5m"});
  flags.push_back({"TABLE", "NAME", "The table, by name or location"});
  return {.name = "tail",
          .summary = "Follow a table's changes as JSON Lines, or into a Kafka topic",
          .examples = std::string(kExamples),
          .flags = std::move(flags),
          .run = run_tail};
}

}  // namespace lakelet::cli
