// A requirement's text, and errors that point into it.
#pragma once

#include <string_view>

#include "common/base/result.h"
#include "common/model/snapshot.h"

namespace capsd {

struct SourceText {
  std::string_view text;
  const Gate* gate = nullptr;  // Whose requirement it is, if not the caller's own.

  // `place` is a part of `text`, perhaps empty. The first line gives the column, or a gate's file
  // and line, then `cause`; two more lines show the place.
  Error ErrorAt(std::string_view place, std::string_view cause) const;
};

}  // namespace capsd
