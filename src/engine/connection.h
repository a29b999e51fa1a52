#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lakelet/lakelet.h"

// What the public API sees of the engine. It needs none of DuckDB's headers.
namespace lakelet::engine {

class QueryRunner;
struct Outcome;

// See lakelet::Session.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual Result execute(std::string_view statement, const std::vector<Parameter>& parameters) = 0;
  virtual Result execute_named(std::string_view statement, const std::map<std::string, Parameter>& parameters,
                               const std::optional<ApplicationVersion>& application) = 0;
  // As one statement: outside BEGIN its edits are committed, and it is run again after a conflict.
  virtual Result execute(const std::function<Outcome(QueryRunner&)>& command) = 0;
  virtual void set_parameter(const std::string& name, Parameter value) = 0;
  virtual bool in_transaction() const = 0;
  virtual void interrupt() = 0;
  virtual std::optional<double> progress() const = 0;
};

std::shared_ptr<Database> open_database(const Options& options);
std::unique_ptr<Connection> connect(std::shared_ptr<Database> database);

}  // namespace lakelet::engine
