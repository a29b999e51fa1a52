#include <map>
#include <mutex>

#include "catalog/names.h"
#include "engine/database_parts.h"
#include "model/format_text.h"
#include "model/text.h"
#include "server/api/routes.h"
#include "server/json.h"
#include "server/rows/grouped_writer.h"

namespace lakelet::server {
namespace {

constexpr Metric kWaiting{"lakelet_row_requests_waiting", "Row requests that wait for the next commit."};
constexpr size_t kMostIdleWriters = 256;
constexpr size_t kLongestKey = 255;

// One for each table. Thread-safe.
class Writers {
 public:
  explicit Writers(Service& service) : service_(service) {}

  std::shared_ptr<GroupedWriter> of(const TableName& table) {
    const std::scoped_lock lock(mutex_);
    Entry& entry = entries_[{table.space, table.name}];
    entry.last_use = ++uses_;
    if (entry.writer) return entry.writer;
    std::erase_if(entries_, [&](const auto& other) {
      return other.second.writer.use_count() == 1 && entries_.size() > kMostIdleWriters &&
             other.second.last_use + kMostIdleWriters < uses_;
    });
    return entry.writer = std::make_shared<GroupedWriter>(service_, table);
  }

  size_t waiting() {
    const std::scoped_lock lock(mutex_);
    size_t count = 0;
    for (const auto& [name, entry] : entries_) count += entry.writer->waiting();
    return count;
  }

 private:
  struct Entry {
    std::shared_ptr<GroupedWriter> writer;
    uint64_t last_use = 0;
  };

  Service& service_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
  uint64_t uses_ = 0;
};

bool is_valid(const TableName& table) { return is_valid_name(table.space) && is_valid_name(table.name); }

// A namespace of several levels has dots, and so may a table's name.
TableName split_name(Service& service, const Principal& principal, const std::string& name) {
  const auto split_at = [&](size_t dot) { return TableName{name.substr(0, dot), name.substr(dot + 1)}; };
  const size_t first = name.find('.');
  if (first == std::string::npos) return {kDefaultNamespace, name};
  if (first == name.rfind('.')) return split_at(first);
  const Lake lake = service.lake();
  for (size_t dot = first; dot != std::string::npos; dot = name.find('.', dot + 1)) {
    TableName table = split_at(dot);
    if (is_valid(table) && service.access().can_see(principal, table) && engine::catalog_of(lake).find(table))
      return table;
  }
  return split_at(first);
}

TableName table_of(Service& service, const Request& request, const Principal& principal) {
  TableName table = split_name(service, principal, request.parts.at("table"));
  // The engine reads some other names as a table's branch, whose policies would then not be looked up.
  if (!is_valid(table)) throw HttpError(404, "Name the table as NAMESPACE.TABLE.");
  return table;
}

RowsMode permitted_mode(AccessControl& access, const Request& request, const Principal& principal,
                        const TableName& table) {
  const std::optional<std::string> mode = request.option("mode");
  if (mode && mode != "append" && mode != "upsert") throw HttpError(400, "The mode must be append or upsert.");
  access.require(principal, Privilege::kInsert, table);
  if (!mode) return access.allows(principal, Privilege::kUpdate, table) ? RowsMode::kUpsertIfKeyed : RowsMode::kAppend;
  if (mode == "append") return RowsMode::kAppend;
  access.require(principal, Privilege::kUpdate, table);
  return RowsMode::kUpsert;
}

RowsReceipt write_rows(Service& service, Writers& writers, Request& request, const Principal& principal,
                       const TableName& table) {
  RowsRequest rows{.principal = principal, .mode = permitted_mode(service.access(), request, principal, table)};
  const std::string key = request.header("Idempotency-Key");
  if (key.size() > kLongestKey)
    throw HttpError(400, format_text("An Idempotency-Key has at most {} characters.", kLongestKey));
  rows.lines = request.body();
  for (std::string_view rest = rows.lines; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    check_nesting(line);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  if (!key.empty()) rows.keyed = KeyedRequest::of(principal.name, key, rows.lines);
  rows.is_restricted = service.access().is_restricted(principal, table);
  return writers.of(table)->write(rows);
}

}  // namespace

void add_rows_route(Service& service) {
  const auto writers = std::make_shared<Writers>(service);
  service.metrics().watch(kWaiting, [writers] { return static_cast<int64_t>(writers->waiting()); });
  service.route("POST", "/api/tables/{table}/rows", [&service, writers](Request& request, const Principal& principal) {
    const TableName table = table_of(service, request, principal);
    RowsReceipt receipt;
    service.audited(principal, "rows.write", table.to_string(),
                    [&] { receipt = write_rows(service, *writers, request, principal, table); });
    return Response{.body = format_text(R"({{"rows":{},"version":{},"repeated":{}}})", receipt.rows,
                                        receipt.version ? std::to_string(*receipt.version) : "null", receipt.is_repeat),
                    .is_routine = true};
  });
}

}  // namespace lakelet::server
