// Checks the terms that only a job can answer: package(...), symbol(...) and env(...).
#pragma once

#include "common/requirement/term_reader.h"

namespace capsd {

Result<Term> CheckPackage(const TermReader& reader);
Result<Term> CheckSymbol(const TermReader& reader);
Result<Term> CheckVariable(const TermReader& reader);

}  // namespace capsd
