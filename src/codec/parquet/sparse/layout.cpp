#include "codec/parquet/sparse/layout.h"

#include "codec/file_window.h"
#include "codec/parquet/sparse/thrift_value.h"

namespace lakelet::parquet::sparse {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr size_t kTrailerBytes = 8;
constexpr size_t kMostFooterBytes = size_t{16} << 20;
constexpr size_t kMostNodes = 100'000;
constexpr size_t kDeepest = 64;

uint64_t bytes_of_number(std::optional<int64_t> type) {
  if (type == kInt32 || type == kFloat) return 4;
  if (type == kInt64 || type == kDouble) return 8;
  return type == kInt96 ? 12 : 0;
}

class LayoutParser {
 public:
  explicit LayoutParser(int64_t file_bytes) : file_bytes_(file_bytes) {}

  Layout parse(std::string_view footer) {
    Input input(footer);
    std::optional<int64_t> rows;  // without it, a footer that ends early would pass for that of an empty file
    ThriftValue(input).fields([&](int id, ThriftValue& value) {
      if (id == 2) value.elements([&](ThriftValue& element) { add_node(element); });
      if (id == 3) rows = value.count();
      if (id == 4) {
        constexpr char kNoStructs = 12;
        layout_.footer_without_groups = footer.substr(0, footer.size() - input.rest().size());
        value.elements([&](ThriftValue& group) { add_group(group); });
        (layout_.footer_without_groups += kNoStructs) += input.rest();
      }
      require_known(id != 8, "encryption");
    });
    require_sound(nodes_ > 0 && open_.empty() && rows == layout_.rows, "footer");
    return std::move(layout_);
  }

 private:
  // A group that still lacks children.
  struct OpenNode {
    StoredNode node;
    size_t children;
  };

  // The footer lists the tree depth first.
  void add_node(ThriftValue& element) {
    constexpr int64_t kRequired = 0, kRepeated = 2, kUtf8 = 0, kSigned32 = 17, kSigned64 = 18;
    StoredNode node;
    int64_t repetition = kRequired;
    size_t children = 0;
    std::optional<int64_t> converted;
    bool has_logical_type = false;
    element.fields([&](int id, ThriftValue& value) {
      if (id == 1) node.physical_type = value.integer();
      if (id == 2) node.value_bytes = static_cast<uint32_t>(value.integer());
      if (id == 3) repetition = value.integer();
      if (id == 4) node.name = value.text();
      if (id == 5) children = static_cast<size_t>(value.count());
      if (id == 6) converted = value.integer();
      if (id == 10) has_logical_type = true;
    });
    if (node.physical_type != kFixedBytes) node.value_bytes = bytes_of_number(node.physical_type);
    node.has_other_meaning =
        converted ? converted != kUtf8 && converted != kSigned32 && converted != kSigned64 : has_logical_type;
    const bool is_root = nodes_++ == 0;
    require_known(nodes_ <= kMostNodes && open_.size() < kDeepest, "schema");
    require_sound(is_root ? children > 0 : !open_.empty() && (children > 0 || node.physical_type), "schema");
    if (!is_root) {
      node.is_repeated = repetition == kRepeated;
      node.definition = open_.back().node.definition + (repetition != kRequired ? 1 : 0);
      node.repetition = open_.back().node.repetition + (node.is_repeated ? 1 : 0);
    }
    if (children > 0) node.physical_type.reset();
    if (children == 0) node.leaf = leaves_++;
    open_.push_back({std::move(node), children});
    while (!open_.empty() && open_.back().node.children.size() == open_.back().children) {
      StoredNode whole = std::move(open_.back().node);
      open_.pop_back();
      (open_.empty() ? layout_.root : open_.back().node.children.emplace_back()) = std::move(whole);
    }
  }

  void add_group(ThriftValue& stored) {
    StoredGroup group;
    stored.fields([&](int id, ThriftValue& value) {
      if (id == 1) value.elements([&](ThriftValue& chunk) { group.chunks.push_back(to_chunk(chunk)); });
      if (id == 3) group.rows = value.count();
    });
    require_sound(leaves_ > 0 && group.chunks.size() == leaves_ && group.rows <= INT64_MAX - layout_.rows, "row group");
    layout_.rows += group.rows;
    layout_.groups.push_back(std::move(group));
  }

  StoredChunk to_chunk(ThriftValue& stored) const {
    StoredChunk chunk{.start = -1};
    int64_t dictionary_start = 0;
    stored.fields([&](int outer_id, ThriftValue& metadata) {
      require_known(outer_id != 1, "chunk in another file");
      if (outer_id != 3) return;
      metadata.fields([&](int id, ThriftValue& value) {
        if (id == 4) chunk.codec = value.integer();
        if (id == 5) chunk.entries = value.count();
        if (id == 7) chunk.size_bytes = value.count();
        if (id == 9) chunk.start = value.count();
        if (id == 11) dictionary_start = value.integer();
      });
    });
    // Some writers give zero where there is no dictionary.
    if (dictionary_start >= std::ssize(kMagic)) chunk.start = dictionary_start;
    require_sound(chunk.start >= 0 && chunk.size_bytes <= file_bytes_ - chunk.start, "column chunk");
    return chunk;
  }

  int64_t file_bytes_;
  Layout layout_;
  std::vector<OpenNode> open_;
  size_t nodes_ = 0;
  size_t leaves_ = 0;
};

}  // namespace

Layout read_layout(ObjectReader& file) {
  FileWindow window(file);
  require_sound(window.file_bytes() >= kTrailerBytes, "end");
  const size_t end = window.file_bytes() - kTrailerBytes;
  Input trailer(window.at(end, kTrailerBytes));
  const size_t size = trailer.fixed();
  require_sound(trailer.rest() == kMagic && size <= end, "end");
  require_known(size <= kMostFooterBytes, "size of footer");
  return LayoutParser(file.size()).parse(window.at(end - size, size));
}

}  // namespace lakelet::parquet::sparse
