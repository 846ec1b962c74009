// Level Zero's two calling patterns, safe against a missing function and an absurd count.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "common/base/limits.h"
#include "server/probe/level_zero/ze_api.h"

namespace capsd::ze {

// Nothing if the call fails. `extension` is chained if it is given.
template <typename Properties>
std::optional<Properties> Query(Code (*function)(Handle, Properties*), Handle owner,
                                OneValue* extension = nullptr) {
  Properties properties{.next = extension};
  if (function == nullptr || function(owner, &properties) != kSuccess) return std::nullopt;
  return properties;
}

template <typename Item>
struct Listed {
  Code code = kSuccess;
  bool credible = true;  // False if the function is missing or its count is absurd.
  std::vector<Item> items;
};

// `call(&count, items)` is made once for the count and once for the items.
template <typename Item, typename Call>
Listed<Item> ListWith(Call call) {
  uint32_t count = 0;
  if (const Code code = call(&count, nullptr); code != kSuccess) return {.code = code};
  if (count > kMaxDevices) return {.credible = false};
  if (count == 0) return {};
  std::vector<Item> items(count);
  if (const Code code = call(&count, items.data()); code != kSuccess) return {.code = code};
  items.resize(std::min<size_t>(count, items.size()));
  return {.items = std::move(items)};
}

template <typename Item>
Listed<Item> List(ListFunction<Item>* function, Handle owner) {
  if (function == nullptr) return {.credible = false};
  return ListWith<Item>(
      [&](uint32_t* count, Item* items) { return function(owner, count, items); });
}

}  // namespace capsd::ze
