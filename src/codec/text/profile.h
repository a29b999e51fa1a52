#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "codec/text/cell.h"
#include "codec/text/settings.h"
#include "model/schema.h"

namespace lakelet::text {

struct Example {
  std::string value{};
  int64_t line = 0;
};

// What the values of a column, or of a part of one, have in common.
class Profile {
 public:
  // How many values can be read in the first way alone, in the second alone, and in both with different results.
  struct Votes {
    int64_t first = 0;
    int64_t second = 0;
    int64_t torn = 0;

    Votes& operator+=(const Votes& other);
  };

  // `line` is asked only for the few values that are kept as examples.
  void add(const Cell& cell, const Settings& settings, const std::function<int64_t()>& line);
  // `later` is of rows that follow.
  void merge(const Profile& later);

  // As it is if the numbers have this decimal mark, which decides whether 1,234 is whole.
  Profile read_with(char mark) const;

  // The type that holds every value exactly, which is kVoid where there was none.
  Type type() const;
  // The first value that makes text of a column of mostly numbers or dates.
  const Example* spoiler() const;

  // For a point or a comma, and for the day or the month first. A column of text has none.
  Votes mark_votes() const;
  Votes order_votes() const;

  // Of an object, in the order in which they came.
  const std::vector<std::string>& member_names() const { return names_; }
  const std::vector<Profile>& members() const { return members_; }
  Profile& member(std::string_view name);

 private:
  struct NumberRange {
    int64_t count = 0;
    int32_t whole_digits = 0;
    int32_t scale = 0;
    bool is_whole = true;
    bool fits_bigint = true;
    bool fits_decimal = true;
    bool fits_double = true;
    bool has_code = false;
    bool has_sure_number = false;
  };

  bool add_number(const Cell& cell, char given_mark);
  bool add_moment(std::string_view text, const Settings& settings);
  Type number_type() const;
  Type object_type() const;

  int64_t values_ = 0;  // that are not NULL
  int64_t booleans_ = 0;
  int64_t numbers_ = 0;
  int64_t moments_ = 0;
  int64_t objects_ = 0;
  int64_t arrays_ = 0;
  int64_t others_ = 0;
  Example first_other_;

  std::array<NumberRange, 2> by_mark_{};  // point, comma
  Votes marks_;
  Votes orders_;
  int64_t zoned_ = 0;
  bool has_time_ = false;
  bool has_nanos_ = false;

  std::vector<std::string> names_;
  std::vector<Profile> members_;
  std::map<std::string, size_t, std::less<>> places_;  // by lower-case name
  std::vector<Profile> element_;                       // at most one, here and below
  std::vector<Profile> further_members_;               // of an object with too many names
};

// true or false, and with `takes_any_spelling` also t, yes, y, 1 and their opposites.
std::optional<bool> parse_truth(std::string_view word, bool takes_any_spelling);
// Whether it stands for a missing value in some files, as n/a and NULL do.
bool looks_like_null(std::string_view text);
// Whether it is a number, a date or a truth value in any style.
bool looks_typed(std::string_view text);

}  // namespace lakelet::text
