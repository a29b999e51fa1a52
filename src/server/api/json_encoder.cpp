#include <utility>

#include "server/api/result_encoder.h"
#include "server/json.h"

namespace lakelet::server {
namespace {

class JsonEncoder final : public ResultEncoder {
 public:
  JsonEncoder(Result result, size_t most_rows) : result_(std::move(result)), rows_left_(most_rows) {}

  bool append_next(std::string& body) override {
    if (!std::exchange(has_begun_, true)) append_head(body);
    if (!result_.next(TextStyle::kJson, batch_)) {
      body += result_.effect() ? R"(],"effect":)" + effect_json(*result_.effect()) + '}' : "]}";
      return false;
    }
    for (size_t row = 0; row < batch_.rows; ++row) {
      if (rows_left_-- == 0) {
        body += R"(],"truncated":true})";
        return false;
      }
      body += std::exchange(has_rows_, true) ? ",[" : "[";
      for (const auto& cells : batch_.columns) body.append(cells[row].value_or("null")) += ',';
      body.back() = ']';
    }
    return true;
  }

 private:
  void append_head(std::string& body) const {
    Json names = Json::array();
    Json types = Json::array();
    for (const Column& column : result_.columns()) {
      names.push_back(column.name);
      types.push_back(column.type);
    }
    body += R"({"columns":)" + print(names) + R"(,"types":)" + print(types) + R"(,"rows":[)";
  }

  Result result_;
  size_t rows_left_;
  TextBatch batch_;
  bool has_begun_ = false;
  bool has_rows_ = false;
};

}  // namespace

std::unique_ptr<ResultEncoder> json_encoder(Result result, size_t most_rows) {
  return std::make_unique<JsonEncoder>(std::move(result), most_rows);
}

std::string effect_json(const Effect& effect) {
  return print({{"action", effect.action},
                {"table", effect.table},
                {"version", effect.version ? Json(*effect.version) : Json()},
                {"rows_inserted", effect.rows_inserted},
                {"rows_updated", effect.rows_updated},
                {"rows_deleted", effect.rows_deleted},
                {"detail", effect.detail},
                {"warnings", effect.warnings}});
}

}  // namespace lakelet::server
