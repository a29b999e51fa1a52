#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lakelet::server {

// Every token that the server makes is this, its id, '_' and its secret.
inline constexpr std::string_view kTokenPrefix = "lkt_";
inline constexpr size_t kTokenIdDigits = 12;

std::string new_token();
// Tokens are long and random, so a plain SHA-256 is enough. In hexadecimal.
std::string hash_of(std::string_view token);

// With the secret part of each of the server's tokens left out, and any JWT, and `also` unless that is empty.
std::string without_tokens(std::string_view text, std::string_view also);
// With every string that could be a password left out. `message` may quote the statement, and loses them too.
std::string without_passwords(std::string_view statement, std::string& message);

}  // namespace lakelet::server
