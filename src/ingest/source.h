#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/change_batch.h"
#include "ingest/source_options.h"

namespace lakelet {
class Session;
}

// Between a source and its pipeline. The source reads and decodes on one thread, on which every call here is made but
// a Load's, while the pipeline commits on another.
//
// A source throws kUnavailable for what may pass. The pipeline then drops it and all that is not committed, waits, and
// opens a new one, as it does after a conflict. Any other error stops the pipeline, once it has committed up to the
// last boundary. A source lets through whatever the pipeline throws, kCancelled among it.
namespace lakelet::ingest {

// How far a source has been read, in named parts such as "lsn", or one for each partition. A part only rises, except
// through end_copy(), so a file's number and an offset in it make one part. A constant part can hold a server's id.
using Position = std::map<std::string, int64_t>;

struct Shape {
  Schema schema{};  // only names and types count
  std::vector<std::string> key{};
  // A column that the table has and this lacks was dropped or renamed, which is an error. Otherwise it is NULL.
  bool has_every_column = true;
  // By name, as text: what the rows so far hold in a column, should the table lack it. Otherwise they hold NULL.
  std::map<std::string, std::string> earlier_values{};
  // Anything short that the source wants back from stored_memo(). It is a property of the table, so it is no secret.
  std::string memo{};

  bool operator==(const Shape&) const = default;
};

// The table that a Load writes.
struct LoadTarget {
  std::string table{};  // as SQL spells it; it may not exist yet
  std::string format{};
  std::vector<std::string> key{};  // if there is one, rows are upserted
  std::vector<std::string> excluded{};
  std::vector<std::string> partition_by{};
  std::map<std::string, std::string> properties{};
};

// Rows that SQL reads, in place of a ChangeBatch's. Its functions run on the pipeline's thread, inside BEGIN, and must
// stay callable after the source is gone.
struct Load {
  int64_t id = 0;  // above 0; see TableFeed::unfinished_load()
  // Creates or evolves the table, writes the rows, and counts them.
  std::function<int64_t(Session&, const LoadTarget&)> write{};
  // Called instead under --scd2 and --snapshot-by: creates the temporary table of this name, with the rows in order.
  std::function<void(Session&, const std::string& name)> stage{};
  // Optional. Follows either, in the transaction that stores the position, when the table exists.
  std::function<void(Session&, const LoadTarget&)> before_commit{};
};

// The way into one table.
class TableFeed {
 public:
  virtual ~TableFeed() = default;

  // What the table held when it was opened, or what end_copy() gave it. Empty if it has had nothing from this source.
  // Tables commit one by one, so the source starts at the least of theirs and gives none what it already has. A table
  // without new rows keeps its position, which may thus be behind what was acknowledged.
  virtual const Position& position() const = 0;
  // The table's columns when it was opened, or nullptr if there was no table.
  virtual const Schema* stored_schema() const = 0;
  virtual const std::string& stored_memo() const = 0;
  virtual const std::vector<std::string>& stored_key() const = 0;
  // As SQL spells it.
  virtual const std::string& name() const = 0;

  // Before the first row, and between rows whenever the shape may have changed; an equal one costs little. The table is
  // created, even for no rows, or gets new and wider columns. Throws, by name, for a dropped or renamed column.
  virtual void declare(const Shape& shape) = 0;
  // Has the declared columns. Ask again for each row.
  virtual ChangeBatch& batch() = 0;
  // `bytes` is about the size of the row's text. This may wait for the pipeline: a transaction or a copy can have any
  // size, since its parts are written as they come and committed together.
  virtual void end_row(RowKind kind, size_t bytes) = 0;
  virtual void truncate() = 0;

  // The kUpsert rows between these replace the table's, in one commit of this table alone. Call them between
  // transactions, after declare(), for one table at a time. end_copy() returns once that is committed.
  virtual void begin_copy() = 0;
  virtual void end_copy(const Position& position) = 0;

  // Commits the load with the position, and returns afterwards. It needs no declare() and no boundary.
  virtual void load(const Load& load, const Position& position) = 0;
  // Under --snapshot-by a load takes a commit for each day. This is the id of one that was cut short, or 0. It must be
  // given again first, with the same rows.
  virtual int64_t unfinished_load() const = 0;
  // The day, or other period, of --snapshot-by that the table is in, and that of a value of its column. A source of
  // several ordered parts uses them to hold back those that are ahead.
  virtual std::optional<int64_t> period() const = 0;
  virtual std::optional<int64_t> period_of(const Scalar& value, const Type& type) const = 0;
};

// A message that cannot become a row.
struct Malformed {
  std::string place{};  // in words, such as "partition 0, offset 7"; the same each time that it is read
  int64_t offset = 0;
  std::string reason{};
  std::optional<std::string_view> key{};
  std::optional<std::string_view> payload{};
};

// What is unknown is absent.
struct Backlog {
  std::optional<int64_t> messages{};        // or files, not read yet
  std::optional<int64_t> bytes{};           // of log, not read yet
  std::optional<int64_t> retained_bytes{};  // of log that the source keeps for this pipeline
};

class Sink {
 public:
  virtual ~Sink() = default;

  // The same feed for the same name, which lasts as long as the source. `name` is the source's own for the table,
  // without a schema; if the source has several, it is also the name in the namespace of --into.
  virtual TableFeed& table(const std::string& name) = 0;

  // When the rows that follow changed at the source, in microseconds from 1970, for the lag and --scd2. Else it is now.
  virtual void set_time(int64_t micros) = 0;
  // Ends a source transaction, or passes log that held nothing for these tables. Commits end only here. `position`
  // needs only the parts that moved.
  virtual void boundary(const Position& position) = 0;
  // Makes the next commit store the position in tables without new rows too, as before an old log file may be purged.
  virtual void store_positions() = 0;
  // Call it at least every 50 ms while waiting, anywhere between rows. It starts a commit that is due, acknowledges,
  // and throws kCancelled when the pipeline is to stop. boundary() does the same.
  virtual void poll() = 0;
  // Commits up to the last boundary, waits, and acknowledges.
  virtual void flush() = 0;
  // Sets the message aside in the dead-letter table, or throws if there is none.
  virtual void reject(const Malformed& message) = 0;

  virtual void report(const Backlog& backlog) = 0;
  // A line for the user.
  virtual void note(const std::string& text) = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // Names the positions in the tables, so it is the same in every run, and holds no secret and no host, which may move:
  // "kafka/orders", "postgresql/shop".
  virtual std::string identity() const = 0;
  // Then --into names a namespace.
  virtual bool has_several_tables() const { return false; }

  // Connects, checks the settings, and feeds the sink from the tables' positions. It returns only under `once`, after
  // the boundary that was the source's end at its start, or under `snapshot_only`. The pipeline then flushes.
  virtual void run(Sink& sink) = 0;
  // Every table has committed all up to this boundary. Called from within the sink's methods, and after run().
  virtual void acknowledge(const Position& /*position*/) {}
  // Called about every 100 ms while one of the sink's methods waits for a commit.
  virtual void keep_alive() {}

  // For --status, in place of run(): opens the tables, reports the backlog, and changes nothing.
  virtual void inspect(Sink& sink) = 0;
  // For --drop, in place of run(): removes what the source keeps for this pipeline, and says what that was.
  virtual std::string drop() { return "The source keeps nothing for this pipeline"; }
};

}  // namespace lakelet::ingest
