#include "codec/text/text_file.h"

#include <algorithm>

#include "model/error.h"
#include "model/parallel.h"
#include "model/text.h"

namespace lakelet::text {
namespace {

constexpr size_t kLayoutBytes = size_t{200} << 10;
constexpr size_t kMostLayoutBytes = size_t{16} << 20;
constexpr size_t kLeastLayoutLines = 4;

void add_rows(Survey& survey, Survey later, bool is_json) {
  for (size_t i = 0; i < later.names.size(); ++i) {
    const auto is_it = [&](const std::string& name) { return equals_ignoring_case(name, later.names[i]); };
    const size_t place = is_json ? std::ranges::find_if(survey.names, is_it) - survey.names.begin() : i;
    if (place < survey.names.size()) {
      survey.columns[place].merge(later.columns[i]);
    } else {
      survey.names.push_back(later.names[i]);
      survey.columns.push_back(std::move(later.columns[i]));
    }
  }
}

// Which way the votes go, if all go one way. A column that contradicts itself stays in doubt.
template <typename Way>
Way verdict(const Profile::Votes& own, const Profile::Votes& all, Way first, Way second, Way silent, Way torn) {
  const Profile::Votes& votes = own.first + own.second > 0 ? own : all;
  if (votes.first > 0 && votes.second > 0) return torn;
  return votes.first > 0 ? first : votes.second > 0 ? second : silent;
}

}  // namespace

TextFile::TextFile(Source source, const Settings& settings, std::span<const Field> table_columns, size_t sample_rows)
    : source_(std::move(source)), settings_(settings) {
  std::string start;
  Sample sample{.likely_delimiter = source_.likely_delimiter};
  const size_t least_lines = settings.skipped_lines.value_or(0) + kLeastLayoutLines;
  for (const auto text = open_text(); !sample.is_whole && start.size() < kMostLayoutBytes;) {
    if (start.size() >= kLayoutBytes && count_line_ends(start) > least_lines) break;
    sample.is_whole = !text->read(start);
  }
  sample.text = start;
  if (std::ranges::count(sample.text.substr(0, 64), '\0') > 8)
    fail(ErrorKind::kInvalid, "it is not text, Parquet, ORC or Avro. Give {} to load it whole",
         settings.option("binary"));
  const bool is_json = source_.is_json ? *source_.is_json : looks_like_json(start);
  layout_ = is_json ? detect_json_layout(sample) : detect_csv_layout(sample, settings, table_columns);
  if (!is_json && layout_.headings.empty() && !sample.is_whole)
    fail(ErrorKind::kInvalid, "it has no row near its start. Remove the blank lines");
  sample_ = survey(*cut().next(), sample_rows);
}

std::unique_ptr<ByteStream> TextFile::open_text() const {
  return open_decoded(open_unpacked(source_.open()), settings_.encoding, settings_.option("encoding", "NAME"),
                      [this] { has_guessed_encoding_ = true; });
}

Survey TextFile::survey(Block& block, size_t most_rows) const {
  Survey result{.names = layout_.headings, .columns = std::vector<Profile>(layout_.headings.size())};
  Profile objects;
  RecordReader records(block, layout_, settings_);
  const std::function<int64_t()> line = [&] { return records.line(); };
  size_t rows = 0;
  for (; rows < most_rows && records.next(); ++rows) {
    if (!records.flaw().empty()) {
      if (!result.first_flaw) result.first_flaw = {.value = records.flaw(), .line = records.line()};
      continue;
    }
    if (is_json()) objects.add(records.cells()[0], settings_, line);
    for (size_t i = 0; i < result.columns.size(); ++i) result.columns[i].add(records.cells()[i], settings_, line);
  }
  if (is_json()) {
    result.names = objects.member_names();
    result.columns = objects.members();
  }
  result.is_whole = block.is_first && block.is_last && rows < most_rows;
  return result;
}

const Survey& TextFile::whole() const {
  if (sample_.is_whole) return sample_;
  const std::scoped_lock lock(mutex_);
  if (whole_) return *whole_;
  Survey all{.is_whole = true};
  BlockCutter cutter = cut();
  for (bool has_more = true; has_more;) {
    source_.check_cancelled();
    std::vector<std::shared_ptr<Block>> blocks;
    while (has_more && blocks.size() < 4 * source_.threads) has_more = !blocks.emplace_back(cutter.next())->is_last;
    std::vector<Survey> parts(blocks.size());
    for_each_in_parallel(blocks.size(), source_.threads, [&](size_t i) { parts[i] = survey(*blocks[i], SIZE_MAX); });
    for (Survey& part : parts) add_rows(all, std::move(part), is_json());
  }
  return whole_.emplace(std::move(all));
}

Style TextFile::style_of(const Survey& survey, std::optional<size_t> column) const {
  Profile::Votes marks;
  Profile::Votes orders;
  for (const Profile& other : survey.columns) {
    marks += other.mark_votes();
    orders += other.order_votes();
  }
  const Profile none;
  const Profile& own = column ? survey.columns[*column] : none;
  // Where the comma is the decimal mark, spreadsheets put semicolons between the cells.
  const std::string_view delimiter = is_json() ? std::string_view() : layout_.dialect.delimiter;
  Style style{.decimal_mark = settings_.decimal_mark,
              .trusts_points = delimiter != ";" && marks.second == 0,
              .date_order = settings_.date_order};
  if (style.decimal_mark == '\0')
    style.decimal_mark = verdict(own.mark_votes(), marks, '.', ',', delimiter == "," ? '.' : '\0', '\0');
  using enum DateOrder;
  if (style.date_order == kUnknown)
    style.date_order = verdict(own.order_votes(), orders, kDayFirst, kMonthFirst, kUnknown, kUnknown);
  return style;
}

}  // namespace lakelet::text
