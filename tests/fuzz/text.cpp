#include "codec/text/text_file.h"
#include "support/memory_store.h"
#include "targets.h"

namespace lakelet::fuzz {

// The bits of the first byte choose the settings.
void text_file(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto has = [bits = static_cast<uint8_t>(bytes[0])](int bit) { return ((bits >> bit) & 1) != 0; };
  const text::Settings settings{.delimiter = has(0) ? "||" : "",
                                .comment = has(1) ? '#' : '\0',
                                .footer_rows = has(2) ? 1U : 0U,
                                .total_row = has(3) ? text::TotalRow::kSkip : text::TotalRow::kRefuse,
                                .pads_rows = has(4),
                                .is_copy = has(5)};
  std::vector<Field> columns;
  if (has(6)) columns = {{.name = "id", .type = {TypeKind::kInt64}}, {.name = "day", .type = {TypeKind::kDate}}};
  MemoryStore store;
  store.put("/file", bytes.substr(1));
  const text::TextFile file({.open = [&] { return store.open("/file", std::nullopt); }, .check_cancelled = [] {}},
                            settings, columns, has(7) ? 1 : 100);
  const text::Survey& survey = file.whole();
  for (size_t i = 0; i < survey.columns.size(); ++i)
    static_cast<void>(survey.columns[i].read_with(file.style_of(survey, i).decimal_mark).type());
}

}  // namespace lakelet::fuzz
