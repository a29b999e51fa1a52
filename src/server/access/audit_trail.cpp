#include "server/access/audit_trail.h"

#include <algorithm>
#include <array>

#include "format/utf8.h"
#include "model/format_text.h"
#include "server/access/records.h"
#include "server/access/secrets.h"

namespace lakelet::server {
namespace {

using engine::access::Report;

constexpr size_t kLongestText = 16 * 1024;
constexpr size_t kMostWaitingBytes = size_t{256} << 20;
constexpr size_t kRowsInAnInsert = 64;
constexpr const char* kColumns =
    "time_micros, user_name, client, action, object, statement, outcome, detail, duration_micros";
constexpr size_t kColumnCount = 9;

size_t bytes_of(const sql::Row& row) {
  size_t bytes = 0;
  for (const std::string& text : row) bytes += sizeof(std::string) + text.size();
  return bytes;
}

std::string insert_of(size_t rows) {
  std::string text = format_text("INSERT INTO lakelet_audit ({}) VALUES ", kColumns);
  for (size_t i = 0; i < rows * kColumnCount; ++i)
    text += format_text("{}${}", i == 0 ? "(" : i % kColumnCount == 0 ? "), (" : ", ", i + 1);
  return text + ")";
}

// SQLite keeps every statement that it has seen, so there are only two.
void insert(sql::Connection& connection, const std::vector<sql::Row>& rows) {
  static const std::string kOne = insert_of(1);
  static const std::string kMany = insert_of(kRowsInAnInsert);
  size_t next = 0;
  for (std::vector<std::string> values; next + kRowsInAnInsert <= rows.size(); values.clear()) {
    for (size_t i = 0; i < kRowsInAnInsert; ++i, ++next)
      values.insert(values.end(), rows[next].begin(), rows[next].end());
    connection.run(kMany, values);
  }
  for (; next < rows.size(); ++next) connection.run(kOne, rows[next]);
}

}  // namespace

// PostgreSQL would refuse the whole batch for one text that is not UTF-8, or has a NUL.
std::string AuditTrail::storable(std::string_view text) const {
  std::string result = without_tokens(text.substr(0, 2 * kLongestText), admin_token_);
  if (result.size() > kLongestText) {
    size_t end = kLongestText;
    while (end > 0 && (result[end] & 0xC0) == 0x80) --end;
    result.replace(end, std::string::npos, "...");
  }
  const bool is_valid = is_utf8(result);
  std::ranges::replace_if(result, [&](char c) { return c == '\0' || (!is_valid && (c & 0x80) != 0); }, '?');
  return result;
}

void AuditTrail::record(const Principal& principal, AuditEvent event, std::string_view statement) {
  constexpr std::array kOutcomes{"done", "failed", "refused"};
  // The lines after the first quote the statement.
  event.detail.resize(std::min(event.detail.size(), event.detail.find('\n')));
  const std::string text = without_passwords(statement.substr(0, 2 * kLongestText), event.detail);
  sql::Row row{std::to_string(now_in_micros()),
               storable(principal.name),
               storable(principal.client),
               storable(event.action),
               storable(event.object),
               storable(text),
               kOutcomes.at(static_cast<size_t>(event.outcome)),
               storable(event.detail),
               std::to_string(event.duration.count())};
  const std::scoped_lock lock(mutex_);
  if (waiting_bytes_ > kMostWaitingBytes) {
    ++lost_;
    return;
  }
  waiting_bytes_ += bytes_of(row);
  waiting_.push_back(std::move(row));
}

void AuditTrail::flush() {
  const std::scoped_lock flushing(flushing_);
  std::vector<sql::Row> rows;
  std::unique_lock lock(mutex_);
  rows.swap(waiting_);
  const size_t bytes = waiting_bytes_;
  if (const int64_t lost = std::exchange(lost_, 0); lost > 0) {
    rows.push_back({std::to_string(now_in_micros()), "", "", "audit.lost", "", "", "failed",
                    format_text("{} events were lost while the store took none", lost), "0"});
  }
  lock.unlock();
  if (rows.empty()) return;
  try {
    database_->write(sql::Access::kRows, [&](sql::Connection& connection) {
      insert(connection, rows);
      return true;
    });
  } catch (const Error&) {
    lock.lock();
    std::ranges::move(waiting_, std::back_inserter(rows));
    waiting_ = std::move(rows);
    throw;
  }
  lock.lock();
  waiting_bytes_ -= bytes;
}

Report AuditTrail::report() {
  using Type = Report::Type;
  const auto open = [this]() -> Report::Reader {
    flush();
    return [database = database_, before = std::to_string(INT64_MAX)]() mutable {
      static const std::string kPage =
          format_text("SELECT id, {} FROM lakelet_audit WHERE id < $1 ORDER BY id DESC LIMIT 2048", kColumns);
      std::vector<sql::Row> rows;
      database->read([&](sql::Connection& connection) { rows = connection.run(kPage, {before}).rows; });
      if (!rows.empty()) before = rows.back()[0];
      return rows;
    };
  };
  return {.columns = {{"id", Type::kInteger},
                      {"timestamp", Type::kTime},
                      {"user_name", Type::kText},
                      {"client", Type::kText},
                      {"action", Type::kText},
                      {"object", Type::kText},
                      {"statement", Type::kText},
                      {"outcome", Type::kText},
                      {"detail", Type::kText},
                      {"duration_micros", Type::kInteger}},
          .open = open};
}

}  // namespace lakelet::server
