#include "ingest/replication/database_source.h"

#include <algorithm>
#include <limits>
#include <thread>

#include "model/error.h"
#include "model/text.h"

namespace lakelet::ingest {
namespace {

using namespace std::chrono_literals;

constexpr const char* kOrigin = "origin";

int64_t part_of(const Position& position, const char* name) {
  const auto found = position.find(name);
  return found == position.end() ? 0 : found->second;
}

const SourceTable* find_table(const SourceTables& tables, const TableName& name) {
  for (const auto& table : tables) {
    if (table->name == name) return table.get();
  }
  return nullptr;
}

}  // namespace

DatabaseSource::DatabaseSource(std::string scheme, SourceOptions options, Selection selection)
    : scheme_(std::move(scheme)), options_(std::move(options)), selection_(std::move(selection)) {
  if (options_.address.path.empty()) {
    fail(ErrorKind::kInvalid, "{} names no database. Write {}://user@host:port/database?table=name",
         options_.address.shown, scheme_);
  }
  if (!options_.key.empty() && !selection_.is_one_table()) {
    fail(ErrorKind::kInvalid, "--key is for one table. Name it with ?table=, or let each table have its own key");
  }
}

std::string DatabaseSource::identity() const {
  const std::string database = scheme_ + "/" + options_.address.path;
  return selection_.is_one_table() ? database + "/" + selection_.named().front().text() : database;
}

std::function<void()> DatabaseSource::while_waiting() {
  return [this] {
    if (sink_ != nullptr) sink_->poll();
  };
}

void DatabaseSource::run(Sink& sink) {
  sink_ = &sink;
  connect();
  if (!options_.snapshot_only) check_log();
  while (true) {
    match_tables();
    if (!copy_stale_tables()) continue;
    if (options_.snapshot_only || (options_.once && followed_.empty())) return;
    if (followed_.empty()) {
      for (; !must_pause(); std::this_thread::sleep_for(50ms)) sink.poll();
      continue;
    }
    int64_t least = std::numeric_limits<int64_t>::max();
    for (const auto& [name, table] : followed_) least = std::min(least, table.position);
    if (follow(std::max(least, passed_))) return;
    sink.flush();
  }
}

void DatabaseSource::inspect(Sink& sink) {
  connect();
  int64_t least = 0;
  for (const auto& table : describe()) {
    const int64_t position = part_of(sink.table(selection_.lake_name(table->name)).position(), kLog);
    if (position != 0 && (least == 0 || position < least)) least = position;
  }
  sink.report(backlog(least));
}

// A table that cannot be followed stops the pipeline, unless it has appeared since the start: it may be in the middle
// of a migration that has yet to give it a key.
SourceTables DatabaseSource::usable_tables() {
  SourceTables described = describe();
  for (const TableName& name : selection_.named()) {
    if (find_table(described, name) != nullptr) continue;
    fail(ErrorKind::kNotFound, "{} has no table {} that this user can see. Names are matched exactly, in their case",
         options_.address.shown, name.text());
  }
  SourceTables usable;
  std::vector<std::string> obstacles;
  std::map<std::string, std::string> taken;
  for (const auto& table : described) {
    const std::string name = selection_.lake_name(table->name);
    if (const auto [other, is_new] = taken.emplace(to_lower(name), table->name.text()); !is_new) {
      fail(ErrorKind::kInvalid, "{} and {} would both become the table {}. Leave one out with skip= in the address",
           other->second, table->name.text(), name);
    }
    if (table->obstacle.empty() || options_.snapshot_only) {
      for (SourceColumn& column : table->columns) column.is_excluded = options_.excludes(name, column.name);
      if (!options_.key.empty()) table->key = options_.key;
      table->definition += "|" + join(options_.excluded, ",") + "|" + selection_.columns_text();
      usable.push_back(table);
      continue;
    }
    abandon(*table);
    const std::string text = format_text("Cannot follow {}: {}", table->name.text(), table->obstacle);
    if (!has_started_ || followed_.contains(name)) {
      obstacles.push_back(text);
    } else if (left_out_.insert(name).second) {
      sink_->note(text);
    }
  }
  if (!obstacles.empty()) {
    fail(ErrorKind::kInvalid, "{}{}", join(obstacles, "\n"),
         selection_.named().empty() ? "\nTo leave tables out, add skip=a,b to the address" : "");
  }
  return usable;
}

void DatabaseSource::match_tables() {
  SourceTables tables = usable_tables();
  std::set<std::string> names;
  for (const auto& table : tables) {
    const std::string name = selection_.lake_name(table->name);
    names.insert(name);
    const auto [entry, is_new] = followed_.try_emplace(name, sink_->table(name));
    FollowedTable& followed = entry->second;
    followed.describe_as(table);
    if (!is_new) continue;
    if (!options_.snapshot_only && gone_.erase(name) == 0) followed.stored = followed.feed().position();
    followed.position = part_of(followed.stored, kLog);
    followed.is_stale = followed.position == 0;
    if (followed.position != 0 && part_of(followed.stored, kOrigin) != origin()) fail_as_lost(followed);
  }
  std::erase_if(followed_, [&](const auto& entry) {
    if (names.contains(entry.first)) return false;
    gone_.insert(entry.first);
    sink_->note(format_text("{} is gone from the source. {} keeps its rows", entry.second.table().name.text(),
                            entry.second.feed().name()));
    return true;
  });
  if (!options_.snapshot_only && subscribe(tables)) tables = usable_tables();
  has_started_ = true;
  is_unsettled_ = false;
  for (const auto& table : tables) {
    if (const auto found = followed_.find(selection_.lake_name(table->name)); found != followed_.end()) {
      review(found->second, table);
    }
  }
  // Added columns are committed even if no row follows.
  sink_->boundary({});
}

void DatabaseSource::review(FollowedTable& followed, const std::shared_ptr<SourceTable>& table) {
  followed.describe_as(table);
  if (!followed.is_stale && followed.is_continued()) {
    followed.declare();
  } else {
    followed.is_stale = true;
  }
}

void DatabaseSource::review() {
  const Clock::time_point start = Clock::now();
  const SourceTables tables = usable_tables();
  // Reading the catalog of a large database should take a small share of the time.
  next_review_ = Clock::now() + std::clamp<Clock::duration>(20 * (Clock::now() - start), 2s, 60s);
  is_unsettled_ |= tables.size() != followed_.size();
  for (const auto& table : tables) {
    const auto found = followed_.find(selection_.lake_name(table->name));
    if (found != followed_.end()) review(found->second, table);
    is_unsettled_ |= found == followed_.end() || found->second.is_stale;
  }
}

bool DatabaseSource::must_pause() {
  const Clock::time_point now = Clock::now();
  if (now >= next_report_) {
    next_report_ = now + 1s;
    sink_->report(backlog(passed_));
  }
  if (now >= next_review_) {
    review();
    sink_->boundary({});
  }
  return is_unsettled_;
}

void DatabaseSource::pass(int64_t position) {
  if (position <= passed_) return;
  passed_ = position;
  sink_->boundary({{kLog, position}});
}

// False if some are left.
bool DatabaseSource::copy_stale_tables() {
  while (true) {
    std::vector<FollowedTable*> stale;
    for (auto& [name, followed] : followed_) {
      if (followed.is_stale) stale.push_back(&followed);
    }
    if (stale.empty()) return true;

    const int64_t position = begin_snapshot(stale);
    const SourceTables tables = usable_tables();
    for (FollowedTable* followed : stale) {
      const SourceTable* now = find_table(tables, followed->table().name);
      if (now == nullptr || now->marks() != followed->table().marks()) {
        end_snapshot();
        return false;
      }
    }
    for (FollowedTable* followed : stale) {
      const SourceTable& table = followed->table();
      followed->declare();
      sink_->note(followed->position == 0 ? format_text("Copying {}", table.name.text())
                                          : format_text("Copying {} again, since it was altered", table.name.text()));
      followed->feed().begin_copy();
      copy_rows(*followed);
      followed->stored = table.marks();
      followed->stored[kLog] = position;
      followed->stored[kOrigin] = options_.snapshot_only ? 0 : origin();
      followed->feed().end_copy(followed->stored);
      followed->position = position;
      followed->is_stale = false;
    }
    end_snapshot();
  }
}

}  // namespace lakelet::ingest
