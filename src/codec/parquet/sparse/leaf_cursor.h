#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/file_window.h"
#include "codec/parquet/sparse/hybrid_runs.h"
#include "codec/parquet/sparse/layout.h"
#include "codec/snappy_ranges.h"

namespace lakelet::parquet::sparse {

// Walks the entries of one column chunk. Pages that it skips whole are not read, and values are decoded only when asked
// for.
class LeafCursor {
 public:
  LeafCursor(ObjectReader& file, const StoredNode& leaf, const StoredChunk& chunk);
  LeafCursor(const LeafCursor&) = delete;
  LeafCursor& operator=(const LeafCursor&) = delete;

  bool at_end() const { return left_in_chunk_ == 0; }
  uint32_t definition() {
    open_page();
    return definitions_.value();
  }
  uint32_t repetition() {
    open_page();
    return repetitions_.value();
  }
  // Moves past an entry that has a value, and gives that as a plain page has it; a boolean is one byte. Valid until the
  // next call.
  std::string_view take_value();
  void skip_entry() { skip_in_run(1); }

  // These two are for the start of a row.
  void skip_rows(uint64_t count);
  // So many rows from here on are known to be equal. At least one.
  uint64_t equal_rows();

 private:
  struct Page {
    int64_t type = 0;
    uint64_t entries = 0;
    int64_t encoding = 0;
    uint64_t start = 0;  // after its header
    uint64_t stored_bytes = 0;
    uint64_t plain_bytes = 0;
    // These two are of a data page's first version, and the rest of its second.
    int64_t repetition_encoding = 0;
    int64_t definition_encoding = 0;
    uint64_t repetition_bytes = 0;
    uint64_t definition_bytes = 0;
    bool is_compressed = true;
  };

  static Page parse_header(Input& input);
  Page read_header();
  Page next_data_page();
  std::string_view unpack(const Page& page, std::string_view stored, std::string& buffer) const;
  void open_page() {
    while (left_in_page_ == 0) load(next_data_page());
  }
  void load(const Page& page);
  void load_whole(const Page& page);
  bool load_in_ranges(const Page& page);
  void load_dictionary();
  void catch_up_values();
  std::string_view take_plain(Input& input) const;
  // The entries have one definition level, and lie in one page.
  void skip_in_run(uint64_t count);

  ObjectReader& file_;
  FileWindow window_;
  const StoredNode& leaf_;
  int64_t codec_;
  uint64_t next_header_;
  uint64_t end_;
  uint64_t left_in_chunk_;

  uint64_t left_in_page_ = 0;
  std::string page_bytes_;
  HybridRuns repetitions_;
  HybridRuns definitions_;
  int64_t encoding_ = 0;
  Input values_;
  std::optional<SnappyRanges> ranges_;  // in its place
  uint64_t next_in_ranges_ = 0;
  std::optional<HybridRuns> codes_;  // of the page's booleans, or of its places in the dictionary
  uint64_t skipped_values_ = 0;      // that those two have yet to pass

  std::optional<Page> dictionary_page_;  // until it is loaded
  FileWindow dictionary_window_;
  std::string dictionary_bytes_;
  std::vector<std::string_view> dictionary_;
};

}  // namespace lakelet::parquet::sparse
