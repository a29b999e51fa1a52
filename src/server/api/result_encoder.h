#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lakelet/lakelet.h"

namespace lakelet::server {

inline constexpr std::string_view kArrowStreamType = "application/vnd.apache.arrow.stream";

// Turns a statement's result into the body of a response, a piece at a time.
class ResultEncoder {
 public:
  virtual ~ResultEncoder() = default;

  // Appends the next piece. False if that was the last.
  virtual bool append_next(std::string& body) = 0;
};

// {"columns": [...], "types": [...], "rows": [[...], ...]}, with "effect" if the statement had one, and "truncated"
// if it has more rows than were wanted.
std::unique_ptr<ResultEncoder> json_encoder(Result result, size_t most_rows);
// Arrow's IPC stream format. Without rows it has no columns, and its schema's metadata has the effect.
std::unique_ptr<ResultEncoder> arrow_encoder(Result result);

std::string effect_json(const Effect& effect);

}  // namespace lakelet::server
