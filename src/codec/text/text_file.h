#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codec/text/profile.h"
#include "codec/text/records.h"

namespace lakelet::text {

// How a column spells what can be read in two ways.
struct Style {
  char decimal_mark = '\0';    // unknown
  bool trusts_points = false;  // 1.234 has a decimal point, though 1,234 is in doubt
  DateOrder date_order = DateOrder::kUnknown;
};

// What some or all of a file's rows hold.
struct Survey {
  std::vector<std::string> names{};  // a CSV file's headings, or the names in JSON's objects
  std::vector<Profile> columns{};
  bool is_whole = false;
  std::optional<Example> first_flaw{};  // of a sample
};

// A CSV or JSON file, which can be read any number of times. Thread-safe.
class TextFile {
 public:
  struct Source {
    std::function<std::unique_ptr<ObjectReader>()> open{};
    std::optional<bool> is_json{};  // if not given, the content decides
    char likely_delimiter = ',';
    size_t threads = 1;
    std::function<void()> check_cancelled{};
  };

  // Finds the layout, and surveys up to `sample_rows` of the first block. `settings` outlive it.
  TextFile(Source source, const Settings& settings, std::span<const Field> table_columns, size_t sample_rows);

  const Layout& layout() const { return layout_; }
  bool is_json() const { return layout_.syntax != Syntax::kCsv; }
  // It has no rows, no header and no JSON array.
  bool is_empty() const {
    return sample_.names.empty() && sample_.is_whole && !sample_.first_flaw && layout_.syntax != Syntax::kJsonArray;
  }
  bool has_guessed_encoding() const { return has_guessed_encoding_; }
  BlockCutter cut() const { return {open_text(), layout_}; }

  const Survey& sample() const { return sample_; }
  // The first call may read the whole file.
  const Survey& whole() const;
  // A column's own values decide, and else the rest of the file's.
  Style style_of(const Survey& survey, std::optional<size_t> column) const;

 private:
  std::unique_ptr<ByteStream> open_text() const;
  Survey survey(Block& block, size_t most_rows) const;

  Source source_;
  const Settings& settings_;
  mutable std::atomic<bool> has_guessed_encoding_ = false;
  Layout layout_;
  Survey sample_;
  mutable std::mutex mutex_;
  mutable std::optional<Survey> whole_;
};

}  // namespace lakelet::text
