// Makes a Delta table, streams it as Arrow batches into an Iceberg table, and prints that. Usage: copy_table [LAKE]

#include <lakelet/lakelet.h>

#include <iostream>

namespace {

void print(lakelet::Result result) {
  lakelet::TextBatch batch;
  while (result.next(lakelet::TextStyle::kPlain, batch)) {
    for (size_t row = 0; row < batch.rows; ++row) {
      for (size_t column = 0; column < batch.columns.size(); ++column)
        std::cout << (column > 0 ? " " : "") << batch.columns[column][row].value_or("NULL");
      std::cout << '\n';
    }
  }
}

void copy_table(const lakelet::Lake& lake) {
  lakelet::Session writer = lake.connect();
  writer.execute("CREATE OR REPLACE TABLE orders (id BIGINT PRIMARY KEY, total DECIMAL(12, 2))");
  writer.execute("INSERT INTO orders VALUES (?, ?), (2, NULL)",
                 {int64_t{1}, lakelet::TypedText{.type = "DECIMAL(12, 2)", .text = "35.50"}});

  // A session's next statement would end its result, so another one reads.
  lakelet::Session reader = lake.connect();
  lakelet::Result orders = reader.execute("SELECT * FROM orders");
  const lakelet::Effect effect =
      writer.write("copies", {.open = [&](ArrowArrayStream* stream) { orders.export_to(stream); }},
                   {.mode = lakelet::SaveMode::kOverwrite, .format = "iceberg"});
  std::cout << effect.rows_inserted << " rows copied\n";
  print(writer.execute("SELECT * FROM copies ORDER BY id"));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    copy_table(lakelet::Lake({.lake = argc > 1 ? argv[1] : "./lake"}));
    return 0;
  } catch (const lakelet::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
