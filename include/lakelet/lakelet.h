#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lakelet/effect.h"
#include "lakelet/error.h"
#include "lakelet/options.h"
#include "lakelet/sql_dialect.h"
#include "lakelet/writing.h"

struct ArrowArray;
struct ArrowSchema;

// Lakelet's C++ API. Everything here reports a failure by throwing lakelet::Error.
namespace lakelet {

namespace engine {
class Database;
class Connection;
class Rows;
}  // namespace engine

std::string_view version();

// A value of any SQL type, as the text that CAST turns into it.
struct TypedText {
  std::string type;  // such as "DECIMAL(10,2)" or "DATE[]"
  std::string text;
};

// The value of a `?` or `$1` in a statement.
using Parameter = std::variant<std::monostate, bool, int64_t, double, std::string, TypedText>;

struct Column {
  std::string name;
  std::string type;  // as SQL spells it
  bool is_numeric = false;
};

enum class TextStyle {
  kPlain,  // as a cast to VARCHAR gives it
  kJson,   // a JSON value, with numbers as numbers
};

// Some rows as text. It is valid until the next call on its Result.
struct TextBatch {
  size_t rows = 0;
  std::vector<std::vector<std::optional<std::string_view>>> columns{};  // nullopt for NULL
};

// The outcome of one statement. A query's rows stream, so reading them can still fail, and they can be read only until
// the session's next statement, unless they are kept.
class Result {
 public:
  Result(std::unique_ptr<engine::Rows> rows, std::optional<Effect> effect, bool is_plan);
  Result(Result&&) noexcept;
  Result& operator=(Result&&) noexcept;
  ~Result();

  bool has_rows() const;
  // EXPLAIN: the last column holds text to be shown as it is.
  bool is_plan() const;
  const std::vector<Column>& columns() const;
  const std::optional<Effect>& effect() const;

  // False at the end.
  bool next(TextStyle style, TextBatch& batch);
  // The next rows as an Arrow struct array of the type that export_schema() gives. The caller releases both.
  bool next(ArrowArray* batch);
  void export_schema(ArrowSchema* schema);
  // Runs the query to its end, so that the unread rows outlast later statements. They spill beyond the memory limit. A
  // failure waits until the rows before it have been read.
  void keep();
  // Moves the rows into an Arrow C stream, which the caller releases.
  void export_to(ArrowArrayStream* stream);

 private:
  std::unique_ptr<engine::Rows> rows_;
  std::optional<Effect> effect_;
  bool is_plan_;
};

// One user's connection, with its own settings and transaction. Only interrupt() and progress() are thread-safe.
// Destroying it rolls an open transaction back.
class Session {
 public:
  explicit Session(std::unique_ptr<engine::Connection> connection);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Runs one statement.
  Result execute(std::string_view statement, const std::vector<Parameter>& parameters = {});
  // The same, with values for `$name` and `:name`, or for `?` under "1", "2" and so on.
  Result execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                       const std::optional<ApplicationVersion>& application = {});
  // Gives `$name` and `:name` a value in every later statement.
  void set_parameter(const std::string& name, Parameter value);
  bool in_transaction() const;
  // Takes the present settings and namespace of another session of the lake, and shares its temporary objects from now
  // on. Neither may be in a transaction, and the open result of each ends.
  void follow(Session& leader);

  // Makes the rows a temporary view of this session's, in place of any other of that name.
  void register_arrow(const std::string& name, ArrowSource rows);
  void unregister(const std::string& name);
  // One statement, which creates the table if there is none. `table` is a name as SQL spells it. Columns go by name.
  Effect write(std::string_view table, ArrowSource rows, const WriteOptions& options = {});

  // Makes the running statement throw kCancelled, unless it has already committed.
  void interrupt();
  // From 0 to 1, or nullopt if the running statement cannot tell.
  std::optional<double> progress() const;

  // For Lakelet's own layers.
  engine::Connection& connection() const { return *connection_; }

 private:
  std::unique_ptr<engine::Connection> connection_;
};

// An open lake. Thread-safe; its sessions keep it alive.
class Lake {
 public:
  explicit Lake(const Options& options);

  Session connect() const;

  // For Lakelet's own layers.
  const std::shared_ptr<engine::Database>& database() const { return database_; }

 private:
  std::shared_ptr<engine::Database> database_;
};

struct ScriptStatement {
  std::string_view text;
  size_t line = 1;
  bool is_terminated = false;  // false for a last statement without its semicolon
};

// The statements of a script, as views into it.
std::vector<ScriptStatement> split_script(std::string_view script);
std::vector<ScriptStatement> split_script(std::string_view script, SqlDialect dialect);

}  // namespace lakelet
