#include "format/formats.h"

#include <algorithm>
#include <array>

#include "format/delta/delta_format.h"
#include "format/delta/face/face.h"
#include "format/hudi/hudi_format.h"
#include "format/iceberg/iceberg_format.h"
#include "format/precedence.h"
#include "format/relocated.h"
#include "model/error.h"
#include "model/text.h"
#include "storage/confined_store.h"
#include "storage/remote/overlapped.h"

namespace lakelet {
namespace {

constexpr size_t kMostOpenTables = 512;  // one that was detected counts twice

// In the order in which they are tried on a location. The first is the default.
std::array<const TableFormat*, 3> known_formats() {
  return {&delta::delta_format(), &iceberg::iceberg_format(), &hudi::hudi_format()};
}

// A folder may hold a table and its face. Without a format, the key is of the one that was detected.
std::string key_of(const std::string& location, std::string_view format = {}) {
  return location + '\0' + std::string(format);
}

// A face names its source, which comes first. A remote store is asked about the first `likely` formats at once.
const TableFormat* recognize(std::span<const TableFormat* const> formats, size_t likely, const Services& services,
                             const std::string& location) {
  const auto may_hold_face = [&] { return delta::may_hold_face(*services.store, location); };
  std::vector<std::future<bool>> answers;
  std::future<bool> face;
  const auto ask = [&](const TableFormat* format) {
    answers.push_back(overlapped(location, [&, format] { return format->recognizes(services, location); }));
    if (format == &delta::delta_format()) face = overlapped(location, may_hold_face);
  };
  const TableFormat* found = nullptr;
  for (size_t i = 0; i < formats.size(); ++i) {
    while (answers.size() < std::max(likely, i + 1)) ask(formats[answers.size()]);
    if (!answers[i].get()) continue;
    found = formats[i];
    if (found != &delta::delta_format() || !face.get()) break;
  }
  return found;
}

const TableFormat& find_format(std::string_view name) {
  std::vector<std::string> names;
  for (const TableFormat* format : known_formats()) {
    if (equals_ignoring_case(format->name(), name)) return *format;
    names.emplace_back(format->name());
  }
  fail(ErrorKind::kUnsupported, "The table format '{}' is not supported. Use {}.", name, join(names, " or "));
}

}  // namespace

Formats::Formats(Services services) : services_(std::move(services)) {}

std::string_view Formats::default_format() { return known_formats().front()->name(); }

std::shared_ptr<TableLog> Formats::detect(const std::string& location) {
  // Ruling a format out takes a listing, so the one that was found here before is asked first.
  auto formats = known_formats();
  size_t likely = formats.size();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = open_tables_.find(key_of(location)); known != open_tables_.end()) {
      std::iter_swap(formats.begin(), std::ranges::find(formats, known->second.log->format_name(), &TableFormat::name));
      likely = 1;
    }
  }
  const TableFormat* format = recognize(formats, likely, services_, location);
  if (format == nullptr) return nullptr;
  std::shared_ptr<TableLog> log = open(location, format->name());
  const std::scoped_lock lock(mutex_);
  open_tables_[key_of(location)] = {log, ++uses_};
  return log;
}

std::shared_ptr<TableLog> Formats::open(const std::string& location, std::string_view format) {
  const TableFormat& wanted = find_format(format);
  const std::scoped_lock lock(mutex_);
  OpenTable& table = open_tables_[key_of(location, wanted.name())];
  table.last_use = ++uses_;
  if (!table.log) {
    Services own = services_;
    own.store = confined_to(own.store, [location] { return location; });
    table.log = wanted.open(own, location);
  }
  std::shared_ptr<TableLog> log = table.log;
  while (open_tables_.size() > kMostOpenTables) {
    open_tables_.erase(
        std::ranges::min_element(open_tables_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }
  return log;
}

void Formats::forget(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  open_tables_.erase(key_of(location));
  for (const TableFormat* format : known_formats()) open_tables_.erase(key_of(location, format->name()));
}

bool may_hold_format_before(ObjectStore& store, const std::string& location, std::string_view format) {
  // The metadata folders of known_formats(), but for the last.
  constexpr std::array<std::string_view, 2> kFolders{"_delta_log", "metadata"};
  std::vector<std::future<bool>> answers;
  for (size_t i = 0; i < kFolders.size() && known_formats()[i]->name() != format; ++i)
    answers.push_back(
        overlapped(location, [&, i] { return !store.list(child_of(location, kFolders[i]), {}).empty(); }));
  return std::ranges::any_of(answers, &std::future<bool>::get);
}

std::shared_ptr<TableLog> as_relocated(const std::shared_ptr<TableLog>& log) {
  std::shared_ptr<TableLog> relocated = iceberg::open_relocated(*log);
  return relocated ? relocated : log;
}

}  // namespace lakelet
