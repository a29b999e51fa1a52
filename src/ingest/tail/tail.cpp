#include "ingest/tail/tail.h"

#include <algorithm>

#include "engine/changes/follower.h"
#include "ingest/tail/consumer_file.h"
#include "model/error.h"
#include "model/json_string.h"

namespace lakelet::ingest {
namespace {

using engine::Follower;

// Some columns of a row as a JSON object.
class ObjectText {
 public:
  void add(const std::string& name, size_t column) {
    std::string label = members_.empty() ? "{" : ",";
    append_json_string(label, name);
    members_.emplace_back(label + ':', column);
  }
  bool empty() const { return members_.empty(); }

  std::string_view of(const TextBatch& rows, size_t row) {
    text_.clear();
    for (const auto& [label, column] : members_) text_.append(label).append(rows.columns[column][row].value_or("null"));
    return text_ += '}';
  }

 private:
  std::vector<std::pair<std::string, size_t>> members_;
  std::string text_;
};

// Gives how many of the batch's commits it has written whole.
size_t write_batch(Follower::Batch& batch, const std::string& table, const TailOptions& options, ChangeOutput& output) {
  const std::vector<Column>& columns = batch.rows.columns();
  ObjectText change;
  ObjectText key;
  for (size_t i = 0; i < columns.size(); ++i) {
    change.add(columns[i].name, i);
    if (std::ranges::count(batch.key, columns[i].name) > 0) key.add(columns[i].name, i);
  }
  // Without a key, any two changes may depend on their order.
  std::string table_key;
  append_json_string(table_key, table);

  size_t commit = 0;
  std::string version;
  for (TextBatch rows; !output.is_closed() && batch.rows.next(TextStyle::kJson, rows);) {
    const auto& versions = rows.columns.at(columns.size() - 2);
    for (size_t row = 0; row < rows.rows; ++row) {
      if (versions[row] != version) {
        version = versions[row].value();
        while (std::to_string(static_cast<int64_t>(batch.commits.at(commit).position.version)) != version) ++commit;
        if (options.is_stopping()) return commit;
      }
      output.write(key.empty() ? table_key : key.of(rows, row), change.of(rows, row));
    }
  }
  return batch.commits.size();
}

// Gives the position at which --from lies, if it counts and that can be told.
std::optional<FeedPosition> start(Follower& follower, std::optional<ConsumerFile>& consumer,
                                  const TailOptions& options) {
  if (consumer && options.resets) consumer->remove();
  if (const std::optional<FeedPosition> position = consumer ? consumer->position() : std::nullopt) {
    follower.start_after(*position);
    if (options.from)
      options.note(format_text("Consumer {} resumes where it stopped, and not at --from.", *options.consumer));
  } else if (options.from) {
    return follower.start_at(*options.from);
  } else {
    const FeedPosition last = follower.start_after_last_commit();
    if (consumer) consumer->save(last);
    options.note(
        format_text("Following {} from its next commit. --from 0 gives all of its changes.", follower.label()));
  }
  return std::nullopt;
}

}  // namespace

void tail(Session& session, const TailOptions& options, ChangeOutput& output) {
  Follower follower(session.connection(), options.table);
  std::optional<ConsumerFile> consumer;
  if (options.consumer) consumer.emplace(follower.store(), follower.location(), *options.consumer);
  std::optional<FeedPosition> unsaved = start(follower, consumer, options);
  while (!options.is_stopping()) {
    std::optional<Follower::Batch> batch = follower.next();
    // Not sooner, so that a start that cannot be read leaves no position.
    if (consumer && unsaved) consumer->save(*unsaved);
    unsaved.reset();
    if (batch) {
      const size_t whole = write_batch(*batch, follower.label(), options, output);
      if (!output.flush()) return;
      if (consumer && whole > 0) consumer->save(batch->commits[whole - 1].position);
      if (!batch->is_last) continue;
    }
    if (options.once) return;
    if (!batch) options.wait();
  }
}

}  // namespace lakelet::ingest
