#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ingest/kafka/avro_values.h"
#include "ingest/kafka/fitting.h"
#include "model/format_text.h"
#include "support/fails_with.h"
#include "support/memory_cap.h"

// The limits of docs/limits.md.
namespace lakelet::ingest::kafka {
namespace {

using enum ErrorKind;

void parse(const std::string& text) { Document().parse_json(text); }

TEST(Limits, AMessageHasOnlySoManyLevelsAndValues) {
  const MemoryCap cap(256);
  parse(repeated("[", 64) + repeated("]", 64));
  EXPECT_THAT([] { parse(repeated("[", 66) + repeated("]", 66)); }, fails_with(kCorrupt, "deeper than 64"));
  EXPECT_THAT([] { parse("[" + repeated("0,", 1 << 20) + "0]"); }, fails_with(kCorrupt, "1048576 values"));
}

TEST(Limits, AMessageMakesAThousandColumns) {
  const auto misfit = [](int fields) {
    std::string text = "{";
    for (int i = 0; i < fields; ++i) text += format_text(R"("c{}":1{})", i, i + 1 < fields ? "," : "}");
    Document message;
    message.parse_json(text);
    Fitter fitter(message, 0, true);
    Type row{TypeKind::kStruct};
    fitter.widen(row, message.root(), true);
    return fitter.fit_members(message.root(), row.children) ? "" : fitter.misfit();
  };
  EXPECT_EQ(misfit(1000), "");
  EXPECT_THAT(misfit(1001), testing::HasSubstr("more than 1000 columns"));
}

TEST(Limits, AMessagesDecimalHasOnlySoManyBytes) {
  const auto interpret = [](size_t size) {
    const AvroValues values(
        format_text(R"({{"type":"fixed","name":"f","size":{},"logicalType":"decimal","precision":9}})", size));
    const std::string bytes(size, '\1');
    Document message;
    const DeclaredType& type = values.decode(bytes, message);
    type.interpret(message.root(), message);
  };
  interpret(1024);
  EXPECT_THAT([&] { interpret(1025); }, fails_with(kCorrupt, "too long"));
}

TEST(Limits, AMessageKeepsOnlySoMuchText) {
  Document message;
  for (int i = 0; i < 256; ++i) message.keep(std::string(1 << 20, 'x'));
  EXPECT_THAT([&] { message.keep("x"); }, fails_with(kCorrupt, "take more than"));
}

}  // namespace
}  // namespace lakelet::ingest::kafka
